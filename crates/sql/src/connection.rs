//! A connection to either database, and its transactions.

use std::ops::Deref;

use crate::postgres::Session;
use crate::statement::{Params, Statement};
use crate::{Result, Row};

pub struct Connection(pub(crate) Backend);

pub(crate) enum Backend {
    Sqlite(rusqlite::Connection),
    Postgres(Box<Session>),
}

/// It is rolled back unless it is committed.
pub struct Transaction<'a>(&'a Connection);

impl From<rusqlite::Connection> for Connection {
    fn from(connection: rusqlite::Connection) -> Self {
        connection.set_prepared_statement_cache_capacity(64);
        Self(Backend::Sqlite(connection))
    }
}

impl Connection {
    /// For what only a file has, such as its log.
    pub fn sqlite(&self) -> Option<&rusqlite::Connection> {
        if let Backend::Sqlite(file) = &self.0 { Some(file) } else { None }
    }

    pub fn is_postgres(&self) -> bool {
        self.sqlite().is_none()
    }

    /// PostgreSQL does so anyway.
    pub fn sync_each_commit(&self) -> Result<()> {
        self.sqlite().map_or(Ok(()), |file| file.pragma_update(None, "synchronous", "FULL"))
    }

    pub fn prepare_cached(&self, sql: &str) -> Result<Statement<'_>> {
        Statement::new(self, sql, false)
    }

    /// For a query of which only the first rows may be read, or whose rows may not fit in memory.
    pub fn prepare_lazy(&self, sql: &str) -> Result<Statement<'_>> {
        Statement::new(self, sql, true)
    }

    pub fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.prepare_cached(sql)?.execute(params)
    }

    /// For a statement whose result is not needed. In a transaction it may travel with the next one that is waited
    /// for, which then has its error.
    pub fn send(&self, sql: &str, params: impl Params) -> Result<()> {
        match &self.0 {
            Backend::Postgres(session) if session.is_in_transaction() => session.defer(sql, &params.values()),
            _ => self.execute(sql, params).map(drop),
        }
    }

    /// On PostgreSQL, the statement runs once as the transaction commits. Its parameter is all the words that it was
    /// given, with spaces between them.
    pub fn send_at_commit(&self, sql: &str, word: &str) -> Result<()> {
        match &self.0 {
            Backend::Postgres(session) if session.is_in_transaction() => session.gather(sql, word),
            _ => self.send(sql, [word])?,
        }
        Ok(())
    }

    /// Waits for all that has been sent.
    pub fn flush(&self) -> Result<()> {
        if let Backend::Postgres(session) = &self.0 { session.flush() } else { Ok(()) }
    }

    pub fn query_row<T>(&self, sql: &str, params: impl Params, read: impl FnOnce(&Row<'_>) -> Result<T>) -> Result<T> {
        self.prepare_cached(sql)?.query_row(params, read)
    }

    pub fn execute_batch(&self, sql: &str) -> Result<()> {
        match &self.0 {
            Backend::Sqlite(file) => file.execute_batch(sql),
            Backend::Postgres(session) => session.execute_batch(sql),
        }
    }

    /// For reading one moment's state.
    pub fn snapshot(&mut self) -> Result<Transaction<'_>> {
        self.begin(false)
    }

    /// No other transaction writes to the tables of this schema meanwhile, in any process.
    pub fn write_transaction(&mut self) -> Result<Transaction<'_>> {
        self.begin(true)
    }

    fn begin(&self, writes: bool) -> Result<Transaction<'_>> {
        match &self.0 {
            Backend::Sqlite(_) => self.send(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" }, []),
            Backend::Postgres(session) => session.begin(writes),
        }
        .map(|()| Transaction(self))
    }
}

impl Transaction<'_> {
    pub fn commit(self) -> Result<()> {
        match &self.0.0 {
            Backend::Sqlite(_) => self.send("COMMIT", []),
            Backend::Postgres(session) => session.commit(),
        }
    }
}

impl Deref for Transaction<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.0
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        match &self.0.0 {
            // If this fails, the next transaction says so.
            Backend::Sqlite(file) if !file.is_autocommit() => _ = self.send("ROLLBACK", []),
            Backend::Sqlite(_) => {}
            Backend::Postgres(session) => session.roll_back(),
        }
    }
}
