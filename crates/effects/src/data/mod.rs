//! The store behind `data_write` and `data_read`: records in SQLite, found by their words or their tags.

mod arguments;
mod index;
mod record;
mod schema;
#[cfg(test)]
mod tests;
mod words;
mod write;

use std::io;
use std::sync::mpsc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use sql::{Connection, Params, Place, Problem, sqlite};

pub use arguments::{NewRecord, Query};
pub use record::{Receipt, Record};
pub use schema::SCHEMA;
use write::Write;

/// Any number of threads and processes may use one file at once. Every method blocks.
pub struct DataStore {
    place: Place,
    connection: Mutex<Connection>,
    unwritten: Mutex<Vec<Write>>,
}

#[derive(Debug, thiserror::Error)]
#[error("the data store {place} cannot be used: {problem}")]
pub struct DataError {
    place: String,
    problem: Problem,
}

impl DataStore {
    /// Opens the store, creating it if need be. A file made by Skillscript is taken over and stays usable by it.
    pub fn open(place: impl Into<Place>) -> Result<Self, DataError> {
        let place = place.into();
        match place.open(&SCHEMA) {
            Ok(connection) => Ok(Self { place, connection: Mutex::new(connection), unwritten: Mutex::default() }),
            Err(problem) => Err(DataError { place: place.to_string(), problem }),
        }
    }

    /// Stores the record, unless one was already written under `key`: then it gives that one's receipt again.
    /// The record outlives this process at once, and a loss of power after [`Self::sync`].
    pub fn write(&self, key: &str, record: NewRecord) -> Result<Receipt, DataError> {
        let (id, (sender, answer)) = (id_for(key), mpsc::sync_channel(1));
        self.unwritten.lock().push(Write { id: id.clone(), record, sender });
        // Whoever has the connection next writes all that has gathered, in one transaction.
        let mut connection = self.connection.lock();
        let created_at = answer.try_recv().unwrap_or_else(|_| {
            write::all(&mut connection, &std::mem::take(&mut *self.unwritten.lock()));
            answer.try_recv().unwrap_or_else(|error| Err(error.to_string()))
        });
        created_at
            .map(|created_at| Receipt { id, created_at })
            .map_err(|cause| self.error(io::Error::other(cause).into()))
    }

    /// The best matches first, and of equal ones the newest. A query of white space alone matches every record.
    pub fn search(&self, query: &Query) -> Result<Vec<Record>, DataError> {
        let tagged =
            |record: &Record| query.tags.is_empty() || record.domain_tags.iter().any(|t| query.tags.contains(t));
        self.with(|connection| {
            if query.text.trim().is_empty() {
                let newest = "SELECT rowid, NULL FROM memories ORDER BY rowid DESC";
                return select(connection, newest, [], query.limit, tagged);
            }
            let phrases = words::phrases(&query.text, query.mode);
            if phrases.is_empty() {
                return Ok(Vec::new());
            }
            index::catch_up(connection)?;
            let (sql, wanted) = index::matches(connection, &phrases, query.mode);
            select(connection, sql, [wanted], query.limit, tagged)
        })
    }

    pub fn get(&self, id: &str) -> Result<Option<Record>, DataError> {
        self.first("SELECT rowid, NULL FROM memories WHERE id = ?", id)
    }

    pub fn newest_tagged(&self, tag: &str) -> Result<Option<Record>, DataError> {
        let sql = "SELECT m.rowid, NULL FROM memory_tags t JOIN memories m ON m.id = t.memory_id
                   WHERE t.tag = ? ORDER BY t.rowid DESC";
        self.first(sql, tag)
    }

    /// Makes every write so far durable, without holding up other calls meanwhile.
    pub fn sync(&self) -> Result<(), DataError> {
        let Place::File(path) = &self.place else { return Ok(()) };
        let log = self.connection.lock().sqlite().map(|file| sqlite::log_path(file, path));
        log.map_or(Ok(()), |log| sqlite::sync_log(&log)).map_err(|error| self.error(error.into()))
    }

    fn first(&self, sql: &str, key: &str) -> Result<Option<Record>, DataError> {
        self.with(|connection| Ok(select(connection, sql, [key], 1, |_| true)?.pop()))
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> sql::Result<T>) -> Result<T, DataError> {
        work(&mut self.connection.lock()).map_err(|error| self.error(error.into()))
    }

    fn error(&self, problem: Problem) -> DataError {
        DataError { place: self.place.to_string(), problem }
    }
}

/// Goes through the row ids and scores that `sql` gives until it has `limit` records that are wanted and unexpired.
fn select(
    connection: &Connection,
    sql: &str,
    parameters: impl Params,
    limit: usize,
    wanted: impl Fn(&Record) -> bool,
) -> sql::Result<Vec<Record>> {
    let mut statement = connection.prepare_lazy(sql)?;
    let mut candidates = statement.query(parameters)?;
    let (mut records, now) = (Vec::new(), now());
    while records.len() < limit
        && let Some(candidate) = candidates.next_row()?
    {
        let record = Record::load(connection, candidate.get(0)?, candidate.get(1)?)?;
        records.extend(record.filter(|record| wanted(record) && !record.expired_at(now)));
    }
    Ok(records)
}

fn id_for(key: &str) -> String {
    let digest: [u8; 32] = Sha256::digest(key).into();
    uuid::Builder::from_custom_bytes(std::array::from_fn(|index| digest[index])).into_uuid().to_string()
}

fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs().cast_signed())
}
