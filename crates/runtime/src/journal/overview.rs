//! What a dashboard shows of the journal. Each query stays quick on a full one, with no index of its own.

use skillfile_lang::Failure;
use sql::{Connection, params};

use super::{Door, RunFilter, RunStatus, json_column, recovery};
use crate::Runtime;
use crate::error::Result;

/// Of the runs in one period, how many are read for their duration.
const SAMPLE: usize = 100;

/// How many of a connector's latest calls say how it is doing.
const RECENT_CALLS: u32 = 200;

/// A run without its effects and its outcome.
#[derive(Debug)]
pub struct RunSummary {
    pub id: String,
    pub skill: String,
    pub door: Door,
    pub caller: Option<String>,
    pub status: RunStatus,
    pub fired_at_ms: i64,
    pub duration_ms: Option<i64>,
    /// Its last error, the question that it waits at, or why it needs a person.
    pub note: Option<String>,
}

/// The runs that were asked for in one stretch of time.
#[derive(Debug, Default)]
pub struct Period {
    pub start_ms: i64,
    pub runs: usize,
    pub failed: usize,
    /// Of an even sample of them, shortest first.
    pub durations_ms: Vec<i64>,
}

/// An effect that the gate did not let through.
#[derive(Debug)]
pub struct RefusedEffect {
    pub run: String,
    pub skill: String,
    pub at_ms: i64,
    /// The op as written.
    pub body: String,
    pub failure: Failure,
}

#[derive(Debug)]
pub struct ConnectorCall {
    pub at_ms: i64,
    pub duration_us: i64,
    pub failed: bool,
}

const SUMMARIES: &str = "SELECT id, skill, door, caller, ending, started_ms, ended_ms - coalesce(began_ms, started_ms),
                                iif(ending > 0, substr(outcome -> 'errors' -> -1 ->> 'message', 1, 300), NULL) FROM runs";

impl Runtime {
    /// Newest first.
    pub fn run_summaries(&self, filter: &RunFilter, skip: usize, limit: usize) -> Result<Vec<RunSummary>> {
        let (of_skill, order) = match filter.skill {
            Some(_) => ("skill = ?1", "started_ms DESC, rowid DESC"),
            None => ("CAST(?1 AS TEXT) IS NULL", "rowid DESC"),
        };
        let of_status = match filter.status.map(|status| (status.as_str(), status.ending())) {
            None => "true".to_owned(),
            Some((_, Some(0))) => "ending = 0".to_owned(),
            Some((_, Some(ending))) if filter.skill.is_some() => format!("ending > 0 AND ending = {ending}"),
            // Otherwise a rare ending costs a walk through every run.
            Some((_, Some(ending))) => format!(
                "+ending = {ending} AND rowid IN (SELECT rowid FROM runs INDEXED BY unclean_runs WHERE ending > 0)"
            ),
            // A run that is marked as running may have lost its process.
            Some((state, None)) => format!("id IN (SELECT run FROM open_runs WHERE state IN ('{state}', 'running'))"),
        };
        let is_open = filter.status.is_some_and(|status| !status.has_ended());
        let (offset, skip) = if is_open { (0, skip) } else { (skip, 0) };
        let sql = format!("{SUMMARIES} WHERE {of_skill} AND {of_status} ORDER BY {order} LIMIT {} OFFSET ?2", i64::MAX);
        self.history()?.with(|connection| {
            let snapshot = connection.snapshot()?;
            let mut statement = snapshot.prepare_lazy(&sql)?;
            let runs = statement.query_map(params![filter.skill, offset as i64], |row| self.summary(&snapshot, row))?;
            let is_wanted = |run: &RunSummary| filter.status.is_none_or(|status| run.status == status);
            runs.filter(|run| run.as_ref().map_or(true, is_wanted)).skip(skip).take(limit).collect()
        })
    }

    fn summary(&self, connection: &Connection, row: &sql::Row<'_>) -> sql::Result<RunSummary> {
        let (id, skill, door, caller, ending, fired_at_ms, duration_ms, error): (String, _, _, _, Option<u8>, _, _, _) =
            row.try_into()?;
        let (status, note) = match ending {
            Some(ending) => (RunStatus::from_ending(ending), error),
            None => match recovery::find(connection, &id)? {
                Some(open) => self.standing(connection, &open)?,
                None => (RunStatus::Interrupted, None),
            },
        };
        Ok(RunSummary { id, skill, door, caller, status, fired_at_ms, duration_ms, note })
    }

