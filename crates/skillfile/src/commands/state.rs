//! `state`

use skillfile_lang::Value;
use skillfile_runtime::Runtime;

use crate::exit::{Exit, Result};
use crate::output;

pub const HELP: &str = "\
It prints, as JSON, what the skill has kept with `$set NAME = … scope=skill-local`.

Examples:
  skillfile state watch-urls
  skillfile state watch-urls --clear";

#[derive(clap::Args)]
pub struct State {
    /// The skill's name
    skill: String,
    /// Forget it after printing it, so that the next run is like the first
    #[arg(long)]
    clear: bool,
}

impl State {
    pub fn run(self, runtime: &Runtime) -> Result {
        let state = runtime.state(&self.skill)?;
        if state.is_empty() {
            runtime.skill(&self.skill)?;
        }
        output::print_json(&Value::from(state))?;
        if self.clear {
            runtime.clear_state(&self.skill)?;
        }
        Ok(Exit::SUCCESS)
    }
}
