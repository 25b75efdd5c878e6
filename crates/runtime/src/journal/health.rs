//! Counts of runs and of connector calls over a window of time, in Skillscript's shape.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};
use serde::Serialize;
use skillfile_lang::outcome::RunError;
use skillfile_lang::{Class, Text};

use super::json_column;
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
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SkillHealth {
    /// Runs that have ended.
    pub fire_count: u32,
    pub success_count: u32,
    pub error_count: u32,
    /// Runs that are still going, or whose process was killed.
    pub unfinished_count: u32,
    pub deadline_exceeded_count: u32,
    pub uncertain_effect_count: u32,
    pub success_rate: f64,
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
        self.journal()?.with(|connection| {
            let snapshot = connection.transaction()?;
            let mut per_skill = BTreeMap::new();
            for name in names(&snapshot, &filter.skills, "skill", "runs")? {
                per_skill.extend(skill(&snapshot, &name, window)?.map(|health| (name, health)));
            }
            let mut per_connector = BTreeMap::new();
            for name in names(&snapshot, &filter.connectors, "connector", "effects")? {
                per_connector.extend(connector(&snapshot, &name, &filter.skills, window)?.map(|health| (name, health)));
            }
            let total_fires = per_skill.values().map(|skill| skill.fire_count).sum();
            Ok(Health { window_start_ms: window.0, window_end_ms: window.1, per_skill, per_connector, total_fires })
        })
    }
}

/// The wanted names, or else each value of an indexed column, at the cost of one seek for each.
fn names(connection: &Connection, wanted: &[String], column: &str, table: &str) -> rusqlite::Result<Vec<String>> {
    let mut names = wanted.to_vec();
    if names.is_empty() {
        let mut next = connection.prepare(&format!("SELECT min({column}) FROM {table} WHERE {column} > ?"))?;
        while let Some(name) = next.query_row([names.last().map_or("", String::as_str)], |row| row.get(0))? {
            names.push(name);
        }
    }
    Ok(names)
}

fn skill(connection: &Connection, name: &str, (start, end): (i64, i64)) -> rusqlite::Result<Option<SkillHealth>> {
    const IN_WINDOW: &str = "FROM runs WHERE skill = ? AND started_ms BETWEEN ? AND ?";
    let (all, fire_count, error_count): (u32, u32, u32) = connection
        .prepare_cached(&format!("SELECT count(*), count(failed), coalesce(sum(failed), 0) {IN_WINDOW}"))?
        .query_row(params![name, start, end], |row| row.try_into())?;
    let success_count = fire_count - error_count;
    let success_rate = if fire_count == 0 { 1.0 } else { f64::from(success_count) / f64::from(fire_count) };
    let unfinished_count = all - fire_count;
    let mut health =
        SkillHealth { fire_count, success_count, error_count, unfinished_count, success_rate, ..<_>::default() };
    if error_count > 0 {
        let sql = format!(
            "SELECT started_ms, outcome -> 'errors', outcome -> 'uncertain_effects' IS NOT NULL {IN_WINDOW} AND failed"
        );
        let mut statement = connection.prepare_cached(&sql)?;
        let mut failures = statement.query(params![name, start, end])?;
        while let Some(row) = failures.next()? {
            let errors: Vec<RunError> = json_column(row, 1)?;
            health.last_failure_ms = health.last_failure_ms.max(row.get(0)?);
            health.uncertain_effect_count += row.get::<_, u32>(2)?;
            health.deadline_exceeded_count +=
                u32::from(errors.iter().any(|error| error.failure.class == Class::Deadline));
            for error in errors {
                let by_class =
                    health.error_categories.entry(error.op_kind.unwrap_or_else(|| "start".into())).or_default();
                *by_class.entry(error.failure.class.name()).or_default() += 1;
            }
        }
    }
    Ok((all > 0).then_some(health))
}

fn connector(
    connection: &Connection,
    name: &str,
    skills: &[String],
    (start, end): (i64, i64),
) -> rusqlite::Result<Option<ConnectorHealth>> {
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
