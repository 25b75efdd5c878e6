//! What the journal holds of a run's effects, as answers for a run that goes the same way again.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use skillfile_lang::effect::{Loaded, Progress};
use skillfile_lang::outcome::UncertainEffect;
use skillfile_lang::{Class, Failure, Value};

use crate::Runtime;
use crate::document::Document;
use crate::journal::EffectRecord;

#[derive(Default)]
pub(super) struct Recording {
    pub(super) effects: Vec<EffectRecord>,
    /// An effect that was cut off and done again has two records, of which this is the later.
    by_key: HashMap<String, usize>,
    sources: Mutex<HashMap<String, Arc<Document>>>,
}

pub(super) fn load_request(name: &str) -> Value {
    Value::object([("effect", "skill".into()), ("name", name.into())])
}

pub(super) fn load_result(loaded: &Loaded, source: &Document) -> Value {
    Value::object([("source_hash", source.hash.as_str().into()), ("author", loaded.author.clone().into())])
}

/// The key under which a deadline or a cancellation is recorded that struck between effects.
pub(super) fn step_key(Progress { steps, branch }: Progress<'_>) -> String {
    format!("#step.{steps}{branch}")
}

pub(super) fn interrupted() -> Failure {
    Failure::new(Class::Interrupted, "the run was stopped before its end")
}

impl EffectRecord {
    pub(super) fn asks(&self, request: &Value) -> bool {
        self.request.as_ref().is_some_and(|recorded| recorded.to_json() == request.to_json())
    }

    pub(super) fn answer(&self) -> Result<Value, Failure> {
        match (&self.error, self.duration_us) {
            (Some(failure), _) => Err(failure.clone()),
            (None, Some(_)) => Ok(self.result.clone().unwrap_or_default()),
            (None, None) => Err(Failure { uncertain: true, ..interrupted() }),
        }
    }
}

impl Recording {
    /// It leaves out the effects that were cut off and are to be done again.
    pub(super) fn new(mut effects: Vec<EffectRecord>) -> Self {
        effects.retain(|effect| effect.duration_us.is_some() || !effect.repeatable);
        let by_key = effects.iter().enumerate().map(|(index, effect)| (effect.key.clone(), index)).collect();
        Self { effects, by_key, sources: Mutex::default() }
    }

    /// By their numbers. They include those of branches whose output was dropped, which no interpreter sees again.
    pub(super) fn uncertain(&self) -> BTreeMap<u32, UncertainEffect> {
        let uncertain =
            self.effects.iter().filter(|effect| effect.error.as_ref().is_some_and(|failure| failure.uncertain));
        uncertain.map(|it| (it.number, UncertainEffect::new(&it.target, &it.op_kind, it.label.clone()))).collect()
    }

    pub(super) fn index(&self, key: &str) -> Option<usize> {
        self.by_key.get(key).copied()
    }

    /// `None` if the run did not get here.
    pub(super) fn answer(&self, key: &str, request: impl FnOnce() -> Value) -> Option<Result<Value, Failure>> {
        let effect = &self.effects[self.index(key)?];
        Some(match effect.asks(&request()) {
            true => effect.answer(),
            false => Err(Failure::new(
                Class::Journal,
                format!("at `{key}` the run asks for something else than its record has"),
            )),
        })
    }

    pub(super) fn stop_at(&self, at: Progress<'_>) -> Result<(), Failure> {
        let stop = (!self.effects.is_empty()).then(|| self.index(&step_key(at))).flatten();
        stop.map_or(Ok(()), |index| self.effects[index].answer().map(drop))
    }

    /// The child that a recorded `load_result` names.
    pub(super) fn child(
        &self,
        runtime: &Runtime,
        name: &str,
        found: &Value,
    ) -> Result<(Loaded, Arc<Document>), Failure> {
        let text = |field| found.get(field).and_then(Value::as_str);
        let (hash, mut sources) = (text("source_hash").unwrap_or_default(), self.sources.lock());
        let source = sources.get(hash).cloned().map_or_else(|| runtime.pinned(name, hash), Ok)?;
        sources.insert(hash.to_owned(), source.clone());
        Ok((Loaded { name: name.into(), program: source.program()?, author: text("author").map(Into::into) }, source))
    }
}
