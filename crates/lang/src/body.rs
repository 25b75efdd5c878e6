//! A skill that is not a script. It runs in the same interpreter, and asks for the same kind of effects.

use std::any::Any;
use std::fmt::Debug;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::effect::Effect;
use crate::failure::Failure;
use crate::lint::{Environment, Finding};
use crate::manifest::{Flow, Item};
use crate::outcome::Outcome;
use crate::value::{Map, Text, Value};

pub type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub trait Body: Any + Debug + Send + Sync {
    fn input_schema(&self) -> Value;
    /// Whether it takes inputs that its schema does not name.
    fn takes_any_input(&self) -> bool;
    fn time_limit(&self) -> Duration;
    /// What it touches, besides what its headers say.
    fn items(&self) -> Vec<Item>;
    fn flows(&self) -> Vec<Flow>;
    /// Without an environment, only those that hold wherever it is installed.
    fn findings(&self, environment: Option<&dyn Environment>) -> Vec<Finding>;
    fn run<'a>(&'a self, world: &'a dyn World, inputs: &'a Map) -> Boxed<'a, Outcome>;
}

/// All that a body can reach.
pub trait World: Sync {
    fn perform<'a>(&'a self, step: Step<'a>, effect: &'a Effect) -> Boxed<'a, Result<Value, Failure>>;
    /// Runs another skill, whose agents spend from `budget`. A failure of that one is a failure here.
    fn skill<'a>(
        &'a self,
        key: &'a str,
        name: &'a str,
        inputs: &'a Map,
        budget: Option<&'a Arc<Budget>>,
    ) -> Boxed<'a, Result<Outcome, Failure>>;
    /// That of the agent on whose behalf this runs.
    fn budget(&self) -> Option<&Arc<Budget>>;
    fn context(&self) -> &SkillContext;
    fn started_ms(&self) -> i64;
    /// An agent's call has ended.
    fn report(&self, _call: &CallReport) {}
}

#[derive(Debug, Clone, Copy)]
pub struct Step<'a> {
    /// Unique in the body, and the same in every run that gets here.
    pub key: &'a str,
    pub may_mutate: bool,
}

impl<'a> Step<'a> {
    pub fn at(key: &'a str) -> Self {
        Self { key, may_mutate: false }
    }
}

/// For whom a skill runs. An empty text is one that was not given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SkillContext {
    /// Records are private to this.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub user_id: Text,
    /// Such as `es` or `zh-CN`.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub locale: Text,
    /// An IANA name, or an offset such as `+08:00`.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub timezone: Text,
    /// `location`, `preferences`, and whatever a script or a native skill reads.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extras: Map,
}

impl SkillContext {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// One call that a model asked for.
#[derive(Debug, Clone, Serialize)]
pub struct CallReport {
    #[serde(skip)]
    pub key: String,
    /// As the agent lists it, or as the model spelt one that it does not.
    pub tool: Text,
    #[serde(skip)]
    pub callee: Callee,
    pub arguments: Value,
    pub status: CallStatus,
    /// Null after an error. The journal has it, so the outcome does not.
    #[serde(skip)]
    pub result: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Callee {
    Connector {
        mutates: bool,
    },
    Skill,
    /// One of the agent's own scripts, the clock, or nothing that exists.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CallStatus {
    Ok,
    /// It ran and found something wrong, or a person said no.
    Warning,
    Error,
}

/// What a CRUD skill asks of its records.
#[derive(Debug, Clone, Serialize)]
pub struct RecordRequest {
    pub action: RecordAction,
    /// The record, the filters or the changes. For an update or a deletion, the first is the key.
    pub values: Map,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordAction {
    Query,
    Create,
    Update,
    Delete,
}

/// A call into code that came with a skill.
#[derive(Debug, Serialize)]
pub struct CodeCall {
    pub entry: CodeEntry,
    /// By their paths in the skill's folder.
    pub files: Vec<Text>,
    pub input: Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CodeEntry {
    /// A program, with JSON in and JSON out.
    Executable,
    /// These four are of Python modules.
    Describe,
    Preprocess,
    Dispatch,
    Function(Text),
    /// A skill that the embedding program has registered.
    Native,
}
