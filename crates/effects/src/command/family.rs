//! All the processes that one run has started. Those that left their process group, as a daemon does, are known by a
//! variable that they have inherited.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::sandbox::{Sandbox, Temporary};

pub(super) const VARIABLE: &str = "SKILLFILE_RUN";

/// Within this time and this many new processes, trying each id that was given out since is quicker than a listing.
const RECENT: (Duration, i32) = (Duration::from_secs(2), 1024);

pub struct Family {
    run: String,
    first: Arc<OnceLock<(i32, Instant)>>,
    temporary: Mutex<Option<Temporary>>,
}

impl Family {
    pub fn new(run: &str) -> Self {
        Self { run: run.to_owned(), first: Arc::default(), temporary: Mutex::default() }
    }

    pub(super) fn run(&self) -> &str {
        &self.run
    }

    /// What the thread that starts a child calls with its id.
    pub(super) fn registrar(&self) -> impl FnOnce(Pid) + Send + use<> {
        let first = self.first.clone();
        move |child| _ = first.get_or_init(|| (child.as_raw_nonzero().get(), Instant::now()))
    }

    /// The `TMPDIR` of the run's confined commands. On a system with nowhere to make one, they run without.
    pub(super) fn temporary(&self, sandbox: &Sandbox) -> Option<PathBuf> {
        let mut temporary = self.temporary.lock();
        if temporary.is_none() {
            *temporary = sandbox.temporary().ok();
        }
        temporary.as_ref().map(|it| it.path().to_owned())
    }

    pub fn is_empty(&self) -> bool {
        self.first.get().is_none()
    }

    /// Kills those that are left, and removes their temporary directory. It may block for some milliseconds.
    pub fn end(&self) {
        let Some(&(first, since)) = self.first.get() else { return };
        let candidates = || {
            let last = fs::read_to_string("/proc/sys/kernel/ns_last_pid").ok().and_then(|it| it.trim().parse().ok());
            let is_recent = |last: &i32| since.elapsed() < RECENT.0 && (0..RECENT.1).contains(&(last - first));
            last.filter(is_recent).map_or_else(every_process, |last| (first..=last).collect())
        };
        sweep(&[&self.run], candidates);
        self.temporary.lock().take();
    }
}

/// Kills what is left of runs whose own process has died.
pub fn kill_orphans(runs: &[&str]) {
    if !runs.is_empty() {
        sweep(runs, every_process);
    }
}

fn every_process() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Goes round again for what a victim has started meanwhile, and for a process that was between two programs.
fn sweep(runs: &[&str], candidates: impl Fn() -> Vec<i32>) {
    let marks: HashSet<Vec<u8>> = runs.iter().map(|run| format!("{VARIABLE}={run}").into_bytes()).collect();
    let mut judged = HashSet::new();
    for pause in [1, 2, 4, 8, 0] {
        let mut is_settled = true;
        for id in candidates() {
            let Some(pid) = Pid::from_raw(id).filter(|_| !judged.contains(&id)) else { continue };
            let Ok(environment) = fs::read(format!("/proc/{id}/environ")) else { continue };
            if environment.is_empty() {
                is_settled &= fs::read_link(format!("/proc/{id}/exe")).is_err();
                continue;
            }
            judged.insert(id);
            if environment.split(|&byte| byte == 0).any(|variable| marks.contains(variable)) {
                // Either fails only if there is no such process or group any more.
                let _ = (kill_process_group(pid, Signal::KILL), kill_process(pid, Signal::KILL));
                is_settled = false;
            }
        }
        if is_settled {
            return;
        }
        std::thread::sleep(Duration::from_millis(pause));
    }
}
