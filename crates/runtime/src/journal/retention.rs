//! Removes what is past its time. SQLite uses the freed pages again, so the file stops growing.

use skillfile_config::Retention;
use sql::{Connection, params};

/// Senders retry for three days at most.
const DELIVERY_KEPT_MS: i64 = 7 * 86_400_000;

/// How long a failed run waits for a supervisor that cannot run.
const UNREPORTED_KEPT_MS: i64 = 86_400_000;

/// Of one pass, which holds up every other write.
const BATCH: usize = 256;

/// The hashes of the texts that the runs in `picked`, a query for `id, source_hash`, need in order to be replayed.
fn sources_of(picked: &str) -> String {
    format!(
        "WITH picked AS ({picked}) SELECT source_hash FROM picked UNION ALL
         SELECT result ->> 'source_hash' FROM picked JOIN effects ON run = id WHERE op_kind = 'skill' AND result IS NOT NULL"
    )
}

/// Counts a run as the newest, so that one which a person has just dealt with is not gone the next moment.
pub(super) fn renew(connection: &Connection, id: &str) -> sql::Result<()> {
    connection.execute("UPDATE runs SET rowid = (SELECT max(rowid) + 1 FROM runs) WHERE id = ?", [id])?;
    let needed = sources_of("SELECT id, source_hash FROM runs WHERE id = ?");
    connection
        .execute(&format!("UPDATE sources SET last_run = (SELECT max(rowid) FROM runs) WHERE hash IN ({needed})"), [id])
        .map(drop)
}

/// Looks at up to `reach` of the oldest runs, removes those past a limit, and gives whether there may be more.
pub(super) fn prune(connection: &Connection, retention: Retention, now_ms: i64, reach: u32) -> sql::Result<bool> {
    let cutoff_ms = now_ms.saturating_sub(retention.age.as_millis() as i64);
    let (doomed, last_doomed) = past_the_limits(connection, retention.runs, cutoff_ms, reach, now_ms)?;
    for id in &doomed {
        for sql in [
            "DELETE FROM runs WHERE id = ?",
            "DELETE FROM effects WHERE run = ?",
            "DELETE FROM open_runs WHERE run = ?",
            "DELETE FROM incidents WHERE run = ?",
            // The last message that an agent never got stays, so that `health` goes on showing it.
"DELETE FROM outbox AS old WHERE run = ? AND (+state IN ('delivered', 'read') OR (+state IN ('failed', 'unrouted')
                 AND EXISTS (SELECT 1 FROM outbox WHERE state = old.state AND agent = old.agent AND due_ms >= old.due_ms AND id != old.id)))",
        ] {
            connection.send(sql, [id])?;
        }
    }
    if !doomed.is_empty() {
        let spared = sources_of("SELECT id, source_hash FROM runs WHERE rowid < ?1");
        let sql = format!("DELETE FROM sources WHERE last_run <= ?1 AND hash NOT IN ({spared})");
        connection.prepare_cached(&sql)?.execute([last_doomed])?;
    }
    let sql = "DELETE FROM deliveries WHERE key IN (SELECT key FROM deliveries WHERE received_ms < ? LIMIT ?)";
    let keys = connection.prepare_cached(sql)?.execute(params![now_ms - DELIVERY_KEPT_MS, BATCH as u32])?;
    Ok(doomed.len().max(keys) == BATCH)
}

/// Their ids, and the highest of their rowids.
fn past_the_limits(
    connection: &Connection,
    kept: u32,
    cutoff_ms: i64,
    reach: u32,
    now_ms: i64,
) -> sql::Result<(Vec<String>, i64)> {
    // A killed command's run is nobody's to finish, unless an effect of it is in doubt.
    let sql = "SELECT rowid, id, rowid <= (SELECT max(rowid) FROM runs) - ?1 OR coalesce(ended_ms, started_ms) < ?2,
                      EXISTS (SELECT 1 FROM open_runs WHERE run = id AND (resumes OR state != 'interrupted'))
                      OR EXISTS (SELECT 1 FROM incidents WHERE run = id AND NOT is_handled AND ended_ms > ?4),
                      started_ms < ?2
               FROM runs ORDER BY rowid LIMIT ?3";
    let mut statement = connection.prepare_lazy(sql)?;
    let (mut oldest, mut doomed, mut last) =
        (statement.query(params![kept, cutoff_ms, reach, now_ms - UNREPORTED_KEPT_MS])?, Vec::new(), 0);
    while doomed.len() < BATCH
        && let Some(row) = oldest.next_row()?
    {
        let (rowid, id, is_past, is_needed, started_long_ago): (i64, String, bool, bool, bool) = (&row).try_into()?;
        if is_past && !is_needed {
            doomed.push(id);
            last = rowid;
        } else if !is_past && !started_long_ago {
            break;
        }
    }
    Ok((doomed, last))
}
