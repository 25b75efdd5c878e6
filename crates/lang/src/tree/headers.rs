use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{InputType, Name, Template, Var};
use crate::span::Span;
use crate::value::{Text, Value};

/// The header keys that mean something. Any other `# Key: value` line is a comment.
pub const HEADER_KEYS: [&str; 22] = [
    "Skill",
    "Status",
    "Description",
    "Tags",
    "Type",
    "Vars",
    "Returns",
    "Requires",
    "Triggers",
    "Timezone",
    "Overlap",
    "Catchup",
    "Output",
    "Event-type",
    "Templates",
    "Autonomous",
    "Timeout",
    "Deadline",
    "Parallel",
    "Keywords",
    "Example",
    "Invocable-By",
];

#[derive(Debug, Default)]
pub struct Headers {
    pub name: Option<Name>,
    pub status: Status,
    /// What follows `Approved`, such as `v3:…`.
    pub signature: Option<Text>,
    pub description: Option<Text>,
    pub tags: Vec<Text>,
    /// `# Type: data`
    pub is_data: bool,
    pub inputs: Vec<Input>,
    pub returns: Vec<Var>,
    /// `# Requires: secret.NAME`
    pub secrets: Vec<Name>,
    /// `# Requires: data_store.supports_writes`
    pub capabilities: Vec<Name>,
    pub triggers: Vec<Trigger>,
    /// The IANA zone of its schedules. `None` means the host's.
    pub timezone: Option<Text>,
    /// `None` means `skip` for a schedule and `allow` for an event.
    pub overlap: Option<Overlap>,
    pub catchup: Catchup,
    /// Empty means `text`.
    pub outputs: Vec<Output>,
    pub event_type: Option<Text>,
    pub templates: Vec<Name>,
    pub autonomous: bool,
    /// In seconds.
    pub timeout: Option<Template>,
    /// In seconds.
    pub deadline: Option<Template>,
    /// How many targets may run at once.
    pub parallel: Option<usize>,
    /// By these a request finds the skill.
    pub keywords: Vec<Text>,
    pub examples: Vec<Text>,
    /// Empty means anybody.
    pub invocable_by: Vec<Caller>,
    /// Every `# Key: value` line, known or not.
    pub lines: Vec<HeaderLine>,
}

/// Who starts a skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Caller {
    /// A person, at the command line.
    User,
    /// An MCP client.
    Agent,
    /// A schedule, an event, a webhook or the supervision of runs.
    Trigger,
    /// Another skill, whoever started that.
    Skill,
}

impl Caller {
    pub const ALL: [Self; 4] = [Self::User, Self::Agent, Self::Trigger, Self::Skill];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Agent => "agent",
            Self::Trigger => "trigger",
            Self::Skill => "skill",
        }
    }
}

impl Headers {
    pub fn admits(&self, caller: Caller) -> bool {
        self.invocable_by.is_empty() || self.invocable_by.contains(&caller)
    }

    /// The JSON Schema of the inputs.
    pub(super) fn input_schema(&self) -> Value {
        let property = |input: &Input| {
            let typed = input.kind.as_ref().map(|kind| Value::from_serialize(&kind.schema()));
            let mut schema = typed.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
            schema.extend(input.default.clone().map(|default| ("default".into(), default)));
            (input.var.name.clone(), schema.into())
        };
        let required = self.inputs.iter().filter(|input| input.is_required()).map(|input| input.var.name.clone());
        Value::object([
            ("type", "object".into()),
            ("properties", Value::object(self.inputs.iter().map(property))),
            ("required", Value::list(required)),
            ("additionalProperties", false.into()),
        ])
    }

    pub fn line(&self, key: &str) -> Option<&HeaderLine> {
        self.lines.iter().find(|line| line.is(key))
    }
}

#[derive(Debug)]
pub struct HeaderLine {
    pub key: Name,
    pub value: Span,
    /// The whole line, without its line end.
    pub span: Span,
}

impl HeaderLine {
    pub fn is(&self, key: &str) -> bool {
        self.key.text.eq_ignore_ascii_case(key)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Draft,
    Approved,
    Disabled,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Draft => "Draft",
            Self::Approved => "Approved",
            Self::Disabled => "Disabled",
        }
    }
}

impl FromStr for Status {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        [Self::Draft, Self::Approved, Self::Disabled]
            .into_iter()
            .find(|status| status.as_str().eq_ignore_ascii_case(word))
            .ok_or_else(|| format!("`{word}` is not a status: there are Draft, Approved and Disabled"))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}

/// A variable from `# Vars:`, from `# Requires: user-var:key -> VAR`, or from both.
#[derive(Debug)]
pub struct Input {
    pub var: Var,
    pub kind: Option<InputType>,
    /// Without a `kind`: text, or a list if it was written in brackets.
    pub default: Option<Value>,
    /// Where to look when the caller gives no value.
    pub stored: Option<StoredVar>,
    /// The whole declaration.
    pub span: Span,
}

impl Input {
    /// Whether only the caller can give it a value.
    pub fn is_required(&self) -> bool {
        self.default.is_none() && self.stored.is_none()
    }
}

#[derive(Debug)]
pub struct StoredVar {
    /// `user-var` or `system-var`.
    pub namespace: Text,
    pub key: Text,
}

#[derive(Debug)]
pub struct Trigger {
    pub source: TriggerSource,
    /// The cron expression or the event's name.
    pub name: Name,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TriggerSource {
    Cron,
    Event,
}

impl TriggerSource {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cron => "cron",
            Self::Event => "event",
        }
    }
}

/// What becomes of a fire while an earlier run is still going.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Overlap {
    Skip,
    Queue,
    Allow,
}

/// Which of the instants that passed while no server was up are run late.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Catchup {
    #[default]
    Latest,
    None,
}

#[derive(Debug)]
pub struct Output {
    pub kind: OutputKind,
    /// The agent or the path.
    pub target: Option<Template>,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputKind {
    Text,
    Agent,
    Template,
    File,
    None,
}

impl OutputKind {
    pub const ALL: [Self; 5] = [Self::Text, Self::Agent, Self::Template, Self::File, Self::None];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Agent => "agent",
            Self::Template => "template",
            Self::File => "file",
            Self::None => "none",
        }
    }
}
