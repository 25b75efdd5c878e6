//! What becomes of a run that was cut off: by the death of its process or at a `confirm`, and then by a person's decision.

use skillfile_lang::outcome::UncertainEffect;
use skillfile_lang::{Class, Failure, Outcome, Text, Value};
use sql::{Connection, OptionalExtension, params};

use super::{Door, RunEnd, RunStatus, queue, retention};
use crate::{presence, to_json};

/// A run whose process has died this often with the run no further on may be the cause.
const DEATHS: u32 = 10;

/// An effect that was started, is not known to be repeatable, and was never seen to end.
const IN_DOUBT: &str = "run = ?1 AND duration_us IS NULL AND NOT repeatable";

/// A run that has not ended.
pub(crate) struct Open {
    pub(crate) id: String,
    pub(crate) skill: String,
    pub(crate) state: RunStatus,
    pub(crate) owner: String,
    pub(crate) is_stored: bool,
    pub(crate) resumes: bool,
    pub(crate) note: Option<String>,
    pub(super) began_ms: Option<i64>,
    pub(super) wake_ms: Option<i64>,
    door: Door,
    is_cancelled: bool,
    /// Counting the death that would be found now.
    deaths: u32,
    /// The number of its last finished effect.
    pub(crate) progress: u32,
}

const OPEN: &str = "
    SELECT run, skill, state, coalesce(owner, ''), is_stored, resumes, note, began_ms, wake_ms, door, is_cancelled, deaths, progress,
           (SELECT coalesce(max(number), 0) FROM effects e WHERE e.run = o.run AND duration_us IS NOT NULL)
    FROM open_runs o";

fn from_row(row: &sql::Row<'_>) -> sql::Result<Open> {
    let (deaths, at_last_death, progress): (u32, u32, u32) = (row.get(11)?, row.get(12)?, row.get(13)?);
    Ok(Open {
        id: row.get(0)?,
        skill: row.get(1)?,
        state: row.get(2)?,
        owner: row.get(3)?,
        is_stored: row.get(4)?,
        resumes: row.get(5)?,
        note: row.get(6)?,
        began_ms: row.get(7)?,
        wake_ms: row.get(8)?,
        door: row.get(9)?,
        is_cancelled: row.get(10)?,
        deaths: if at_last_death == progress { deaths + 1 } else { 1 },
        progress,
    })
}

/// The run, unless it has been taken from this owner.
pub(crate) fn held_by(connection: &Connection, id: &str, owner: &str) -> sql::Result<Option<Open>> {
    Ok(find(connection, id)?.filter(|open| open.state == RunStatus::Running && open.owner == owner))
}

pub(crate) fn find(connection: &Connection, id: &str) -> sql::Result<Option<Open>> {
    connection.prepare_cached(&format!("{OPEN} WHERE run = ?"))?.query_row([id], from_row).optional()
}

pub(crate) fn running(connection: &Connection) -> sql::Result<Vec<Open>> {
    connection.prepare_cached(&format!("{OPEN} WHERE state = 'running'"))?.query_map([], from_row)?.collect()
}

pub(super) fn past_the_queue(connection: &Connection) -> sql::Result<Vec<Open>> {
    connection.prepare_cached(&format!("{OPEN} WHERE state != 'queued'"))?.query_map([], from_row)?.collect()
}

pub(crate) fn open_of(connection: &Connection, skill: &str) -> sql::Result<Vec<String>> {
    connection
        .prepare_cached("SELECT run FROM open_runs WHERE skill = ?")?
        .query_map([skill], |row| row.get(0))?
        .collect()
}

/// The running runs that a person has asked to stop.
pub(crate) fn cancelled(connection: &Connection) -> sql::Result<Vec<String>> {
    let sql = "SELECT run FROM open_runs WHERE state = 'running' AND is_cancelled";
    connection.prepare_cached(sql)?.query_map([], |row| row.get(0))?.collect()
}

pub(crate) fn in_doubt(connection: &Connection, id: &str) -> sql::Result<Vec<UncertainEffect>> {
    let sql = format!(
        "SELECT target, op_kind, iif(connector IS NULL, op_kind, concat_ws('.', connector, subject)) FROM effects WHERE {IN_DOUBT}"
    );
    let effect = |row: &sql::Row<'_>| {
        let (target, op_kind, op): (String, String, String) = row.try_into()?;
        Ok(UncertainEffect::new(&target, &op_kind, op))
    };
    connection.prepare_cached(&sql)?.query_map([id], effect)?.collect()
}

impl Open {
    /// Where it stands if its process has died, and why that needs a person.
    pub(crate) fn fate(&self, connection: &Connection) -> sql::Result<(RunStatus, Option<&'static str>)> {
        // A caller's plain commands are recorded before they start, but not synced.
        let may_have_gap =
            self.door.is_attended() && !connection.is_postgres() && !presence::is_of_this_boot(&self.owner);
        Ok(if self.is_cancelled {
            (RunStatus::Cancelled, None)
        } else if !in_doubt(connection, &self.id)?.is_empty() {
            (RunStatus::Uncertain, Some("it was cut off in an effect that may have taken place"))
        } else if may_have_gap {
            (
                RunStatus::Interrupted,
                Some("the machine went down, so commands after the last recorded one may have run"),
            )
        } else if !self.resumes {
            (RunStatus::Interrupted, Some("the command that ran it was killed"))
        } else if self.deaths >= DEATHS {
            (RunStatus::Interrupted, Some("its server has died ten times with the run at the same point"))
        } else {
            (RunStatus::Queued, None)
        })
    }

