//! SQLite's values as PostgreSQL's, by the types that the server expects and gives.

use std::borrow::Cow;

use rusqlite::types::{ToSqlOutput, Value};
use tokio_postgres::types::{ToSql, Type};

use crate::{Error, Result};

/// PostgreSQL's text cannot hold NUL, so that is stored as this noncharacter and `0`, and the noncharacter twice.
const ESCAPE: char = '\u{ffff}';

pub(super) type Param = Box<dyn ToSql + Sync + Send>;

pub(super) fn param(value: &dyn crate::ToSql, wanted: &Type) -> Result<Param> {
    let output = value.to_sql()?;
    let value = match &output {
        ToSqlOutput::Borrowed(value) => *value,
        ToSqlOutput::Owned(value) => value.into(),
        _ => return Err(Error::InvalidQuery),
    };
    let unfit = |error: std::num::TryFromIntError| Error::ToSqlConversionFailure(error.into());
    Ok(match *wanted {
        Type::BOOL => Box::new(value.as_i64_or_null()?.map(|number| number != 0)),
        Type::INT4 => Box::new(value.as_i64_or_null()?.map(i32::try_from).transpose().map_err(unfit)?),
        Type::INT8 => Box::new(value.as_i64_or_null()?),
        Type::BYTEA => Box::new(value.as_bytes_or_null()?.map(<[u8]>::to_vec)),
        _ => Box::new(value.as_bytes_or_null()?.map(|bytes| escaped(String::from_utf8_lossy(bytes)))),
    })
}

pub(crate) fn cells(row: &tokio_postgres::Row) -> Result<Vec<Value>> {
    let cell = |(index, column): (usize, &tokio_postgres::Column)| match *column.type_() {
        Type::BOOL => row.try_get::<_, Option<bool>>(index).map(Value::from),
        Type::INT4 => row.try_get::<_, Option<i32>>(index).map(Value::from),
        Type::INT8 => row.try_get::<_, Option<i64>>(index).map(Value::from),
        Type::FLOAT8 => row.try_get::<_, Option<f64>>(index).map(Value::from),
        Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(index).map(Value::from),
        _ => row.try_get::<_, Option<String>>(index).map(|text| text.map(unescaped).into()),
    };
    let unreadable = |error: tokio_postgres::Error| Error::ToSqlConversionFailure(error.into());
    row.columns().iter().enumerate().map(cell).collect::<Result<_, _>>().map_err(unreadable)
}

fn escaped(text: Cow<'_, str>) -> String {
    if text.contains('\0') || text.contains(ESCAPE) {
        return text.replace(ESCAPE, "\u{ffff}\u{ffff}").replace('\0', "\u{ffff}0");
    }
    text.into_owned()
}

fn unescaped(text: String) -> String {
    if !text.contains(ESCAPE) {
        return text;
    }
    let mut letters = text.chars();
    let next = || match letters.next()? {
        ESCAPE => Some(if letters.next() == Some('0') { '\0' } else { ESCAPE }),
        other => Some(other),
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
#[test]
fn any_text_comes_back_as_it_went() {
    let text = "a\0\u{ffff}0\u{ffff}\0";
    assert!(!escaped(text.into()).contains('\0'));
    assert_eq!(unescaped(escaped(text.into())), text);
}
