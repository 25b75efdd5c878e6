use skillfile_config::Config;
use skillfile_runtime::{CheckStatus, Diagnosis, diagnose};

use super::serve::Files;
use crate::exit::{Exit, Result};
use crate::output::{self, BOLD, GREEN, RED, Stream, YELLOW, say, visible, words};

pub const HELP: &str = "\
It starts each connector to ask for its tools, and runs no skill. Only errors make it exit with 1.
Run it as the server's user, with the server's environment.

Examples:
  skillfile doctor
  skillfile doctor --json";

#[derive(clap::Args)]
pub struct Doctor {
    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    files: Files,
}

impl Doctor {
    /// Unlike the other commands, it must work where no home can be opened.
    pub fn run(self) -> Result {
        let executor = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let executor = executor.map_err(|error| Exit::UNEXPECTED.because(error))?;
        let diagnosis = executor.block_on(diagnose(Config::load(&self.files.overrides())));
        // A look-up of a connector's host may still hang.
        executor.shutdown_background();
        if self.json { output::print_json(&diagnosis) } else { print(&diagnosis) }?;
        Ok(Exit::success_if(diagnosis.ok))
    }
}

fn print(diagnosis: &Diagnosis) -> Result<()> {
    let mut text = String::new();
    for checks in diagnosis.checks.chunk_by(|one, next| one.area == next.area) {
        text += &format!("{}\n", Stream::Out.paint(BOLD, checks[0].area));
        for check in checks {
            let status = match check.status {
                CheckStatus::Ok => Stream::Out.paint(GREEN, "ok     "),
                CheckStatus::Warning => Stream::Out.paint(YELLOW, "warning"),
                CheckStatus::Error => Stream::Out.paint(RED, "error  "),
            };
            text += &format!("  {status}  {}\n", visible::line(&check.message));
            if let Some(remedy) = &check.remedy {
                text += &format!("           help: {}\n", visible::line(remedy));
            }
        }
    }
    Stream::Out.write(&(text + "\n"))?;
    let count = |status| diagnosis.checks.iter().filter(|check| check.status == status).count();
    match (count(CheckStatus::Error), count(CheckStatus::Warning)) {
        (0, 0) => say("All is well."),
        (errors, warnings) => say(format!("{}, {}.", words::count(errors, "error"), words::count(warnings, "warning"))),
    }
}
