//! The host of a replay. It answers from the journal alone, and has no way to perform anything.

use std::time::Duration;

use parking_lot::Mutex;
use skillfile_lang::body::CallReport;
use skillfile_lang::effect::{Deadline, Effect, Host, Loaded, Progress, Site};
use skillfile_lang::interpreter::{self, Cause, Context};
use skillfile_lang::{Failure, Outcome, Value};

use super::recording::{Recording, interrupted, load_request};
use crate::Runtime;
use crate::document::Document;
use crate::error::{Error, Result};
use crate::journal::{RunRecord, RunStatus};

#[derive(Debug)]
pub struct Replayed {
    pub record: RunRecord,
    pub outcome: Outcome,
    /// Whether the replay ended as the run did. It cannot if the run was cut off.
    pub matches: bool,
    /// Of an agent's run: the calls that its model asked for, with their results.
    pub calls: Vec<CallReport>,
}

struct Replay<'a> {
    runtime: &'a Runtime,
    recording: Recording,
    /// Those that its own agent made, in the order of their ends.
    calls: Mutex<Vec<CallReport>>,
}

impl Runtime {
    /// Runs the recorded source again, on the recorded inputs, time and results.
    pub async fn replay(&self, trace_id: &str) -> Result<Replayed> {
        let record = self.replayable(trace_id).await?;
        let source = self.pinned(&record.skill_name, &record.source_hash)?;
        let host = Replay { runtime: self, recording: Recording::new(record.ops.clone()), calls: Mutex::default() };
        let outcome = Outcome {
            uncertain_effects: host.recording.uncertain().into_values().collect(),
            ..record.run_again(&host, &source).await?
        };
        let matches =
            record.outcome.as_ref().is_some_and(|recorded| crate::to_json(recorded) == crate::to_json(&outcome));
        let mut calls = host.calls.into_inner();
        calls.sort_by_key(|call| (call.key.len(), call.key.clone()));
        Ok(Replayed { record, outcome, matches, calls })
    }

    pub(crate) async fn replayable(&self, trace_id: &str) -> Result<RunRecord> {
        let trace_id = trace_id.to_owned();
        let record = self.blocking(move |runtime| runtime.run_record(&trace_id)).await?;
        match record.status {
            status @ (RunStatus::Missed | RunStatus::Skipped) => {
                Err(Error::Refused(format!("this run was {}, so there is nothing to replay", status.as_str())))
            }
            _ => self.pinned(&record.skill_name, &record.source_hash).map(|_| record),
        }
    }
}

impl RunRecord {
    pub(super) async fn run_again(&self, host: &impl Host, source: &Document) -> Result<Outcome> {
        let loaded = Loaded {
            name: self.outcome.as_ref().map_or(&*self.skill_name, |outcome| &outcome.skill_name).into(),
            program: source.program().map_err(|failure| Error::Refused(failure.message))?,
            author: self.identity.agent_id.as_deref().map(Into::into),
        };
        let context = Context {
            started_ms: self.started_at_ms.unwrap_or(self.fired_at_ms),
            cause: Cause {
                kind: self.trigger.source.into(),
                name: if self.door.is_attended() { "" } else { &self.trigger.name }.into(),
                caller: Some(self.door.caller()),
                run_id: self.trace_id.as_str().into(),
                fired_at_ms: self.fired_at_ms,
                event: self.event.clone(),
                context: self.context.clone(),
            },
            max_depth: self.max_depth as usize,
            max_deadline: None,
        };
        Ok(interpreter::run(host, &loaded, &self.inputs, &context).await)
    }
}

impl Host for Replay<'_> {
    async fn perform(&self, site: &Site<'_>, effect: &Effect) -> Result<Value, Failure> {
        self.recording.answer(&site.key, || Value::from_serialize(effect)).ok_or_else(interrupted)?
    }

    async fn load(&self, site: &Site<'_>, name: &str) -> Result<Loaded, Failure> {
        let found = self.recording.answer(&site.key, || load_request(name)).ok_or_else(interrupted)??;
        self.recording.child(self.runtime, name, &found).map(|(loaded, _)| loaded)
    }

    async fn checkpoint(&self, at: Progress<'_>, _deadline: Option<Deadline>) -> Result<(), Failure> {
        tokio::task::yield_now().await;
        self.recording.stop_at(at)
    }

    fn has_rules(&self) -> bool {
        self.recording.index("#before").is_some()
    }

    fn report(&self, _skill: &str, call: &CallReport) {
        self.calls.lock().extend((!call.key.contains('/')).then(|| call.clone()));
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }
}
