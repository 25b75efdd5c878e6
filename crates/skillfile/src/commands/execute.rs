use std::time::Duration;

use serde::Serialize;
use skillfile_lang::lint::errors_in_text;
use skillfile_lang::outcome::{RunError, UncertainEffect};
use skillfile_lang::render::Format;
use skillfile_lang::suggest::excerpt;
use skillfile_lang::{Class, Outcome, Skill, Value};
use skillfile_runtime::{
    Door, Finished, MessageRecord, MessageState, Request, RunRecord, RunStatus, Runtime, Subject, Waiting, unix_ms,
};

use super::lint::show_findings;
use crate::exit::{Error, Exit, Result};
use crate::inputs::Inputs;
use crate::output::{self, Stream};
use crate::reference::{Found, Reference};
use crate::review;
use crate::signals::interruptible;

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
}

#[derive(Serialize)]
struct Reply<'a> {
    #[serde(flatten)]
    outcome: &'a Outcome,
    trace_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting: Option<&'a Waiting>,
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
        let Finished { trace_id, mut outcome, mut waiting, .. } = interruptible(runtime.execute(request)).await?;
        if let Some(id) = trace_id.as_deref().filter(|_| waiting.is_some()) {
            let record = converse(runtime, id).await?;
            outcome = record.outcome.unwrap_or(outcome);
            waiting =
                record.note.map(|message| Waiting { message: message.into(), expires_at_ms: record.expires_at_ms });
        }

        let skill = &if self.mechanical { found.newest() } else { found.current() }.skill;
        if self.json {
            output::print_json(&Reply { outcome: &outcome, trace_id: trace_id.as_deref(), waiting: waiting.as_ref() })?;
        } else if let Some(text) = self.text(skill, &outcome) {
            output::print(text)?;
        }
        mention_what_went_otherwise(&outcome);
        if let Some(id) = &trace_id {
            mention_undelivered(&runtime.flush_messages(id).await?);
        }
        outcome.errors.iter().try_for_each(|error| report(error, skill, &self.skill.text()))?;
        if let (Some(id), Some(waiting)) = (&trace_id, &waiting) {
            output::note(&format!(
                "the run waits for a person: {}\n`skillfile confirm {id}` says yes, and `--deny` no.",
                waiting.message
            ));
            return Ok(Exit::WAITING);
        }
        if let Some(id) = trace_id.filter(|_| self.trace.as_deref() == Some("on")) {
            output::note(&format!("recorded as run {id}"));
        }
        Ok(Exit::success_if(outcome.errors.is_empty()))
    }

    /// The output, wherever it is addressed to. A dry run tells of its effects in the transcript, so that is shown even
    /// beside a body text.
    fn text(&self, skill: &Skill, outcome: &Outcome) -> Option<String> {
        let output = outcome.outputs.get("text").or(outcome.outputs.values().next()).map(Value::to_text);
        let body = output
            .as_deref()
            .filter(|text| skill.template.is_some() || (outcome.transcript.is_empty() && !text.is_empty()));
        let emitted = outcome.transcript.iter().filter(|_| body.is_none() || self.mechanical);
        let lines: Vec<&str> = emitted.map(|line| line.as_str()).chain(body).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

/// On a terminal, asks each question that the run comes to. Gives its record once it has ended, or nobody is there.
async fn converse(runtime: &Runtime, id: &str) -> Result<RunRecord> {
    let mut record = runtime.run_record(id)?;
    while let Some(question) = record.note.as_ref().filter(|_| record.status == RunStatus::Waiting) {
        let left =
            record.expires_at_ms.map_or(Duration::MAX, |at| Duration::from_millis((at - unix_ms() + 1).max(0) as u64));
        let asked = tokio::time::timeout(left, review::ask(runtime, question)).await;
        let still_waits =
            |error: Error| error.remedy(format!("The run still waits; `skillfile confirm {id}` answers it."));
        let Some(agrees) = asked.unwrap_or(Ok(Some(false))).map_err(still_waits)? else { break };
        record = interruptible(runtime.confirm(&record, (!agrees).then_some(""), None)).await??;
    }
    Ok(record)
}

fn mention_what_went_otherwise(outcome: &Outcome) {
    for fallback in &outcome.fallbacks {
        let (value, target) = (excerpt(&fallback.value.to_json()), &fallback.target);
        output::warn(&format!("target `{target}` used the fallback {value}: {}", fallback.reason));
    }
    mention_uncertain(&outcome.uncertain_effects);
}

pub fn mention_uncertain(effects: &[UncertainEffect]) {
    for UncertainEffect { op, target, .. } in effects {
        output::warn(&format!(
            "`{op}` in target `{target}` was cut off and may have taken effect; check before you run it again"
        ));
    }
}

fn mention_undelivered(messages: &[MessageRecord]) {
    for MessageRecord { agent, state, last_error, .. } in messages {
        let cause = last_error.as_deref().unwrap_or("its turn did not come");
        match state {
            MessageState::Failed | MessageState::Unrouted => {
                output::warn(&format!("nothing was delivered to `{agent}`: {cause}"))
            }
            MessageState::Pending => {
                output::warn(&format!(
                    "a message for `{agent}` stays in the outbox, from which `skillfile serve` sends it: {cause}"
                ));
            }
            _ => {}
        }
    }
}

fn report(error: &RunError, skill: &Skill, origin: &str) -> Result<()> {
    if error.failure.class == Class::Lint && error.target.is_none() {
        let findings = errors_in_text(skill);
        if !findings.is_empty() {
            return show_findings(Stream::Err, &findings, skill, origin);
        }
    }
    let line = error.line.map(|line| format!("{origin}:{line}"));
    let target = error.target.as_ref().map(|target| format!("target `{target}`"));
    let handled = error.handled.then(|| "handled by its `else:`".to_owned());
    let place = [line, target, handled].into_iter().flatten().collect::<Vec<_>>().join(", ");
    let title = format!("error[{}]", error.failure.class.name());
    output::complain(&title, &error.failure.message, &[("at", &place), ("help", &error.failure.remediation)]);
    Ok(())
}
