//! The host of a real run. Each effect goes through the gate, into the journal, and then out into the world. A resumed
//! run is answered from its record for as far as that goes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skillfile_effects::command::Family;
use skillfile_lang::effect::{Deadline, Effect, Host, Loaded, Site};
use skillfile_lang::outcome::UncertainEffect;
use skillfile_lang::{Builtin, Class, Failure, Outcome, Text, Value};

use super::ledger::Ledger;
use super::recording::{self, Recording};
use super::{Finished, check_deadline};
use crate::gate::{self, Actor, Cleared, Permit, Risk};
use crate::journal::recovery::cancellation;
use crate::journal::{Durability, EffectRow, Row};
use crate::{Runtime, to_json};

pub(super) struct Live<'a> {
    runtime: &'a Runtime,
    permit: &'a Permit,
    ledger: Ledger<'a>,
    recording: Recording,
    family: Arc<Family>,
    started: Instant,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    wrote_data: bool,
    /// By their numbers, the effects under way whose outcome would be unknown if they were cut off.
    in_flight: BTreeMap<u32, UncertainEffect>,
    /// It has stopped between two effects, to go on in another process.
    is_parked: bool,
    has_ended: bool,
}

impl<'a> Live<'a> {
    pub(super) fn new(runtime: &'a Runtime, permit: &'a Permit, ledger: Ledger<'a>, recording: Recording) -> Self {
        let family = Arc::new(Family::new(&ledger.run.id));
        Self { runtime, permit, ledger, recording, family, started: Instant::now(), progress: Mutex::default() }
    }

    /// The record reaches the operating system before the caller hears of the run.
    pub(super) async fn finish(&self, mut outcome: Outcome) -> Finished {
        if !self.family.is_empty() {
            let family = self.family.clone();
            self.runtime.blocking(move |_| family.end()).await;
        }
        if self.progress.lock().wrote_data {
            let synced = self.runtime.blocking(|runtime| runtime.data()?.sync().map_err(Failure::op)).await;
            outcome.errors.extend(synced.err().map(Into::into));
        }
        self.progress.lock().has_ended = true;
        if self.progress.lock().is_parked {
            return Finished::unrecorded(outcome);
        }
        let json = self.ledger.end(&outcome);
        if let Err(failure) = self.ledger.commit(Durability::Written).await {
            if outcome.errors.iter().all(|error| error.failure.class != Class::Journal) {
                outcome.errors.push(failure.into());
            }
            return Finished::unrecorded(outcome);
        }
        Finished { trace_id: Some(self.ledger.run.id.clone()), outcome, json }
    }

    fn actor<'s>(&'s self, site: &'s Site<'s>) -> Actor<'s> {
        Actor { run: &self.ledger.run, family: &self.family, site }
    }

    /// Whether the run may go on at all.
    fn check(&self, deadline: Option<Deadline>) -> Result<(), Failure> {
        if self.ledger.cancel.is_cancelled() { Err(cancellation()) } else { check_deadline(self.started, deadline) }
    }

    /// Until the op's timeout, the run's deadline or its cancellation. `spent` of the timeout is gone.
    async fn bounded<T>(
        &self,
        site: &Site<'_>,
        effect: &Effect,
        spent: Duration,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, (Failure, bool)> {
        let timeout = site.timeout.unwrap_or(self.runtime.settings().op_timeout);
        let left = timeout.saturating_sub(spent);
        let deadline = site.deadline.filter(|deadline| deadline.at <= self.elapsed() + left);
        let until = deadline.map_or(Instant::now() + left, |deadline| self.started + deadline.at);
        let timed_out = || {
            Failure::new(Class::Timeout, format!("`{}` timed out after {timeout:?}", effect.label()))
                .remedy("Allow more time with `timeout=` or `# Timeout:`, or add `(fallback: …)`.")
        };
        match tokio::time::timeout_at(until.into(), self.ledger.cancel.run_until_cancelled(work)).await {
            Ok(Some(result)) => result.map_err(|failure| (failure, false)),
            Ok(None) => Err((cancellation(), true)),
            Err(_) => Err((deadline.map_or_else(timed_out, |deadline| deadline.exceeded()), true)),
        }
    }

    async fn attempt(&self, site: &Site<'_>, effect: &Effect, row: &Arc<EffectRow>) -> Result<Value, Failure> {
        self.check(site.deadline)?;
        let since = Instant::now();
        let admitted = self.bounded(site, effect, Duration::ZERO, self.runtime.admit(self.permit, site, effect));
        let cleared = admitted.await.map_err(|(failure, _)| failure)?;
        let spent = since.elapsed();
        self.announce(&cleared, row).await?;
        self.check(site.deadline)?;
        {
            let mut progress = self.progress.lock();
            progress.wrote_data |= cleared.risk == Risk::OwnWrite;
            if cleared.risk != Risk::None {
                progress.in_flight.insert(row.number, UncertainEffect::of(site.target, effect));
            }
        }
        let result = self.bounded(site, effect, spent, self.runtime.perform(self.actor(site), cleared)).await;
        let was_issued = self.progress.lock().in_flight.remove(&row.number).is_some();
        result.map_err(|(failure, was_cut_off)| Failure {
            uncertain: failure.uncertain || (was_cut_off && was_issued),
            ..failure
        })
    }

    /// Writes the intent. A run that may be resumed after a loss of power must find every one of them.
    async fn announce(&self, cleared: &Cleared<'_>, row: &Arc<EffectRow>) -> Result<(), Failure> {
        let durability = match cleared.risk {
            Risk::None | Risk::OwnWrite => return Ok(()),
            Risk::Unknown if self.ledger.claimed_ms.is_none() => Durability::Written,
            Risk::Unknown | Risk::Mutation => Durability::Synced,
        };
        self.ledger.add(Row::Effect { effect: row.clone(), repeatable: cleared.is_repeatable, end: None });
        self.ledger.commit(durability).await
    }

    /// A loss of power may have taken a record from the data store and left its receipt in the journal.
    async fn write_data_again(&self, site: &Site<'_>, effect: &Effect) -> Result<(), Failure> {
        self.progress.lock().wrote_data = true;
        let cleared = self.runtime.admit(self.permit, site, effect).await?;
        self.runtime.perform(self.actor(site), cleared).await.map(drop)
    }
}

