//! The host of a real run. Each effect goes through the gate, into the journal, and then out into the world. A resumed
//! run is answered from its record for as far as that goes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skillfile_effects::command::Family;
use skillfile_lang::body::CallReport;
use skillfile_lang::effect::{Deadline, Effect, Host, Loaded, Progress, Site};
use skillfile_lang::outcome::UncertainEffect;
use skillfile_lang::{Builtin, Class, Failure, Outcome, Text, Value};

use super::ledger::Ledger;
use super::recording::{self, Recording};
use super::state::Holds;
use super::{Finished, Waiting, check_deadline};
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
    holds: Holds,
    started: Instant,
    /// Of the fleet's database, before this began.
    outages: u64,
    progress: Mutex<Standing>,
}

#[derive(Default)]
struct Standing {
    wrote_data: bool,
    /// By their numbers, the effects whose outcome is unknown, or would be if they were cut off now.
    uncertain: BTreeMap<u32, UncertainEffect>,
    /// Each `confirm` that has no answer. The run waits at the one that its outcome names.
    questions: Vec<(Arc<EffectRow>, Waiting)>,
    /// It has stopped between two effects, to go on in another process.
    is_parked: bool,
    has_ended: bool,
}

impl<'a> Live<'a> {
    pub(super) fn new(runtime: &'a Runtime, permit: &'a Permit, ledger: Ledger<'a>, recording: Recording) -> Self {
        let family = Arc::new(Family::new(&ledger.run.id));
        let progress = Mutex::new(Standing { uncertain: recording.uncertain(), ..Standing::default() });
        Self {
            runtime,
            permit,
            ledger,
            recording,
            family,
            holds: Holds::default(),
            started: Instant::now(),
            outages: runtime.outages(),
            progress,
        }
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
        // Rows that have piled up during an outage may have been dropped. It goes on from those that were written.
        let _ = self.outlast(self.outages, self.ledger.run.has_gap.load(Ordering::Relaxed));
        let Standing { uncertain, questions, is_parked, .. } =
            std::mem::replace(&mut *self.progress.lock(), Standing { has_ended: true, ..Standing::default() });
        outcome.uncertain_effects = uncertain.into_values().collect();
        let waits_at = outcome.stopped_by().and_then(|error| error.failure.waits_at.as_deref());
        let (json, waiting) = match questions.into_iter().find(|(row, _)| waits_at == Some(&row.key)) {
            _ if is_parked => return Finished::unrecorded(outcome),
            Some((effect, waiting)) => {
                tracing::info!(run = self.ledger.run.id, skill = %self.ledger.run.skill, "run waits for a confirmation");
                self.ledger.add(Row::Wait {
                    effect,
                    question: waiting.message.clone(),
                    wake_ms: waiting.expires_at_ms,
                });
                outcome =
                    Outcome { errors: Vec::new(), outputs: <_>::default(), final_vars: <_>::default(), ..outcome };
                (Arc::new(to_json(&outcome)), Some(waiting))
            }
            None => (self.ledger.end(&outcome), None),
        };
        if let Err(failure) =
            self.ledger.commit(if waiting.is_some() { Durability::Synced } else { Durability::Written }).await
        {
            if outcome.errors.iter().all(|error| error.failure.class != Class::Journal) {
                outcome.errors.push(failure.into());
            }
            return Finished::unrecorded(outcome);
        }
        if waiting.as_ref().is_some_and(|waiting| waiting.expires_at_ms.is_some()) {
            self.runtime.roll().ring_servers();
        }
        Finished { trace_id: Some(self.ledger.run.id.clone()), outcome, json, waiting }
    }

    /// What fails while the fleet's database is away is no failure of a run from the queue: that stops here, and goes on
    /// later. `outages` is their count from before the attempt.
    fn outlast(&self, outages: u64, has_failed: bool) -> Result<(), Failure> {
        if has_failed && self.ledger.claimed_ms.is_some() && self.runtime.outages() != outages {
            self.progress.lock().is_parked = true;
            return Err(recording::interrupted());
        }
        Ok(())
    }

    /// Before a further attempt.
    async fn pause(&self, site: &Site<'_>) {
        let Some((least, most)) = site.pause else { return };
        let pause =
            least + (most - least).mul_f64(f64::from(getrandom::u32().unwrap_or_default()) / f64::from(u32::MAX));
        let pause = site.deadline.map_or(pause, |deadline| pause.min(deadline.at.saturating_sub(self.elapsed())));
        tokio::select! {
            () = tokio::time::sleep(pause) => {}
            () = self.ledger.cancel.cancelled() => {}
            () = self.runtime.parking().cancelled(), if self.ledger.claimed_ms.is_some() => {}
        }
    }

