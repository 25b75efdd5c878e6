//! The result of a run, in the shape that callers, parents and the journal all see.

use serde::{Deserialize, Serialize};

use crate::failure::{Class, Failure};
use crate::value::{Map, Text, Value};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub skill_name: Text,
    /// The variables of `# Returns:`.
    pub final_vars: Map,
    pub transcript: Vec<Text>,
    /// By `text`, `agent:NAME` and so on.
    pub outputs: Map,
    /// Those that an `else:` block handled too.
    pub errors: Vec<RunError>,
    pub target_order: Vec<Text>,
    pub fallbacks: Vec<Fallback>,
    pub agent_delivery_receipts: Vec<Value>,
    pub agent_wake_receipts: Vec<Value>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deadline_exceeded: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncertain_effects: Vec<UncertainEffect>,
    /// What validation has remarked on, without failing the run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Text>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunError {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Text>,
    #[serde(rename = "opKind", default, skip_serializing_if = "Option::is_none")]
    pub op_kind: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(flatten)]
    pub failure: Failure,
    /// An `else:` block caught it and ran to its end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub handled: bool,
}

impl From<Failure> for RunError {
    fn from(failure: Failure) -> Self {
        Self { target: None, op_kind: None, line: None, failure, handled: false }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fallback {
    pub target: Text,
    #[serde(rename = "opKind")]
    pub op_kind: Text,
    pub value: Value,
    pub reason: String,
}

/// An effect that was issued and never answered. It is not tried again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UncertainEffect {
    pub target: Text,
    #[serde(rename = "opKind")]
    pub op_kind: Text,
    pub op: String,
    pub reason: Text,
    pub retry: bool,
}

impl UncertainEffect {
    pub fn new(target: &str, op_kind: &str, op: String) -> Self {
        Self {
            target: target.into(),
            op_kind: op_kind.into(),
            op,
            reason: "issued, outcome uncertain".into(),
            retry: false,
        }
    }
}

impl Outcome {
    /// Of a skill that was not allowed to start.
    pub fn refused(skill_name: &str, failure: Failure) -> Self {
        let deadline_exceeded = failure.class == Class::Deadline;
        Self { skill_name: skill_name.into(), errors: vec![failure.into()], deadline_exceeded, ..Self::default() }
    }

    /// The error that stopped the run, if one did.
    pub fn stopped_by(&self) -> Option<&RunError> {
        self.errors.iter().rfind(|error| !error.handled)
    }

    /// What it gives as its output, wherever that is addressed to.
    pub fn output(&self) -> Option<&Value> {
        self.outputs.get("text").or(self.outputs.values().next())
    }

    /// What `execute_skill(…) -> R` binds: these fields, and the returned variables beside them.
    pub(crate) fn into_value(self) -> Value {
        let mut fields = self.final_vars.clone();
        let own = [
            ("skill_name", self.skill_name.into()),
            ("final_vars", self.final_vars.into()),
            ("transcript", Value::list(self.transcript)),
            ("outputs", self.outputs.into()),
            ("errors", Value::from_serialize(&self.errors)),
            ("target_order", Value::list(self.target_order)),
            ("fallbacks", Value::from_serialize(&self.fallbacks)),
            ("agent_delivery_receipts", Value::list(self.agent_delivery_receipts)),
            ("agent_wake_receipts", Value::list(self.agent_wake_receipts)),
        ];
        fields.extend(own.map(|(name, value)| (name.into(), value)));
        fields.into()
    }
}
