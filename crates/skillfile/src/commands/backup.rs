//! `backup` and `restore`

use std::path::PathBuf;

use skillfile_runtime::{Moved, Runtime};

use crate::exit::{Exit, Result};
use crate::output;

pub const BACKUP_HELP: &str = "\
Servers may go on running. The file has skills with their versions and approvals, triggers, runs, state, data, records,
messages and the audit log. It has no settings, secrets or keys.

Example:
  skillfile backup home.backup";

pub const RESTORE_HELP: &str = "\
With SKILLSCRIPT_DATABASE_URL set it fills that database, and otherwise the home. Runs that were queued start with the
first server, so stop the old one before that.

Example:
  SKILLSCRIPT_DATABASE_URL=postgres://skillfile@localhost/skillfile skillfile restore home.backup";

#[derive(clap::Args)]
pub struct File {
    /// The backup
    file: PathBuf,
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
}

impl File {
    pub fn back_up(self, runtime: &Runtime) -> Result {
        self.report(
            "Saved to",
            &runtime.back_up(&self.file)?,
            "are under way, and will wait for a person where this is restored",
        )
    }

    pub fn restore(self, runtime: &Runtime) -> Result {
        self.report("Restored from", &runtime.restore(&self.file)?, "were under way, and wait for `skillfile resume`")
    }

    fn report(&self, done: &str, moved: &Moved, of_stopped: &str) -> Result {
        if self.json {
            return output::print_json(moved).map(|()| Exit::SUCCESS);
        }
        let Moved { skills, runs, records, stopped_runs } = moved;
        let stopped =
            if *stopped_runs > 0 { format!("\nRuns that {of_stopped}: {stopped_runs}") } else { String::new() };
        let counts = format!("skills: {skills}, runs: {runs}, records: {records}");
        output::print(format!("{done} {} ({counts}){stopped}", self.file.display())).map(|()| Exit::SUCCESS)
    }
}
