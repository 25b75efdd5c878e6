use skillfile_lang::render::Format;
use skillfile_runtime::{Door, Request, Runtime, Subject};

use crate::context::Context;
use crate::exit::{Error, Exit, Result};
use crate::inputs::Inputs;
use crate::output;
use crate::ran::Ran;
use crate::reference::{Found, Reference};

pub const HELP: &str = "\
It prints the skill's body text if it has one, and otherwise what it emits. A stored skill must be approved;
a file that is not runs only until its first effect. At a `confirm` it asks on a terminal, and elsewhere exits with 75.

Examples:
  skillfile execute hello-world --input WHO=Ada
  skillfile execute ./report.skill.md --mechanical
  skillfile execute report --json | jq .final_vars";

#[derive(clap::Args)]
pub struct Execute {
    #[command(flatten)]
    skill: Reference,
    #[command(flatten)]
    inputs: Inputs,
    /// Say what each effect would do, and perform none
    #[arg(long)]
    mechanical: bool,
    /// Print the whole outcome and the run's id as JSON
    #[arg(long)]
    json: bool,
    /// Every run is recorded; `on` also prints its id on stderr
    #[arg(long, value_name = "MODE", value_parser = ["on", "off", "sample"])]
    trace: Option<String>,
    /// Accepted as for `compile`; it changes nothing in a run
    #[arg(long = "format", value_name = "prompt|prose")]
    _format: Option<Format>,
    #[command(flatten)]
    context: Context,
}

impl Execute {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let inputs = self.inputs.values()?;
        let found = self.skill.find(runtime).map_err(Error::into_failure)?;
        let subject = match &found {
            Found::Stored(entry) => Subject::Stored(entry.name.to_string()),
            Found::File(document) => Subject::Source(document.clone()),
        };
        let request = Request { subject, inputs, door: Door::Cli, caller: None, mechanical: self.mechanical };
        let ran = Ran::run(runtime, request, self.context.read(runtime)).await?;
        let skill = &if self.mechanical { found.newest() } else { found.current() }.skill;
        if self.json {
            output::print_json(&ran)?
        } else {
            ran.print(skill)?
        }
        let exit = ran.conclude(runtime, skill, &found.origin(&self.skill.text())).await?;
        if let Some(id) = ran.trace_id.filter(|_| self.trace.as_deref() == Some("on") && exit != Exit::WAITING) {
            output::note(&format!("recorded as run {id}"));
        }
        Ok(exit)
    }
}
