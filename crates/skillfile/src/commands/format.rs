//! `fmt`

use skillfile_runtime::Runtime;

use crate::exit::{Exit, Result};
use crate::output::{self, words};
use crate::reference::References;

pub const HELP: &str = "\
It changes only white space and the spelling of header keys, and checks that the skill means what it did.
A signed skill is left as it is, since any change would void its signature. Without a skill, it takes all stored ones.

Examples:
  skillfile fmt ./report.skill.md
  skillfile fmt --check ./skills";

#[derive(clap::Args)]
pub struct Format {
    #[command(flatten)]
    skills: References,
    /// Change nothing, and exit with 1 if anything would change
    #[arg(long)]
    check: bool,
}

impl Format {
    pub fn run(self, runtime: &Runtime) -> Result {
        let (mut skills, mut changed, mut refused) = (self.skills.find(runtime)?, 0, 0);
        skills.retain(|(origin, found)| found.current().definition.is_none() || self.skills.names(origin));
        for (origin, found) in &skills {
            let format = |()| {
                skillfile_lang::format::format(&found.current().source).map_err(|cause| Exit::FAILURE.because(cause))
            };
            let text = found.current().require_script("formatted").map_err(Into::into).and_then(format);
            let outcome = text.and_then(|text| match text == found.current().skill.text {
                true => Ok(false),
                false if self.check => Ok(true),
                false => found.rewrite(runtime, origin, text).map(|()| true),
            });
            match outcome {
                Ok(false) => {}
                Ok(true) => {
                    changed += 1;
                    output::say(format!("{} {origin}", if self.check { "Would format" } else { "Formatted" }))?;
                }
                Err(error) => {
                    refused += 1;
                    error.about(origin).report();
                }
            }
        }
        if changed + refused == 0 {
            output::say(format!("{} in good form", words::count(skills.len(), "skill")))?;
        }
        Ok(Exit::success_if(refused == 0 && !(self.check && changed > 0)))
    }
}
