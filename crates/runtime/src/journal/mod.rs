//! The record of every run: its source, inputs and outcome, and each effect's request and result.

mod health;
mod read;
mod rows;
mod schema;
mod upkeep;
mod writer;

use std::path::PathBuf;
use std::sync::Arc;

pub use health::{Health, HealthFilter};
use parking_lot::Mutex;
pub use read::{BlockedAttempt, RunRecord};
pub(crate) use rows::{EffectEnd, EffectRow, Row, RunEnd, RunRow};
use rusqlite::Connection;
use rusqlite::types::Type;
use serde::de::DeserializeOwned;
use skillfile_effects::sqlite;
pub(crate) use writer::Durability;
use writer::Writer;

use crate::document::Document;
use crate::error::{Error, Result};

pub(crate) struct Journal {
    path: PathBuf,
    writer: Writer,
    /// For all but the records of runs, so that a long query holds up none of them.
    connection: Mutex<Option<Connection>>,
}

impl Journal {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let writer = schema::open(&path).and_then(|connection| Writer::start(connection, &path));
        Ok(Self { writer: writer.map_err(|error| Error::at(&path, error))?, path, connection: Mutex::default() })
    }

    /// The row is written within milliseconds, and before anything that is added after it.
    pub(crate) fn add(&self, row: Row) {
        self.writer.add(row);
    }

    /// Keeps a source for as long as runs refer to it.
    pub(crate) fn add_source(&self, document: &Arc<Document>) {
        self.writer.add(Row::Source(document.clone()));
    }

    /// Waits until all that was added is written. Callers that wait at the same time share one commit.
    pub(crate) async fn commit(&self, durability: Durability) -> Result<()> {
        self.writer.commit(durability).await.map_err(|cause| Error::at(&self.path, cause))
    }

    pub(crate) fn close(&self) {
        self.connection.lock().take();
        self.writer.stop();
    }

    /// What `work` commits is on disk when it returns.
    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut slot = self.connection.lock();
        let attempt = || -> Result<T, sqlite::Problem> {
            let connection = match &mut *slot {
                Some(connection) => connection,
                None => {
                    let connection = schema::open(&self.path)?;
                    connection.pragma_update(None, "synchronous", "FULL")?;
                    slot.insert(connection)
                }
            };
            Ok(work(connection)?)
        };
        attempt().map_err(|error| Error::at(&self.path, error))
    }
}

/// SQL's NULL reads as JSON's.
pub(crate) fn json_column<T: DeserializeOwned>(row: &rusqlite::Row<'_>, index: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(index)?.as_str_or_null()?.unwrap_or("null"))
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, error.into()))
}
