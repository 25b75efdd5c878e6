//! The runs that wait for a server, and how they come to be there. Each function runs inside a transaction.

use skillfile_lang::Text;
use skillfile_lang::body::SkillContext;
use sql::{Connection, OptionalExtension, params};

use super::{Door, RunEnd, RunRow, RunStatus, distinct, json_column};
use crate::{fleet, to_json};

/// Runs of one lane start in the order of their arrival.
#[derive(Debug, Clone)]
pub(crate) struct Lane {
    pub(crate) name: String,
    /// One at a time.
    pub(crate) is_exclusive: bool,
}

/// A run that this process is now to start, or to resume.
pub(crate) struct Claimed {
    pub(crate) id: String,
    pub(crate) owner: Text,
    pub(crate) skill: Text,
    pub(crate) source_hash: String,
    pub(crate) is_stored: bool,
    pub(crate) author: Option<Text>,
    pub(crate) door: Door,
    pub(crate) caller: Option<String>,
    pub(crate) max_depth: u32,
    pub(crate) fired_ms: i64,
    /// `None` if no process has had it before.
    pub(crate) began_ms: Option<i64>,
    pub(crate) claimed_ms: i64,
    pub(crate) inputs: String,
    pub(crate) trigger: Option<Text>,
    pub(crate) event: Option<String>,
    pub(crate) context: SkillContext,
}

pub(crate) fn enqueue(connection: &Connection, run: &RunRow, lane: &Lane) -> sql::Result<()> {
    run.insert(connection, None)?;
    let sql = "INSERT INTO open_runs (run, skill, door, state, lane, is_exclusive, is_stored, resumes)
               VALUES (?, ?, ?, 'queued', ?, ?, true, true)";
    let values = params![run.id, run.skill.as_str(), run.door, lane.name, lane.is_exclusive];
    connection.send(sql, values).and_then(|()| offer(connection, &run.id))
}

/// For a run that has just become queued. In a fleet, it is the engine that hands it to a node.
pub(crate) fn offer(connection: &Connection, id: &str) -> sql::Result<()> {
    if connection.is_postgres() { fleet::add_job(connection, id) } else { Ok(()) }
}

/// For a run that is queued once more. It takes its turns at state anew.
pub(super) fn offer_again(connection: &Connection, id: &str) -> sql::Result<()> {
    if connection.is_postgres() {
        connection.send("DELETE FROM state_turns WHERE run = ?", [id])?;
    }
    offer(connection, id)
}

/// A scheduled run that does not take place.
pub(crate) fn record_unrun(connection: &Connection, run: &RunRow, end: &RunEnd) -> sql::Result<()> {
    run.insert(connection, Some(end))?;
    if end.status == RunStatus::Missed { report(connection, &run.id) } else { Ok(()) }
}

pub(crate) fn is_full(connection: &Connection, limit: u32) -> sql::Result<bool> {
    // The span of rowids is never less than the count, and costs two seeks.
    let sql =
        "SELECT CASE WHEN coalesce((SELECT max(rowid) FROM open_runs) - (SELECT min(rowid) FROM open_runs) + 1, 0) < ?1
                           THEN false ELSE (SELECT count(*) FROM open_runs WHERE state = 'queued') >= ?1 END";
    connection.prepare_cached(sql)?.query_row([limit], |row| row.get(0))
}

/// The scheduled run that a new one would overlap.
pub(crate) fn scheduled_run_in(connection: &Connection, lane: &Lane) -> sql::Result<Option<String>> {
    let sql = "SELECT run FROM open_runs WHERE state IN ('queued', 'running', 'waiting') AND lane = ? AND door = 'cron' LIMIT 1";
    connection.prepare_cached(sql)?.query_row([&lane.name], |row| row.get(0)).optional()
}

/// Up to `room` runs, from the lanes that have the fewest running. No lane gets more than `width` at a time.
pub(crate) fn claim(connection: &Connection, owner: &str, room: u32, width: u32) -> sql::Result<Vec<Claimed>> {
    let mut candidates: Vec<(u32, i64, String)> = Vec::new();
    for lane in distinct(connection, "lane", "open_runs", "state = 'queued'")? {
        let sql =
            "SELECT count(*), count(iif(owner = ?2, 1, NULL)) FROM open_runs WHERE state = 'running' AND lane = ?1";
        let (running, own): (u32, u32) =
            connection.prepare_cached(sql)?.query_row([&lane, owner], |it| it.try_into())?;
        let sql = "SELECT rowid, run, is_exclusive FROM open_runs WHERE state = 'queued' AND lane = ? ORDER BY rowid";
        let mut statement = connection.prepare_cached(sql)?;
        let waiting = statement.query_map([&lane], |row| row.try_into())?;
        for (ahead, row) in (0..room.min(width.saturating_sub(own))).zip(waiting) {
            let (arrival, id, is_exclusive): (i64, String, bool) = row?;
            if is_exclusive && running + ahead > 0 {
                break;
            }
            candidates.push((running + ahead, arrival, id));
        }
    }
    candidates.sort_unstable();
    candidates
        .into_iter()
        .take(room as usize)
        .filter_map(|(_, _, id)| take(connection, &id, owner).transpose())
        .collect()
}

