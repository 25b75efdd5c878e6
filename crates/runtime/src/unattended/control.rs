//! Taking over from a dead process, and what a person can do to a run: resume it, answer it or cancel it.

use std::time::{Duration, Instant};

use skillfile_effects::command::kill_orphans;
use skillfile_lang::filter::iso_time;
use skillfile_lang::{Class, Failure, Text, Value};

use crate::error::{Error, Result};
use crate::journal::{Durability, EffectRecord, RunRecord, RunStatus, queue, recovery};
use crate::presence::new_owner;
use crate::{AuditEntry, Runtime, unix_ms};

const LOOK_EVERY: Duration = Duration::from_millis(20);
const CANCEL_PATIENCE: Duration = Duration::from_secs(10);

/// About an effect that was cut off, and may or may not have taken place.
#[derive(Debug, Clone)]
pub enum Decision {
    /// It did not, or it does no harm twice.
    Retry,
    /// It did, or it is not wanted any more. The run goes on with this as its result.
    Skip(Value),
}

impl Decision {
    /// With the result as a person has typed it: JSON, or else text. What opens like a list or an object must be one.
    pub fn skip_with(typed: Option<&str>) -> Result<Self, String> {
        let Some(text) = typed else { return Ok(Self::Skip(Value::Null)) };
        match Value::from_json(text) {
            Err(error) if text.trim_start().starts_with(['{', '[']) => Err(format!("is not JSON: {error}")),
            parsed => Ok(Self::Skip(parsed.unwrap_or_else(|_| text.into()))),
        }
    }
}

impl RunRecord {
    /// The effects that a person has to decide on.
    pub fn in_doubt(&self) -> impl Iterator<Item = &EffectRecord> {
        self.ops.iter().filter(|effect| effect.duration_us.is_none() && !effect.repeatable)
    }
}

impl Runtime {
    /// Kills what the runs of dead processes have left behind, and queues each or stops it for a person.
    pub(super) fn recover(&self) -> Result<()> {
        let orphaned = |connection: &sql::Connection| {
            let mut runs = recovery::running(connection)?;
            runs.retain(|run| !self.roll().is_alive(&run.owner));
            Ok::<_, sql::Error>(runs)
        };
        self.journal()?.with(|connection| {
            if orphaned(connection)?.is_empty() {
                return Ok(());
            }
            // Under the lock, or the sweep could hit a run that another server has just resumed.
            let transaction = connection.write_transaction()?;
            let runs = orphaned(&transaction)?;
            kill_orphans(&runs.iter().map(|run| run.id.as_str()).collect::<Vec<_>>());
            for run in runs {
                match run.recover(&transaction)? {
                    RunStatus::Queued => tracing::info!(run = run.id, skill = run.skill, "run will be resumed"),
                    status => tracing::warn!(run = run.id, skill = run.skill, status = status.as_str(), "run stopped"),
                }
            }
            transaction.commit()
        })
    }

