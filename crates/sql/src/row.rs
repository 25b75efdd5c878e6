//! One row of a result, with SQLite's five types of value.

use rusqlite::types::{FromSql, Value, ValueRef};

use crate::{Error, Result, postgres};

pub struct Row<'a>(Cells<'a>);

enum Cells<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(Vec<Value>),
}

impl<'a> Row<'a> {
    pub(crate) fn of_sqlite(row: &'a rusqlite::Row<'a>) -> Self {
        Self(Cells::Sqlite(row))
    }

    pub(crate) fn of_postgres(row: &tokio_postgres::Row) -> Result<Self> {
        postgres::cells(row).map(|cells| Self(Cells::Postgres(cells)))
    }

    pub fn get_ref(&self, index: usize) -> Result<ValueRef<'_>> {
        match &self.0 {
            Cells::Sqlite(row) => row.get_ref(index),
            Cells::Postgres(cells) => cells.get(index).map(ValueRef::from).ok_or(Error::InvalidColumnIndex(index)),
        }
    }

    pub fn get<T: FromSql>(&self, index: usize) -> Result<T> {
        let value = self.get_ref(index)?;
        T::column_result(value).map_err(|error| Error::FromSqlConversionFailure(index, value.data_type(), error.into()))
    }
}

macro_rules! tuples {
    ($only:ident) => {};
    ($first:ident $($name:ident)+) => {
        impl<$first: FromSql, $($name: FromSql),*> TryFrom<&Row<'_>> for ($first, $($name),*) {
            type Error = Error;

            fn try_from(row: &Row<'_>) -> Result<Self> {
                let mut indices = 1..;
                Ok((row.get(0)?, $(row.get::<$name>(indices.next().unwrap_or_default())?),*))
            }
        }
        tuples!($($name)*);
    };
}
tuples!(A B C D E F G H);
