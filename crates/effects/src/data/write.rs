//! Stores records, several at a time.

use std::collections::HashMap;
use std::sync::mpsc;

use sql::{Connection, params};

use super::{NewRecord, index, now};

pub(super) struct Write {
    pub(super) id: String,
    pub(super) record: NewRecord,
    /// It gets when the record with that id was first stored.
    pub(super) sender: mpsc::SyncSender<Result<i64, String>>,
}

/// One that the database refuses fails no other.
pub(super) fn all(connection: &mut Connection, writes: &[Write]) {
    match store(connection, writes) {
        Err(error) if writes.len() > 1 && sql::is_lasting(&error) => {
            writes.chunks(1).for_each(|one| all(connection, one))
        }
        stored => {
            for Write { id, sender, .. } in writes {
                let created_at = stored.as_ref().map(|times| times.get(id).copied().unwrap_or_default());
                let _ = sender.send(created_at.map_err(sql::explain));
            }
        }
    }
}

fn store(connection: &mut Connection, writes: &[Write]) -> sql::Result<HashMap<String, i64>> {
    let (transaction, created_at) = (connection.write_transaction()?, now());
    let ids = serde_json::json!(writes.iter().map(|write| &write.id).collect::<Vec<_>>()).to_string();
    let sql =
        "SELECT value, (SELECT CAST(created_at AS BIGINT) FROM memories WHERE memories.id = value) FROM json_each(?)";
    let mut times = HashMap::new();
    for row in transaction.prepare_cached(sql)?.query_map([ids], |row| row.try_into())? {
        let (id, created_at): (String, Option<i64>) = row?;
        times.extend(created_at.map(|created_at| (id, created_at)));
    }
    let known = times.len();
    for Write { id, record, .. } in writes {
        if times.contains_key(id) {
            continue;
        }
        times.insert(id.clone(), created_at);
        let sql = "INSERT INTO memories (id, summary, detail, tags, created_at, metadata) VALUES (?, ?, ?, ?, ?, ?)";
        transaction.send(
            sql,
            params![id, record.summary(), record.content, record.tags_json(), created_at, record.metadata],
        )?;
        for tag in &record.tags {
            transaction.send("INSERT OR IGNORE INTO memory_tags (memory_id, tag) VALUES (?, ?)", [id, tag])?;
        }
    }
    index::note_writes(&transaction, (times.len() - known) as i64)?;
    transaction.commit().map(|()| times)
}