    /// Continues a run that was cut off, and waits for it. Where several effects were, `only` is the key of the one that
    /// the decision is about, and the run goes on after the last decision.
    pub async fn resume(
        &self,
        id: &str,
        decision: Option<Decision>,
        only: Option<&str>,
        by: Option<&str>,
    ) -> Result<RunRecord> {
        let record = self.look(id, true).await?;
        let refused = |cause: &str| Err(Error::Refused(format!("run {id} {cause}")));
        match (record.status, &decision) {
            (RunStatus::Uncertain, None) => {
                return refused(
                    "was cut off in an effect: find out whether that took place, then pass --skip or --retry",
                );
            }
            (RunStatus::Uncertain | RunStatus::Interrupted | RunStatus::Queued, _) => {}
            (RunStatus::Running, _) => return refused("is still running"),
            (RunStatus::Waiting, _) => {
                return refused(&format!("waits for an answer, which `skillfile confirm {id}` gives"));
            }
            (status, _) => return refused(&format!("has ended, as {}", status.as_str())),
        }
        let keys: Vec<_> = record.in_doubt().map(|effect| effect.key.as_str()).collect();
        match (only, &decision) {
            (Some(key), _) if !keys.contains(&key) => {
                return refused(&format!("has no uncertain effect `{key}`, only: {}", keys.join(", ")));
            }
            (None, Some(Decision::Skip(result))) if keys.len() > 1 && *result != Value::Null => {
                return refused(&format!(
                    "has several uncertain effects; say with --effect whose result that is: {}",
                    keys.join(", ")
                ));
            }
            _ => {}
        }
        let action = match decision {
            Some(Decision::Retry) => "retried",
            Some(Decision::Skip(_)) => "skipped",
            None => "resumed",
        };
        let decided = self.decision_on(&record, action, only, by);
        let result = decision.and_then(|it| if let Decision::Skip(value) = it { Some(value.to_json()) } else { None });
        let (user, only) = (Text::from(&decided.by), only.map(str::to_owned));
        self.go_on(&record, decided, move |connection, open| {
            open.release(connection, only.as_deref(), result.as_deref(), &user)
        })
        .await
    }

    /// Answers the `confirm` that `shown` waits at, and waits for the run. `denial` is why not, which may be empty.
    /// Only the operator's doors may call it. After its `timeout=`, the op fails whatever the answer.
    pub async fn confirm(&self, shown: &RunRecord, denial: Option<&str>, by: Option<&str>) -> Result<RunRecord> {
        if shown.status != RunStatus::Waiting {
            return Err(Error::Refused(format!(
                "run {} waits for no answer: it is {}",
                shown.trace_id,
                shown.status.as_str()
            )));
        }
        let decided = self.decision_on(shown, if denial.is_some() { "denied" } else { "confirmed" }, denial, by);
        let (user, now_ms) = (decided.by.clone(), unix_ms());
        let answer = match denial {
            None => Ok(Value::object([("confirmed_by", user.into()), ("confirmed_at", iso_time(now_ms).into())])),
            Some("") => Err(Failure::new(Class::Denied, format!("{user} said no"))),
            Some(reason) => Err(Failure::new(Class::Denied, format!("{user} said no: {reason}"))),
        };
        self.go_on(shown, decided, move |connection, open| {
            recovery::expire_waits(connection, now_ms, Some(&open.id))?;
            recovery::answer(connection, &open.id, answer, now_ms)
        })
        .await
    }

