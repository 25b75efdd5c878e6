//! What a server does besides answering requests: it fires schedules, runs what is queued, and keeps the home tidy.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::FutureExt;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use skillfile_lang::{Class, Failure};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::jobs;
use crate::error::{Error, Result};
use crate::journal::queue::{self, Claimed};
use crate::journal::{Durability, recovery};
use crate::metrics::Metrics;
use crate::presence::{Bell, Presence, Role};
use crate::{Runtime, fleet, unix_ms};

/// Timers stand still while a machine sleeps, and some changes announce themselves to nobody.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// How soon the runs of another server are taken over when it dies.
const WATCH_OTHERS: Duration = Duration::from_secs(1);
pub(super) const AFTER_ERROR: Duration = Duration::from_secs(2);
/// An editor saves a file in several steps.
const SETTLE: Duration = Duration::from_millis(100);

pub struct Worker {
    runtime: Runtime,
    presence: Presence,
    bell: Bell,
    up_since_ms: i64,
}

impl Runtime {
    /// Whether any process serves this home.
    pub fn has_server(&self) -> bool {
        self.roll().server_count() > 0
    }

    /// Makes this process a server of the home. Nothing fires until [`Worker::run`].
    pub fn worker(&self) -> Result<Worker> {
        self.prepare_to_serve()?;
        // A file that cannot be taken over would hold up every trigger.
        self.with_triggers(|_| Ok(()))?;
        let (presence, bell) = self.roll().join(Role::Server)?;
        self.0.metrics.get_or_init(Metrics::default);
        self.0.is_server.store(true, Ordering::Relaxed);
        Ok(Worker { runtime: self.clone(), presence, bell, up_since_ms: unix_ms() })
    }
}

impl Worker {
    /// After `stop`, the runs under way get the time of `SKILLSCRIPT_DRAIN_SECONDS`. In its second half they start no
    /// new effect, so that few are cut off inside one. What is left goes on in the next server.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let (runtime, mut runs) = (&self.runtime, JoinSet::new());

        let ((sender, assignments), stopped) = (mpsc::unbounded_channel(), CancellationToken::new());
        let slots = runtime.settings().max_concurrent_runs as usize;
        let engine =
            runtime.fleet().map(|it| tokio::spawn(fleet::serve_jobs(it.clone(), slots, sender, stopped.clone())));
        let work = async {
            // Before the first fire, which must know whether it overlaps a run that is to be resumed.
            report(runtime.blocking(Runtime::recover).await);
            let dispatch = async {
                match engine {
                    Some(_) => {
                        _ = tokio::join!(self.take_jobs(assignments, &mut runs, &stopped), self.tend_the_queue())
                    }
                    None => self.dispatch(&mut runs).await,
                }
            };
            tokio::join!(dispatch, self.schedule(), self.keep_house());
        };
        let serve = async {
            tokio::select! { () = stop => {}, () = work => {} }
        };
        tokio::select! { () = serve => {}, () = self.listen() => {} }