    async fn act(
        &self,
        site: &Site<'_>,
        effect: &Effect,
        row: &Arc<EffectRow>,
        cleared: Cleared<'_>,
    ) -> Result<Value, Failure> {
        match effect {
            Effect::StateLoad { writes } => {
                let name = self.runtime.state_name(&self.ledger.run, site);
                if *writes {
                    self.holds.take(self.runtime, &self.ledger.run, &name, site, None).await?;
                }
                self.runtime.load_state(&name).await
            }
            Effect::Confirm { message } => {
                let expires_at_ms = site.timeout.map(|timeout| row.started_ms + timeout.as_millis() as i64);
                self.progress.lock().questions.push((row.clone(), Waiting { message: message.clone(), expires_at_ms }));
                Err(Failure {
                    waits_at: Some(site.key.as_str().into()),
                    ..Failure::new(Class::Waiting, "it waits for a person")
                })
            }
            _ => self.runtime.perform(self.actor(site), cleared).await,
        }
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
        let timed_out = || match effect {
            Effect::StateLoad { .. } => Failure::new(
                Class::Timeout,
                format!("other runs of `{}` have held its state for {timeout:?}", site.skill.name),
            ),
            _ => Failure::new(Class::Timeout, format!("`{}` timed out after {timeout:?}", effect.label()))
                .remedy("Allow more time with `timeout=` or `# Timeout:`, or add `(fallback: …)`."),
        };
        match tokio::time::timeout_at(until.into(), self.ledger.cancel.run_until_cancelled(work)).await {
            Ok(Some(result)) => result.map_err(|failure| (failure, false)),
            Ok(None) => Err((cancellation(), true)),
            Err(_) => Err((deadline.map_or_else(timed_out, |deadline| deadline.exceeded()), true)),
        }
    }

    /// `has_left` is set once the effect may reach anything but our own database.
    async fn attempt(
        &self,
        site: &Site<'_>,
        effect: &Effect,
        row: &Arc<EffectRow>,
        has_left: &mut bool,
    ) -> Result<Value, Failure> {
        self.check(site.deadline)?;
        self.holds.check_current(self.runtime).await?;
        let since = Instant::now();
        let admitted = self.bounded(site, effect, Duration::ZERO, self.runtime.admit(self.permit, site, effect));
        let cleared = admitted.await.map_err(|(failure, _)| failure)?;
        let spent = since.elapsed();
        self.announce(&cleared, row).await?;
        self.check(site.deadline)?;
        if let Effect::StateSave { values, seen } = effect {
            // Once it is under way it cannot be called back, so nothing cuts it off.
            let name = self.runtime.state_name(&self.ledger.run, site);
            return self.runtime.save_state(&name, values, seen.as_ref(), row.clone()).await;
        }
        {
            let mut progress = self.progress.lock();
            progress.wrote_data |= cleared.risk == Risk::OwnWrite;
            if cleared.risk != Risk::None {
                progress
                    .uncertain
                    .insert(row.number, UncertainEffect::new(site.target, effect.op_kind(), effect.label()));
            }
        }
        let is_risky = cleared.risk != Risk::None;
        *has_left = matches!(cleared.risk, Risk::Unknown | Risk::Mutation) && !matches!(effect, Effect::Records(_));
        let result = self.bounded(site, effect, spent, self.act(site, effect, row, cleared)).await;
        let result = result.map_err(|(failure, was_cut_off)| Failure {
            uncertain: failure.uncertain || (was_cut_off && is_risky),
            ..failure
        });
        if !result.as_ref().is_err_and(|failure| failure.uncertain) {
            self.progress.lock().uncertain.remove(&row.number);
        }
        result
    }

    /// Writes the intent. A run that may be resumed after a loss of power must find every one of them.
    async fn announce(&self, cleared: &Cleared<'_>, row: &Arc<EffectRow>) -> Result<(), Failure> {
        let durability = match cleared.risk {
            Risk::None => return Ok(()),
            Risk::OwnWrite => return self.ledger.settle_results().await,
            Risk::Unknown if self.ledger.claimed_ms.is_none() => Durability::Written,
            Risk::Unknown | Risk::Mutation => Durability::Synced,
        };
        let repeatable = cleared.is_repeatable;
        self.ledger.commit_intent(|| Row::Effect { effect: row.clone(), repeatable, end: None }, durability).await
    }

    /// What a resumed run must do again although it is on record.
    async fn restore(&self, site: &Site<'_>, effect: &Effect, recorded: &Value) -> Result<(), Failure> {
        match effect {
            // A loss of power may have taken the record from the data store, and left its receipt in the journal.
            Effect::Builtin { tool: Builtin::DataWrite, .. } => {
                self.progress.lock().wrote_data = true;
                let cleared = self.runtime.admit(self.permit, site, effect).await?;
                self.runtime.perform(self.actor(site), cleared).await.map(drop)
            }
            Effect::StateLoad { writes: true } => {
                let name = self.runtime.state_name(&self.ledger.run, site);
                let recorded = site.skill.program.reads_state.then(|| recorded.clone());
                self.bounded(
                    site,
                    effect,
                    Duration::ZERO,
                    self.holds.take(self.runtime, &self.ledger.run, &name, site, recorded),
                )
                .await
                .map_err(|it| it.0)
            }
            _ => Ok(()),
        }
    }
}