    /// `release` puts the run in the queue, provided that it stands where `shown` has it. A server's run goes back to
    /// a server if one is up, since that has the secrets and the settings that the run began with.
    async fn go_on(
        &self,
        shown: &RunRecord,
        decided: AuditEntry,
        release: impl FnOnce(&sql::Connection, &recovery::Open) -> sql::Result<()> + Send + 'static,
    ) -> Result<RunRecord> {
        let id = &shown.trace_id;
        let open = self.journal()?.with(|connection| recovery::find(connection, id))?;
        if open.as_ref().is_some_and(|open| open.is_stored) {
            let source = self.pinned(&shown.skill_name, &shown.source_hash)?;
            let approved = self.check_still_approved(&shown.skill_name, &source, shown.fired_at_ms);
            approved.map_err(|failure| Error::Refused(format!("{failure}; `skillfile cancel {id}` ends it")))?;
        }
        let by_server = open.is_some_and(|open| open.resumes) && self.has_server();
        let owner = if by_server { None } else { Some(new_owner(&self.attend()?)) };
        // A decision is about the effect that was shown, and never about a later one.
        let finished = shown.ops.iter().filter(|op| op.duration_us.is_some()).map(|op| op.number).max();
        let (run, place) = (id.clone(), (shown.status, finished.unwrap_or_default()));
        let release = move |connection: &_| {
            let Some(open) = recovery::find(connection, &run)?.filter(|open| (open.state, open.progress) == place)
            else {
                return Ok(None);
            };
            release(connection, &open)?;
            decided.write(connection, None)?;
            owner.map_or(Ok(None), |owner| queue::take(connection, &run, &owner)).map(Some)
        };
        match self.journal()?.transact(Durability::Synced, 0, release).await? {
            None => {
                return Err(Error::Refused(format!(
                    "run {id} has moved on meanwhile; `skillfile show {id}` has where it stands"
                )));
            }
            Some(Some(claimed)) => self.run_claimed(&claimed).await?,
            Some(None) => {}
        }
        self.roll().ring_servers();
        loop {
            let record = self.look(id, false).await?;
            match (record.status, self.has_server()) {
                (RunStatus::Queued | RunStatus::Running, true) => {}
                // The server that it was left to has gone without taking it.
                (RunStatus::Queued, false) => {
                    self.blocking(Self::recover).await?;
                    let (run, owner) = (id.clone(), new_owner(&self.attend()?));
                    let take = self.journal()?.transact(Durability::Synced, 0, move |it| queue::take(it, &run, &owner));
                    if let Some(claimed) = take.await? {
                        self.run_claimed(&claimed).await?;
                    }
                }
                _ => return Ok(record),
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// Ends a run wherever it stands, and waits for that. An effect that it cuts off is listed as uncertain.
    pub async fn cancel(&self, id: &str, by: Option<&str>) -> Result<RunRecord> {
        let record = self.stop_run(id).await?;
        let decided = self.decision_on(&record, "cancelled", None, by);
        self.blocking(move |runtime| runtime.record_decision(&decided, None)).await.map(|()| record)
    }

    /// Without `by`, it is the account that this process runs under.
    fn decision_on(&self, run: &RunRecord, action: &str, more: Option<&str>, by: Option<&str>) -> AuditEntry {
        let more = more.filter(|it| !it.is_empty()).map(|it| format!(": {it}")).unwrap_or_default();
        AuditEntry::new(
            action,
            &run.skill_name,
            &run.source_hash,
            &by.map_or_else(|| self.user(), str::to_owned),
            Some(format!("run {}{more}", run.trace_id)),
        )
    }

    pub(crate) async fn stop_run(&self, id: &str) -> Result<RunRecord> {
        let (status, started) = (self.look(id, true).await?.status, Instant::now());
        if status.has_ended() {
            return Err(Error::Refused(format!("run {id} has already ended, as {}", status.as_str())));
        }
        loop {
            let run = id.to_owned();
            let stop = move |connection: &_| match recovery::find(connection, &run)? {
                Some(open) if open.state == RunStatus::Running => {
                    open.ask_to_stop(connection).map(|()| Some(open.owner))
                }
                Some(open) => open.end(connection, recovery::cancellation()).map(|()| None),
                None => Ok(None),
            };
            let owner = self.journal()?.transact(Durability::Synced, 0, stop).await?;
            match owner {
                Some(owner) if started.elapsed() < CANCEL_PATIENCE => self.roll().ring(&owner),
                _ => {
                    self.roll().ring_servers();
                    return self.look(id, true).await;
                }
            }
            tokio::time::sleep(LOOK_EVERY).await;
            self.blocking(Self::recover).await?;
        }
    }

    /// Stops those of this process's runs that somebody has cancelled.
    pub(crate) async fn heed_cancellations(&self) {
        let asked = self.blocking(|runtime| runtime.journal()?.with(|it| recovery::cancelled(it))).await;
        let cancellers = self.cancellers().lock();
        asked.iter().flatten().filter_map(|id| cancellers.get(id)).for_each(|token| token.cancel());
    }

    async fn look(&self, id: &str, recovers: bool) -> Result<RunRecord> {
        let id = id.to_owned();
        self.blocking(move |it| if recovers { it.recover() } else { Ok(()) }.and_then(|()| it.run_record(&id))).await
    }
}
