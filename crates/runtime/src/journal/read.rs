//! Runs as they are read back.

use serde::Serialize;
use skillfile_lang::body::SkillContext;
use skillfile_lang::outcome::{Fallback, RunError, UncertainEffect};
use skillfile_lang::suggest::excerpt;
use skillfile_lang::{Class, Failure, Map, Outcome, Text, Value};
use sql::{Connection, OptionalExtension, params};

use super::{Door, Journal, MessageRecord, RunStatus, json_column, outbox, recovery};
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
    pub status: RunStatus,
    /// Why it needs a person, or the question that it waits at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// When the `confirm` that it waits at times out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at_ms: Option<i64>,
    pub trigger: RunTrigger,
    pub identity: Identity,
    pub inputs: Map,
    /// The fields of `${EVENT}` besides its times.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub event: Map,
    #[serde(skip_serializing_if = "SkillContext::is_empty")]
    pub context: SkillContext,
    /// The effects. The other ops follow from them and from the source.
    pub ops: Vec<EffectRecord>,
    pub emissions: Vec<Text>,
    pub outputs: Map,
    pub errors: Vec<RunError>,
    pub fallbacks: Vec<Fallback>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<MessageRecord>,
    pub fired_at_ms: i64,
    /// Later than `fired_at_ms` if it had to wait, and `None` while it still does.
    pub started_at_ms: Option<i64>,
    /// `None` until it has ended.
    pub completed_at_ms: Option<i64>,
    pub duration_ms: Option<i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deadline_exceeded: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncertain_effects: Vec<UncertainEffect>,
    #[serde(skip)]
    pub door: Door,
    #[serde(skip)]
    pub outcome: Option<Outcome>,
    #[serde(skip)]
    pub(crate) max_depth: u32,
}

impl RunRecord {
    /// A run that may hold a user's records or words is for that user alone among remote callers.
    pub fn is_visible_to(&self, caller: Option<&str>) -> bool {
        let (user, is_personal) =
            (self.context.user_id.as_str(), |op: &EffectRecord| ["records", "code", "chat"].contains(&&*op.op_kind));
        user.is_empty() || caller == Some(user) || !self.ops.iter().any(is_personal)
    }
}

#[derive(Debug, Serialize)]
pub struct RunTrigger {
    pub source: &'static str,
    /// The cron expression or the event's name. For a run that somebody asked for, `cli` or `mcp`.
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

#[derive(Debug, Clone, Serialize)]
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
    /// What a person decided about it, after it was cut off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip)]
    pub duration_us: Option<i64>,
    /// Whether it is simply done again if it was cut off.
    #[serde(skip)]
    pub repeatable: bool,
    #[serde(skip)]
    pub(crate) number: u32,
    #[serde(skip)]
    pub(crate) label: String,
}

#[derive(Debug, Serialize)]
pub struct BlockedAttempt {
    pub skill_name: String,
    pub target: String,
    pub binary: String,
    pub body: String,
    pub fired_at_ms: i64,
}

/// Which runs to list. `None` means any.
#[derive(Debug, Default)]
pub struct RunFilter {
    pub skill: Option<String>,
    pub status: Option<RunStatus>,
}

const RUNS: &str =
    "SELECT id, skill, source_hash, author, door, caller, max_depth, started_ms, ended_ms, inputs, outcome,
                           ending, began_ms, trigger_name, iif(?1, event, NULL), context FROM runs";

impl Runtime {
    /// A skill's latest runs, newest first. `with_payloads` adds the event, and what each effect was asked and answered.
    pub fn fires(&self, skill: &str, limit: u32, with_payloads: bool) -> Result<Vec<RunRecord>> {
        self.runs(&RunFilter { skill: Some(skill.to_owned()), status: None }, limit, with_payloads)
    }

