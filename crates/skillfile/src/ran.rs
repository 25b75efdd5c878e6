//! A run that somebody waits for on the command line: its questions, and how it has gone.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use serde::Serialize;
use skillfile_lang::body::{CallStatus, SkillContext};
use skillfile_lang::lint::errors_in_text;
use skillfile_lang::outcome::{RunError, UncertainEffect};
use skillfile_lang::suggest::{excerpt, shortened};
use skillfile_lang::{Class, Outcome, Skill, Value};
use skillfile_runtime::{
    Finished, MessageRecord, MessageState, Request, RunRecord, RunStatus, Runtime, Waiting, unix_ms,
};

use crate::commands::lint::show_findings;
use crate::exit::{Error, Exit, Result};
use crate::output::{self, DIM, Stream, visible, words};
use crate::review;
use crate::signals::interruptible;

const CALL_LETTERS: usize = 200;

#[derive(Serialize)]
pub struct Ran {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub trace_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<Waiting>,
    #[serde(skip)]
    mechanical: bool,
}

/// From now on, each call of an agent gets a line as it ends.
pub fn show_calls(runtime: &Runtime, stream: Stream) {
    let shown = Mutex::new(HashSet::new());
    runtime.watch_calls(move |run, _, call| {
        // A run that goes on after a question comes past its earlier calls again.
        if !shown.lock().is_ok_and(|mut shown| shown.insert(format!("{run} {}", call.key))) {
            return;
        }
        let sign = match call.status {
            CallStatus::Ok => "✅",
            CallStatus::Warning => "⚠️",
            CallStatus::Error => "❌",
        };
        let result = call.error.clone().unwrap_or_else(|| call.result.to_text().into());
        let [arguments, result] =
            [call.arguments.to_json(), result].map(|text| visible::line(&shortened(&text, CALL_LETTERS)));
        let indent = "  ".repeat(call.key.matches('/').count());
        // The run goes on even if nobody can be told.
        let _ = stream.write(&format!(
            "{indent}{sign} {} {arguments}\n{indent}   {}\n",
            visible::line(&call.tool),
            stream.paint(DIM, result)
        ));
    });
}

impl Ran {
    pub async fn run(runtime: &Runtime, request: Request, context: SkillContext) -> Result<Self> {
        let mechanical = request.mechanical;
        let Finished { trace_id, mut outcome, mut waiting, .. } =
            interruptible(runtime.execute_for(request, context)).await?;
        if let Some(id) = trace_id.as_deref().filter(|_| waiting.is_some()) {
            let record = converse(runtime, id).await?;
            outcome = record.outcome.unwrap_or(outcome);
            waiting =
                record.note.map(|message| Waiting { message: message.into(), expires_at_ms: record.expires_at_ms });
        }
        Ok(Self { outcome, trace_id, waiting, mechanical })
    }

    /// The output, wherever it is addressed to. A dry run tells of its effects in the transcript, so that is shown even
    /// beside a body text.
    pub fn print(&self, skill: &Skill) -> Result<()> {
        let (outcome, has_body) = (&self.outcome, skill.template.is_some() || skill.body.is_some());
        let output = outcome.output().map(Value::to_text);
        let body = output.as_deref().filter(|text| has_body || (outcome.transcript.is_empty() && !text.is_empty()));
        let emitted = outcome.transcript.iter().filter(|_| body.is_none() || self.mechanical);
        let lines: Vec<&str> = emitted.map(|line| line.as_str()).chain(body).collect();
        if lines.is_empty() { Ok(()) } else { output::print(lines.join("\n")) }
    }

    /// Of an agent's run, what it has taken.
    pub fn cost(&self) -> Option<String> {
        let (vars, id) = (&self.outcome.final_vars, self.trace_id.as_ref()?);
        let [total, input, output] =
            ["total", "input", "output"].map(|key| vars.get("tokens").and_then(|it| it.get(key)).map(Value::to_text));
        let calls = words::count(vars.get("calls")?.to_list()?.items().len(), "call");
        Some(format!("{} tokens ({} in, {} out), {calls}, run {id}", total?, input?, output?))
    }

    /// Says on stderr all that went otherwise than well.
    pub async fn conclude(&self, runtime: &Runtime, skill: &Skill, origin: &str) -> Result {
        mention_what_went_otherwise(&self.outcome);
        if let Some(id) = &self.trace_id {
            mention_undelivered(&runtime.flush_messages(id).await?);
        }
        self.outcome.errors.iter().try_for_each(|error| report(error, skill, origin))?;
        if let (Some(id), Some(waiting)) = (&self.trace_id, &self.waiting) {
            output::note(&format!(
                "the run waits for a person: {}\n`skillfile confirm {id}` says yes, and `--deny` no.",
                waiting.message
            ));
            return Ok(Exit::WAITING);
        }
        Ok(Exit::success_if(self.outcome.errors.is_empty()))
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
    // A terminal shows Markdown and long answers well enough.
    let is_worth_saying = |warning: &&skillfile_lang::Text| {
        !["[no_markdown_format]", "[response_length]"].iter().any(|it| warning.ends_with(it))
    };
    outcome.warnings.iter().filter(is_worth_saying).for_each(|warning| output::warn(warning));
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
