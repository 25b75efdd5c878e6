//! Skillfile as a library: the runtime that the `skillfile` program uses, with the same approvals, gate and journal.
//!
//! Load a [`Config`], open a [`Runtime`] on it, pass [`Runtime::execute`] a [`Request`] from within a tokio runtime,
//! and call [`Runtime::close`] before the process ends. A run that fails is no `Err`: its [`Outcome`] says why.

/// Settings and connectors, from the environment and the files of the home.
pub use skillfile_config::{Config, ConfigError, Overrides, Settings};
/// What lint reports.
pub use skillfile_lang::lint::{Finding, Severity};
/// A parsed skill, the values that it works on, and how a run of it ends.
pub use skillfile_lang::{Class, Failure, Map, Outcome, Skill, Status, Text, Value};
/// Runs that nobody waits for: [`Runtime::worker`] fires and runs them.
pub use skillfile_runtime::{Accepted, Decision, Delivery, Event, Rejection, Trigger, Worker};
/// Stored skills, and their way from Draft to Approved.
pub use skillfile_runtime::{
    Approval, AuditEntry, Document, Entry, Kind, Permission, Review, Version, Writer, Written,
};
/// Reading the journal.
pub use skillfile_runtime::{Comparison, Departure, Health, HealthFilter, Replayed, RunFilter, RunRecord, RunStatus};
/// Running a skill.
pub use skillfile_runtime::{Door, Error, Finished, Request, Runtime, Subject, TestResult, VERSION, Waiting};
