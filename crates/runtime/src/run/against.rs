//! An edited skill on the results of a recorded run. An edit moves effects to other keys, so here a recorded effect
//! is known by what it asked.

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use skillfile_lang::effect::{Deadline, Effect, Host, Loaded, Progress, Site};
use skillfile_lang::{Class, Failure, Outcome, Value};

use super::recording::{Recording, load_request};
use crate::Runtime;
use crate::document::Document;
use crate::error::Result;
use crate::journal::{EffectRecord, RunRecord};

#[derive(Debug)]
pub struct Comparison {
    pub record: RunRecord,
    /// It is cut short if the edited skill asked for something that has no recorded result.
    pub outcome: Outcome,
    pub departure: Option<Departure>,
}

/// The first place where the edited skill does not do what the run did.
#[derive(Debug, Serialize)]
#[serde(tag = "in", rename_all = "snake_case")]
pub enum Departure {
    /// `number` counts from 1. A side that has no further effect is `None`.
    Effect { number: usize, recorded: Option<Step>, edited: Option<Step> },
    /// All effects are the same, and this field of the outcome is not.
    Outcome { field: &'static str, recorded: Value, edited: Value },
}

#[derive(Debug, Serialize)]
pub struct Step {
    pub target: String,
    /// As written.
    pub op: String,
    pub request: Value,
}

struct Against<'a> {
    runtime: &'a Runtime,
    recording: Recording,
    progress: Mutex<Standing>,
}

struct Standing {
    /// Indices into the recording.
    unused: BTreeSet<usize>,
    /// The first request that was not the run's next one, and the index of that.
    stray: Option<(usize, Step)>,
}

impl Runtime {
    pub async fn replay_against(&self, trace_id: &str, edited: &Document) -> Result<Comparison> {
        let record = self.replayable(trace_id).await?;
        let recording = Recording::new(
            record.ops.iter().filter(|op| op.request.is_some() && op.op_kind != "check").cloned().collect(),
        );
        let progress = Mutex::new(Standing { unused: (0..recording.effects.len()).collect(), stray: None });
        let host = Against { runtime: self, recording, progress };
        let outcome = record.run_again(&host, edited).await?;

        let Standing { unused, stray } = host.progress.into_inner();
        let at = |index: usize, edited| Departure::Effect {
            number: index + 1,
            recorded: host.recording.effects.get(index).map(Step::from),
            edited,
        };
        let departure = match (stray, unused.first()) {
            (Some((index, step)), _) => Some(at(index, Some(step))),
            (None, Some(&index)) => Some(at(index, None)),
            (None, None) => record.outcome.as_ref().and_then(|recorded| difference(recorded, &outcome)),
        };
        Ok(Comparison { record, outcome, departure })
    }
}

fn difference(recorded: &Outcome, edited: &Outcome) -> Option<Departure> {
    // An edit moves lines, so errors are compared without their places.
    let fields = |it: &Outcome| {
        [
            ("errors", Value::list(it.errors.iter().map(|error| error.failure.message.as_str()))),
            ("transcript", Value::list(it.transcript.clone())),
            ("outputs", it.outputs.clone().into()),
            ("final_vars", it.final_vars.clone().into()),
        ]
    };
    let mut pairs = fields(recorded).into_iter().zip(fields(edited));
    let ((field, recorded), (_, edited)) = pairs.find(|(recorded, edited)| recorded != edited)?;
    Some(Departure::Outcome { field, recorded, edited })
}

impl From<&EffectRecord> for Step {
    fn from(effect: &EffectRecord) -> Self {
        Self {
            target: effect.target.clone(),
            op: effect.body.clone(),
            request: effect.request.clone().unwrap_or_default(),
        }
    }
}

impl Against<'_> {
    fn answer(&self, site: &Site<'_>, request: Value) -> Result<Value, Failure> {
        let (effects, mut progress) = (&self.recording.effects, self.progress.lock());
        let next = progress.unused.first().copied().unwrap_or(effects.len());
        let in_place =
            self.recording.index(&site.key).filter(|it| progress.unused.contains(it) && effects[*it].asks(&request));
        let found = in_place.or_else(|| progress.unused.iter().copied().find(|it| effects[*it].asks(&request)));
        if in_place.is_none() && found != Some(next) {
            progress.stray.get_or_insert((next, Step { target: site.target.into(), op: site.source.into(), request }));
        }
        let index = found.ok_or_else(|| Failure::new(Class::Interrupted, "the run has no recorded result for this"))?;
        progress.unused.remove(&index);
        effects[index].answer()
    }
}

impl Host for Against<'_> {
    async fn perform(&self, site: &Site<'_>, effect: &Effect) -> Result<Value, Failure> {
        self.answer(site, Value::from_serialize(effect))
    }

    async fn load(&self, site: &Site<'_>, name: &str) -> Result<Loaded, Failure> {
        let found = self.answer(site, load_request(name))?;
        self.recording.child(self.runtime, name, &found).map(|(loaded, _)| loaded)
    }

    async fn checkpoint(&self, _at: Progress<'_>, _deadline: Option<Deadline>) -> Result<(), Failure> {
        tokio::task::yield_now().await;
        Ok(())
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }
}
