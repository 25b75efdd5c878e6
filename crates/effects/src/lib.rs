//! The mechanisms that touch the machine: programs and their sandbox, files, the data store and the scrubbing of secrets.
//!
//! Nothing here knows about skills, approval or the journal. The runtime decides whether an effect may happen.

pub mod command;
pub mod data;
pub mod files;
pub mod sandbox;
pub mod scrub;
