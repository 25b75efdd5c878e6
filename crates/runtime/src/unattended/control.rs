//! Taking over from a dead process, and what a person can do to a run: resume it or cancel it.

use std::time::{Duration, Instant};

use rusqlite::TransactionBehavior;
use skillfile_effects::command::kill_orphans;
use skillfile_lang::{Text, Value};

use crate::Runtime;
use crate::error::{Error, Result};
use crate::journal::{Durability, RunRecord, RunStatus, queue, recovery};
use crate::presence::ring;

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

impl Runtime {
    /// Kills what the runs of dead processes have left behind, and queues each or stops it for a person.
    pub(super) fn recover(&self) -> Result<()> {
        let orphaned = |connection: &rusqlite::Connection| {
            let mut runs = recovery::running(connection)?;
            runs.retain(|run| !self.roll().is_alive(&run.owner));
            Ok::<_, rusqlite::Error>(runs)
        };
        self.journal()?.with(|connection| {
            if orphaned(connection)?.is_empty() {
                return Ok(());
            }
            // Under the lock, or the sweep could hit a run that another server has just resumed.
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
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

    /// Continues a stopped run, and waits for it. A server's run goes back to a server if one is up, since that has
    /// the secrets and the settings that the run began with.
    pub async fn resume(&self, id: &str, decision: Option<Decision>) -> Result<RunRecord> {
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
            (status, _) => return refused(&format!("has ended, as {}", status.as_str())),
        }
        let open = self.journal()?.with(|connection| recovery::find(connection, id))?;
        if open.as_ref().is_some_and(|open| open.is_stored) {
            let source = self.pinned(&record.skill_name, &record.source_hash)?;
            let approved = self.check_still_approved(&record.skill_name, &source, record.fired_at_ms);
            approved.map_err(|failure| Error::Refused(failure.message))?;
        }
        let by_server = open.is_some_and(|open| open.resumes) && self.has_server();
        let owner = if by_server { None } else { Some(self.attend()?) };
        let result = decision.and_then(|it| if let Decision::Skip(value) = it { Some(value.to_json()) } else { None });
        let (run, user) = (id.to_owned(), Text::from(self.user()));
        let release = move |connection: &_| {
            let Some(open) = recovery::find(connection, &run)?.filter(|open| open.state == record.status) else {
                return Ok(None);
            };
            open.release(connection, result.as_deref(), &user)?;
            owner.map(|owner| queue::take(connection, &run, &owner)).transpose().map(Some)
        };
        match self.journal()?.transact(Durability::Synced, 0, release).await? {
            None => return refused("has just been taken up by somebody else"),
            Some(Some(claimed)) => self.run_claimed(&claimed).await?,
            Some(None) => {}
        }
        self.roll().ring_servers();
        loop {
            let record = self.look(id, false).await?;
            if !matches!(record.status, RunStatus::Queued | RunStatus::Running) || !self.has_server() {
                return Ok(record);
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// Ends a run wherever it stands, and waits for that. An effect that it cuts off is listed as uncertain.
    pub async fn cancel(&self, id: &str) -> Result<RunRecord> {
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
                Some(owner) if started.elapsed() < CANCEL_PATIENCE => ring(&owner),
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