        stopped.cancel();
        tracing::info!(runs = runs.len(), "draining");
        let half = runtime.settings().drain / 2;
        let drain = async {
            let _ = timeout(half, async { while runs.join_next().await.is_some() {} }).await;
            runtime.parking().cancel();
            let _ = timeout(half, async { while runs.join_next().await.is_some() {} }).await;
        };
        tokio::select! { () = drain => {}, () = self.listen() => {} }
        for run in runtime.cancellers().lock().keys() {
            tracing::warn!(run, "run cut off");
        }
        runs.shutdown().await;
        runtime.dismiss_courier(half).await;
        if let Some(engine) = engine {
            let _ = timeout(half.max(AFTER_ERROR), engine).await;
        }
        // All is written before another server can see that this one is gone.
        report(async { runtime.journal()?.commit(Durability::Synced).await }.await);
        drop(self.presence);
        runtime.roll().ring_servers();
    }

    async fn listen(&self) {
        loop {
            self.bell.rung().await;
            self.runtime.heed_cancellations().await;
            self.runtime.0.replan.notify_one();
            self.runtime.0.look_around.notify_one();
        }
    }

    async fn dispatch(&self, runs: &mut JoinSet<()>) {
        let (runtime, limit) = (&self.runtime, self.runtime.settings().max_concurrent_runs);
        loop {
            while runs.try_join_next().is_some() {}
            match report(self.round(limit - runs.len() as u32, runs).await) {
                None => sleep(AFTER_ERROR).await,
                Some(next_expiry) => tokio::select! {
                    biased;
                    () = runtime.0.dispatch.notified() => {}
                    Some(_) = runs.join_next() => {}
                    () = sleep(until(next_expiry)), if next_expiry.is_some() => {}
                },
            }
        }
    }

    /// Starts up to `room` runs, ends the waits that are over, and tells the supervisor of incidents. It gives when the
    /// next wait is over.
    async fn round(&self, room: u32, runs: &mut JoinSet<()>) -> Result<Option<i64>> {
        let (runtime, owner) = (&self.runtime, self.presence.name.clone());
        // No skill takes all the room.
        let width = runtime.settings().max_concurrent_runs.div_ceil(2);
        let claim = move |it: &_| {
            let next_expiry = recovery::expire_waits(it, unix_ms(), None)?;
            let claimed = if room > 0 { queue::claim(it, &owner, room, width)? } else { Vec::new() };
            Ok((claimed, queue::new_incidents(it)?, next_expiry))
        };
        let (claimed, incidents, next_expiry) = runtime.journal()?.transact(Durability::Written, 0, claim).await?;
        claimed.into_iter().for_each(|claimed| _ = runs.spawn(see_through(runtime.clone(), claimed)));
        if !incidents.is_empty() && runtime.supervisor_problem().is_none() {
            runtime.supervise(incidents).await?;
            runtime.wake_dispatcher();
        }
        Ok(next_expiry)
    }

    async fn take_jobs(
        &self,
        mut jobs: mpsc::UnboundedReceiver<fleet::Assignment>,
        runs: &mut JoinSet<()>,
        stop: &CancellationToken,
    ) {
        while let Some(job) = jobs.recv().await {
            while runs.try_join_next().is_some() {}
            runs.spawn(jobs::carry_out(self.runtime.clone(), self.presence.name.to_string(), job, stop.clone()));
        }
    }

    /// In a fleet, where the engine starts the runs.
    async fn tend_the_queue(&self) {
        loop {
            let next_expiry = report(self.round(0, &mut JoinSet::new()).await);
            sleep(next_expiry.map_or(AFTER_ERROR, |next| until(next).min(WATCH_OTHERS / 2))).await;
        }
    }

    async fn schedule(&self) {
        let runtime = &self.runtime;
        let mut absent = HashMap::new();
        let _watcher = self.watch_skills().inspect_err(|error| {
            tracing::warn!(cause = %error, "a schedule that is edited in a file takes up to a minute to be noticed");
        });
        loop {
            let pause =
                report(runtime.fire_due(unix_ms(), self.up_since_ms, &mut absent).await).map_or(AFTER_ERROR, until);
            let _ = timeout(pause, runtime.0.replan.notified().then(|()| sleep(SETTLE))).await;
        }
    }

    fn watch_skills(&self) -> notify::Result<RecommendedWatcher> {
        let runtime = self.runtime.clone();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                runtime.0.replan.notify_one();
            }
        })?;
        let directory = &self.runtime.settings().skills_dir;
        crate::home::create_private_dir(directory)?;
        watcher.watch(directory, RecursiveMode::NonRecursive).map(|()| watcher)
    }

    async fn keep_house(&self) {
        let runtime = &self.runtime;
        // The others start to watch this one.
        runtime.roll().ring_servers();
        report(runtime.blocking(|runtime| runtime.history().map(drop)).await);
        let mut reported = None;
        loop {
            let problem = runtime.supervisor_problem();
            if let Some(cause) = problem.as_ref().filter(|_| problem != reported) {
                tracing::error!(cause, "the supervisor cannot run");
            }
            reported = problem;
            report(self.presence.restore());
            runtime.heed_cancellations().await;
            let has_company = runtime.blocking(|it| it.fleet().is_some() || it.roll().server_count() > 1).await;
            report(runtime.blocking(Runtime::recover).await);
            runtime.wake_dispatcher();
            runtime.wake_courier();
            report(async { runtime.journal()?.prune().await }.await);
            let pause = if has_company { WATCH_OTHERS } else { LONGEST_SLEEP };
            let _ = timeout(pause, runtime.0.look_around.notified()).await;
        }
    }
}

/// Nobody else takes a run from a live process, so it must not be left half done.
pub(super) async fn see_through(runtime: Runtime, claimed: Claimed) {
    let failure = loop {
        match AssertUnwindSafe(runtime.run_claimed(&claimed)).catch_unwind().await {
            Ok(Ok(())) => return,
            Ok(failed @ Err(Error::Storage(_))) if runtime.fleet().is_some() => {
                report(failed);
                return persist(|| runtime.hand_back(&claimed)).await;
            }
            Ok(failed @ Err(Error::Storage(_))) => _ = report(failed),
            Ok(Err(error)) => break error.into(),
            Err(_) => break Failure::new(Class::Interrupted, "Skillfile itself failed in this run"),
        }
        sleep(AFTER_ERROR).await;
    };
    persist(|| runtime.end_unrun(&claimed, failure.clone())).await;
}

async fn persist<F: Future<Output = Result<()>>>(work: impl Fn() -> F) {
    while report(work().await).is_none() {
        sleep(AFTER_ERROR).await;
    }
}

fn until(time_ms: Option<i64>) -> Duration {
    time_ms.map_or(LONGEST_SLEEP, |time| Duration::from_millis((time - unix_ms()).max(0) as u64).min(LONGEST_SLEEP))
}

pub(super) fn report<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| tracing::error!(cause = %error, "background work failed, and will be tried again")).ok()
}
