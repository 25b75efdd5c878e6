//! The one thread that writes runs to the journal, all that has gathered in one transaction.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use skillfile_config::Retention;
use sql::{Connection, Place, Problem};
use tokio::sync::oneshot;

use super::rows::Row;
use super::upkeep::Upkeep;
use super::{fence, retention};

/// How long a row that nobody waits for may wait for company.
const LINGER: Duration = Duration::from_millis(5);

/// Old runs are removed once for this many new ones.
const PRUNE_EVERY: i64 = 16;
/// A server looks further once a minute, past a long queue of runs that must stay.
const PRUNE_REACH: u32 = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    /// It outlives this process.
    Written,
    /// It outlives a loss of power.
    Synced,
}

type Answer = Result<(), String>;

/// Work inside the transaction, after its rows. Unlike a row, it is not tried again if the transaction fails.
pub(super) type Job = Box<dyn FnOnce(&Connection) -> sql::Result<()> + Send>;

#[derive(Default)]
struct Queue {
    rows: Vec<Row>,
    jobs: Vec<Job>,
    job_bytes: usize,
    waiters: Vec<(Durability, oneshot::Sender<Answer>)>,
    stopping: bool,
    /// The writer waits for no time in particular, so a new row must wake it.
    asleep: bool,
}

#[derive(Default)]
struct Inbox {
    queue: Mutex<Queue>,
    wake: Condvar,
    /// The last attempt to write has failed.
    is_failing: AtomicBool,
}

