//! The rows of a query: all at once, or through a cursor as they are read.

use std::hash::{DefaultHasher, Hash, Hasher};

use tokio_postgres::Row;

use super::Session;
use crate::{Result, ToSql};

/// Each page is twice the one before, so a short read is cheap and a long one has few round trips.
const FIRST_PAGE: usize = 32;
const LARGEST_PAGE: usize = 512;

pub(crate) struct Fetched<'s> {
    rows: std::vec::IntoIter<Row>,
    cursor: Option<Cursor<'s>>,
}

struct Cursor<'s> {
    session: &'s Session,
    name: String,
    page: usize,
    has_own_transaction: bool,
}

impl<'s> Fetched<'s> {
    pub(crate) fn start(session: &'s Session, sql: &str, values: &[&dyn ToSql], is_lazy: bool) -> Result<Self> {
        if !is_lazy {
            return Ok(Self { rows: session.query(sql, values)?.into_iter(), cursor: None });
        }
        let (mut hasher, has_own_transaction) = (DefaultHasher::new(), !session.is_in_transaction());
        sql.hash(&mut hasher);
        if has_own_transaction {
            session.begin(false)?;
        }
        let cursor = Cursor { session, name: format!("c{:x}", hasher.finish()), page: FIRST_PAGE, has_own_transaction };
        session.defer(&format!("DECLARE {} NO SCROLL CURSOR FOR {sql}", cursor.name), values)?;
        Ok(Self { rows: Vec::new().into_iter(), cursor: Some(cursor) })
    }

    pub(crate) fn next_row(&mut self) -> Result<Option<Row>> {
        if let Some(cursor) = self.cursor.as_mut().filter(|cursor| self.rows.len() == 0 && cursor.page > 0) {
            let page = std::mem::take(&mut cursor.page);
            self.rows = cursor.session.query_unprepared(&format!("FETCH {page} FROM {}", cursor.name))?.into_iter();
            cursor.page = if self.rows.len() < page { 0 } else { LARGEST_PAGE.min(2 * page) };
        }
        Ok(self.rows.next())
    }
}

impl Drop for Cursor<'_> {
    fn drop(&mut self) {
        if self.has_own_transaction {
            self.session.roll_back();
        } else {
            // If this fails, so does the rest of the transaction.
            let _ = self.session.defer(&format!("CLOSE {}", self.name), &[]);
        }
    }
}
