//! Skills in SQLite. `skills` and `skill_versions` are Skillscript's tables; the second has one row for each text,
//! so the order of changes is kept in `skill_log`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use skillfile_effects::sqlite;

use super::{Current, Stamp, Store, Stored, Update};
use crate::error::{Error, Result};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE IF NOT EXISTS skills (
        name TEXT PRIMARY KEY, current_version TEXT NOT NULL, content_hash TEXT NOT NULL, status TEXT NOT NULL,
        source TEXT NOT NULL, description TEXT, metadata_json TEXT,
        created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL, status_changed_at INTEGER
    );
    CREATE TABLE IF NOT EXISTS skill_versions (
        name TEXT NOT NULL, version TEXT NOT NULL, content_hash TEXT NOT NULL, source TEXT NOT NULL,
        status TEXT NOT NULL, previous_status TEXT, changed_at INTEGER NOT NULL, changed_by TEXT,
        PRIMARY KEY (name, version)
    );
    CREATE TABLE skill_log (name TEXT NOT NULL, entry TEXT NOT NULL);
    CREATE INDEX skill_log_by_name ON skill_log (name);
    INSERT INTO skill_log
        SELECT name, json_object(
            'name', name, 'version', version, 'content_hash', content_hash, 'status', status,
            'changed_at', changed_at, 'changed_by', changed_by, 'previous_status', previous_status
        )
        FROM skill_versions v
        ORDER BY version = (SELECT current_version FROM skills WHERE name = v.name), changed_at, rowid;
"];

pub(super) struct SqliteStore {
    path: PathBuf,
    connection: Mutex<Connection>,
    /// The state of the whole database at the last call of `changes`.
    seen: Mutex<Option<(i64, u64)>>,
}

impl SqliteStore {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let connection = sqlite::open(path, MIGRATIONS).map_err(|error| Error::at(path, error))?;
        connection.pragma_update(None, "synchronous", "FULL").map_err(|error| Error::at(path, error))?;
        Ok(Self { path: path.to_owned(), connection: Mutex::new(connection), seen: Mutex::default() })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&mut self.connection.lock()).map_err(|error| Error::at(&self.path, error))
    }
}

impl Store for SqliteStore {
    fn stamp(&self, name: &str) -> Option<Stamp> {
        let sql =
            "SELECT (SELECT source FROM skills WHERE name = ?1), (SELECT max(rowid) FROM skill_log WHERE name = ?1)";
        let mut hasher = DefaultHasher::new();
        self.with(|connection| {
            connection.prepare_cached(sql)?.query_row([name], |row| {
                (row.get_ref(0)?.as_bytes_or_null()?, row.get::<_, Option<i64>>(1)?).hash(&mut hasher);
                Ok(hasher.finish())
            })
        })
        .ok()
    }

    fn read(&self, name: &str) -> Result<Stored> {
        self.with(|connection| read(&*connection.transaction()?, name))
    }

    fn text(&self, name: &str, hash: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT CAST(source AS BLOB) FROM skill_versions WHERE name = ? AND content_hash = ?";
        self.with(|connection| connection.query_row(sql, [name, hash], |row| row.get(0)).optional())
    }

    fn names(&self) -> Result<Vec<String>> {
        self.with(|connection| {
            connection.prepare("SELECT name FROM skills")?.query_map([], |row| row.get(0))?.collect()
        })
    }

    fn changes(&self) -> Option<Vec<String>> {
        let state = |connection: &mut Connection| {
            Ok((connection.pragma_query_value(None, "data_version", |row| row.get(0))?, connection.total_changes()))
        };
        let now = self.with(state).ok()?;
        (self.seen.lock().replace(now) == Some(now)).then(Vec::new)
    }

    fn update(&self, name: &str, decide: &mut dyn FnMut(Stored) -> Result<Update>) -> Result<()> {
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            match decide(read(&transaction, name)?) {
                Ok(update) => {
                    apply(&transaction, name, &update)?;
                    match update.write_files() {
                        Ok(()) => transaction.commit().map(Ok),
                        Err(error) => Ok(Err(Error::Storage(format!("the file of `{name}`: {error}")))),
                    }
                }
                Err(refusal) => Ok(Err(refusal)),
            }
        })?
    }
}

fn read(connection: &Connection, name: &str) -> rusqlite::Result<Stored> {
    let current = connection
        .prepare_cached("SELECT CAST(source AS BLOB), updated_at FROM skills WHERE name = ?")?
        .query_row([name], |row| Ok((Some(row.get(0)?), row.get(1)?)))
        .optional()?;
    let mut entries = connection.prepare_cached("SELECT entry FROM skill_log WHERE name = ? ORDER BY rowid")?;
    let log = entries.query_map([name], |row| crate::journal::json_column(row, 0))?.collect::<Result<_, _>>()?;
    let (text, updated_at) = current.unwrap_or_default();
    Ok(Stored { text, log, updated_at, links: Vec::new(), document: None })
}

fn apply(connection: &Connection, name: &str, update: &Update) -> rusqlite::Result<()> {
    for (version, text) in &update.versions {
        let entry = crate::to_json(version);
        connection.execute("INSERT INTO skill_log VALUES (?, ?)", [name, &entry])?;
        connection.execute(
            "INSERT OR IGNORE INTO skill_versions VALUES (
                ?1, ?2 ->> 'version', ?2 ->> 'content_hash', CAST(?3 AS TEXT),
                ?2 ->> 'status', ?2 ->> 'previous_status', ?2 ->> 'changed_at', ?2 ->> 'changed_by'
            )",
            params![name, entry, text],
        )?;
    }
    match &update.current {
        Current::Keep => 0,
        Current::Remove => connection.execute("DELETE FROM skills WHERE name = ?", [name])?,
        Current::Replace(text) => connection.execute(
            "INSERT INTO skills VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL, unixepoch(), unixepoch(), unixepoch())
             ON CONFLICT (name) DO UPDATE SET
                current_version = ?2, content_hash = ?3, status = ?4, source = ?5, description = ?6,
                updated_at = unixepoch(), status_changed_at = iif(status = ?4, status_changed_at, unixepoch())",
            params![
                name,
                text.version(),
                text.hash,
                text.status().as_str(),
                text.source,
                text.skill.headers.description.as_deref()
            ],
        )?,
    };
    Ok(())
}
