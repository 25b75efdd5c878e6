//! Events, from `POST /event` and from webhooks.

use skillfile_lang::interpreter::inputs::given_values;
use skillfile_lang::suggest::excerpt;
use skillfile_lang::{Map, Text, limits};

use crate::error::Error;
use crate::journal::{Door, Durability, RunRow, queue};
use crate::run::Admitted;
use crate::{Runtime, to_json, unix_ms};

#[derive(Debug)]
pub struct Event {
    pub name: String,
    pub door: Door,
    /// For the skill's `# Vars:`.
    pub inputs: Map,
    /// For `${EVENT}`.
    pub fields: Map,
    pub delivery: Option<Delivery>,
}

/// What tells a repeat of an event from a new one.
#[derive(Debug)]
pub struct Delivery {
    pub key: String,
    /// A repeat must have the same one.
    pub fingerprint: String,
}

#[derive(Debug)]
pub struct Accepted {
    /// One for each skill that has this event as a trigger.
    pub runs: Vec<String>,
    /// The runs are those of an earlier delivery.
    pub is_repeat: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("no approved skill has an active trigger for the event `{}`", excerpt(.0))]
    Unknown(String),
    #[error("{message}")]
    Inputs { message: String, declared: Vec<Text>, missing: Vec<Text>, extra: Vec<Text> },
    #[error("this key was used before, for an event with other params")]
    KeyReused,
    #[error("{0} runs are waiting, which is the limit set by SKILLSCRIPT_MAX_QUEUED_RUNS; send it again later")]
    QueueFull(u32),
    #[error("the event was not accepted, because it cannot be recorded: {0}")]
    Storage(#[from] Error),
}

impl Runtime {
    /// When this succeeds, the runs are on disk.
    pub async fn accept(&self, mut event: Event) -> Result<Accepted, Rejection> {
        event.name = event.name.trim().to_lowercase();
        let scope = format!("{}\n{}\n", event.door.as_str(), event.name);
        let delivery = event.delivery.take().map(|it| Delivery { key: crate::sha256(scope + &it.key), ..it });
        let runs = match self.blocking(move |runtime| runtime.runs_for(&event)).await {
            // A repeat is one whatever has become of the skill since.
            Err(rejection) if delivery.is_none() => return Err(rejection),
            runs => runs,
        };
        let (limit, bytes) = (self.settings().max_queued_runs, runs.iter().flatten().map(RunRow::bytes).sum());
        let enqueue = move |connection: &_| {
            if let Some(Delivery { key, fingerprint }) = &delivery
                && let Some((runs, earlier)) = queue::delivery(connection, key)?
            {
                return Ok((earlier == *fingerprint)
                    .then_some(Accepted { runs, is_repeat: true })
                    .ok_or(Rejection::KeyReused));
            }
            let runs = match runs {
                Ok(_) if queue::is_full(connection, limit)? => return Ok(Err(Rejection::QueueFull(limit))),
                Ok(runs) => runs,
                Err(rejection) => return Ok(Err(rejection)),
            };
            runs.iter().try_for_each(|run| queue::enqueue(connection, run, &run.lane()))?;
            let runs: Vec<String> = runs.into_iter().map(|run| run.id).collect();
            delivery.iter().try_for_each(|it| queue::note_delivery(connection, &it.key, &it.fingerprint, &runs))?;
            Ok(Ok(Accepted { runs, is_repeat: false }))
        };
        // The run is queued whether or not the sender stays for the answer.
        let _wake = WakeOnDrop(self);
        self.journal()?.transact(Durability::Synced, bytes, enqueue).await?
    }

    fn runs_for(&self, event: &Event) -> Result<Vec<RunRow>, Rejection> {
        let listeners = self.listeners(&event.name)?;
        let skills: Vec<Admitted> = listeners.iter().filter_map(|name| self.admit_stored(name, false).ok()).collect();
        if skills.is_empty() {
            return Err(Rejection::Unknown(event.name.clone()));
        }
        let inputs = || skills.iter().flat_map(|admitted| &admitted.source.skill.headers.inputs);
        let is_extra = |name: &Text| inputs().all(|input| input.var.name != *name);
        let refuse = |message| Rejection::Inputs {
            message,
            declared: inputs().map(|input| input.var.name.clone()).collect(),
            missing: inputs()
                .filter(|it| it.is_required() && !event.inputs.contains_key(&it.var.name))
                .map(|it| it.var.name.clone())
                .collect(),
            extra: event.inputs.keys().filter(|name| is_extra(name)).take(100).cloned().collect(),
        };
        // `${EVENT}` is one level more.
        if event.fields.values().any(|field| field.depth() >= limits::VALUE_NESTING) {
            return Err(refuse(format!("the event is nested over {} deep", limits::VALUE_NESTING - 1)));
        }
        let run = |admitted: &Admitted| {
            let skill = &admitted.source.skill;
            // Each skill gets the params that it declares, and hears of those that none does.
            let mut own = event.inputs.clone();
            own.retain(|name, _| is_extra(name) || skill.headers.inputs.iter().any(|input| input.var.name == *name));
            given_values(skill, &own).map_err(|failure| refuse(failure.message))?;
            let (trigger, fields) = (Some(event.name.as_str().into()), Some(to_json(&event.fields)));
            Ok(RunRow { trigger, event: fields, ..self.new_run(admitted, event.door, &own, unix_ms()) })
        };
        skills.iter().map(run).collect()
    }
}

struct WakeOnDrop<'a>(&'a Runtime);

impl Drop for WakeOnDrop<'_> {
    fn drop(&mut self) {
        self.0.wake_dispatcher();
    }
}
