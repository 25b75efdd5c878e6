//! The host of a replay. It answers from the journal alone, and has no way to perform anything.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use skillfile_lang::effect::{Deadline, Effect, Host, Loaded, Site};
use skillfile_lang::interpreter::{self, Context};
use skillfile_lang::{Class, Failure, Outcome, Value};

use super::TRIGGER_TYPE;
use crate::Runtime;
use crate::document::Document;
use crate::error::{Error, Result};
use crate::journal::RunRecord;

#[derive(Debug)]
pub struct Replayed {
    pub record: RunRecord,
    pub outcome: Outcome,
    /// Whether the replay ended as the run did. It cannot if the run was cut off.
    pub matches: bool,
}

pub(super) fn load_request(name: &str) -> Value {
    Value::object([("effect", "skill".into()), ("name", name.into())])
}

pub(super) fn load_result(loaded: &Loaded, source: &Document) -> Value {
    Value::object([("source_hash", source.hash.as_str().into()), ("author", loaded.author.clone().into())])
}

/// The key under which a deadline is recorded that struck between effects.
pub(super) fn step_key(steps: u64) -> String {
    format!("#step.{steps}")
}

pub(super) fn interrupted() -> Failure {
    Failure::new(Class::Interrupted, "the run was stopped before its end")
}

struct Replay<'a> {
    runtime: &'a Runtime,
    record: &'a RunRecord,
    /// Indices into the record's ops.
    by_key: HashMap<&'a str, usize>,
    sources: Mutex<HashMap<String, Arc<Document>>>,
}

impl Runtime {
    /// Runs the recorded source again, on the recorded inputs, time and results.
    pub async fn replay(&self, trace_id: &str) -> Result<Replayed> {
        let trace_id = trace_id.to_owned();
        let record = self.blocking(move |runtime| runtime.run_record(&trace_id)).await?;
        let by_key = record.ops.iter().enumerate().map(|(index, op)| (op.key.as_str(), index)).collect();
        let host = Replay { runtime: self, record: &record, by_key, sources: Mutex::default() };
        let name = record.outcome.as_ref().map_or(&*record.skill_name, |outcome| &outcome.skill_name);
        let loaded = host.load_source(name, &record.source_hash, record.identity.agent_id.as_deref());
        let loaded = loaded.map_err(|failure| Error::Refused(failure.message))?;
        let context = Context {
            started_ms: record.fired_at_ms,
            trigger_type: TRIGGER_TYPE.into(),
            max_depth: record.max_depth as usize,
            max_deadline: None,
        };
        let outcome = interpreter::run(&host, &loaded, &record.inputs, &context).await;
        let matches =
            record.outcome.as_ref().is_some_and(|recorded| crate::to_json(recorded) == crate::to_json(&outcome));
        Ok(Replayed { record, outcome, matches })
    }
}

impl Replay<'_> {
    fn answer(&self, key: &str, request: &Value) -> Result<Value, Failure> {
        let op = self.by_key.get(key).map(|&index| &self.record.ops[index]).filter(|op| op.duration_ms.is_some());
        let op = op.ok_or_else(interrupted)?;
        if op.request.as_ref().map(Value::to_json) != Some(request.to_json()) {
            return Err(Failure::new(
                Class::Journal,
                format!("at `{key}` the replay asks for something that the run did not"),
            ));
        }
        op.error.clone().map_or_else(|| Ok(op.result.clone().unwrap_or_default()), Err)
    }

    fn load_source(&self, name: &str, hash: &str, author: Option<&str>) -> Result<Loaded, Failure> {
        let mut sources = self.sources.lock();
        let source = match sources.get(hash) {
            Some(source) => source.clone(),
            None => Document::new(self.runtime.journal()?.source(hash)?),
        };
        sources.insert(hash.to_owned(), source.clone());
        Ok(Loaded { name: name.into(), program: source.program()?, author: author.map(Into::into) })
    }
}

impl Host for Replay<'_> {
    async fn perform(&self, site: &Site<'_>, effect: &Effect) -> Result<Value, Failure> {
        self.answer(&site.key, &Value::from_serialize(effect))
    }

    async fn load(&self, site: &Site<'_>, name: &str) -> Result<Loaded, Failure> {
        let found = self.answer(&site.key, &load_request(name))?;
        let text = |field| found.get(field).and_then(Value::as_str);
        self.load_source(name, text("source_hash").unwrap_or_default(), text("author"))
    }

    async fn checkpoint(&self, steps: u64, _deadline: Option<Deadline>) -> Result<(), Failure> {
        tokio::task::yield_now().await;
        self.by_key
            .get(step_key(steps).as_str())
            .and_then(|&index| self.record.ops[index].error.clone())
            .map_or(Ok(()), Err)
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }
}
