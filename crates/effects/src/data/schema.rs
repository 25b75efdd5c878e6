//! Opens the database file and brings it to the current schema.

use std::fs::{self, DirBuilder, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::Problem;

pub(super) const VERSION: i64 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// `memories` and `memory_tags` are Skillscript's tables. Its own search index, where a file has one, is left in place
/// and kept current by its triggers, so that an operator can go back.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS memories (
        id TEXT PRIMARY KEY, summary TEXT NOT NULL, detail TEXT, tags TEXT, created_at INTEGER NOT NULL, metadata TEXT
    );
    CREATE TABLE IF NOT EXISTS memory_tags (
        memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
        tag TEXT NOT NULL,
        PRIMARY KEY (memory_id, tag)
    );
    CREATE INDEX IF NOT EXISTS memory_tags_tag_idx ON memory_tags (tag);
    -- The oldest files have their tags only as JSON.
    INSERT OR IGNORE INTO memory_tags (memory_id, tag)
        SELECT m.id, tag.value FROM memories m, json_each(iif(json_valid(m.tags), m.tags, '[]')) tag ORDER BY m.rowid;

    CREATE VIRTUAL TABLE IF NOT EXISTS word_index USING fts5 (words, content = '', tokenize = 'ascii');
    -- The last row of memories that is in word_index. Without a row here, the index is built afresh.
    CREATE TABLE IF NOT EXISTS word_index_progress (id INTEGER PRIMARY KEY CHECK (id = 1), last_row INTEGER NOT NULL);
    DELETE FROM word_index_progress;
    -- Skillfile only appends, but an operator may edit or purge records with any SQLite client.
    CREATE TRIGGER IF NOT EXISTS word_index_after_update AFTER UPDATE OF summary, detail ON memories
        BEGIN DELETE FROM word_index_progress; END;
    CREATE TRIGGER IF NOT EXISTS word_index_after_delete AFTER DELETE ON memories
        BEGIN DELETE FROM word_index_progress; END;
";

pub(super) fn open(path: &Path) -> Result<Connection, Problem> {
    // An absolute path cannot be taken for a URI or for `:memory:`.
    let path = std::path::absolute(path)?;
    create_private(&path)?;
    let mut connection = Connection::open(&path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // Otherwise SQLite parses and plans the search statement anew for each value bound to it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    let current = is_current(&connection)?;
    if !current {
        // The log files take their mode from this one. Only the owner can change it, and others may still use it.
        let _ = fs::set_permissions(&path, Permissions::from_mode(0o600));
    }
    use_write_ahead_log(&connection)?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    if !current {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if !is_current(&transaction)? {
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "user_version", VERSION)?;
        }
        transaction.commit()?;
    }
    Ok(connection)
}

fn is_current(connection: &Connection) -> Result<bool, Problem> {
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        version if version > VERSION => Err(Problem::Newer(version)),
        version => Ok(version == VERSION),
    }
}

fn create_private(path: &Path) -> io::Result<()> {
    // Closing any descriptor of a file drops all of this process's locks on it. So an existing file is never opened
    // here, and no other thread gets past this point while a new one is open.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock();
    if let Some(directory) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    }
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        created => created.map(drop),
    }
}

/// The switch upgrades a read lock, and there SQLite reports a rival at once, whatever the busy timeout.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && started.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            result => return result,
        }
    }
}
