//! The host of a real run. Each effect goes through the gate, into the journal, and then out into the world.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skillfile_lang::effect::{Deadline, Effect, Host, Loaded, Site};
use skillfile_lang::interpreter::Context;
use skillfile_lang::outcome::UncertainEffect;
use skillfile_lang::{Class, Failure, Outcome, Text, Value};

use super::{Admitted, Door, Finished, Request, check_deadline, replay};
use crate::error::Error;
use crate::gate::{self, Permit, Risk};
use crate::journal::{Durability, EffectEnd, EffectRow, Journal, Row, RunEnd, RunRow};
use crate::{Runtime, to_json, unix_ms};

/// A run waits for the journal when it is this far ahead of it.
const UNWRITTEN_BYTES: usize = 4 << 20;

pub(super) struct Live<'a> {
    runtime: &'a Runtime,
    journal: &'a Journal,
    permit: &'a Permit,
    run: Arc<RunRow>,
    started: Instant,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    effects: u32,
    unwritten_bytes: usize,
    wrote_data: bool,
    /// The effect that is under way, if cutting it off would leave its outcome unknown.
    in_flight: Option<UncertainEffect>,
    ended: bool,
}

fn journal_failure(error: Error) -> Failure {
    Failure::new(Class::Journal, format!("the run cannot be recorded: {error}"))
        .remedy("Check the disk that holds the home.")
}

impl<'a> Live<'a> {
    pub(super) fn new(
        runtime: &'a Runtime,
        admitted: &'a Admitted,
        request: &Request,
        context: &Context,
    ) -> Result<Self, Failure> {
        let run = Arc::new(RunRow {
            id: uuid::Uuid::now_v7().to_string(),
            skill: admitted.recorded_as.clone(),
            source: admitted.source.clone(),
            author: admitted.author.clone(),
            door: if request.door == Door::Cli { "cli" } else { "mcp" },
            caller: request.caller.clone(),
            max_depth: context.max_depth as u32,
            started_ms: context.started_ms,
            inputs: to_json(&request.inputs),
        });
        let journal = runtime.journal().map_err(journal_failure)?;
        Ok(Self {
            runtime,
            journal,
            permit: &admitted.permit,
            run,
            started: Instant::now(),
            progress: Mutex::default(),
        })
    }

    /// The record reaches the operating system before the caller hears of the run.
    pub(super) async fn finish(&self, mut outcome: Outcome) -> Finished {
        if self.progress.lock().wrote_data {
            let synced = self.runtime.blocking(|runtime| runtime.data()?.sync().map_err(Failure::op)).await;
            outcome.errors.extend(synced.err().map(Into::into));
        }
        let json = self.end(&outcome);
        if let Err(error) = self.journal.commit(Durability::Written).await {
            outcome.errors.push(journal_failure(error).into());
            return Finished::unrecorded(outcome);
        }
        Finished { trace_id: Some(self.run.id.clone()), outcome, json }
    }

    fn end(&self, outcome: &Outcome) -> Arc<String> {
        self.progress.lock().ended = true;
        let json = Arc::new(to_json(outcome));
        let failed = !outcome.errors.is_empty() || !outcome.uncertain_effects.is_empty();
        self.journal
            .add(Row::Run(self.run.clone(), Some(RunEnd { ended_ms: unix_ms(), failed, outcome: json.clone() })));
        json
    }

    /// A run without effects is written once, at its end; any other from its first effect on.
    fn begin(&self, key: &str, site: Option<&Site<'_>>, op_kind: &'static str, request: String) -> EffectRow {
        let mut progress = self.progress.lock();
        if progress.effects == 0 {
            self.journal.add(Row::Run(self.run.clone(), None));
        }
        progress.effects += 1;
        EffectRow {
            run: self.run.clone(),
            number: progress.effects,
            key: key.into(),
            // A child's effect is under its own name.
            skill: site.filter(|_| key.contains('/')).map_or(&self.run.skill, |site| &site.skill.name).clone(),
            target: site.map_or("", |site| site.target).into(),
            op_kind,
            connector: None,
            subject: None,
            started_ms: unix_ms(),
            body: site.map_or("", |site| site.source).into(),
            request,
        }
    }

    async fn record(
        &self,
        row: Arc<EffectRow>,
        since: Instant,
        risk: Risk,
        result: Result<&Value, &Failure>,
    ) -> Result<(), Failure> {
        let result = result.map(Value::to_json).map_err(to_json);
        let repeatable = matches!(risk, Risk::Repeatable | Risk::OwnWrite);
        let row =
            Row::Effect(row, Some(EffectEnd { duration_us: since.elapsed().as_micros() as i64, repeatable, result }));
        let is_ahead = {
            let mut progress = self.progress.lock();
            progress.unwritten_bytes += row.bytes();
            progress.unwritten_bytes > UNWRITTEN_BYTES
        };
        self.journal.add(row);
        if is_ahead { self.commit(Durability::Written).await } else { Ok(()) }
    }

