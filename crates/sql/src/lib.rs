//! One way to talk to SQLite and to PostgreSQL, so that each query is written once. Every call blocks.
//!
//! A query is written in the SQL that the two share, with SQLite's `?` and `?1`. `postgres/dialect.rs` has the few
//! words of SQLite that are allowed besides.

mod connection;
mod postgres;
mod row;
pub mod sqlite;
mod statement;

use std::path::PathBuf;
use std::{fmt, io};

pub use connection::{Connection, Transaction};
pub use postgres::{Listener, Server};
pub use row::Row;
pub use rusqlite::{Error, OptionalExtension, Result, ToSql, params, types};
pub use statement::{Mapped, Params, Rows, Statement};

/// Where a database is.
#[derive(Clone)]
pub enum Place {
    File(PathBuf),
    Server(Server),
}

/// Tables that are migrated, and written, together. The version is the number of migrations that have been applied, and
/// a released migration is never edited.
pub struct Schema {
    pub part: &'static str,
    pub sqlite: &'static [&'static str],
    pub postgres: &'static [&'static str],
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("it has schema version {found}, and this Skillfile knows only version {known}; upgrade Skillfile")]
    Newer { found: u32, known: usize },
    #[error("{}", explain(.0))]
    Sql(#[from] Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Place {
    /// It creates and migrates the tables. A commit to a file reaches the disk only when its log is synced.
    pub fn open(&self, schema: &Schema) -> Result<Connection, Problem> {
        match self {
            Self::File(path) => sqlite::open(path, schema.sqlite).map(Connection::from),
            Self::Server(server) => server.open(schema),
        }
    }

    /// Likewise, but each commit is on disk when it returns.
    pub fn open_synced(&self, schema: &Schema) -> Result<Connection, Problem> {
        let connection = self.open(schema)?;
        connection.sync_each_commit()?;
        Ok(connection)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(out),
            Self::Server(server) => server.fmt(out),
        }
    }
}

/// On a full disk, SQLite mostly reports only that some write failed.
pub fn explain(error: &Error) -> String {
    let may_be_full = error.sqlite_error_code() == Some(rusqlite::ErrorCode::SystemIoFailure);
    format!("{error}{}", if may_be_full { "; the disk may be full" } else { "" })
}

/// Whether PostgreSQL has refused the statement itself, so that it would fail again.
pub fn is_lasting(error: &Error) -> bool {
    matches!(error, Error::ToSqlConversionFailure(cause) if cause.downcast_ref().is_some_and(postgres::Fault::is_lasting))
}

/// Bytes that are stored as text, even if they are not UTF-8.
pub struct RawText<'a>(pub &'a [u8]);

impl ToSql for RawText<'_> {
    fn to_sql(&self) -> Result<types::ToSqlOutput<'_>> {
        Ok(types::ToSqlOutput::Borrowed(types::ValueRef::Text(self.0)))
    }
}

impl<P: AsRef<std::path::Path>> From<P> for Place {
    fn from(path: P) -> Self {
        Self::File(path.as_ref().to_owned())
    }
}
