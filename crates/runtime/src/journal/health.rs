//! Counts of runs and of connector calls over a window of time, in Skillscript's shape.

use std::collections::BTreeMap;

use serde::Serialize;
use skillfile_lang::outcome::RunError;
use skillfile_lang::{Class, Text};
use sql::{Connection, params};

use super::{MessageState, RunStatus, distinct, json_column, queue, recovery};
use crate::error::Result;
use crate::{Runtime, to_json, unix_ms};

const DAY_MS: i64 = 86_400_000;

/// An empty list means all. The window is a day, up to now, unless it is given.
#[derive(Debug, Default)]
pub struct HealthFilter {
    pub skills: Vec<String>,
    pub connectors: Vec<String>,
    pub since_ms: Option<i64>,
    pub until_ms: Option<i64>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    #[serde(rename = "windowStart_ms")]
    pub window_start_ms: i64,
    #[serde(rename = "windowEnd_ms")]
    pub window_end_ms: i64,
    pub per_skill: BTreeMap<String, SkillHealth>,
    pub per_connector: BTreeMap<String, ConnectorHealth>,
    pub total_fires: u32,
    /// By the skills that were made from agents' runs.
    pub tokens_saved: i64,
    /// The runs that go on only if a person says so, however old they are.
    pub stopped_runs: Vec<StoppedRun>,
    /// Those that are still on their way however old they are, and those of the window that went nowhere.
    pub undelivered_messages: Vec<UndeliveredMessages>,
    /// Runs that went wrong, of which no server has told the supervisor yet.
    pub unreported_runs: u32,
    /// Why the supervisor cannot run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supervisor_problem: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StoppedRun {
    pub run_id: String,
    pub skill: String,
    pub status: RunStatus,
    pub note: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UndeliveredMessages {
    pub skill: String,
    pub agent: String,
    pub state: MessageState,
    pub count: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<String>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SkillHealth {
    /// Runs that took place and have ended.
    pub fire_count: u32,
    pub success_count: u32,
    pub error_count: u32,
    /// Runs that are queued, running or stopped.
    pub unfinished_count: u32,
    pub missed_count: u32,
    pub skipped_count: u32,
    pub deadline_exceeded_count: u32,
    pub uncertain_effect_count: u32,
    pub success_rate: f64,
    /// Of a skill that was made from an agent's run: the tokens of that run, for each success.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_saved: Option<i64>,
    #[serde(rename = "lastFailure_ms", skip_serializing_if = "Option::is_none")]
    pub last_failure_ms: Option<i64>,
    /// By kind of op, then by class.
    pub error_categories: BTreeMap<Text, BTreeMap<Text, u32>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ConnectorHealth {
    pub call_count: usize,
    pub error_count: usize,
    pub error_rate: f64,
    pub latency_ms: Latency,
    #[serde(rename = "lastSuccess_ms", skip_serializing_if = "Option::is_none")]
    pub last_success_ms: Option<i64>,
}

#[derive(Debug, Serialize)]
pub struct Latency {
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
}

impl Runtime {
    pub fn health(&self, filter: &HealthFilter) -> Result<Health> {
        let end = filter.until_ms.unwrap_or_else(unix_ms);
        let window = (filter.since_ms.unwrap_or(end.saturating_sub(DAY_MS)), end);
        let supervisor_problem = self.supervisor_problem();
        self.history()?.with(|connection| {
            let snapshot = connection.snapshot()?;
            let (unfinished, mut per_skill) = (unfinished(&snapshot, window)?, BTreeMap::<String, SkillHealth>::new());
            for name in names(&snapshot, &filter.skills, "skill", "runs")? {
                let unfinished = unfinished.get(&name).copied().unwrap_or_default();
                per_skill.extend(skill(&snapshot, &name, unfinished, window)?.map(|health| (name, health)));
            }
            for crystal in
                snapshot.prepare_cached("SELECT skill, tokens FROM crystals")?.query_map([], |row| row.try_into())?
            {
                let (name, tokens): (String, i64) = crystal?;
                if let Some(skill) = per_skill.get_mut(&name) {
                    skill.tokens_saved = Some(tokens.saturating_mul(skill.success_count.into()));
                }
            }
            let mut per_connector = BTreeMap::new();
            for name in names(&snapshot, &filter.connectors, "connector", "effects")? {
                per_connector.extend(connector(&snapshot, &name, &filter.skills, window)?.map(|health| (name, health)));
            }
            let total_fires = per_skill.values().map(|skill| skill.fire_count).sum();
            let is_wanted = |skill: &String| filter.skills.is_empty() || filter.skills.contains(skill);
            Ok(Health {
                window_start_ms: window.0,
                window_end_ms: window.1,
                tokens_saved: per_skill.values().filter_map(|skill| skill.tokens_saved).sum(),
                per_skill,
                per_connector,
                total_fires,
                unreported_runs: queue::unreported(&snapshot)?,
                supervisor_problem,
                stopped_runs: self.stopped_runs(&snapshot)?.into_iter().filter(|it| is_wanted(&it.skill)).collect(),
                undelivered_messages: undelivered(&snapshot, window)?
                    .into_iter()
                    .filter(|it| is_wanted(&it.skill))
                    .collect(),
            })
        })
    }

    fn stopped_runs(&self, connection: &Connection) -> sql::Result<Vec<StoppedRun>> {
        let mut stopped = Vec::new();
        for open in recovery::past_the_queue(connection)? {
            let (status, note) = self.standing(connection, &open)?;
            // Whoever kills a command between its effects knows of it.
            if matches!(status, RunStatus::Uncertain | RunStatus::Waiting)
                || (status == RunStatus::Interrupted && open.resumes)
            {
                stopped.push(StoppedRun { run_id: open.id, skill: open.skill, status, note });
            }
        }
        Ok(stopped)
    }
}

fn names(connection: &Connection, wanted: &[String], column: &str, table: &str) -> sql::Result<Vec<String>> {
    if wanted.is_empty() { distinct(connection, column, table, "true") } else { Ok(wanted.to_vec()) }
}

fn unfinished(connection: &Connection, (start, end): (i64, i64)) -> sql::Result<BTreeMap<String, u32>> {
    let sql = "SELECT o.skill, count(*) FROM open_runs o CROSS JOIN runs WHERE id = run AND started_ms BETWEEN ? AND ? GROUP BY 1";
    connection.prepare_cached(sql)?.query_map([start, end], |row| row.try_into())?.collect()
}

fn undelivered(connection: &Connection, (start, end): (i64, i64)) -> sql::Result<Vec<UndeliveredMessages>> {
    let sql = "SELECT skill, agent, state, count(*), max(last_error) FROM outbox
               WHERE state IN ('pending', 'unread', 'failed', 'unrouted')
                 AND (state IN ('pending', 'unread') OR due_ms BETWEEN ? AND ?)
               GROUP BY 1, 2, 3";
    let messages = |row: &sql::Row<'_>| {
        let (skill, agent, state, count, last_error) = row.try_into()?;
        Ok(UndeliveredMessages { skill, agent, state, count, last_error })
    };
    connection.prepare_cached(sql)?.query_map([start, end], messages)?.collect()
}

/// Clean runs are only counted, in an index.
fn skill(
    connection: &Connection,
    name: &str,
    unfinished_count: u32,
    (start, end): (i64, i64),
) -> sql::Result<Option<SkillHealth>> {
    const IN_WINDOW: &str = "WHERE skill = ? AND started_ms BETWEEN ? AND ?";
    let sql = format!("SELECT count(*) FROM runs {IN_WINDOW}");
    let all: u32 = connection.prepare_cached(&sql)?.query_row(params![name, start, end], |row| row.get(0))?;
    let mut health = SkillHealth { unfinished_count, ..<_>::default() };
    let sql = format!(
        "SELECT started_ms, outcome -> 'errors', outcome -> 'uncertain_effects' IS NOT NULL, ending
         FROM runs INDEXED BY unclean_runs {IN_WINDOW} AND ending > 0"
    );
    let mut statement = connection.prepare_cached(&sql)?;
    let mut unclean = statement.query(params![name, start, end])?;
    while let Some(row) = unclean.next_row()? {
        match RunStatus::from_ending(row.get(3)?) {
            RunStatus::Missed => health.missed_count += 1,
            RunStatus::Skipped => health.skipped_count += 1,
            _ => health.count_failure(row.get(0)?, json_column(&row, 1)?, row.get(2)?),
        }
    }
    health.fire_count = all - unfinished_count - health.missed_count - health.skipped_count;
    health.success_count = health.fire_count - health.error_count;
    health.success_rate = match health.fire_count {
        0 => 1.0,
        count => f64::from(health.success_count) / f64::from(count),
    };
    Ok((all > 0).then_some(health))
}

impl SkillHealth {
    fn count_failure(&mut self, at_ms: i64, errors: Vec<RunError>, has_uncertain_effects: bool) {
        self.error_count += 1;
        self.last_failure_ms = self.last_failure_ms.max(Some(at_ms));
        self.uncertain_effect_count += u32::from(has_uncertain_effects);
        self.deadline_exceeded_count += u32::from(errors.iter().any(|error| error.failure.class == Class::Deadline));
        for error in errors {
            let by_class = self.error_categories.entry(error.op_kind.unwrap_or_else(|| "start".into())).or_default();
            *by_class.entry(error.failure.class.name()).or_default() += 1;
        }
    }
}

fn connector(
    connection: &Connection,
    name: &str,
    skills: &[String],
    (start, end): (i64, i64),
) -> sql::Result<Option<ConnectorHealth>> {
    let sql = "SELECT duration_us, iif(failure IS NULL, started_ms + duration_us / 1000, NULL) FROM effects
               WHERE connector = ?1 AND started_ms BETWEEN ?2 AND ?3 AND duration_us IS NOT NULL
                 AND (?4 = '[]' OR (SELECT skill FROM runs WHERE id = run) IN (SELECT value FROM json_each(?4)))";
    let mut statement = connection.prepare_cached(sql)?;
    let calls = statement.query_map(params![name, start, end, to_json(&skills)], |row| row.try_into())?;
    let mut calls: Vec<(i64, Option<i64>)> = calls.collect::<Result<_, _>>()?;
    calls.sort_unstable();
    let percentile = |percent: usize| calls[calls.len() * percent / 100].0 as f64 / 1000.0;
    let error_count = calls.iter().filter(|(_, succeeded_at)| succeeded_at.is_none()).count();
    Ok((!calls.is_empty()).then(|| ConnectorHealth {
        call_count: calls.len(),
        error_count,
        error_rate: error_count as f64 / calls.len() as f64,
        latency_ms: Latency { p50: percentile(50), p95: percentile(95), p99: percentile(99) },
        last_success_ms: calls.iter().filter_map(|(_, succeeded_at)| *succeeded_at).max(),
    }))
}
