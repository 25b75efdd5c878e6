//! A statement, its parameters, and its rows as they are read.

use std::borrow::Cow;

use crate::connection::{Backend, Connection};
use crate::postgres::{Fetched, Session};
use crate::{Error, OptionalExtension, Result, Row, ToSql};

/// `[]`, an array of one type, a vector of one type, or `params![…]`.
pub trait Params {
    fn values(&self) -> Cow<'_, [&dyn ToSql]>;
}

impl Params for &[&dyn ToSql] {
    fn values(&self) -> Cow<'_, [&dyn ToSql]> {
        Cow::Borrowed(self)
    }
}

/// The only empty array, so that `[]` needs no type.
impl Params for [i64; 0] {
    fn values(&self) -> Cow<'_, [&dyn ToSql]> {
        Cow::Borrowed(&[])
    }
}

macro_rules! lists {
    ($($list:ty),*) => {$(
        impl<T: ToSql> Params for $list {
            fn values(&self) -> Cow<'_, [&dyn ToSql]> {
                self.iter().map(|value| value as &dyn ToSql).collect()
            }
        }
    )*};
}
lists!([T; 1], [T; 2], [T; 3], Vec<T>);

pub struct Statement<'c>(Prepared<'c>);

enum Prepared<'c> {
    Sqlite(rusqlite::CachedStatement<'c>),
    Postgres { session: &'c Session, sql: String, is_lazy: bool },
}

pub struct Rows<'s>(Source<'s>);

enum Source<'s> {
    Sqlite(rusqlite::Rows<'s>),
    Postgres(Fetched<'s>),
}

impl<'c> Statement<'c> {
    pub(crate) fn new(connection: &'c Connection, sql: &str, is_lazy: bool) -> Result<Self> {
        Ok(Self(match &connection.0 {
            Backend::Sqlite(file) => Prepared::Sqlite(file.prepare_cached(sql)?),
            Backend::Postgres(session) => Prepared::Postgres { session, sql: sql.to_owned(), is_lazy },
        }))
    }

    /// Gives the number of rows that it has changed.
    pub fn execute(&mut self, params: impl Params) -> Result<usize> {
        match &mut self.0 {
            Prepared::Sqlite(statement) => statement.execute(&*params.values()),
            Prepared::Postgres { session, sql, .. } => session.execute(sql, &params.values()),
        }
    }

    pub fn query(&mut self, params: impl Params) -> Result<Rows<'_>> {
        Ok(Rows(match &mut self.0 {
            Prepared::Sqlite(statement) => Source::Sqlite(statement.query(&*params.values())?),
            Prepared::Postgres { session, sql, is_lazy } => {
                Source::Postgres(Fetched::start(session, sql, &params.values(), *is_lazy)?)
            }
        }))
    }

    pub fn query_map<T, F: FnMut(&Row<'_>) -> Result<T>>(
        &mut self,
        params: impl Params,
        read: F,
    ) -> Result<Mapped<'_, F>> {
        self.query(params).map(|rows| Mapped { rows, read })
    }

    /// The first row. A query that may have many needs a `LIMIT 1`.
    pub fn query_row<T>(&mut self, params: impl Params, read: impl FnOnce(&Row<'_>) -> Result<T>) -> Result<T> {
        read(&self.query(params)?.next_row()?.ok_or(Error::QueryReturnedNoRows)?)
    }

    pub fn exists(&mut self, params: impl Params) -> Result<bool> {
        self.query_row(params, |_| Ok(())).optional().map(|row| row.is_some())
    }

    pub fn column_names(&self) -> Result<Vec<String>> {
        match &self.0 {
            Prepared::Sqlite(statement) => Ok(statement.column_names().map(str::to_owned).collect()),
            Prepared::Postgres { session, sql, .. } => session.column_names(sql),
        }
    }
}

impl Rows<'_> {
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        match &mut self.0 {
            Source::Sqlite(rows) => Ok(rows.next()?.map(Row::of_sqlite)),
            Source::Postgres(fetched) => fetched.next_row()?.as_ref().map(Row::of_postgres).transpose(),
        }
    }
}

pub struct Mapped<'s, F> {
    rows: Rows<'s>,
    read: F,
}

impl<T, F: FnMut(&Row<'_>) -> Result<T>> Iterator for Mapped<'_, F> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        self.rows.next_row().transpose().map(|row| (self.read)(&row?))
    }
}
