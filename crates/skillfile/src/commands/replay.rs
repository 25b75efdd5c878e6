//! `replay`

use std::path::{Path, PathBuf};

use skillfile_lang::{Outcome, Value};
use skillfile_runtime::{Comparison, Departure, Document, Replayed, Runtime, Step};

use crate::exit::{Exit, Result};
use crate::output::{self, words};

pub const HELP: &str = "\
It runs the recorded text on the recorded inputs, time and results, and prints the outcome as JSON.
It exits with 1 if that has errors or is not the recorded outcome. With --against, it runs that file instead, and
exits with 1 if that departs from the run.

Examples:
  skillfile replay \"$(skillfile fires report --limit 1 | jq -r '.[0].trace_id')\"
  skillfile replay RUN --against ./report.skill.md";

#[derive(clap::Args)]
pub struct Replay {
    /// The run's id, from `skillfile runs`
    #[arg(value_name = "RUN")]
    trace_id: String,
    /// Run this edited skill on the recorded results, and show where it first departs
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// Accepted for scripts that pass it; a replay calls no connector
    #[arg(long = "connectors", value_name = "MODE", value_parser = ["current", "recorded"])]
    _connectors: Option<String>,
}

impl Replay {
    pub async fn run(self, runtime: &Runtime) -> Result {
        if let Some(file) = &self.against {
            return compare(runtime, &self.trace_id, file).await;
        }
        let Replayed { record, outcome, matches, .. } = runtime.replay(&self.trace_id).await?;
        let has_errors = !outcome.errors.is_empty();
        output::print_json(&Value::object([
            ("replayed_trace_id", record.trace_id.as_str().into()),
            ("replay_skill_version", record.skill_version.as_str().into()),
            ("original_skill_version", record.skill_version.into()),
            ("matches", matches.into()),
            ("result", result(outcome)),
        ]))?;
        if !matches {
            let remedy =
                format!("A run that was cut off cannot match. `skillfile show {}` has its record.", record.trace_id);
            return Err(Exit::FAILURE.because("the replay does not match the recorded run").remedy(remedy));
        }
        if has_errors {
            output::note("the replay matches the recorded run, which failed in the same way");
        }
        Ok(Exit::success_if(!has_errors))
    }
}

async fn compare(runtime: &Runtime, id: &str, file: &Path) -> Result {
    let edited = Document::read(file)?;
    let Comparison { record, outcome, departure } = runtime.replay_against(id, &edited).await?;
    output::print_json(&Value::object([
        ("replayed_trace_id", record.trace_id.into()),
        ("replay_skill_version", edited.version().into()),
        ("original_skill_version", record.skill_version.into()),
        ("matches", departure.is_none().into()),
        ("departure", Value::from_serialize(&departure)),
        ("result", result(outcome)),
    ]))?;
    let step = |step: &Option<Step>| match step {
        Some(Step { target, op, request }) => format!("{op} in target `{target}`\n{}", words::clip(&request.to_json())),
        None => "no further effect".to_owned(),
    };
    let (place, recorded, edited) = match &departure {
        None => {
            output::note("the edited skill asks for the same effects and ends in the same way");
            return Ok(Exit::SUCCESS);
        }
        Some(Departure::Effect { number, recorded, edited }) => {
            (format!("at effect {number}"), step(recorded), step(edited))
        }
        Some(Departure::Outcome { field, recorded, edited }) => (
            format!("after the same effects, in its `{field}`"),
            words::clip(&recorded.to_json()),
            words::clip(&edited.to_json()),
        ),
    };
    output::complain("departs", &place, &[("the run", &recorded), ("the edit", &edited)]);
    Ok(Exit::FAILURE)
}

/// In Skillscript's shape.
fn result(outcome: Outcome) -> Value {
    Value::object([
        ("finalVars", outcome.final_vars.into()),
        ("emissions", Value::list(outcome.transcript)),
        ("outputs", outcome.outputs.into()),
        ("errors", Value::from_serialize(&outcome.errors)),
        ("fallbacks", Value::from_serialize(&outcome.fallbacks)),
        ("targetOrder", Value::list(outcome.target_order)),
        ("agentDeliveryReceipts", Value::list(outcome.agent_delivery_receipts)),
        ("agentWakeReceipts", Value::list(outcome.agent_wake_receipts)),
    ])
}
