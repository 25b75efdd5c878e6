//! Syncs the log and folds it into the database, on a thread of its own so that no run waits for that.

use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use sql::{Problem, sqlite};

/// How long a commit may stay unsynced while the process lives.
const SYNC_WITHIN: Duration = Duration::from_secs(1);
/// How much is written before the log is started afresh.
const LOG_BYTES: usize = 4 << 20;
/// SQLite's own checkpoint, in pages. It only comes into play while the disk cannot keep up.
const BACKSTOP_PAGES: u32 = 16_384;
/// The next process to open the journal reads all of the log, so a longer one is folded in at the end.
const LOG_LEFT_BEHIND: u64 = 256 << 10;
const CHECKPOINT: &str = "PRAGMA wal_checkpoint(PASSIVE)";

pub(super) struct Upkeep {
    database: PathBuf,
    log: PathBuf,
    /// Since the last round began.
    written_bytes: usize,
    due: Option<Instant>,
    /// It gives whether it made a checkpoint.
    round: Option<JoinHandle<Result<bool, Problem>>>,
}

impl Upkeep {
    pub(super) fn new(writer: &Connection, database: &Path) -> rusqlite::Result<Self> {
        writer.pragma_update(None, "wal_autocheckpoint", BACKSTOP_PAGES)?;
        let log = sqlite::log_path(writer, database);
        Ok(Self { database: database.to_owned(), log, written_bytes: 0, due: None, round: None })
    }

    pub(super) fn sync(&self) -> std::io::Result<()> {
        sqlite::sync_log(&self.log)
    }

    /// When `tend` wants to be called even if nothing is written.
    pub(super) fn due(&self) -> Option<Instant> {
        self.due
    }

    /// A commit takes at least a page of each table and index that it touches.
    pub(super) fn note_commit(&mut self, bytes: usize) {
        self.written_bytes += bytes + (24 << 10);
        self.due.get_or_insert_with(|| Instant::now() + SYNC_WITHIN);
    }

    /// Between commits. What fails here is tried again by a later round, and loses nothing that was promised.
    pub(super) fn tend(&mut self, writer: &Connection) {
        let is_due = self.due.is_some_and(|due| due <= Instant::now());
        if self.round.as_ref().is_some_and(|round| is_due || round.is_finished()) && self.finish_round() {
            // The log starts afresh only if all of it was copied, so the writer copies what came meanwhile.
            let _ = writer.execute_batch(CHECKPOINT);
        }
        let is_long = self.written_bytes > LOG_BYTES;
        if self.round.is_some() || !(is_due || is_long) {
            return;
        }
        self.due = None;
        if is_long {
            self.written_bytes = 0;
        }
        let (database, log) = (self.database.clone(), self.log.clone());
        let round = move || {
            sqlite::sync_log(&log)?;
            if is_long {
                super::schema::open(&database.into())?.execute_batch(CHECKPOINT)?;
            }
            Ok(is_long)
        };
        self.round = std::thread::Builder::new().name("upkeep".to_owned()).spawn(round).ok();
    }

    pub(super) fn close(mut self, writer: &Connection) {
        self.finish_round();
        if self.log.metadata().is_ok_and(|log| log.len() > LOG_LEFT_BEHIND) {
            // If this fails the log stays, which loses nothing.
            let _ = writer.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
        }
    }

    /// Waits for the round under way, and gives whether it made a checkpoint.
    fn finish_round(&mut self) -> bool {
        self.round.take().is_some_and(|round| matches!(round.join(), Ok(Ok(true))))
    }
}
