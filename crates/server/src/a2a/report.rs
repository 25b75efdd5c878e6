//! A task as its caller sees it.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use skillfile_lang::body::SkillContext;
use skillfile_lang::filter::iso_time;
use skillfile_lang::{Class, Map, Outcome, Value};
use skillfile_runtime::{RunRecord, RunStatus, sha256};

use super::Version;

/// The key of a run's context under which its [`Thread`] is recorded.
const EXTRA: &str = "a2a";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Working,
    InputRequired,
    /// The operator must decide, which no message can do.
    AuthRequired,
    Completed,
    Failed,
    Canceled,
    Rejected,
}

/// What A2A knows of a task, beyond its run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Thread {
    pub(super) context_id: String,
    /// Of its first message, and of its latest.
    pub(super) digests: [String; 2],
}

#[derive(Clone)]
pub(super) struct Report {
    pub(super) id: String,
    pub(super) thread: Thread,
    pub(super) state: State,
    /// Why it stands there.
    pub(super) reason: Option<String>,
    pub(super) outcome: Option<Outcome>,
    pub(super) at_ms: i64,
}

impl State {
    pub(super) fn is_final(self) -> bool {
        !matches!(self, Self::Working | Self::InputRequired | Self::AuthRequired)
    }

    /// As 0.3 spells it.
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::InputRequired => "input-required",
            Self::AuthRequired => "auth-required",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Canceled => "canceled",
            Self::Rejected => "rejected",
        }
    }

    pub(super) fn of(outcome: &Outcome) -> (Self, Option<String>) {
        let failure = outcome.stopped_by().map(|error| &error.failure);
        let state = match failure.map(|failure| failure.class) {
            None => Self::Completed,
            Some(Class::Cancelled) => Self::Canceled,
            Some(_) => Self::Failed,
        };
        let doubts = outcome.uncertain_effects.iter().map(|it| format!("`{}` may have taken place.", it.op));
        let lines: Vec<_> = failure.map(|it| it.message.clone()).into_iter().chain(doubts).collect();
        (state, (!lines.is_empty()).then(|| lines.join("\n")))
    }
}

impl Thread {
    pub(super) fn context(&self) -> SkillContext {
        SkillContext { extras: Map::from_iter([(EXTRA.into(), Value::from_serialize(self))]), ..<_>::default() }
    }
}

impl From<RunRecord> for Report {
    fn from(run: RunRecord) -> Self {
        let note = run.note.as_deref().unwrap_or_default();
        let (state, reason) = match (run.status, &run.outcome) {
            (_, Some(outcome)) => State::of(outcome),
            (RunStatus::Queued | RunStatus::Running, _) => (State::Working, None),
            (RunStatus::Waiting, _) => (State::AuthRequired, Some(format!("It waits for the operator's yes: {note}"))),
            _ => {
                (State::AuthRequired, Some(format!("It was cut off, and the operator decides how it goes on. {note}")))
            }
        };
        let thread = run.context.extras.get(EXTRA).and_then(|thread| serde_json::from_str(&thread.to_json()).ok());
        let at_ms = run.completed_at_ms.or(run.ops.last().map(|op| op.started_at_ms)).unwrap_or(run.fired_at_ms);
        Self { id: run.trace_id, thread: thread.unwrap_or_default(), state, reason, outcome: run.outcome, at_ms }
    }
}

impl Report {
    pub(super) fn to_json(&self, version: Version) -> Json {
        let tagged = |kind: &str, mut object: Json| {
            if version == Version::V0_3 {
                object["kind"] = kind.into();
            }
            object
        };
        let part = |kind: &str, content: Json| tagged(kind, json!({ kind: content }));
        let (state, role) = match version {
            Version::V0_3 => (self.state.as_str().to_owned(), "agent"),
            Version::V1 => {
                (format!("TASK_STATE_{}", self.state.as_str().to_uppercase().replace('-', "_")), "ROLE_AGENT")
            }
        };
        let (id, context) = (&self.id, &self.thread.context_id);
        let mut task = json!({
            "id": id, "contextId": context, "status": { "state": state, "timestamp": iso_time(self.at_ms) },
        });
        if let Some(reason) = &self.reason {
            let message = json!({
                "messageId": &sha256(format!("{id}{}{reason}", self.at_ms))[..32],
                "taskId": id,
                "contextId": context,
                "role": role,
                "parts": [part("text", json!(reason))],
            });
            task["status"]["message"] = tagged("message", message);
        }
        if let Some(outcome) = self.outcome.as_ref().filter(|_| self.state == State::Completed) {
            let text = outcome.output().map(Value::to_text).unwrap_or_default();
            let mut parts = vec![part("text", json!(text))];
            parts.extend((!outcome.final_vars.is_empty()).then(|| part("data", json!(outcome.final_vars))));
            task["artifacts"] = json!([{ "artifactId": "result", "name": outcome.skill_name, "parts": parts }]);
        }
        tagged("task", task)
    }
}
