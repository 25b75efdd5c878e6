//! A live run's entry in the journal.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skillfile_lang::effect::Site;
use skillfile_lang::{Class, Failure, Outcome, Value};
use tokio_util::sync::CancellationToken;

use crate::journal::{Durability, EffectEnd, EffectRow, Journal, Row, RunEnd, RunRow};
use crate::{Runtime, to_json, unix_ms};

/// A run waits for the journal when it is this far ahead of it.
const UNWRITTEN_BYTES: usize = 4 << 20;
/// Well within the silence after which a process is taken for dead.
const FRESH_INTENT: Duration = Duration::from_secs(2);
const INTENT_TRIES: usize = 3;
const RETRY_FULL_DISK: Duration = Duration::from_secs(1);

pub(super) struct Ledger<'a> {
    runtime: &'a Runtime,
    journal: &'a Journal,
    pub(super) run: Arc<RunRow>,
    /// When a run from the queue began. Such a run outlives this process, and waits for a full disk.
    pub(super) claimed_ms: Option<i64>,
    pub(super) cancel: CancellationToken,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    effects: u32,
    added_bytes: usize,
    /// It moves only once a commit has ended, so that all branches of a parallel run wait for a slow disk.
    written_bytes: usize,
    is_open: bool,
    /// A result that a resumed run could get otherwise may not have been written yet.
    has_loose_result: bool,
}

pub(super) fn journal_failure(cause: impl std::fmt::Display) -> Failure {
    Failure::new(Class::Journal, format!("the run cannot be recorded: {cause}"))
        .remedy("Check the disk that holds the home, or the fleet's database.")
}

pub(super) fn replaced() -> Failure {
    Failure::new(Class::Journal, "this process was taken for dead, and the run has been taken from it")
}

impl<'a> Ledger<'a> {
    /// For a run that somebody waits for.
    pub(super) async fn new(runtime: &'a Runtime, run: RunRow) -> Result<Self, Failure> {
        let journal = runtime.journal().map_err(journal_failure)?;
        journal.check_writable().await.map_err(journal_failure)?;
        let (run, cancel) = (Arc::new(run), CancellationToken::new());
        Ok(Self { runtime, journal, run, claimed_ms: None, cancel, progress: Mutex::default() })
    }

    /// For a run from the queue, which has `effects` on record.
    pub(super) fn claimed(
        runtime: &'a Runtime,
        journal: &'a Journal,
        run: RunRow,
        began_ms: i64,
        effects: u32,
    ) -> Self {
        let cancel = CancellationToken::new();
        runtime.cancellers().lock().insert(run.id.clone(), cancel.clone());
        let progress = Mutex::new(Progress { effects, is_open: true, ..Progress::default() });
        Self { runtime, journal, run: Arc::new(run), claimed_ms: Some(began_ms), cancel, progress }
    }

    pub(super) fn add(&self, row: Row) {
        self.journal.add(row);
    }

    /// A run without effects is written once, at its end; any other from its first effect on.
    pub(super) fn begin(
        &self,
        key: &str,
        site: Option<&Site<'_>>,
        op_kind: &'static str,
        request: String,
    ) -> Result<EffectRow, Failure> {
        let mut progress = self.progress.lock();
        if !progress.is_open {
            let owner = self.runtime.attend().map_err(journal_failure)?;
            self.run.fence.owner.get_or_init(|| owner.clone());
            self.runtime.cancellers().lock().insert(self.run.id.clone(), self.cancel.clone());
            self.add(Row::Open { run: self.run.clone(), owner, resumes: self.runtime.is_server() });
            progress.is_open = true;
        }
        progress.effects += 1;
        Ok(EffectRow {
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
        })
    }

    pub(super) async fn record(
        &self,
        effect: Arc<EffectRow>,
        since: Instant,
        result: Result<&Value, &Failure>,
    ) -> Result<(), Failure> {
        let result_is_ok = result.is_ok();
        let result = result.map(Value::to_json).map_err(to_json);
        let end = Some(EffectEnd { duration_us: since.elapsed().as_micros() as i64, result });
        let is_own_write = effect.connector.as_deref() == Some("data_write") && result_is_ok;
        // An effect that is not repeatable has an intent, which says so.
        let row = Row::Effect { effect, repeatable: true, end };
        let is_ahead = {
            let mut progress = self.progress.lock();
            progress.has_loose_result |= !is_own_write;
            progress.added_bytes += row.bytes();
            progress.added_bytes - progress.written_bytes > UNWRITTEN_BYTES
        };
        self.add(row);
        if is_ahead { self.commit(Durability::Written).await } else { Ok(()) }
    }

    /// Before a write to our own store, which a resumed run must come to with the very same values. Without a result so
    /// far, the run itself must at least be on record.
    pub(super) async fn settle_results(&self) -> Result<(), Failure> {
        let is_due = {
            let mut progress = self.progress.lock();
            std::mem::take(&mut progress.has_loose_result) || progress.effects == 1
        };
        if !is_due {
            return Ok(());
        }
        self.commit(if self.claimed_ms.is_some() { Durability::Synced } else { Durability::Written }).await
    }

    pub(super) async fn commit(&self, durability: Durability) -> Result<(), Failure> {
        let added = self.progress.lock().added_bytes;
        loop {
            let committed = self.journal.commit(durability).await;
            if self.run.is_fenced() {
                return Err(replaced());
            } else if self.run.has_gap.load(Ordering::Relaxed) {
                return Err(journal_failure("a part of it was refused"));
            } else if committed.is_ok() || self.claimed_ms.is_none() {
                let mut progress = self.progress.lock();
                progress.written_bytes = progress.written_bytes.max(added);
                return committed.map_err(|cause| self.unrecorded(cause));
            }
            tokio::time::sleep(RETRY_FULL_DISK).await;
        }
    }

    /// Only this process knows that the run has ended, until it can write again.
    fn unrecorded(&self, cause: crate::Error) -> Failure {
        let (failure, id) = (journal_failure(cause), &self.run.id);
        if self.runtime.fleet().is_none() || !self.runtime.is_server() {
            return failure;
        }
        failure.remedy(format!("If this node stops before the database is back, another goes on with run {id}. Look at that before you try again."))
    }

    /// A process that stalls between an intent and its effect may be replaced meanwhile. Writing the intent again finds
    /// that out.
    pub(super) async fn commit_intent(&self, intent: impl Fn() -> Row, durability: Durability) -> Result<(), Failure> {
        for _ in 0..INTENT_TRIES {
            let since = Instant::now();
            self.add(intent());
            self.commit(durability).await?;
            if self.runtime.fleet().is_none() || since.elapsed() < FRESH_INTENT {
                break;
            }
        }
        Ok(())
    }

    /// Gives the outcome as JSON.
    pub(super) fn end(&self, outcome: &Outcome) -> Arc<String> {
        let end = RunEnd { began_ms: self.claimed_ms, ..RunEnd::new(outcome, unix_ms()) };
        let took_ms = end.ended_ms - self.claimed_ms.unwrap_or(self.run.fired_ms);
        self.runtime.observe_run(&self.run, outcome, took_ms);
        let json = end.outcome.clone();
        self.add(Row::End { run: self.run.clone(), was_open: self.progress.lock().is_open, end });
        json
    }
}

impl Drop for Ledger<'_> {
    fn drop(&mut self) {
        if self.progress.get_mut().is_open {
            self.runtime.cancellers().lock().remove(&self.run.id);
        }
    }
}
