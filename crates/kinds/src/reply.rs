//! What a skill answers.

use skillfile_lang::{Class, Failure, Map, Outcome, Text, Value};

use crate::harness::{Severity, Validation};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    pub status: ReplyStatus,
    pub text: Text,
    pub data: Map,
    pub metadata: Map,
    /// It is a tool's output or the user's own stored text, so the rules about a reply's form pass over it.
    pub is_report: bool,
    /// Why it failed, where that has a class of its own.
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ReplyStatus {
    #[default]
    Success,
    Failed,
    /// Its text is a question.
    NeedClarify,
}

impl ReplyStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failed => "failed",
            Self::NeedClarify => "need_clarify",
        }
    }
}

impl Reply {
    pub fn success(text: impl Into<Text>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn failed(text: impl Into<Text>) -> Self {
        Self { status: ReplyStatus::Failed, ..Self::success(text) }
    }

    pub(crate) fn report(value: Value) -> Self {
        let data = value.as_object().cloned().unwrap_or_else(|| Map::from_iter([("result".into(), value.clone())]));
        Self { data, is_report: true, ..Self::success(value.to_text()) }
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.data.insert(key.into(), value.into());
        self
    }

    /// Of `{status, reply, data, metadata}`, as code returns it. Only the status `success` succeeds.
    pub fn from_value(value: &Value) -> Self {
        let fields = |key| value.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
        let status = match value.get("status").and_then(Value::as_str) {
            Some("success") => ReplyStatus::Success,
            Some("need_clarify") => ReplyStatus::NeedClarify,
            _ => ReplyStatus::Failed,
        };
        let text = value.get("reply").filter(|text| **text != Value::Null).map(Value::to_text).unwrap_or_default();
        let is_report = value.get("is_report").is_some_and(Value::is_truthy);
        Self { status, text, data: fields("data"), metadata: fields("metadata"), is_report, failure: None }
    }

    pub fn to_value(&self) -> Value {
        Value::object([
            ("status", self.status.as_str().into()),
            ("reply", self.text.clone().into()),
            ("data", self.data.clone().into()),
            ("metadata", self.metadata.clone().into()),
            ("is_report", self.is_report.into()),
        ])
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        Self { failure: Some(failure.clone()), ..Self::failed(failure.message) }
    }
}

/// A reply, with what validation has to say of the call.
#[derive(Debug, Clone, PartialEq)]
pub struct Executed {
    pub reply: Reply,
    pub validation: Validation,
}

impl Executed {
    pub fn is_success(&self) -> bool {
        self.reply.status == ReplyStatus::Success && self.validation.passed()
    }

    pub(crate) fn refused(failure: Failure) -> Self {
        Self { reply: failure.into(), validation: Validation::default() }
    }

    /// In the shape that a script's run has: the reply is its output, and the data its returned variables.
    pub fn into_outcome(self, name: &Text) -> Outcome {
        let Self { reply: Reply { status, text, mut data, metadata, failure, .. }, validation } = self;
        data.extend((!metadata.is_empty()).then(|| ("metadata".into(), metadata.into())));
        let warnings = validation.issues.iter().filter(|issue| issue.severity == Severity::Warning);
        let warnings = warnings.map(|issue| issue.to_string().into()).collect();
        let outcome = Outcome { skill_name: name.clone(), final_vars: data, warnings, ..Outcome::default() };
        let failure = match status {
            ReplyStatus::Success => {
                return Outcome { outputs: Map::from_iter([("text".into(), text.into())]), ..outcome };
            }
            ReplyStatus::NeedClarify => Failure::new(Class::InvalidInput, text),
            ReplyStatus::Failed if text.is_empty() => Failure::op("it failed, and gave no reason"),
            ReplyStatus::Failed => failure.unwrap_or_else(|| Failure::op(text)),
        };
        Outcome { errors: vec![failure.into()], ..outcome }
    }
}