impl Host for Live<'_> {
    async fn perform(&self, site: &Site<'_>, effect: &Effect) -> Result<Value, Failure> {
        if let Some(recorded) = self.recording.answer(&site.key, || Value::from_serialize(effect)) {
            if recorded.is_ok() && matches!(effect, Effect::Builtin { tool: Builtin::DataWrite, .. }) {
                self.write_data_again(site, effect).await?;
            }
            return recorded;
        }
        if self.ledger.claimed_ms.is_some() && self.runtime.is_parking() {
            self.progress.lock().is_parked = true;
            return Err(recording::interrupted());
        }
        let since = Instant::now();
        let (connector, subject): (Option<Text>, _) = match effect {
            Effect::Tool { connector, tool, .. } => (Some(connector.clone()), Some(tool.clone())),
            Effect::Builtin { tool, .. } => (Some(tool.name().into()), None),
            other => (None, gate::binary(other).map(Text::from)),
        };
        let row = self.ledger.begin(&site.key, Some(site), effect.op_kind(), to_json(effect))?;
        let row = Arc::new(EffectRow { connector, subject, ..row });
        let result = self.attempt(site, effect, &row).await.map_err(|it| self.runtime.gate().scrub_failure(it));
        self.runtime.observe_effect(effect, result.as_ref().err());
        self.ledger.record(row, since, result.as_ref()).await?;
        if result.is_ok() && matches!(effect, Effect::Notify { .. } | Effect::Deliver { .. }) {
            self.ledger.commit(Durability::Synced).await?;
            self.runtime.wake_courier();
        }
        result
    }

    async fn load(&self, site: &Site<'_>, name: &str) -> Result<Loaded, Failure> {
        if let Some(found) = self.recording.answer(&site.key, || recording::load_request(name)) {
            let (loaded, source) = self.recording.child(self.runtime, name, &found?)?;
            // Not to be caught: from here on the run would part from its record.
            let ends_the_run = |failure| Failure { class: Class::Interrupted, ..failure };
            self.runtime.check_still_approved(name, &source, self.ledger.run.fired_ms).map_err(ends_the_run)?;
            return Ok(loaded);
        }
        let since = Instant::now();
        let row = self.ledger.begin(&site.key, Some(site), "skill", recording::load_request(name).to_json())?;
        let found = self.runtime.child(name, false).map(|(loaded, source)| {
            self.ledger.add(Row::Source(self.ledger.run.clone(), source.clone()));
            (recording::load_result(&loaded, &source), loaded)
        });
        self.ledger.record(Arc::new(row), since, found.as_ref().map(|(result, _)| result)).await?;
        found.map(|(_, loaded)| loaded)
    }

    async fn checkpoint(&self, steps: u64, deadline: Option<Deadline>) -> Result<(), Failure> {
        tokio::task::yield_now().await;
        self.recording.stop_at(steps)?;
        let Err(failure) = self.check(deadline) else { return Ok(()) };
        let row = self.ledger.begin(&recording::step_key(steps), None, "deadline", "null".to_owned())?;
        self.ledger.record(Arc::new(row), Instant::now(), Err(&failure)).await.and(Err(failure))
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}

/// A run from the queue stays open, as if its process had been killed.
impl Drop for Live<'_> {
    fn drop(&mut self) {
        let Progress { in_flight, has_ended: false, .. } = std::mem::take(self.progress.get_mut()) else { return };
        self.family.end();
        if self.ledger.claimed_ms.is_none() {
            let mut outcome = Outcome::refused(&self.ledger.run.skill, recording::interrupted());
            outcome.uncertain_effects.extend(in_flight.into_values());
            self.ledger.end(&outcome);
        }
    }
}
