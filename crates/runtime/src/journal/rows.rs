//! What is written to the journal. A run and an effect are each written when they start, if that must be known, and
//! again when they end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use skillfile_lang::{Outcome, Text};
use sql::{Connection, params};

use super::fence::Fence;
use super::outbox::{self, NewMessage};
use super::{Door, RunStatus, retention};
use crate::document::Document;
use crate::to_json;

const LONG_RUN_MS: i64 = 1000;

pub(crate) enum Row {
    /// A child's source.
    Source(Arc<RunRow>, Arc<Document>),
    /// A run that somebody waits for, as it comes to its first effect.
    Open {
        run: Arc<RunRow>,
        owner: Text,
        resumes: bool,
    },
    /// A run without effects is written only here.
    End {
        run: Arc<RunRow>,
        was_open: bool,
        end: RunEnd,
    },
    Effect {
        effect: Arc<EffectRow>,
        repeatable: bool,
        end: Option<EffectEnd>,
    },
    Message(Arc<RunRow>, NewMessage),
    /// In a fleet: the run's turn at the state of this skill is over.
    Release(Arc<RunRow>, Text),
    /// The run stops at this `confirm`, until somebody answers or the time comes.
    Wait {
        effect: Arc<EffectRow>,
        question: Text,
        wake_ms: Option<i64>,
    },
}

pub(crate) struct RunRow {
    pub(crate) id: String,
    pub(crate) skill: Text,
    pub(crate) source: Arc<Document>,
    pub(crate) is_stored: bool,
    pub(crate) author: Option<Text>,
    pub(crate) door: Door,
    pub(crate) caller: Option<String>,
    pub(crate) max_depth: u32,
    pub(crate) fired_ms: i64,
    /// JSON, like `event`.
    pub(crate) inputs: String,
    pub(crate) trigger: Option<Text>,
    pub(crate) event: Option<String>,
    pub(crate) context: Option<String>,
    /// A row of this run was given up while the disk refused it.
    pub(crate) has_gap: AtomicBool,
    pub(crate) fence: Fence,
}

pub(crate) struct RunEnd {
    pub(crate) began_ms: Option<i64>,
    pub(crate) ended_ms: i64,
    pub(crate) status: RunStatus,
    /// JSON.
    pub(crate) outcome: Arc<String>,
}

pub(crate) struct EffectRow {
    pub(crate) run: Arc<RunRow>,
    pub(crate) number: u32,
    pub(crate) key: Text,
    pub(crate) skill: Text,
    pub(crate) target: Text,
    pub(crate) op_kind: &'static str,
    pub(crate) connector: Option<Text>,
    pub(crate) subject: Option<Text>,
    pub(crate) started_ms: i64,
    /// The op as written.
    pub(crate) body: Text,
    /// JSON.
    pub(crate) request: String,
}

pub(crate) struct EffectEnd {
    pub(crate) duration_us: i64,
    /// The JSON of the value or of the failure.
    pub(crate) result: Result<String, String>,
}

impl Row {
    pub(crate) fn bytes(&self) -> usize {
        size_of::<EffectRow>()
            + match self {
                Self::Source(_, source) => source.source.len(),
                Self::Open { run, .. } => run.bytes(),
                Self::Release(..) => 0,
                Self::Wait { effect, .. } => effect.request.len(),
                Self::Message(_, message) => message.json.len(),
                Self::End { run, end, .. } => run.bytes() + end.outcome.len(),
                Self::Effect { effect, end, .. } => {
                    effect.request.len() + end.as_ref().map_or(0, |end| end.result.as_ref().map_or(0, String::len))
                }
            }
    }

    pub(super) fn run(&self) -> &RunRow {
        match self {
            Self::Source(run, _) | Self::Message(run, _) | Self::Release(run, _) => run,
            Self::Open { run, .. } | Self::End { run, .. } => run,
            Self::Effect { effect, .. } | Self::Wait { effect, .. } => &effect.run,
        }
    }

    pub(super) fn give_up(self) {
        self.run().has_gap.store(true, Ordering::Relaxed);
    }

    /// Writing one twice changes nothing, since a commit may fail only in its answer.
    pub(crate) fn write(&self, connection: &Connection) -> sql::Result<()> {
        match self {
            Self::Source(_, source) => write_source(connection, source),
            Self::Message(run, message) => outbox::post(connection, run, message),
            Self::Release(run, skill) => {
                connection.send("DELETE FROM state_turns WHERE skill = ? AND run = ?", [skill.as_str(), &run.id])
            }
            Self::Open { run, owner, resumes } => {
                run.insert(connection, None)?;
                let sql = "INSERT OR IGNORE INTO open_runs (run, skill, door, state, lane, is_stored, resumes, owner, began_ms)
                           VALUES (?, ?, ?, 'running', '', ?, ?, ?, ?)";
                let values =
                    params![run.id, run.skill.as_str(), run.door, run.is_stored, resumes, owner.as_str(), run.fired_ms];
                connection.send(sql, values)
            }
            Self::Wait { effect, question, wake_ms } => {
                effect.write(connection, true, None)?;
                let sql =
                    "UPDATE open_runs SET state = 'waiting', note = ?, wake_ms = ?, lane = iif(lane = '', skill, lane)
                           WHERE run = ?";
                connection.send(sql, params![question.as_str(), wake_ms, effect.run.id])
            }
            // A fleet's fence has just found it open.
            Self::End { run, was_open: true, end } if connection.is_postgres() || is_open(connection, &run.id)? => {
                end.close(connection, &run.id)
            }
            Self::End { run, end, .. } => run.insert(connection, Some(end)),
            Self::Effect { effect, repeatable, end } => effect.write(connection, *repeatable, end.as_ref()),
        }
    }
}

