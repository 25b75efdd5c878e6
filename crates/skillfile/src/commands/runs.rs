//! `fires` and `replay`

use skillfile_lang::Value;
use skillfile_runtime::{Replayed, RunRecord, Runtime};

use crate::exit::{Exit, Result};
use crate::output::table::{self, Cell, plain, styled};
use crate::output::{self, GREEN, RED, YELLOW, words};

pub const FIRES_HELP: &str = "\
The JSON has each run's inputs, and what each of its effects was asked and answered. The newest run comes first.

Examples:
  skillfile fires report --human
  skillfile fires report --limit 1 | jq '.[0].ops'";

pub const REPLAY_HELP: &str = "\
It runs the recorded text on the recorded inputs, time and results, and prints the outcome as JSON.
It exits with 1 if that has errors or is not the recorded outcome.

Example:
  skillfile replay \"$(skillfile fires report --limit 1 | jq -r '.[0].trace_id')\"";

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

fn row(record: &RunRecord) -> [Cell; 6] {
    let result = match record.errors.last().map(|error| &error.failure) {
        _ if record.completed_at_ms.is_none() => styled(YELLOW, "unfinished: still running, or killed"),
        Some(failure) => {
            let message = skillfile_lang::suggest::excerpt(&failure.message);
            styled(RED, format!("{}: {message}", failure.class.name()))
        }
        None if !record.uncertain_effects.is_empty() => styled(YELLOW, "an effect was cut off; its outcome is unknown"),
        None if !record.fallbacks.is_empty() => {
            styled(YELLOW, format!("ok, with {}", words::count(record.fallbacks.len(), "fallback")))
        }
        None => styled(GREEN, "ok"),
    };
    [
        plain(words::time(record.fired_at_ms)),
        plain(&record.trace_id),
        plain(&record.trigger.name),
        plain(record.duration_ms.map(|ms| words::duration(ms as f64)).unwrap_or_default()),
        plain(record.ops.len()),
        result,
    ]
}

#[derive(clap::Args)]
pub struct Replay {
    /// The run's id, from `skillfile fires`
    trace_id: String,
    /// Accepted for scripts that pass it; a replay calls no connector
    #[arg(long = "connectors", value_name = "MODE", value_parser = ["current", "recorded"])]
    _connectors: Option<String>,
}

impl Replay {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let Replayed { record, outcome, matches } = runtime.replay(&self.trace_id).await?;
        let result = Value::object([
            ("finalVars", outcome.final_vars.into()),
            ("emissions", Value::list(outcome.transcript)),
            ("outputs", outcome.outputs.into()),
            ("errors", Value::from_serialize(&outcome.errors)),
            ("fallbacks", Value::from_serialize(&outcome.fallbacks)),
            ("targetOrder", Value::list(outcome.target_order)),
            ("agentDeliveryReceipts", Value::list(outcome.agent_delivery_receipts)),
            ("agentWakeReceipts", Value::list(outcome.agent_wake_receipts)),
        ]);
        output::print_json(&Value::object([
            ("replayed_trace_id", record.trace_id.into()),
            ("replay_skill_version", record.skill_version.as_str().into()),
            ("original_skill_version", record.skill_version.into()),
            ("matches", matches.into()),
            ("result", result),
        ]))?;
        if !matches {
            let remedy =
                format!("A run that was cut off cannot match. `skillfile fires {}` has its record.", record.skill_name);
            return Err(Exit::FAILURE.because("the replay does not match the recorded run").remedy(remedy));
        }
        if !outcome.errors.is_empty() {
            output::note("the replay matches the recorded run, which failed in the same way");
        }
        Ok(Exit::success_if(outcome.errors.is_empty()))
    }
}
