//! Takes over the files in a Skillscript home's `traces/`, which are left as they are.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use skillfile_lang::outcome::{RunError, UncertainEffect};
use skillfile_lang::{Class, Failure, Map, Outcome, Text};
use sql::{Connection, params};

use super::{Door, Journal, RunStatus, is_imported};
use crate::error::Result;
use crate::{Runtime, to_json};

/// Other writers get their turn after this many.
const BATCH: usize = 500;

#[derive(Deserialize)]
struct Trace {
    trace_id: String,
    skill_name: Text,
    skill_version: String,
    trigger: Trigger,
    #[serde(default)]
    identity: Map,
    ops: Vec<Op>,
    emissions: Vec<Text>,
    outputs: Map,
    errors: Vec<Map>,
    fired_at_ms: i64,
    completed_at_ms: i64,
    #[serde(default)]
    deadline_exceeded: bool,
    #[serde(default)]
    uncertain_effects: Vec<UncertainEffect>,
}

#[derive(Deserialize)]
struct Trigger {
    source: String,
    name: String,
}

#[derive(Deserialize)]
struct Op {
    op_kind: String,
    target: String,
    body: String,
    started_at_ms: i64,
    duration_ms: i64,
    errored: bool,
    connector: Option<String>,
    blocked_reason: Option<String>,
}

impl Runtime {
    /// The journal, for reading past runs. The first use takes over Skillscript's traces.
    pub(crate) fn history(&self) -> Result<&Journal> {
        let (journal, directory) = (self.journal()?, &self.settings().trace_dir);
        if !directory.is_dir() || journal.with(|connection| is_imported(connection, "traces"))? {
            return Ok(journal);
        }
        for paths in newest_first(directory).chunks(BATCH) {
            let traces: Vec<Trace> = paths.iter().filter_map(|path| read(path)).collect();
            journal.with(|connection| {
                let transaction = connection.write_transaction()?;
                traces.iter().try_for_each(|trace| trace.insert(&transaction))?;
                transaction.commit()
            })?;
        }
        journal.with(|connection| connection.execute("INSERT OR IGNORE INTO imports VALUES ('traces')", []))?;
        Ok(journal)
    }
}

fn newest_first(directory: &Path) -> Vec<PathBuf> {
    let list = |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let files = list(directory).flat_map(|of_skill| list(&of_skill));
    let traces = files.filter(|path| path.extension().is_some_and(|it| it == "json"));
    let mut dated: Vec<_> = traces.filter_map(|path| Some((read(&path)?.fired_at_ms, path))).collect();
    dated.sort_unstable();
    dated.into_iter().rev().map(|(_, path)| path).collect()
}

/// Skillscript also passes over a trace that a crash has cut short.
fn read(path: &Path) -> Option<Trace> {
    let parsed = fs::read(path).and_then(|json| Ok(serde_json::from_slice(&json)?));
    parsed
        .inspect_err(|error| tracing::warn!(file = %path.display(), cause = %error, "a trace was not taken over"))
        .ok()
}

impl Trace {
    /// It goes in front of all other runs, as the oldest.
    fn insert(&self, connection: &Connection) -> sql::Result<()> {
        let outcome = Outcome {
            skill_name: self.skill_name.clone(),
            transcript: self.emissions.clone(),
            outputs: self.outputs.clone(),
            errors: self.errors.iter().map(run_error).collect(),
            deadline_exceeded: self.deadline_exceeded,
            uncertain_effects: self.uncertain_effects.clone(),
            ..Outcome::default()
        };
        let sql =
            "INSERT OR IGNORE INTO runs (rowid, id, skill, source_hash, author, door, max_depth, started_ms, ended_ms,
                                               ending, inputs, outcome, trigger_name)
                   VALUES ((SELECT coalesce(min(rowid), 1) - 1 FROM runs), ?, ?, ?, ?, ?, 0, ?, ?, ?, '{}', ?, ?)";
        let is_new = connection.prepare_cached(sql)?.execute(params![
            self.trace_id,
            self.skill_name.as_str(),
            self.skill_version,
            self.identity.get("agent_id").and_then(|it| it.as_str()),
            Door::parse(&self.trigger.source).unwrap_or(Door::Cli),
            self.fired_at_ms,
            self.completed_at_ms,
            RunStatus::of(&outcome).ending(),
            to_json(&outcome),
            self.trigger.name,
        ])? > 0;
        for (op, number) in self.ops.iter().filter(|_| is_new).zip(1..) {
            let class = if op.blocked_reason.is_some() { Class::BinaryNotAllowed } else { Class::Op };
            let sql = "INSERT INTO effects VALUES (?1, ?2, ?12, ?3, ?4, ?5, ?6, ?7, ?8, ?9, true, ?10, ?11, 'null', NULL, NULL)";
            connection.prepare_cached(sql)?.execute(params![
                self.trace_id,
                number,
                self.skill_name.as_str(),
                op.target,
                op.op_kind,
                op.connector,
                (op.op_kind == "shell").then(|| op.body.split_whitespace().next().unwrap_or_default()),
                op.started_at_ms,
                op.duration_ms.saturating_mul(1000),
                op.errored.then(|| to_json(&Failure::new(class, "it failed"))),
                op.body,
                format!("#{number}"),
            ])?;
        }
        Ok(())
    }
}

/// A class that only Skillscript has is kept in the message.
fn run_error(fields: &Map) -> RunError {
    let text = |name| fields.get(name).map(|value| value.to_text());
    let (class, message) = (text("class").unwrap_or_default(), text("message").unwrap_or_default());
    let failure = match serde_json::from_value(class.as_str().into()) {
        Ok(class) => Failure::new(class, message),
        Err(_) => Failure::op(format!("{class}: {message}")),
    };
    RunError {
        target: text("target"),
        op_kind: text("opKind"),
        ..failure.remedy(text("remediation").unwrap_or_default()).into()
    }
}
