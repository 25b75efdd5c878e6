//! What is written to the journal. A run and an effect are each written when they start, if that must be known, and
//! again when they end.

use std::sync::Arc;

use rusqlite::{Connection, params};
use skillfile_lang::Text;

use crate::document::Document;

pub(crate) enum Row {
    Source(Arc<Document>),
    Run(Arc<RunRow>, Option<RunEnd>),
    Effect(Arc<EffectRow>, Option<EffectEnd>),
}

pub(crate) struct RunRow {
    pub(crate) id: String,
    pub(crate) skill: Text,
    pub(crate) source: Arc<Document>,
    pub(crate) author: Option<Text>,
    pub(crate) door: &'static str,
    pub(crate) caller: Option<String>,
    pub(crate) max_depth: u32,
    pub(crate) started_ms: i64,
    /// JSON.
    pub(crate) inputs: String,
}

pub(crate) struct RunEnd {
    pub(crate) ended_ms: i64,
    pub(crate) failed: bool,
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
    pub(crate) repeatable: bool,
    /// The JSON of the value or of the failure.
    pub(crate) result: Result<String, String>,
}

impl Row {
    pub(crate) fn bytes(&self) -> usize {
        size_of::<EffectRow>()
            + match self {
                Self::Source(source) => source.source.len(),
                Self::Run(run, end) => run.inputs.len() + end.as_ref().map_or(0, |end| end.outcome.len()),
                Self::Effect(effect, end) => {
                    effect.request.len() + end.as_ref().map_or(0, |end| end.result.as_ref().map_or(0, String::len))
                }
            }
    }

    /// The source that must be in the journal before this row is.
    pub(super) fn source(&self) -> Option<&Document> {
        match self {
            Self::Source(source) => Some(source),
            Self::Run(run, _) => Some(&run.source),
            Self::Effect(..) => None,
        }
    }

    pub(super) fn write(&self, connection: &Connection) -> rusqlite::Result<usize> {
        match self {
            Self::Source(_) => Ok(0),
            Self::Run(run, end) => connection
                .prepare_cached(
                    "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
                     ON CONFLICT (id) DO UPDATE SET ended_ms = ?9, failed = ?10, outcome = ?12",
                )?
                .execute(params![
                    run.id,
                    run.skill.as_str(),
                    run.source.hash,
                    run.author.as_deref(),
                    run.door,
                    run.caller,
                    run.max_depth,
                    run.started_ms,
                    end.as_ref().map(|end| end.ended_ms),
                    end.as_ref().map(|end| end.failed),
                    run.inputs,
                    end.as_ref().map(|end| end.outcome.as_str()),
                ]),
            Self::Effect(effect, end) => connection
                .prepare_cached(
                    "INSERT INTO effects VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
                     ON CONFLICT (run, number) DO UPDATE SET duration_us = ?10, failure = ?12, result = ?15",
                )?
                .execute(params![
                    effect.run.id,
                    effect.number,
                    effect.key.as_str(),
                    effect.skill.as_str(),
                    effect.target.as_str(),
                    effect.op_kind,
                    effect.connector.as_deref(),
                    effect.subject.as_deref(),
                    effect.started_ms,
                    end.as_ref().map(|end| end.duration_us),
                    end.as_ref().is_some_and(|end| end.repeatable),
                    end.as_ref().and_then(|end| end.result.as_ref().err()),
                    effect.body.as_str(),
                    effect.request,
                    end.as_ref().and_then(|end| end.result.as_ref().ok()),
                ]),
        }
    }
}

pub(super) fn write_source(connection: &Connection, source: &Document) -> rusqlite::Result<usize> {
    connection.prepare_cached("INSERT OR IGNORE INTO sources VALUES (?, ?)")?.execute([&source.hash, &source.source])
}
