//! Keeps the full-text index up with the records.
//!
//! FTS5 writes a new segment at every commit, which costs several times more than storing a record. So records are
//! indexed in batches, and a search first indexes what is left. The progress is committed with each batch, which keeps
//! this right across processes and crashes.

use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};

use super::words;

pub(super) const MATCHES: &str =
    "SELECT rowid, bm25(word_index) AS score FROM word_index WHERE word_index MATCH ? ORDER BY score, rowid DESC";

/// Few enough that the first search after many writes stays quick.
const WRITES_PER_BATCH: i64 = 64;
/// Bounds how long a large backlog holds the write lock at a time.
const MAX_BATCH: i64 = 2000;

pub(super) fn note_write(transaction: &Transaction<'_>, row: i64) -> rusqlite::Result<()> {
    if row % WRITES_PER_BATCH == 0 { index_batch(transaction).map(drop) } else { Ok(()) }
}

/// Indexes every record that was committed before the call.
pub(super) fn catch_up(connection: &mut Connection) -> rusqlite::Result<()> {
    let sql =
        "SELECT (SELECT last_row FROM word_index_progress) >= ifnull((SELECT max(rowid) FROM memories), 0) IS TRUE";
    let mut done = connection.prepare_cached(sql)?.query_row([], |row| row.get::<_, bool>(0))?;
    while !done {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        done = index_batch(&transaction)? < MAX_BATCH;
        transaction.commit()?;
    }
    Ok(())
}

/// Gives the number of records that it indexed.
fn index_batch(transaction: &Transaction<'_>) -> rusqlite::Result<i64> {
    let sql = "SELECT last_row FROM word_index_progress";
    let progress: Option<i64> = transaction.prepare_cached(sql)?.query_row([], |row| row.get(0)).optional()?;
    if progress.is_none() {
        transaction.execute("INSERT INTO word_index (word_index) VALUES ('delete-all')", [])?;
    }
    let (mut last_row, mut count) = (progress.unwrap_or(0), 0);
    let mut insert = transaction.prepare_cached("INSERT INTO word_index (rowid, words) VALUES (?, ?)")?;
    let mut pending = transaction
        .prepare_cached("SELECT rowid, summary, ifnull(detail, '') FROM memories WHERE rowid > ? ORDER BY rowid")?;
    let mut rows = pending.query([last_row])?;
    while count < MAX_BATCH
        && let Some(row) = rows.next()?
    {
        let text = |column| rusqlite::Result::<_>::Ok(String::from_utf8_lossy(row.get_ref(column)?.as_bytes()?));
        let (summary, mut content) = (text(1)?, text(2)?);
        // Only a record that another program stored has a summary that says something of its own.
        if !content.starts_with(summary.strip_suffix("...").unwrap_or(&summary)) {
            content = format!("{summary}\n{content}").into();
        }
        (last_row, count) = (row.get(0)?, count + 1);
        insert.execute(params![last_row, words::spaced(&content)])?;
    }
    transaction.prepare_cached("REPLACE INTO word_index_progress VALUES (1, ?)")?.execute([last_row])?;
    Ok(count)
}
