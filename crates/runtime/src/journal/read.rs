//! Runs as they are read back.

use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use skillfile_lang::outcome::{Fallback, RunError, UncertainEffect};
use skillfile_lang::suggest::excerpt;
use skillfile_lang::{Class, Failure, Map, Outcome, Text, Value};

use super::{Journal, json_column};
use crate::Runtime;
use crate::error::{Error, Result};

/// Skillscript's trace, with the inputs and with what each effect was asked and answered.
#[derive(Debug, Serialize)]
pub struct RunRecord {
    pub version: u32,
    pub trace_id: String,
    pub skill_name: String,
    pub skill_version: String,
    pub source_hash: String,
    pub trigger: RunTrigger,
    pub identity: Identity,
    pub inputs: Map,
    /// The effects. The other ops follow from them and from the source.
    pub ops: Vec<EffectRecord>,
    pub emissions: Vec<Text>,
    pub outputs: Map,
    pub errors: Vec<RunError>,
    pub fallbacks: Vec<Fallback>,
    pub fired_at_ms: i64,
    /// `None` while it runs, and if its process was killed.
    pub completed_at_ms: Option<i64>,
    pub duration_ms: Option<i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deadline_exceeded: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncertain_effects: Vec<UncertainEffect>,
    #[serde(skip)]
    pub(crate) outcome: Option<Outcome>,
    #[serde(skip)]
    pub(crate) max_depth: u32,
}

#[derive(Debug, Serialize)]
pub struct RunTrigger {
    pub source: &'static str,
    /// The door: `cli` or `mcp`.
    pub name: String,
    pub fired_at_ms: i64,
}

#[derive(Debug, Serialize)]
pub struct Identity {
    /// The skill's author.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct EffectRecord {
    pub key: String,
    pub op_kind: String,
    pub target: String,
    pub body: String,
    pub started_at_ms: i64,
    /// `None` if it was started and never seen to end.
    pub duration_ms: Option<i64>,
    pub errored: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connector: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

#[derive(Debug, Serialize)]
pub struct BlockedAttempt {
    pub skill_name: String,
    pub target: String,
    pub binary: String,
    pub body: String,
    pub fired_at_ms: i64,
}

const RUNS: &str =
    "SELECT id, skill, source_hash, author, door, caller, max_depth, started_ms, ended_ms, inputs, outcome FROM runs";

impl Runtime {
    /// A skill's latest runs, newest first. `with_payloads` adds what each effect was asked and answered.
    pub fn fires(&self, skill: &str, limit: u32, with_payloads: bool) -> Result<Vec<RunRecord>> {
        self.journal()?.with(|connection| {
            let mut statement = connection
                .prepare_cached(&format!("{RUNS} WHERE skill = ? ORDER BY started_ms DESC, id DESC LIMIT ?"))?;
            statement.query_map(params![skill, limit], |row| run(connection, row, with_payloads))?.collect()
        })
    }

    pub fn run_record(&self, id: &str) -> Result<RunRecord> {
        let found = self.journal()?.with(|connection| {
            connection.query_row(&format!("{RUNS} WHERE id = ?"), [id], |row| run(connection, row, true)).optional()
        })?;
        found.ok_or_else(|| {
            Error::NotFound(format!("there is no run `{}`; `skillfile fires NAME` lists them", excerpt(id)))
        })
    }

    /// Commands that the allowlist refused, newest first.
    pub fn blocked_attempts(&self, since_ms: i64, limit: u32) -> Result<Vec<BlockedAttempt>> {
        let sql = "SELECT skill, target, subject, substr(body, 1, 200), started_ms FROM effects
                   WHERE failure IS NOT NULL AND started_ms >= ? AND op_kind = 'shell' AND failure ->> 'class' = ? ->> '$'
                   ORDER BY started_ms DESC LIMIT ?";
        self.journal()?.with(|connection| {
            let attempt = |row: &rusqlite::Row<'_>| {
                let (skill_name, target, binary, body, fired_at_ms) = row.try_into()?;
                Ok(BlockedAttempt { skill_name, target, binary, body, fired_at_ms })
            };
            let class = crate::to_json(&Class::BinaryNotAllowed);
            connection.prepare_cached(sql)?.query_map(params![since_ms, class, limit], attempt)?.collect()
        })
    }
}

impl Journal {
    pub(crate) fn source(&self, hash: &str) -> Result<String> {
        self.with(|connection| {
            connection.query_row("SELECT text FROM sources WHERE hash = ?", [hash], |row| row.get(0))
        })
    }

    /// What a tool last returned, and when.
    pub(crate) fn last_result(&self, connector: &str, tool: &str) -> Result<Option<(i64, Value)>> {
        let sql = r#"SELECT started_ms, result FROM effects
                     WHERE connector = ? AND subject = ? AND result NOT IN ('null', '""', '[]')
                     ORDER BY started_ms DESC LIMIT 1"#;
        self.with(|connection| {
            connection.query_row(sql, [connector, tool], |row| Ok((row.get(0)?, json_column(row, 1)?))).optional()
        })
    }
}

fn run(connection: &Connection, row: &rusqlite::Row<'_>, with_payloads: bool) -> rusqlite::Result<RunRecord> {
    let (trace_id, source_hash): (String, String) = (row.get(0)?, row.get(2)?);
    let (fired_at_ms, completed_at_ms): (i64, Option<i64>) = (row.get(7)?, row.get(8)?);
    let outcome: Option<Outcome> = json_column(row, 10)?;
    let shown = outcome.clone().unwrap_or_default();
    Ok(RunRecord {
        version: 1,
        skill_name: row.get(1)?,
        skill_version: source_hash.chars().take(12).collect(),
        source_hash,
        trigger: RunTrigger { source: crate::run::TRIGGER_TYPE, name: row.get(4)?, fired_at_ms },
        identity: Identity { agent_id: row.get(3)?, caller: row.get(5)? },
        inputs: json_column(row, 9)?,
        ops: effects(connection, &trace_id, with_payloads)?,
        emissions: shown.transcript,
        outputs: shown.outputs,
        errors: shown.errors,
        fallbacks: shown.fallbacks,
        fired_at_ms,
        completed_at_ms,
        duration_ms: completed_at_ms.map(|completed| completed - fired_at_ms),
        deadline_exceeded: shown.deadline_exceeded,
        uncertain_effects: shown.uncertain_effects,
        outcome,
        max_depth: row.get(6)?,
        trace_id,
    })
}

fn effects(connection: &Connection, run: &str, with_payloads: bool) -> rusqlite::Result<Vec<EffectRecord>> {
    let sql = "SELECT key, op_kind, target, body, started_ms, duration_us / 1000, connector, failure,
                      iif(?2, request, NULL), iif(?2, result, NULL)
               FROM effects WHERE run = ?1 ORDER BY number";
    let effect = |row: &rusqlite::Row<'_>| {
        let error: Option<Failure> = json_column(row, 7)?;
        Ok(EffectRecord {
            key: row.get(0)?,
            op_kind: row.get(1)?,
            target: row.get(2)?,
            body: row.get(3)?,
            started_at_ms: row.get(4)?,
            duration_ms: row.get(5)?,
            errored: error.is_some(),
            connector: row.get(6)?,
            blocked_reason: error
                .as_ref()
                .filter(|it| it.class == Class::BinaryNotAllowed)
                .map(|_| "binary-not-allowed"),
            request: json_column(row, 8)?,
            result: json_column(row, 9)?,
            error,
        })
    };
    connection.prepare_cached(sql)?.query_map(params![run, with_payloads], effect)?.collect()
}
