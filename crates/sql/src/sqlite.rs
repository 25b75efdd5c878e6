//! How every SQLite file is opened: private, shared between processes, and at a known schema version.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::Problem;

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// The schema version is the number of `migrations` that have been applied. A commit reaches the operating system at
/// once, and the disk when the [`log_path`] is synced.
pub fn open(path: &Path, migrations: &[&str]) -> Result<Connection, Problem> {
    open_with(path, migrations, true)
}

/// It holds no lock between transactions. Two copies of SQLite in one process, such as ours and Python's, do not see
/// each other's locks, so the one that closes first would delete a log that the other still writes to.
/// A file that has a log keeps it.
pub fn open_without_log(path: &Path, migrations: &[&str]) -> Result<Connection, Problem> {
    open_with(path, migrations, false)
}

fn open_with(path: &Path, migrations: &[&str], wants_log: bool) -> Result<Connection, Problem> {
    // An absolute path cannot be taken for a URI or for `:memory:`.
    let path = std::path::absolute(path)?;
    create_private(&path)?;
    let mut connection = Connection::open(&path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // Otherwise SQLite parses and plans some statements anew for each value bound to them.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    let current = pending(&connection, migrations)?.is_empty();
    if !current {
        // The log files take their mode from this one. Only the owner can change it, and others may still use it.
        let _ = fs::set_permissions(&path, Permissions::from_mode(0o600));
    }
    if wants_log {
        use_write_ahead_log(&connection)?;
    } else if connection.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))? != "wal" {
        // Reusing the journal saves a sync of its folder at each write.
        connection.pragma_update(None, "journal_mode", "PERSIST")?;
    }
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    if !current {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for migration in pending(&transaction, migrations)? {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
        transaction.commit()?;
    }
    Ok(connection)
}

fn pending<'a>(connection: &Connection, migrations: &'a [&'a str]) -> Result<&'a [&'a str], Problem> {
    let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    migrations.get(found as usize..).ok_or(Problem::Newer { found, known: migrations.len() })
}

/// The write-ahead log. `path` is what the database was opened by, which SQLite may have resolved further.
pub fn log_path(connection: &Connection, path: &Path) -> PathBuf {
    let mut log = connection.path().filter(|path| !path.is_empty()).map_or(path, Path::new).as_os_str().to_owned();
    log.push("-wal");
    log.into()
}

/// Makes every commit so far durable: each is either still in the log or was synced by a checkpoint.
pub fn sync_log(log: &Path) -> io::Result<()> {
    // SQLite keeps no lock on the log file, so closing a second descriptor of it releases none.
    File::open(log)?.sync_data()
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