/// Nothing may catch it, since the run would then part from its record.
fn ends_the_run(failure: Failure) -> Failure {
    if failure.class.is_fatal() { failure } else { Failure { class: Class::Interrupted, ..failure } }
}

impl Host for Live<'_> {
    async fn perform(&self, site: &Site<'_>, effect: &Effect) -> Result<Value, Failure> {
        if let Some(recorded) = self.recording.answer(&site.key, || Value::from_serialize(effect)) {
            if let Ok(value) = &recorded {
                let (outages, restored) = (self.runtime.outages(), self.restore(site, effect, value).await);
                self.outlast(outages, restored.is_err()).and(restored.map_err(ends_the_run))?;
            }
            return recorded;
        }
        self.pause(site).await;
        if self.ledger.claimed_ms.is_some() && self.runtime.parking().is_cancelled() {
            self.progress.lock().is_parked = true;
            return Err(recording::interrupted());
        }
        let since = Instant::now();
        let (connector, subject): (Option<Text>, _) = match effect {
            Effect::Tool { connector, tool, .. } => (Some(connector.clone()), Some(tool.clone())),
            Effect::Builtin { tool, .. } => (Some(tool.name().into()), None),
            Effect::Chat { .. } => (Some(Builtin::Llm.name().into()), None),
            other => (None, gate::binary(other).map(Text::from)),
        };
        let row = self.ledger.begin(&site.key, Some(site), effect.op_kind(), to_json(effect))?;
        let row = Arc::new(EffectRow { connector, subject, ..row });
        let (outages, mut has_left) = (self.runtime.outages(), false);
        let result =
            self.attempt(site, effect, &row, &mut has_left).await.map_err(|it| self.runtime.gate().scrub_failure(it));
        self.outlast(outages, result.is_err() && !has_left)?;
        if result.as_ref().is_err_and(|failure| failure.class == Class::Waiting) {
            return result;
        }
        self.runtime.observe_effect(effect, result.as_ref().err());
        self.ledger.record(row, since, result.as_ref()).await?;
        if result.is_ok() && matches!(effect, Effect::Notify { .. } | Effect::Deliver { .. }) {
            self.ledger.commit(Durability::Synced).await?;
            self.runtime.wake_courier();
        }
        result
    }

    async fn load(&self, site: &Site<'_>, name: &str) -> Result<Loaded, Failure> {
        let outages = self.runtime.outages();
        if let Some(found) = self.recording.answer(&site.key, || recording::load_request(name)) {
            let loaded = self.recording.child(self.runtime, name, &found?).and_then(|(loaded, source)| {
                let approved = self.runtime.check_still_approved(name, &source, self.ledger.run.fired_ms);
                approved.map(|()| loaded).map_err(ends_the_run)
            });
            return self.outlast(outages, loaded.is_err()).and(loaded);
        }
        let since = Instant::now();
        let row = self.ledger.begin(&site.key, Some(site), "skill", recording::load_request(name).to_json())?;
        let found = self.runtime.child(name, false).map(|(loaded, source)| {
            self.ledger.add(Row::Source(self.ledger.run.clone(), source.clone()));
            (recording::load_result(&loaded, &source), loaded)
        });
        self.outlast(outages, found.is_err())?;
        self.ledger.record(Arc::new(row), since, found.as_ref().map(|(result, _)| result)).await?;
        found.map(|(_, loaded)| loaded)
    }

    async fn checkpoint(&self, at: Progress<'_>, deadline: Option<Deadline>) -> Result<(), Failure> {
        tokio::task::yield_now().await;
        self.recording.stop_at(at)?;
        let Err(failure) = self.check(deadline) else { return Ok(()) };
        let row = self.ledger.begin(&recording::step_key(at), None, "deadline", "null".to_owned())?;
        self.ledger.record(Arc::new(row), Instant::now(), Err(&failure)).await.and(Err(failure))
    }

    fn release_state(&self, key: &str) {
        self.holds.release(key);
    }

    fn has_rules(&self) -> bool {
        !self.runtime.0.harness.read().custom.is_empty()
    }

    fn report(&self, skill: &str, call: &CallReport) {
        self.runtime.0.call_watcher.get().into_iter().for_each(|watcher| watcher(&self.ledger.run.id, skill, call));
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}

/// A run from the queue stays open, as if its process had been killed.
impl Drop for Live<'_> {
    fn drop(&mut self) {
        let Standing { uncertain, has_ended: false, .. } = std::mem::take(self.progress.get_mut()) else { return };
        self.family.end();
        if self.ledger.claimed_ms.is_none() {
            let mut outcome = Outcome::refused(&self.ledger.run.skill, recording::interrupted());
            outcome.uncertain_effects.extend(uncertain.into_values());
            self.ledger.end(&outcome);
        }
    }
}