fn is_open(connection: &Connection, id: &str) -> sql::Result<bool> {
    connection.prepare_cached("SELECT 1 FROM open_runs WHERE run = ?")?.exists([id])
}

impl EffectRow {
    fn write(&self, connection: &Connection, repeatable: bool, end: Option<&EffectEnd>) -> sql::Result<()> {
        let sql = "INSERT INTO effects VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, NULL)
                   ON CONFLICT (run, number) DO UPDATE SET duration_us = ?10, failure = ?12, result = ?15";
        let values = params![
            self.run.id,
            self.number,
            self.key.as_str(),
            self.skill.as_str(),
            self.target.as_str(),
            self.op_kind,
            self.connector.as_deref(),
            self.subject.as_deref(),
            self.started_ms,
            end.map(|end| end.duration_us),
            repeatable,
            end.and_then(|end| end.result.as_ref().err()),
            self.body.as_str(),
            self.request,
            end.and_then(|end| end.result.as_ref().ok()),
        ];
        connection.send(sql, values)
    }
}

impl RunRow {
    pub(crate) fn bytes(&self) -> usize {
        self.inputs.len() + self.event.as_ref().map_or(0, String::len)
    }

    pub(crate) fn insert(&self, connection: &Connection, end: Option<&RunEnd>) -> sql::Result<()> {
        let sql = "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?)";
        connection.send(
            sql,
            params![
                self.id,
                self.skill.as_str(),
                self.source.hash,
                self.author.as_deref(),
                self.door,
                self.caller,
                self.max_depth,
                self.fired_ms,
                end.map(|end| end.ended_ms),
                end.and_then(|end| end.status.ending()),
                self.inputs,
                end.map(|end| end.outcome.as_str()),
                self.trigger.as_deref(),
                self.event,
                self.context,
            ],
        )?;
        write_source(connection, &self.source)
    }
}

impl RunEnd {
    pub(crate) fn new(outcome: &Outcome, ended_ms: i64) -> Self {
        Self { began_ms: None, ended_ms, status: RunStatus::of(outcome), outcome: Arc::new(to_json(outcome)) }
    }

    /// Ends an open run.
    pub(crate) fn close(&self, connection: &Connection, id: &str) -> sql::Result<()> {
        if self.status == RunStatus::Failed {
            // One that somebody has waited for to its end is nothing for the supervisor.
            let sql = "INSERT OR IGNORE INTO incidents (run) SELECT run FROM open_runs WHERE run = ? AND resumes AND lane != ''";
            connection.send(sql, [id])?;
        }
        connection.send("DELETE FROM open_runs WHERE run = ?", [id])?;
        let sql = "UPDATE runs SET began_ms = ?, ended_ms = ?, ending = ?, outcome = ? WHERE id = ?";
        let values = params![self.began_ms, self.ended_ms, self.status.ending(), self.outcome.as_str(), id];
        connection.send(sql, values)?;
        // The runs that came meanwhile must not push it out before anybody has looked at it.
        if self.status == RunStatus::Failed && self.began_ms.is_some_and(|began| self.ended_ms - began >= LONG_RUN_MS) {
            retention::renew(connection, id)?;
        }
        Ok(())
    }
}

/// `last_run` is set a little ahead, so that a source in steady use is seldom written to.
fn write_source(connection: &Connection, source: &Document) -> sql::Result<()> {
    const IS_FRESH: &str = "SELECT 1 FROM sources WHERE hash = ?1 AND last_run >= (SELECT max(rowid) FROM runs)";
    // Over a network, sending a short text costs less than asking whether it is needed.
    let is_cheap = connection.is_postgres() && source.source.len() < 8000;
    if !is_cheap && connection.prepare_cached(IS_FRESH)?.exists([&source.hash])? {
        return Ok(());
    }
    let sql = format!(
        "INSERT INTO sources SELECT ?1, ?2, (SELECT coalesce(max(rowid), 0) + 64 FROM runs) WHERE NOT EXISTS ({IS_FRESH})
         ON CONFLICT (hash) DO UPDATE SET last_run = excluded.last_run"
    );
    connection.send(&sql, [&source.hash, &source.source])
}
