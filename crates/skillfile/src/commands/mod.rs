//! One module for each command or family of commands.

pub mod agent;
pub mod approve;
pub mod backup;
pub mod compile;
pub mod control;
pub mod doctor;
pub mod execute;
pub mod export;
pub mod format;
pub mod hash;
pub mod health;
pub mod init;
pub mod lint;
pub mod list;
pub mod reapprove;
pub mod replay;
pub mod review;
pub mod route;
pub mod runs;
pub mod serve;
pub mod shell_audit;
pub mod show;
pub mod state;
pub mod test;
pub mod triggers;
pub mod withdraw;