    /// `count` periods of `length_ms`, from `start_ms` on. The counts are exact.
    pub fn activity(&self, skill: Option<&str>, start_ms: i64, length_ms: i64, count: usize) -> Result<Vec<Period>> {
        let of_skill = if skill.is_some() { "skill = ?1" } else { "CAST(?1 AS TEXT) IS NULL" };
        let place = |at_ms: i64| ((at_ms - start_ms) / length_ms.max(1)) as usize;
        self.history()?.with(|connection| {
            let snapshot = connection.snapshot()?;
            let (mut rowids, mut failed) = (vec![Vec::<i64>::new(); count], vec![0; count]);
            let sql = format!(
                "SELECT started_ms, rowid FROM runs INDEXED BY runs_by_skill WHERE {of_skill} AND started_ms >= ?2"
            );
            for run in snapshot.prepare_cached(&sql)?.query_map(params![skill, start_ms], |row| row.try_into())? {
                let (at_ms, rowid) = run?;
                rowids.get_mut(place(at_ms)).into_iter().for_each(|period| period.push(rowid));
            }
            let sql = format!(
                "SELECT started_ms FROM runs INDEXED BY unclean_runs
                 WHERE {of_skill} AND started_ms >= ?2 AND ending > 0 AND ending = 1"
            );
            for at_ms in snapshot.prepare_cached(&sql)?.query_map(params![skill, start_ms], |row| row.get(0))? {
                failed.get_mut(place(at_ms?)).into_iter().for_each(|count| *count += 1);
            }
            let period = |((rowids, failed), index): ((Vec<i64>, usize), i64)| {
                let (start_ms, runs) = (start_ms + index * length_ms, rowids.len());
                Ok(Period { start_ms, runs, failed, durations_ms: sample_durations(&snapshot, &rowids)? })
            };
            rowids.into_iter().zip(failed).zip(0..).map(period).collect()
        })
    }

    /// Newest first.
    pub fn refused_effects(&self, since_ms: i64, skip: usize, limit: usize) -> Result<Vec<RefusedEffect>> {
        let sql = "SELECT run, skill, started_ms, substr(body, 1, 300), failure FROM effects
                   WHERE failure IS NOT NULL AND started_ms >= ? AND failure ->> 'class' != 'OpError'
                   ORDER BY started_ms DESC";
        let effect = |row: &sql::Row<'_>| {
            let (run, skill, at_ms, body) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
            Ok(RefusedEffect { run, skill, at_ms, body, failure: json_column(row, 4)? })
        };
        self.history()?.with(|connection| {
            let mut statement = connection.prepare_lazy(sql)?;
            let failed = statement.query_map([since_ms], effect)?;
            let refused = failed.filter(|it| it.as_ref().map_or(true, |it| it.failure.class.is_refusal()));
            refused.skip(skip).take(limit).collect()
        })
    }

    /// Its latest calls that have ended, newest first.
    pub fn connector_calls(&self, connector: &str) -> Result<Vec<ConnectorCall>> {
        let sql = "SELECT started_ms, duration_us, failure IS NOT NULL FROM effects
                   WHERE connector = ? AND duration_us IS NOT NULL ORDER BY started_ms DESC LIMIT ?";
        let call = |row: &sql::Row<'_>| {
            row.try_into().map(|(at_ms, duration_us, failed)| ConnectorCall { at_ms, duration_us, failed })
        };
        self.history()?.with(|it| it.prepare_cached(sql)?.query_map(params![connector, RECENT_CALLS], call)?.collect())
    }

    /// The skills that clients have registered triggers for, each with whether one of those waits for approval.
    pub fn skills_with_registered_triggers(&self) -> Result<Vec<(String, bool)>> {
        let sql = "SELECT skill, count(iif(approved, NULL, 1)) > 0 FROM triggers
                   WHERE NOT declarative AND coalesce(expires_at > unixepoch(), true) GROUP BY skill";
        self.with_triggers(|it| it.prepare_cached(sql)?.query_map([], |row| row.try_into())?.collect())
    }
}

fn sample_durations(connection: &Connection, rowids: &[i64]) -> sql::Result<Vec<i64>> {
    let sql = "SELECT iif(ending <= 1, ended_ms - coalesce(began_ms, started_ms), NULL) FROM runs WHERE rowid = ?";
    let (mut statement, mut durations) = (connection.prepare_cached(sql)?, Vec::new());
    for rowid in rowids.iter().step_by(rowids.len().div_ceil(SAMPLE).max(1)) {
        durations.extend(statement.query_row([rowid], |row| row.get::<Option<i64>>(0))?);
    }
    durations.sort_unstable();
    Ok(durations)
}
