//! Turns a successful run of an agent into a Draft script and its test, with no model.

mod arguments;
mod detours;
mod guards;
mod names;
mod picks;
mod results;
mod script;
mod slots;
mod text;
mod values;
mod words;

use serde::Serialize;
use skillfile_lang::body::Callee;
use skillfile_lang::{Map, Status, Text, Value};
use sql::params;

use crate::document::Document;
use crate::error::{Error, Result};
use crate::{Replayed, RunRecord, RunStatus, Runtime, Writer, unix_ms};

#[derive(Debug, Serialize)]
pub struct Crystal {
    pub name: String,
    pub version: String,
    pub status: Status,
    pub source: String,
    /// The values that the request gave its inputs.
    pub inputs: Map,
    /// The request, with slots.
    pub example: String,
    /// What could not be derived. Each also stands in the source, as a `# REVIEW:` line.
    pub flags: Vec<String>,
    /// How many of the agent's calls were left out.
    pub dropped_calls: usize,
    /// What the agent's run took, and each run of the skill saves.
    pub tokens: i64,
}

impl RunRecord {
    /// Whether it is one that [`Runtime::crystallize`] takes.
    pub fn is_successful_agent_run(&self) -> bool {
        self.status == RunStatus::Finished && self.ops.iter().any(|op| op.key == "turn.1")
    }
}

impl Runtime {
    /// `by` is the identity that the caller came under.
    pub async fn crystallize(&self, run: &str, name: &str, by: Option<String>) -> Result<Crystal> {
        let refusal = |cause: &str| Err(Error::Refused(format!("run {run} cannot become a skill: {cause}")));
        let Replayed { record, outcome, calls, .. } = self.replay(run).await?;
        let (kept, detours) = detours::sift(&calls);
        if !record.ops.iter().any(|op| op.key == "turn.1") {
            return refusal("it is not a run of an agent");
        } else if !record.is_successful_agent_run() {
            return refusal(&format!("it is {}, and only a successful one can", record.status.as_str()));
        } else if kept.is_empty() {
            return refusal("the agent made no successful call, so its answer is the model's alone");
        } else if let Some(own) = kept.iter().find(|call| call.callee == Callee::Other) {
            return refusal(&format!(
                "`{}` is one of the agent's own scripts; make it a Dispatch skill, and list that",
                own.tool
            ));
        }
        let tests = self.tests_of(name);
        if self.find(name).is_some() || tests.symlink_metadata().is_ok() {
            return Err(Error::Refused(format!(
                "there is a skill or a file of tests called `{name}` already; choose another name"
            )));
        }
        let request = record.inputs.get("task").map(Value::to_text).unwrap_or_default();
        let script = script::write(name, &record, &request, &kept, detours);
        let keys: Vec<_> = kept.iter().map(|call| call.key.as_str()).collect();
        let yaml = crate::testing::test_of_calls(&record, &script.inputs, &keys)?;
        let results = self.test(&Document::new(script.source.as_str()), &yaml, None).await;
        let causes = results
            .map_or_else(|error| vec![error.to_string()], |all| all.into_iter().flat_map(|it| it.failures).collect());
        if let Some(cause) = causes.first() {
            return refusal(&format!("a script cannot make its calls as they were made: {cause}"));
        }

        let written = self.write(name, &script.source, false, Writer::Skill(by)).await?;
        let total = outcome.final_vars.get("tokens").and_then(|tokens| tokens.get("total")?.to_number());
        let (skill, tokens) = (Text::from(name), total.map_or(0, |total| total.to_f64() as i64));
        self.blocking(move |runtime| {
            crate::home::write_atomically(&tests, yaml.as_bytes()).map_err(|error| Error::at(&tests, error))?;
            let values = params![skill.as_str(), record.trace_id, tokens, unix_ms()];
            runtime
                .journal()?
                .with(|connection| connection.execute("INSERT INTO crystals VALUES (?1, ?2, ?3, ?4) ON CONFLICT (skill) DO UPDATE SET run = ?2, tokens = ?3, made_ms = ?4", values))
        })
        .await?;
        let script::Script { source, inputs, example, flags } = script;
        let (version, status, dropped_calls) =
            (written.version.version, written.version.status, calls.len() - kept.len());
        Ok(Crystal { name: name.to_owned(), version, status, source, inputs, example, flags, dropped_calls, tokens })
    }

    /// A later skill of this name was not made from that run.
    pub(crate) fn forget_crystal(&self, name: &str) -> Result<()> {
        self.journal()?.with(|connection| connection.execute("DELETE FROM crystals WHERE skill = ?", [name])).map(drop)
    }
}