pub(super) struct Writer {
    inbox: Arc<Inbox>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Writer {
    pub(super) fn start(connection: Connection, place: &Place, retention: Retention) -> Result<Self, Problem> {
        let inbox = Arc::<Inbox>::default();
        let upkeep = match (connection.sqlite(), place) {
            (Some(file), Place::File(path)) => Some(Upkeep::new(file, path)?),
            _ => None,
        };
        let worker = Worker { upkeep, connection, retention, inbox: inbox.clone() };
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

    pub(super) fn is_failing(&self) -> bool {
        self.inbox.is_failing.load(Ordering::Relaxed)
    }

    /// The number beside the job is about how many bytes it writes.
    pub(super) async fn commit(&self, durability: Durability, job: Option<(Job, usize)>) -> Answer {
        let (sender, answer) = oneshot::channel();
        match &mut *self.inbox.queue.lock() {
            Queue { stopping: false, waiters, jobs, job_bytes, .. } => {
                waiters.push((durability, sender));
                if let Some((job, bytes)) = job {
                    jobs.push(job);
                    *job_bytes += bytes;
                }
            }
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
    /// Of a file.
    upkeep: Option<Upkeep>,

    retention: Retention,
    inbox: Arc<Inbox>,
}

impl Worker {
    fn run(mut self) {
        // Rows stay here until they are committed, so that a failure loses none and reaches whoever waits next.
        let mut rows = Vec::new();

        loop {
            let Queue { rows: added, mut jobs, job_bytes, waiters, stopping, .. } = self.next_batch();
            rows.extend(added);
            let job_count = jobs.len();
            let mut written = self.write(&rows, &mut jobs);
            if written.as_ref().is_err_and(sql::is_lasting) && jobs.len() == job_count {
                self.write_apart(&mut rows);
                written = self.write(&rows, &mut jobs);
            }
            let written = written.map_err(|error| sql::explain(&error));
            if written == Ok(true) {
                let bytes = job_bytes + rows.drain(..).map(|row| row.bytes()).sum::<usize>();
                self.upkeep.iter_mut().for_each(|upkeep| upkeep.note_commit(bytes));
            }
            self.note_health(&written);
            let mut answer = written.map(drop);
            shed(&mut rows);
            let mut needs_sync = Vec::new();
            for (durability, waiter) in waiters {
                match durability {
                    Durability::Written => _ = waiter.send(answer.clone()),
                    Durability::Synced => needs_sync.push(waiter),
                }
            }
            if let Some(upkeep) = self.upkeep.as_ref().filter(|_| !needs_sync.is_empty()) {
                answer = answer.and(upkeep.sync().map_err(|error| error.to_string()));
            }
            needs_sync.into_iter().for_each(|waiter| _ = waiter.send(answer.clone()));
            if stopping {
                return self
                    .upkeep
                    .zip(self.connection.sqlite())
                    .into_iter()
                    .for_each(|(upkeep, file)| upkeep.close(file));
            } else if let Some((upkeep, file)) = self.upkeep.as_mut().zip(self.connection.sqlite()) {
                upkeep.tend(file);
            }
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
            until =
                if queue.asleep { self.upkeep.as_ref().and_then(Upkeep::due) } else { Some(Instant::now() + LINGER) };
        }
        let stopping = queue.stopping;
        std::mem::replace(&mut *queue, Queue { stopping, ..Queue::default() })
    }

    /// Gives whether there was anything to write.
    fn write(&mut self, rows: &[Row], jobs: &mut Vec<Job>) -> sql::Result<bool> {
        if rows.is_empty() && jobs.is_empty() {
            return Ok(false);
        }
        let transaction = self.connection.write_transaction()?;
        // A command writes few runs, so on a file they are counted over all processes. A fleet always has a server.
        let progress = |file: &rusqlite::Connection| {
            let sql = "SELECT coalesce(max(rowid), 0) FROM runs";
            let last: i64 = file.prepare_cached(sql)?.query_row([], |row| row.get(0))?;
            Ok::<_, sql::Error>((last / PRUNE_EVERY, file.total_changes()))
        };
        let before = transaction.sqlite().map(progress).transpose()?;
        fence::exclude_replaced(&transaction, rows)?;
        rows.iter().filter(|row| !row.run().is_fenced()).try_for_each(|row| row.write(&transaction))?;
        if !rows.is_empty() && !jobs.is_empty() {
            // A job runs only once, so it must not be the one to learn that a row was refused.
            transaction.flush()?;
        }
        jobs.drain(..).try_for_each(|job| job(&transaction))?;
        let change = before.zip(transaction.sqlite().map(progress).transpose()?);
        if change.is_some_and(|(before, after)| before.0 != after.0) {
            retention::prune(&transaction, self.retention, crate::unix_ms(), PRUNE_REACH)?;
        }
        let has_changed = !rows.is_empty() || change.is_none_or(|(before, after)| before != after);
        transaction.commit().map(|()| has_changed)
    }

    /// A row that PostgreSQL will never take, such as one with a name too long to index, must hold up no other.
    fn write_apart(&mut self, rows: &mut Vec<Row>) {
        while let Some(row) = rows.first() {
            match self.write(std::slice::from_ref(row), &mut Vec::new()) {
                Ok(_) => drop(rows.remove(0)),
                Err(error) if sql::is_lasting(&error) => rows.remove(0).give_up(),
                Err(_) => return,
            }
        }
    }

    fn note_health(&self, written: &Result<bool, String>) {
        let was_failing = |is_failing| self.inbox.is_failing.swap(is_failing, Ordering::Relaxed);
        match written {
            Err(cause) if !was_failing(true) => tracing::error!(cause, "the journal cannot be written"),
            Ok(true) if was_failing(false) => tracing::info!("the journal can be written again"),
            _ => {}
        }
    }
}

/// While the disk refuses them, rows pile up. The oldest go first, and their runs learn of it.
fn shed(rows: &mut Vec<Row>) {
    const KEPT_BYTES: usize = 16 << 20;
    let mut bytes = 0;
    let kept = rows.iter().rev().take_while(|row| {
        bytes += row.bytes();
        bytes <= KEPT_BYTES
    });
    let dropped = rows.len() - kept.count();
    rows.drain(..dropped).for_each(Row::give_up);
}