    /// Its process has died.
    pub(crate) fn recover(&self, connection: &Connection) -> sql::Result<RunStatus> {
        let (state, note) = self.fate(connection)?;
        if state == RunStatus::Cancelled {
            return self.end(connection, cancellation()).map(|()| state);
        }
        // From here on nobody waits for it, so it needs a lane.
        let sql =
            "UPDATE open_runs SET state = ?, note = ?, deaths = ?, progress = ?, lane = iif(lane = '', skill, lane)
                   WHERE run = ?";
        connection.prepare_cached(sql)?.execute(params![state, note, self.deaths, self.progress, self.id])?;
        if state == RunStatus::Queued {
            queue::offer_again(connection, &self.id)?;
        } else if self.resumes {
            queue::report(connection, &self.id)?;
        }
        Ok(state)
    }

    /// Ends it without running it any further.
    pub(crate) fn end(&self, connection: &Connection, failure: Failure) -> sql::Result<()> {
        let uncertain_effects = in_doubt(connection, &self.id)?;
        let outcome = Outcome { uncertain_effects, ..Outcome::refused(&self.skill, failure) };
        let end = RunEnd { began_ms: self.began_ms, ..RunEnd::new(&outcome, crate::unix_ms()) };
        end.close(connection, &self.id).and_then(|()| retention::renew(connection, &self.id))
    }

    pub(crate) fn ask_to_stop(&self, connection: &Connection) -> sql::Result<()> {
        connection.execute("UPDATE open_runs SET is_cancelled = true WHERE run = ?", [&self.id]).map(drop)
    }

    /// The effects in doubt, or `only` the one with that key, count as done if there is a `result`, which is JSON, and are
    /// done again otherwise. It is queued once none is left in doubt.
    pub(crate) fn release(
        &self,
        connection: &Connection,
        only: Option<&str>,
        result: Option<&str>,
        by: &Text,
    ) -> sql::Result<()> {
        let sql = format!(
            "UPDATE effects SET result = ?2, duration_us = iif(?5, NULL, 0), repeatable = ?5, note = ?3
             WHERE {IN_DOUBT} AND key = coalesce(?4, key)"
        );
        let note = format!("cut off; {by} chose to {} it", if result.is_some() { "skip" } else { "retry" });
        connection.execute(&sql, params![self.id, result, note, only, result.is_none()])?;
        if in_doubt(connection, &self.id)?.is_empty() { requeue(connection, &self.id) } else { Ok(()) }
    }
}

fn requeue(connection: &Connection, id: &str) -> sql::Result<()> {
    connection.execute(
        "UPDATE open_runs SET state = 'queued', note = NULL, wake_ms = NULL, deaths = 0 WHERE run = ?",
        [id],
    )?;
    connection.execute("DELETE FROM incidents WHERE run = ?", [id])?;
    queue::offer_again(connection, id)?;
    retention::renew(connection, id)
}

/// Gives the `confirm` that a run waits at its result, and queues the run.
pub(crate) fn answer(
    connection: &Connection,
    id: &str,
    answer: Result<Value, Failure>,
    now_ms: i64,
) -> sql::Result<()> {
    let sql = "UPDATE effects SET result = ?2, failure = ?3, duration_us = (?4 - started_ms) * 1000
               WHERE run = ?1 AND op_kind = 'confirm' AND duration_us IS NULL";
    connection.execute(
        sql,
        params![id, answer.as_ref().ok().map(Value::to_json), answer.as_ref().err().map(to_json), now_ms],
    )?;
    requeue(connection, id)
}

/// Fails each `confirm` whose time is up, and gives when the next one's is. `only` is the id of one run.
pub(crate) fn expire_waits(connection: &Connection, now_ms: i64, only: Option<&str>) -> sql::Result<Option<i64>> {
    let sql = "SELECT run, wake_ms FROM open_runs WHERE wake_ms IS NOT NULL AND run = coalesce(?1, run) ORDER BY wake_ms LIMIT 1";
    loop {
        match connection.prepare_cached(sql)?.query_row([only], |row| <(String, i64)>::try_from(row)).optional()? {
            Some((id, wake_ms)) if wake_ms <= now_ms => {
                answer(
                    connection,
                    &id,
                    Err(Failure::new(Class::Timeout, "nobody answered the confirmation in time")),
                    wake_ms,
                )?;
            }
            next => return Ok(next.map(|(_, wake_ms)| wake_ms)),
        }
    }
}

pub(crate) fn cancellation() -> Failure {
    Failure::new(Class::Cancelled, "the run was cancelled")
}
