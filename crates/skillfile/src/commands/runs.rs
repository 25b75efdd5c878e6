//! `fires` and `runs`

use skillfile_lang::suggest::excerpt;
use skillfile_runtime::{RunFilter, RunRecord, RunStatus, Runtime};

use crate::exit::{Exit, Result};
use crate::output::table::{self, Cell, plain, styled};
use crate::output::{self, GREEN, RED, YELLOW, words};

pub const FIRES_HELP: &str = "\
The JSON has each run's inputs, and what each of its effects was asked and answered. The newest run comes first.

Examples:
  skillfile fires report --human
  skillfile fires report --limit 1 | jq '.[0].ops'";

pub const RUNS_HELP: &str = "\
The newest run comes first. `skillfile show RUN` has all of one.

Examples:
  skillfile runs
  skillfile runs --status uncertain";

#[derive(clap::Args)]
pub struct Fires {
    /// The skill's name
    skill: String,
    /// At most this many runs
    #[arg(long, value_name = "N", default_value = "20")]
    limit: u32,
    /// Print a table instead of JSON
    #[arg(long)]
    human: bool,
}

impl Fires {
    pub fn run(self, runtime: &Runtime) -> Result {
        let name = &self.skill;
        let records = runtime.fires(name, self.limit, !self.human)?;
        if !self.human {
            output::print_json(&records)?;
        } else if records.is_empty() {
            output::say(match runtime.skill(name) {
                Ok(_) => format!("No runs of `{name}` yet. `skillfile execute {name}` runs it."),
                Err(missing) => format!("No runs: {missing}"),
            })?;
        } else {
            table::print(["STARTED", "RUN", "FROM", "TOOK", "EFFECTS", "RESULT"], records.iter().map(row))?;
        }
        Ok(Exit::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Runs {
    /// Only those of this skill
    #[arg(long, value_name = "NAME")]
    skill: Option<String>,
    /// Only those that stand so
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(RunStatus::WORDS))]
    status: Option<String>,
    /// At most this many runs
    #[arg(long, value_name = "N", default_value = "20")]
    limit: u32,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

impl Runs {
    pub fn run(self, runtime: &Runtime) -> Result {
        let filter = RunFilter { skill: self.skill, status: self.status.as_deref().and_then(RunStatus::parse) };
        let records = runtime.runs(&filter, self.limit, self.json)?;
        if self.json {
            output::print_json(&records)?;
        } else if records.is_empty() {
            output::say("No such runs are on record.")?;
        } else {
            let named = |record| {
                let [started, run, from, took, _, result] = row(record);
                [started, run, plain(&record.skill_name), from, took, result]
            };
            table::print(["STARTED", "RUN", "SKILL", "FROM", "TOOK", "RESULT"], records.iter().map(named))?;
        }
        Ok(Exit::SUCCESS)
    }
}

fn row(record: &RunRecord) -> [Cell; 6] {
    let (status, lost) = (record.status.as_str(), record.messages.iter().filter(|it| it.last_error.is_some()).count());
    let result = match (record.errors.last().map(|error| &error.failure), &record.note) {
        (_, Some(note)) => styled(YELLOW, format!("{status}: {note}")),
        _ if !record.status.has_ended() => plain(status),
        (Some(failure), _) => {
            let style = if matches!(record.status, RunStatus::Failed | RunStatus::Missed) { RED } else { YELLOW };
            styled(style, format!("{}: {}", failure.class.name(), excerpt(&failure.message)))
        }
        _ if !record.uncertain_effects.is_empty() => styled(YELLOW, "an effect was cut off; its outcome is unknown"),
        _ if lost > 0 => styled(YELLOW, format!("ok, with {} not delivered", words::count(lost, "message"))),
        _ if !record.fallbacks.is_empty() => {
            styled(YELLOW, format!("ok, with {}", words::count(record.fallbacks.len(), "fallback")))
        }
        _ => styled(GREEN, "ok"),
    };
    [
        plain(words::time(record.fired_at_ms)),
        plain(&record.trace_id),
        plain(record.door.as_str()),
        plain(record.duration_ms.map(|ms| words::duration(ms as f64)).unwrap_or_default()),
        plain(record.ops.len()),
        result,
    ]
}