    pub fn runs(&self, filter: &RunFilter, limit: u32, with_payloads: bool) -> Result<Vec<RunRecord>> {
        let of_status = match filter.status.map(RunStatus::ending) {
            None => String::new(),
            Some(Some(0)) => "AND ending = 0".to_owned(),
            Some(Some(ending)) => format!("AND ending > 0 AND ending = {ending}"),
            // Where an open run stands also depends on whether its process lives.
            Some(None) => "AND id IN (SELECT run FROM open_runs)".to_owned(),
        };
        let sql = match filter.skill {
            Some(_) => format!("{RUNS} WHERE skill = ?2 {of_status} ORDER BY started_ms DESC, rowid DESC"),
            None => format!("{RUNS} WHERE CAST(?2 AS TEXT) IS NULL {of_status} ORDER BY rowid DESC"),
        };
        self.history()?.with(|connection| {
            let snapshot = connection.snapshot()?;
            let mut statement = snapshot.prepare_lazy(&sql)?;
            let records = statement
                .query_map(params![with_payloads, filter.skill], |row| self.run_from(&snapshot, row, with_payloads))?;
            let is_wanted = |record: &RunRecord| filter.status.is_none_or(|status| record.status == status);
            records.filter(|record| record.as_ref().map_or(true, is_wanted)).take(limit as usize).collect()
        })
    }

    pub fn run_record(&self, id: &str) -> Result<RunRecord> {
        self.find_run(id, true)?
            .ok_or_else(|| Error::NotFound(format!("there is no run `{}`; `skillfile runs` lists them", excerpt(id))))
    }

    pub fn find_run(&self, id: &str, with_payloads: bool) -> Result<Option<RunRecord>> {
        self.history()?.with(|connection| {
            let snapshot = connection.snapshot()?;
            let mut statement = snapshot.prepare_cached(&format!("{RUNS} WHERE id = ?2"))?;
            statement
                .query_row(params![with_payloads, id], |row| self.run_from(&snapshot, row, with_payloads))
                .optional()
        })
    }

    /// Commands that the allowlist refused, newest first.
    pub fn blocked_attempts(&self, since_ms: i64, limit: u32) -> Result<Vec<BlockedAttempt>> {
        let sql = "SELECT skill, target, subject, substr(body, 1, 200), started_ms FROM effects
                   WHERE failure IS NOT NULL AND started_ms >= ? AND op_kind = 'shell' AND failure ->> 'class' = ?
                   ORDER BY started_ms DESC LIMIT ?";
        self.history()?.with(|connection| {
            let attempt = |row: &sql::Row<'_>| {
                let (skill_name, target, binary, body, fired_at_ms) = row.try_into()?;
                Ok(BlockedAttempt { skill_name, target, binary, body, fired_at_ms })
            };
            let class = Class::BinaryNotAllowed.name();
            connection.prepare_cached(sql)?.query_map(params![since_ms, class.as_str(), limit], attempt)?.collect()
        })
    }

    fn run_from(&self, connection: &Connection, row: &sql::Row<'_>, with_payloads: bool) -> sql::Result<RunRecord> {
        let (trace_id, source_hash, door): (String, String, Door) = (row.get(0)?, row.get(2)?, row.get(4)?);
        let (fired_at_ms, completed_at_ms): (i64, Option<i64>) = (row.get(7)?, row.get(8)?);
        let outcome: Option<Outcome> = json_column(row, 10)?;
        let mut shown = outcome.clone().unwrap_or_default();
        let mut expires_at_ms = None;
        let mut started_at_ms = row.get::<Option<i64>>(12)?.or(Some(fired_at_ms));
        let (mut status, mut note) =
            (row.get::<Option<u8>>(11)?.map_or(RunStatus::Interrupted, RunStatus::from_ending), None);
        if let Some(open) = outcome.is_none().then(|| recovery::find(connection, &trace_id)).transpose()?.flatten() {
            (status, note) = self.standing(connection, &open)?;
            (started_at_ms, expires_at_ms) = (open.began_ms, open.wake_ms);
            if status == RunStatus::Uncertain {
                shown.uncertain_effects = recovery::in_doubt(connection, &trace_id)?;
            }
        }
        let name = row.get::<Option<String>>(13)?.filter(|_| !door.is_attended());
        Ok(RunRecord {
            version: 1,
            skill_name: row.get(1)?,
            skill_version: source_hash.chars().take(12).collect(),
            source_hash,
            status,
            note,
            expires_at_ms,
            trigger: RunTrigger {
                source: door.trigger_type(),
                name: name.unwrap_or_else(|| door.as_str().to_owned()),
                fired_at_ms,
            },
            identity: Identity { agent_id: row.get(3)?, caller: row.get(5)? },
            inputs: json_column(row, 9)?,
            event: json_column::<Option<Map>>(row, 14)?.unwrap_or_default(),
            context: json_column::<Option<_>>(row, 15)?.unwrap_or_default(),
            ops: effects(connection, &trace_id, with_payloads)?,
            emissions: shown.transcript,
            outputs: shown.outputs,
            errors: shown.errors,
            fallbacks: shown.fallbacks,
            messages: outbox::of_run(connection, &trace_id)?,
            fired_at_ms,
            started_at_ms,
            completed_at_ms,
            duration_ms: completed_at_ms.zip(started_at_ms).map(|(completed, started)| completed - started),
            deadline_exceeded: shown.deadline_exceeded,
            uncertain_effects: shown.uncertain_effects,
            door,
            outcome,
            max_depth: row.get(6)?,
            trace_id,
        })
    }

    /// A run whose process has died is shown as the next server will find it.
    pub(super) fn standing(
        &self,
        connection: &Connection,
        open: &recovery::Open,
    ) -> sql::Result<(RunStatus, Option<String>)> {
        if open.state != RunStatus::Running || self.roll().is_alive(&open.owner) {
            return Ok((open.state, open.note.clone()));
        }
        open.fate(connection).map(|(status, note)| (status, note.map(str::to_owned)))
    }
}

