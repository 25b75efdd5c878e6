//! The record of every run: its source, inputs and outcome, each effect's request and result, and its messages.

pub(crate) mod fence;
mod health;
pub(crate) mod outbox;
mod overview;
pub(crate) mod queue;
mod read;
pub(crate) mod recovery;
mod retention;
mod rows;
mod schema;
mod schema_in_postgres;
pub(crate) mod state;
mod status;
mod traces;
mod upkeep;
mod writer;

use std::sync::mpsc;

pub use health::{Health, HealthFilter};
pub use outbox::MessageRecord;
pub use overview::{ConnectorCall, Period, RefusedEffect, RunSummary};
use parking_lot::Mutex;
pub use read::{BlockedAttempt, EffectRecord, RunFilter, RunRecord};
pub(crate) use rows::{EffectEnd, EffectRow, Row, RunEnd, RunRow};
pub(crate) use schema::SCHEMA;
use serde::de::DeserializeOwned;
use skillfile_config::Retention;
use sql::Connection;
use sql::Place;
use sql::types::Type;
pub use status::{Door, MessageState, RunStatus};
pub(crate) use writer::Durability;
use writer::Writer;

use crate::error::{Error, Result};

pub(crate) struct Journal {
    place: Place,
    retention: Retention,
    writer: Writer,
    /// For all but the records of runs, so that a long query holds up none of them.
    connection: Mutex<Option<Connection>>,
}

impl Journal {
    pub(crate) fn open(place: Place, retention: Retention) -> Result<Self> {
        let writer = schema::open(&place).and_then(|connection| Writer::start(connection, &place, retention));
        let writer = writer.map_err(|error| Error::of(&place, error))?;
        Ok(Self { writer, place, retention, connection: Mutex::default() })
    }

    /// The row is written within milliseconds, and before anything that is added after it.
    pub(crate) fn add(&self, row: Row) {
        self.writer.add(row);
    }

    /// Waits until all that was added is written. Callers that wait at the same time share one commit.
    pub(crate) async fn commit(&self, durability: Durability) -> Result<()> {
        self.writer.commit(durability, None).await.map_err(|cause| Error::of(&self.place, cause))
    }

    /// Does `work` in the next commit, after all that was added. It writes about `bytes`, and must be quick.
    pub(crate) async fn transact<T: Send + 'static>(
        &self,
        durability: Durability,
        bytes: usize,
        work: impl FnOnce(&Connection) -> sql::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = mpsc::sync_channel(1);
        let job = Box::new(move |connection: &Connection| work(connection).map(|value| _ = sender.send(value)));
        self.writer.commit(durability, Some((job, bytes))).await.map_err(|cause| Error::of(&self.place, cause))?;
        result.try_recv().map_err(|error| Error::of(&self.place, error))
    }

    /// Fails for as long as the disk or the database refuses writes. It costs nothing unless the last one failed.
    pub(crate) async fn check_writable(&self) -> Result<()> {
        if !self.writer.is_failing() && !matches!(&self.place, Place::Server(server) if server.is_away()) {
            return Ok(());
        }
        let probe = "INSERT INTO imports VALUES (''); DELETE FROM imports WHERE file = ''";
        self.transact(Durability::Written, 0, |connection| connection.execute_batch(probe)).await
    }

    /// All that is past its time, in small steps between which runs are written.
    pub(crate) async fn prune(&self) -> Result<()> {
        let (retention, now) = (self.retention, crate::unix_ms());
        while self
            .transact(Durability::Written, 64 << 10, move |it| retention::prune(it, retention, now, u32::MAX))
            .await?
        {}
        let cutoff_ms = now.saturating_sub(retention.age.as_millis() as i64);
        self.transact(Durability::Written, 0, move |connection| outbox::expire(connection, cutoff_ms)).await
    }

    pub(crate) fn close(&self) {
        self.connection.lock().take();
        self.writer.stop();
    }

    /// What `work` commits is on disk when it returns.
    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut Connection) -> sql::Result<T>) -> Result<T> {
        let mut slot = self.connection.lock();
        let attempt = || -> Result<T, sql::Problem> {
            let connection = match &mut *slot {
                Some(connection) => connection,
                None => {
                    let connection = schema::open(&self.place)?;
                    connection.sync_each_commit()?;
                    slot.insert(connection)
                }
            };
            Ok(work(connection)?)
        };
        attempt().map_err(|error| Error::of(&self.place, error))
    }
}

/// SQL's NULL reads as JSON's.
pub(crate) fn json_column<T: DeserializeOwned>(row: &sql::Row<'_>, index: usize) -> sql::Result<T> {
    serde_json::from_str(row.get_ref(index)?.as_str_or_null()?.unwrap_or("null"))
        .map_err(|error| sql::Error::FromSqlConversionFailure(index, Type::Text, error.into()))
}

/// Each value of an indexed column among the rows that `condition` picks, at the cost of one seek for each.
fn distinct(connection: &Connection, column: &str, table: &str, condition: &str) -> sql::Result<Vec<String>> {
    let sql = format!("SELECT min({column}) FROM {table} WHERE {condition} AND {column} > ?");
    let (mut next, mut values) = (connection.prepare_cached(&sql)?, Vec::<String>::new());
    while let Some(value) = next.query_row([values.last().map_or("", String::as_str)], |row| row.get(0))? {
        values.push(value);
    }
    Ok(values)
}

/// Whether a file of a Skillscript home has been taken over.
pub(crate) fn is_imported(connection: &Connection, file: &str) -> sql::Result<bool> {
    connection.prepare_cached("SELECT 1 FROM imports WHERE file = ?")?.exists([file])
}