    async fn commit(&self, durability: Durability) -> Result<(), Failure> {
        self.progress.lock().unwritten_bytes = 0;
        self.journal.commit(durability).await.map_err(journal_failure)
    }

    /// `risk` is set once the effect has been let through.
    async fn attempt(
        &self,
        site: &Site<'_>,
        effect: &Effect,
        row: &Arc<EffectRow>,
        risk: &mut Risk,
    ) -> Result<Value, Failure> {
        check_deadline(self.started, site.deadline)?;
        let cleared = self.runtime.admit(self.permit, site, effect).await?;
        if matches!(cleared.risk, Risk::Mutation | Risk::Unknown) {
            self.journal.add(Row::Effect(row.clone(), None));
            self.commit(if cleared.risk == Risk::Mutation { Durability::Synced } else { Durability::Written }).await?;
        }
        *risk = cleared.risk;
        {
            let mut progress = self.progress.lock();
            progress.wrote_data |= *risk == Risk::OwnWrite;
            progress.in_flight = (*risk != Risk::Repeatable).then(|| UncertainEffect::new(site.target, effect));
        }
        self.runtime.perform(&self.run.id, site, cleared).await
    }
}

impl Host for Live<'_> {
    async fn perform(&self, site: &Site<'_>, effect: &Effect) -> Result<Value, Failure> {
        let since = Instant::now();
        let (connector, subject): (Option<Text>, _) = match effect {
            Effect::Tool { connector, tool, .. } => (Some(connector.clone()), Some(tool.clone())),
            Effect::Builtin { tool, .. } => (Some(tool.name().into()), None),
            other => (None, gate::binary(other).map(Text::from)),
        };
        let row = Arc::new(EffectRow {
            connector,
            subject,
            ..self.begin(&site.key, Some(site), effect.op_kind(), to_json(effect))
        });

        let timeout = site.timeout.unwrap_or(self.runtime.settings().op_timeout);
        let deadline = site.deadline.filter(|deadline| deadline.at <= self.elapsed() + timeout);
        let until = deadline.map_or(since + timeout, |deadline| self.started + deadline.at);
        let mut risk = Risk::Repeatable;
        let attempt = tokio::time::timeout_at(until.into(), self.attempt(site, effect, &row, &mut risk)).await;
        let was_issued = self.progress.lock().in_flight.take().is_some();
        let result = attempt.unwrap_or_else(|_| {
            let timed_out = Failure::new(Class::Timeout, format!("`{}` timed out after {timeout:?}", effect.label()))
                .remedy("Allow more time with `timeout=` or `# Timeout:`, or add `(fallback: …)`.");
            Err(Failure { uncertain: was_issued, ..deadline.map_or(timed_out, |deadline| deadline.exceeded()) })
        });
        let result = result.map_err(|failure| self.runtime.gate().scrub_failure(failure));
        self.record(row, since, risk, result.as_ref()).await?;
        result
    }

    async fn load(&self, site: &Site<'_>, name: &str) -> Result<Loaded, Failure> {
        let since = Instant::now();
        let row = Arc::new(self.begin(&site.key, Some(site), "skill", replay::load_request(name).to_json()));
        let found = self.runtime.child(name, false).map(|(loaded, source)| {
            self.journal.add_source(&source);
            (replay::load_result(&loaded, &source), loaded)
        });
        self.record(row, since, Risk::Repeatable, found.as_ref().map(|(result, _)| result)).await?;
        found.map(|(_, loaded)| loaded)
    }

    async fn checkpoint(&self, steps: u64, deadline: Option<Deadline>) -> Result<(), Failure> {
        tokio::task::yield_now().await;
        let Err(failure) = check_deadline(self.started, deadline) else { return Ok(()) };
        let row = Arc::new(self.begin(&replay::step_key(steps), None, "deadline", "null".to_owned()));
        self.record(row, Instant::now(), Risk::Repeatable, Err(&failure)).await.and(Err(failure))
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}

impl Drop for Live<'_> {
    fn drop(&mut self) {
        let Progress { in_flight, ended: false, .. } = std::mem::take(self.progress.get_mut()) else { return };
        let mut outcome = Outcome::refused(&self.run.skill, replay::interrupted());
        outcome.uncertain_effects.extend(in_flight);
        self.end(&outcome);
    }
}