impl Journal {
    pub(crate) fn effects(&self, run: &str) -> Result<Vec<EffectRecord>> {
        self.with(|connection| effects(connection, run, true))
    }

    pub(crate) fn source(&self, hash: &str) -> Result<String> {
        let sql = "SELECT text FROM sources WHERE hash = ?";
        let text = self.with(|connection| connection.query_row(sql, [hash], |row| row.get(0)).optional())?;
        text.ok_or_else(|| {
            Error::Refused("this run is from Skillscript, which kept neither its text nor its results".to_owned())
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

fn effects(connection: &Connection, run: &str, with_payloads: bool) -> sql::Result<Vec<EffectRecord>> {
    let sql = "SELECT key, op_kind, target, body, started_ms, duration_us, connector, failure,
                      iif(?2, request, NULL), iif(?2, result, NULL), note, repeatable, number,
                      iif(connector IS NULL, op_kind, concat_ws('.', connector, subject))
               FROM effects WHERE run = ?1 ORDER BY number";
    let effect = |row: &sql::Row<'_>| {
        let (error, duration_us): (Option<Failure>, Option<i64>) = (json_column(row, 7)?, row.get(5)?);
        Ok(EffectRecord {
            key: row.get(0)?,
            op_kind: row.get(1)?,
            target: row.get(2)?,
            body: row.get(3)?,
            started_at_ms: row.get(4)?,
            duration_ms: duration_us.map(|us| us / 1000),
            errored: error.is_some(),
            connector: row.get(6)?,
            blocked_reason: error
                .as_ref()
                .filter(|it| it.class == Class::BinaryNotAllowed)
                .map(|_| "binary-not-allowed"),
            request: json_column(row, 8)?,
            result: json_column(row, 9)?,
            error,
            note: row.get(10)?,
            duration_us,
            repeatable: row.get(11)?,
            number: row.get(12)?,
            label: row.get(13)?,
        })
    };
    connection.prepare_cached(sql)?.query_map(params![run, with_payloads], effect)?.collect()
}
