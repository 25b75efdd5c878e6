//! Messages for agents, from the effect that makes one until it has arrived.

use serde::Serialize;
use skillfile_lang::Value;
use sql::{Connection, OptionalExtension, params};

use super::{MessageState, RunRow, distinct, json_column};

pub(crate) struct NewMessage {
    pub(crate) id: String,

    pub(crate) agent: String,
    pub(crate) state: MessageState,
    pub(crate) created_ms: i64,
    pub(crate) error: Option<String>,
    pub(crate) route: Option<String>,
    pub(crate) json: String,
}

/// What has become of a message.
#[derive(Debug, Serialize)]
pub struct MessageRecord {
    pub id: String,
    pub agent: String,
    pub state: MessageState,
    pub attempts: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}

/// A message that this process is now to send.
pub(crate) struct Attempt {
    pub(crate) id: String,
    pub(crate) agent: String,
    pub(crate) created_ms: i64,
    /// From 1.
    pub(crate) number: u32,
    pub(crate) json: String,
}

/// A resumed run posts the same id again, which changes nothing.
pub(super) fn post(connection: &Connection, run: &RunRow, new: &NewMessage) -> sql::Result<()> {
    let sql = "INSERT OR IGNORE INTO outbox VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?9, ?6, 0, ?7, ?8)";
    let values = params![
        new.id,
        run.id,
        run.skill.as_str(),
        new.agent,
        new.state,
        new.created_ms,
        new.error,
        new.json,
        new.route
    ];
    connection.send(sql, values)
}

/// The first due message of each agent that is not `busy`, up to `room`, and when the next of the others is due.
/// What is taken is due again after `lease_ms`, in case this process dies.
pub(crate) fn take_due(
    connection: &Connection,
    busy: &[String],
    may_send: impl Fn(&str, Option<&str>) -> bool,
    room: usize,
    now_ms: i64,
    lease_ms: i64,
) -> sql::Result<(Vec<Attempt>, Option<i64>)> {
    let (mut taken, mut later) = (Vec::new(), Vec::new());
    let agents = distinct(connection, "agent", "outbox", "state = 'pending'")?;
    for agent in agents.into_iter().filter(|agent| !busy.contains(agent)) {
        let sql =
            "SELECT id, due_ms, route FROM outbox WHERE state = 'pending' AND agent = ? ORDER BY due_ms, rowid LIMIT 1";
        let (id, due_ms, route): (String, i64, Option<String>) =
            connection.prepare_cached(sql)?.query_row([&agent], |row| row.try_into())?;
        if !may_send(&agent, route.as_deref()) {
            continue;
        } else if due_ms > now_ms {
            later.push(due_ms);
        } else if taken.len() < room {
            let sql = "UPDATE outbox SET due_ms = ?, attempts = attempts + 1 WHERE id = ? RETURNING created_ms, attempts, message";
            let (created_ms, number, json) =
                connection.prepare_cached(sql)?.query_row(params![now_ms + lease_ms, id], |row| row.try_into())?;
            taken.push(Attempt { id, agent, created_ms, number, json });
        }
    }
    Ok((taken, later.into_iter().min()))
}

pub(crate) fn settle(
    connection: &Connection,
    id: &str,
    state: MessageState,
    due_ms: i64,
    error: Option<&str>,
) -> sql::Result<()> {
    let sql = "UPDATE outbox SET state = ?, due_ms = ?, last_error = ? WHERE id = ? AND state = 'pending'";
    connection.prepare_cached(sql)?.execute(params![state, due_ms, error, id])?;
    forget_if_its_run_is_gone(connection, id)
}

/// A message outlives its run only for as long as it has not arrived.
fn forget_if_its_run_is_gone(connection: &Connection, id: &str) -> sql::Result<()> {
    let sql = "DELETE FROM outbox
               WHERE id = ? AND state IN ('delivered', 'read') AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = run)";
    connection.prepare_cached(sql)?.execute([id]).map(drop)
}

pub(super) fn expire(connection: &Connection, cutoff_ms: i64) -> sql::Result<()> {
    let sql = "DELETE FROM outbox WHERE state IN ('unread', 'failed', 'unrouted') AND due_ms < ?";
    connection.prepare_cached(sql)?.execute([cutoff_ms]).map(drop)
}

/// For `?1` itself, or for one of its sessions, `?1@…`.
const IS_FOR: &str = "state = 'unread' AND agent >= ?1 AND agent < ?1 || 'A' AND (agent = ?1 OR agent >= ?1 || '@')";

/// The oldest unread messages, no more than about `bytes` of them, and how many there are in all.
pub(crate) fn unread(connection: &Connection, agent: &str, limit: u32, bytes: usize) -> sql::Result<(Vec<Value>, u32)> {
    let sql = format!("SELECT rowid FROM outbox WHERE {IS_FOR} ORDER BY rowid");
    let all: Vec<i64> =
        connection.prepare_cached(&sql)?.query_map([agent], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let (mut messages, mut weight) = (Vec::new(), 0);
    for rowid in all.iter().take(limit as usize) {
        let mut statement = connection.prepare_cached("SELECT message FROM outbox WHERE rowid = ?")?;
        let message: Option<Value> = statement.query_row([rowid], |row| json_column(row, 0)).optional()?;
        weight += message.as_ref().map_or(0, Value::weight);
        messages.extend(message);
        if weight > bytes {
            break;
        }
    }
    Ok((messages, all.len() as u32))
}

/// Whether that agent had such an unread message.
pub(crate) fn acknowledge(connection: &Connection, agent: &str, id: &str) -> sql::Result<bool> {
    let sql = format!("UPDATE outbox SET state = 'read' WHERE id = ?2 AND {IS_FOR}");
    let changed = connection.prepare_cached(&sql)?.execute([agent, id])?;
    forget_if_its_run_is_gone(connection, id).map(|()| changed > 0)
}

pub(crate) fn of_run(connection: &Connection, run: &str) -> sql::Result<Vec<MessageRecord>> {
    let sql = "SELECT id, agent, state, attempts, last_error FROM outbox WHERE run = ? ORDER BY rowid";
    let record = |row: &sql::Row<'_>| {
        let (id, agent, state, attempts, last_error) = row.try_into()?;
        Ok(MessageRecord { id, agent, state, attempts, last_error })
    };
    connection.prepare_cached(sql)?.query_map([run], record)?.collect()
}

/// How many messages are in each state short of having arrived.
pub(crate) fn counts(connection: &Connection) -> sql::Result<Vec<(MessageState, i64)>> {
    let sql =
        "SELECT state, count(*) FROM outbox WHERE state IN ('pending', 'failed', 'unread', 'unrouted') GROUP BY state";
    connection.prepare_cached(sql)?.query_map([], |row| row.try_into())?.collect()
}