/// `None` unless the run is queued, or is this owner's already.
pub(crate) fn take(connection: &Connection, id: &str, owner: &str) -> sql::Result<Option<Claimed>> {
    let sql =
        "SELECT r.skill, source_hash, is_stored, author, r.door, caller, max_depth, started_ms, o.began_ms, inputs,
                trigger_name, event, context
         FROM runs r JOIN open_runs o ON run = id WHERE id = ? AND (state = 'queued' OR (state = 'running' AND owner = ?))";
    let claimed = connection.query_row(sql, [id, owner], |row| {
        let text = |index| Ok::<_, sql::Error>(row.get_ref(index)?.as_str_or_null()?.map(Text::from));
        Ok(Claimed {
            id: id.to_owned(),
            owner: owner.into(),
            skill: text(0)?.unwrap_or_default(),
            source_hash: row.get(1)?,
            is_stored: row.get(2)?,
            author: text(3)?,
            door: row.get(4)?,
            caller: row.get(5)?,
            max_depth: row.get(6)?,
            fired_ms: row.get(7)?,
            began_ms: row.get(8)?,
            claimed_ms: crate::unix_ms(),
            inputs: row.get(9)?,
            trigger: text(10)?,
            event: row.get(11)?,
            context: json_column::<Option<_>>(row, 12)?.unwrap_or_default(),
        })
    });
    let Some(claimed) = claimed.optional()? else { return Ok(None) };
    let sql = "UPDATE open_runs SET state = 'running', owner = ?, began_ms = coalesce(began_ms, ?), note = NULL WHERE run = ?";
    connection.send(sql, params![owner, claimed.claimed_ms, id]).map(|()| Some(claimed))
}

/// Of an exclusive lane: the run that is under way, or else the next.
pub(crate) fn head_of(connection: &Connection, lane: &str) -> sql::Result<Option<String>> {
    let sql = "SELECT coalesce((SELECT run FROM open_runs WHERE state = 'running' AND lane = ?1 LIMIT 1),
                               (SELECT run FROM open_runs WHERE state = 'queued' AND lane = ?1 ORDER BY rowid LIMIT 1))";
    connection.query_row(sql, [lane], |row| row.get(0))
}

/// The runs that an earlier request with this key gave, and that request's fingerprint.
pub(crate) fn delivery(connection: &Connection, key: &str) -> sql::Result<Option<(Vec<String>, String)>> {
    let mut statement = connection.prepare_cached("SELECT runs, fingerprint FROM deliveries WHERE key = ?")?;
    statement.query_row([key], |row| Ok((json_column(row, 0)?, row.get(1)?))).optional()
}

pub(crate) fn note_delivery(connection: &Connection, key: &str, fingerprint: &str, runs: &[String]) -> sql::Result<()> {
    let values = params![key, fingerprint, to_json(&runs), crate::unix_ms()];
    connection.send("INSERT INTO deliveries VALUES (?, ?, ?, ?)", values)
}

/// For each active cron trigger, the time up to which its instants have been dealt with.
pub(crate) fn schedules(connection: &Connection) -> sql::Result<std::collections::HashMap<String, i64>> {
    connection
        .prepare_cached("SELECT trigger_id, done_ms FROM schedules")?
        .query_map([], |row| row.try_into())?
        .collect()
}

/// `None` forgets the trigger, so that it has nothing to catch up on when it is active again.
pub(crate) fn set_schedule(connection: &Connection, trigger: &str, done_ms: Option<i64>) -> sql::Result<()> {
    match done_ms {
        Some(done) => connection
            .prepare_cached(
                "INSERT INTO schedules VALUES (?1, ?2) ON CONFLICT (trigger_id) DO UPDATE SET done_ms = ?2",
            )?
            .execute(params![trigger, done]),
        None => connection.prepare_cached("DELETE FROM schedules WHERE trigger_id = ?")?.execute([trigger]),
    }
    .map(drop)
}

/// For the supervisor, which hears of a run once, unless a person lets it go on and it goes wrong again.
pub(super) fn report(connection: &Connection, id: &str) -> sql::Result<()> {
    connection.prepare_cached("INSERT OR IGNORE INTO incidents (run) VALUES (?)")?.execute([id]).map(drop)
}

pub(crate) fn new_incidents(connection: &Connection) -> sql::Result<Vec<String>> {
    let sql = "SELECT run FROM incidents INDEXED BY new_incidents WHERE NOT is_handled LIMIT 64";
    connection.prepare_cached(sql)?.query_map([], |row| row.get(0))?.collect()
}

pub(super) fn unreported(connection: &Connection) -> sql::Result<u32> {
    connection.prepare_cached("SELECT count(*) FROM incidents WHERE NOT is_handled")?.query_row([], |row| row.get(0))
}

/// False if another server has handled it.
pub(crate) fn handle_incident(connection: &Connection, id: &str) -> sql::Result<bool> {
    let sql = "UPDATE incidents SET is_handled = true WHERE run = ? AND NOT is_handled";
    connection.prepare_cached(sql)?.execute([id]).map(|changed| changed > 0)
}

/// How many runs are in each state short of their end.
pub(crate) fn counts(connection: &Connection) -> sql::Result<Vec<(RunStatus, i64)>> {
    let sql = "SELECT state, count(*) FROM open_runs GROUP BY state";
    connection.prepare_cached(sql)?.query_map([], |row| row.try_into())?.collect()
}
