//! The one thread that writes runs to the journal, all that has gathered in one transaction.

use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, TransactionBehavior};
use skillfile_effects::sqlite::{self, Problem};
use tokio::sync::oneshot;

use super::rows::{Row, write_source};
use super::upkeep::Upkeep;

/// How long a row that nobody waits for may wait for company.
const LINGER: Duration = Duration::from_millis(5);

/// The next process to open the journal reads all of the log, so a longer one is folded in at the end.
const LOG_LEFT_BEHIND: u64 = 256 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    /// It outlives this process.
    Written,
    /// It outlives a loss of power.
    Synced,
}

type Answer = Result<(), String>;

#[derive(Default)]
struct Queue {
    rows: Vec<Row>,
    waiters: Vec<(Durability, oneshot::Sender<Answer>)>,
    stopping: bool,
    /// The writer waits for no time in particular, so a new row must wake it.
    asleep: bool,
}

#[derive(Default)]
struct Inbox {
    queue: Mutex<Queue>,
    wake: Condvar,
}

pub(super) struct Writer {
    inbox: Arc<Inbox>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Writer {
    pub(super) fn start(connection: Connection, path: &Path) -> Result<Self, Problem> {
        let inbox = Arc::<Inbox>::default();
        let worker = Worker { upkeep: Upkeep::new(&connection, path)?, connection, inbox: inbox.clone() };
        let thread = std::thread::Builder::new().name("journal".to_owned()).spawn(move || worker.run())?;
        Ok(Self { inbox, thread: Mutex::new(Some(thread)) })
    }

    pub(super) fn add(&self, row: Row) {
        let mut queue = self.inbox.queue.lock();
        queue.rows.push(row);
        if std::mem::take(&mut queue.asleep) {
            drop(queue);
            self.inbox.wake.notify_one();
        }
    }

    pub(super) async fn commit(&self, durability: Durability) -> Answer {
        let (sender, answer) = oneshot::channel();
        match &mut *self.inbox.queue.lock() {
            Queue { stopping: false, waiters, .. } => waiters.push((durability, sender)),
            _ => drop(sender),
        }
        self.inbox.wake.notify_one();
        answer.await.unwrap_or_else(|_| Err("it has been closed".to_owned()))
    }

    /// Waits until all that was added is written.
    pub(super) fn stop(&self) {
        self.inbox.queue.lock().stopping = true;
        self.inbox.wake.notify_one();
        if let Some(thread) = self.thread.lock().take() {
            // If it panicked, that has been reported.
            let _ = thread.join();
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Worker {
    connection: Connection,
    upkeep: Upkeep,
    inbox: Arc<Inbox>,
}

impl Worker {
    fn run(mut self) {
        // Rows stay here until they are committed, so that a failure loses none and reaches whoever waits next.
        let mut rows = Vec::new();

        loop {
            let Queue { rows: added, waiters, stopping, .. } = self.next_batch();
            rows.extend(added);
            let mut answer = self.write(&rows).map_err(|error| error.to_string());
            if answer.is_ok() && !rows.is_empty() {
                self.upkeep.note_commit(rows.drain(..).map(|row| row.bytes()).sum());
            }
            shed(&mut rows);
            let mut needs_sync = Vec::new();
            for (durability, waiter) in waiters {
                match durability {
                    Durability::Written => _ = waiter.send(answer.clone()),
                    Durability::Synced => needs_sync.push(waiter),
                }
            }
            if !needs_sync.is_empty() {
                answer = answer.and(sqlite::sync_log(self.upkeep.log()).map_err(|error| error.to_string()));
            }
            needs_sync.into_iter().for_each(|waiter| _ = waiter.send(answer.clone()));
            if stopping {
                return self.close();
            }
            self.upkeep.tend(&self.connection);
        }
    }

    fn next_batch(&self) -> Queue {
        let mut queue = self.inbox.queue.lock();
        let mut until = Some(Instant::now() + LINGER);
        while queue.waiters.is_empty() && !queue.stopping {
            let wake = &self.inbox.wake;
            let timed_out = match until {
                Some(until) => wake.wait_until(&mut queue, until).timed_out(),
                None => {
                    wake.wait(&mut queue);
                    false
                }
            };
            if timed_out && (queue.asleep || !queue.rows.is_empty()) {
                break;
            }
            queue.asleep = queue.rows.is_empty();
            until = if queue.asleep { self.upkeep.due() } else { Some(Instant::now() + LINGER) };
        }
        let stopping = queue.stopping;
        std::mem::replace(&mut *queue, Queue { stopping, ..Queue::default() })
    }

    fn write(&mut self, rows: &[Row]) -> rusqlite::Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut last_source = None;
        for row in rows {
            if let Some(source) = row.source().filter(|source| last_source.replace(&source.hash) != Some(&source.hash))
            {
                write_source(&transaction, source)?;
            }
            row.write(&transaction)?;
        }
        transaction.commit()
    }

    fn close(mut self) {
        self.upkeep.finish_round();
        if self.upkeep.log().metadata().is_ok_and(|log| log.len() > LOG_LEFT_BEHIND) {
            // If this fails the log stays, which loses nothing.
            let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
        }
    }
}

/// While the disk refuses them, rows pile up. Their runs have been told so, and the oldest go first.
fn shed(rows: &mut Vec<Row>) {
    const KEPT_BYTES: usize = 16 << 20;
    let mut bytes = 0;
    let kept = rows.iter().rev().take_while(|row| {
        bytes += row.bytes();
        bytes <= KEPT_BYTES
    });
    let dropped = rows.len() - kept.count();
    rows.drain(..dropped);
}
