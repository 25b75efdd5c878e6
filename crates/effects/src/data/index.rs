//! Keeps the full-text index up with the records.
//!
//! FTS5 writes a new segment at every commit, which costs several times more than storing a record. So records are
//! indexed in batches, and a search first indexes what is left. The progress is committed with each batch, which keeps
//! this right across processes and crashes.

use sql::{Connection, OptionalExtension, Transaction, params};

use super::words::{self, Mode};

const MATCHES_IN_FTS5: &str =
    "SELECT rowid, bm25(word_index) AS score FROM word_index WHERE word_index MATCH ? ORDER BY score, rowid DESC";

/// FTS5's formula, but the average length is that of the records that match. PostgreSQL's own text search would split
/// words by other rules, and stops counting positions at 16,383.
const MATCHES_IN_POSTGRES: &str = "
    WITH hits AS (
        SELECT rowid, length, cardinality(string_to_array(words, value)) - 1 AS times,
               count(*) OVER (PARTITION BY value) AS holders, avg(length) OVER () AS usual,
               greatest((SELECT count(*) FROM word_index), 1) AS records
        FROM json_each(?1 -> 'phrases') JOIN word_index
          ON string_to_array(words, ' ') @> string_to_array(btrim(value), '  ') AND strpos(words, value) > 0
    )
    SELECT rowid, CAST(-sum(greatest(ln((records - holders + 0.5) / (holders + 0.5)), 1e-6)
                            * times * 2.2 / (times + 1.2 * (0.25 + 0.75 * length / usual))) AS float8) AS score
    FROM hits GROUP BY rowid HAVING count(*) >= CAST(?1 ->> 'needed' AS bigint) ORDER BY score, rowid DESC";
/// PostgreSQL indexes no longer entry.
const WORD_BYTES: usize = 512;

/// The query that gives row ids and scores, the best first, and its parameter.
pub(super) fn matches(connection: &Connection, phrases: &[String], mode: Mode) -> (&'static str, String) {
    let (operator, needed) = match mode {
        Mode::AllWords => (" AND ", phrases.len()),
        Mode::AnyWord => (" OR ", 1),
    };
    if connection.is_postgres() {
        let phrases: Vec<_> = phrases.iter().map(|phrase| padded(phrase)).collect();
        return (MATCHES_IN_POSTGRES, serde_json::json!({ "phrases": phrases, "needed": needed }).to_string());
    }
    (MATCHES_IN_FTS5, phrases.iter().map(|phrase| format!("\"{phrase}\"")).collect::<Vec<_>>().join(operator))
}

/// With a space of its own on each side of each word, a phrase is a plain substring.
fn padded(words: &str) -> String {
    words.split_whitespace().flat_map(|word| [" ", &word[..word.floor_char_boundary(WORD_BYTES)], " "]).collect()
}

/// Few enough that the first search after many writes stays quick.
const WRITES_PER_BATCH: i64 = 64;
/// Bounds how long a large backlog holds the write lock at a time.
const MAX_BATCH: i64 = 2000;

pub(super) fn note_writes(transaction: &Transaction<'_>, count: i64) -> sql::Result<()> {
    let last: i64 = transaction.query_row("SELECT coalesce(max(rowid), 0) FROM memories", [], |row| row.get(0))?;
    if last % WRITES_PER_BATCH < count { index_batch(transaction).map(drop) } else { Ok(()) }
}

/// Indexes every record that was committed before the call.
pub(super) fn catch_up(connection: &mut Connection) -> sql::Result<()> {
    let sql =
        "SELECT ((SELECT last_row FROM word_index_progress) >= coalesce((SELECT max(rowid) FROM memories), 0)) IS TRUE";
    let mut done = connection.prepare_cached(sql)?.query_row([], |row| row.get::<bool>(0))?;
    while !done {
        let transaction = connection.write_transaction()?;
        done = index_batch(&transaction)? < MAX_BATCH;
        transaction.commit()?;
    }
    Ok(())
}

/// Gives the number of records that it indexed.
fn index_batch(transaction: &Transaction<'_>) -> sql::Result<i64> {
    let sql = "SELECT last_row FROM word_index_progress";
    let progress: Option<i64> = transaction.prepare_cached(sql)?.query_row([], |row| row.get(0)).optional()?;
    if progress.is_none() {
        let in_fts5 = "INSERT INTO word_index (word_index) VALUES ('delete-all')";
        transaction.send(if transaction.is_postgres() { "DELETE FROM word_index" } else { in_fts5 }, [])?;
    }
    let (mut last_row, mut count) = (progress.unwrap_or(0), 0);

    let mut pending = transaction
        .prepare_lazy("SELECT rowid, summary, coalesce(detail, '') FROM memories WHERE rowid > ? ORDER BY rowid")?;
    let mut rows = pending.query([last_row])?;
    while count < MAX_BATCH
        && let Some(row) = rows.next_row()?
    {
        let text = |column| sql::Result::<_>::Ok(String::from_utf8_lossy(row.get_ref(column)?.as_bytes()?));
        let (summary, mut content) = (text(1)?, text(2)?);
        // Only a record that another program stored has a summary that says something of its own.
        if !content.starts_with(summary.strip_suffix("...").unwrap_or(&summary)) {
            content = format!("{summary}\n{content}").into();
        }
        (last_row, count) = (row.get(0)?, count + 1);
        let words = words::spaced(&content);
        let words = if transaction.is_postgres() { padded(&words) } else { words };
        transaction.send("INSERT INTO word_index (rowid, words) VALUES (?, ?)", params![last_row, words])?;
    }
    let sql = "INSERT INTO word_index_progress VALUES (1, ?1) ON CONFLICT (id) DO UPDATE SET last_row = ?1";
    transaction.send(sql, [last_row])?;
    Ok(count)
}
