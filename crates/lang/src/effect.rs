//! What a skill asks of the world, and the host that answers. Live runs, dry runs and replays are hosts.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::body::{CallReport, CodeCall, RecordRequest, SkillContext};
use crate::builtin::Builtin;
use crate::chat::Conversation;
use crate::failure::{Class, Failure};
use crate::outcome::Outcome;
use crate::program::Program;
use crate::value::{Map, Number, Text, Value};

pub trait Host: Sync {
    fn perform(&self, site: &Site<'_>, effect: &Effect) -> impl Future<Output = Result<Value, Failure>> + Send;

    /// The child skill that `execute_skill` or `inline` names.
    fn load(&self, site: &Site<'_>, name: &str) -> impl Future<Output = Result<Loaded, Failure>> + Send;

    /// Called every so many steps, so that a long computation lets others run and can be stopped.
    fn checkpoint(
        &self,
        at: Progress<'_>,
        deadline: Option<Deadline>,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Since the run began.
    fn elapsed(&self) -> Duration;

    /// The skill whose state was loaded under this key has ended, one way or another.
    fn release_state(&self, _key: &str) {}

    /// Whether each skill's inputs and outcome go through an [`Effect::Check`].
    fn has_rules(&self) -> bool {
        false
    }

    /// A call of the agent `skill` has ended.
    fn report(&self, _skill: &str, _call: &CallReport) {}

    /// A line for the transcript about an effect that is only pretended.
    fn narrate(&self, _effect: &Effect) -> Option<String> {
        None
    }
}

/// How far a run has got. It is the same whenever the run gets there.
#[derive(Debug, Clone, Copy)]
pub struct Progress<'a> {
    pub steps: u64,
    /// Tells apart the iterations and targets that run at once, each of which counts its own steps.
    pub branch: &'a str,
}

/// A skill that may run.
#[derive(Debug, Clone)]
pub struct Loaded {
    /// The name it is stored under.
    pub name: Text,
    pub program: Arc<Program>,
    /// Who wrote it: `${USER}`, and the identity that connectors see.
    pub author: Option<Text>,
}

/// Where and under what terms an effect is asked for.
#[derive(Debug)]
pub struct Site<'a> {
    /// Unique in the run and the same in every run that gets here: `target.call[loop index]…`, and `/` before
    /// a child's own. A further attempt ends in `~` and its number.
    pub key: String,
    pub skill: &'a Loaded,
    pub context: &'a SkillContext,
    pub target: &'a str,
    /// The op as written.
    pub source: &'a str,
    /// By `approved=` or `# Autonomous: true`.
    pub may_mutate: bool,
    pub timeout: Option<Duration>,
    pub deadline: Option<Deadline>,
    /// The op has a `(retry:)`.
    pub is_retried: bool,
    /// Before a further attempt, a host that really acts waits for a time between these two.
    pub pause: Option<(Duration, Duration)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Deadline {
    /// Since the run began.
    pub at: Duration,
    pub budget: Duration,
    /// The header or the setting that it comes from.
    pub origin: &'static str,
}

impl Deadline {
    pub fn exceeded(&self) -> Failure {
        Failure::new(
            Class::Deadline,
            format!("the run passed its deadline of {:?}, set by `{}`", self.budget, self.origin),
        )
        .remedy("Allow more time, or give slow ops a `timeout=` and a `(fallback:)` of their own.")
    }
}

/// A positive number of seconds, with or without an `s`. Anything past a year is a year.
pub fn seconds(text: &str) -> Option<Duration> {
    let number = Number::parse(text.trim().trim_end_matches('s').trim_end())?.to_f64();
    (number > 0.0).then(|| Duration::from_secs_f64(number.min(365.0 * 86_400.0)))
}

/// As JSON, this is the request in the journal: it has secrets' markers, never their values.
#[derive(Debug, Serialize)]
#[serde(tag = "effect", rename_all = "snake_case")]
pub enum Effect {
    Command {
        argv: Vec<Sealed>,
    },
    Script {
        script: Sealed,
    },
    FileRead {
        path: Text,
        base64: bool,
        /// The directory that the path must stay in.
        #[serde(skip)]
        fence: Option<Text>,
    },
    FileWrite {
        path: Text,
        content: Text,
        #[serde(skip)]
        fence: Option<Text>,
    },
    Builtin {
        tool: Builtin,
        arguments: Arguments,
    },
    Tool {
        connector: Text,
        tool: Text,
        arguments: Arguments,
    },
    Notify {
        agent: Text,
        message: Text,
        options: Value,
    },
    Http(Box<crate::http::Request>),
    Confirm {
        message: Text,
    },
    /// The result is an object. If the skill `writes`, no other run of it may load before this one is released.
    StateLoad {
        writes: bool,
    },
    /// `seen` is what was loaded for these names, if the skill has read its state.
    StateSave {
        values: Value,
        #[serde(skip)]
        seen: Option<Value>,
    },
    /// `# Output: agent:` and `# Output: template:`.
    Deliver {
        agent: Text,
        kind: crate::tree::OutputKind,
        content: Text,
    },
    /// `# Requires: user-var:key`. The result is null if nothing is stored.
    Lookup {
        namespace: Text,
        key: Text,
    },
    /// The result is a list of records for a query, and otherwise the record, or null if there is none.
    Records(RecordRequest),
    Code(CodeCall),
    /// A file of a knowledge skill's folder, or without one the list of them.
    Resource {
        file: Option<Text>,
    },
    /// The result has `description`, `parameters` and `mutates` for each skill, and then for each `connector.tool`.
    Describe {
        skills: Vec<Text>,
        tools: Vec<Text>,
    },
    /// A turn of a model. All that it is sent follows from the run so far, so none of that is recorded again.
    Chat {
        turn: usize,
        #[serde(skip)]
        conversation: Arc<Conversation>,
    },
    /// The embedding program's validation rules, before a skill runs or with its outcome. The result is a list of warnings.
    Check {
        #[serde(skip)]
        inputs: Map,
        #[serde(skip)]
        outcome: Option<Box<Outcome>>,
    },
}

impl Effect {
    /// Skillscript's name for the kind of op.
    pub fn op_kind(&self) -> &'static str {
        match self {
            Self::Command { .. } | Self::Script { .. } => "shell",
            Self::FileRead { .. } => "file_read",
            Self::FileWrite { .. } => "file_write",
            Self::Builtin { .. } | Self::Tool { .. } => "$",
            Self::Notify { .. } => "notify",
            Self::Http(_) => "http",
            Self::Confirm { .. } => "confirm",
            Self::StateLoad { .. } | Self::StateSave { .. } => "state",
            Self::Deliver { .. } => "output",
            Self::Lookup { .. } => "requires",
            Self::Records(_) => "records",
            Self::Code(_) => "code",
            Self::Resource { .. } => "resource",
            Self::Describe { .. } => "describe",
            Self::Chat { .. } => "chat",
            Self::Check { .. } => "check",
        }
    }

    /// `connector.tool` for a tool, otherwise the kind.
    pub fn label(&self) -> String {
        match self {
            Self::Builtin { tool, .. } => tool.name().to_owned(),
            Self::Tool { connector, tool, .. } => format!("{connector}.{tool}"),
            other => other.op_kind().to_owned(),
        }
    }
}

/// Text with places for secrets. Only the author's own markers are such places: one that arrives in a value is text.
#[derive(Debug, Clone, Default)]
pub struct Sealed(pub Vec<Piece>);

#[derive(Debug, Clone)]
pub enum Piece {
    Text(Text),
    Secret(Text),
}

/// What stands for a secret wherever its value must not.
pub fn secret_marker(name: &str) -> String {
    format!("{{{{secret.{name}}}}}")
}

impl fmt::Display for Sealed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => out.write_str(text),
            Piece::Secret(name) => out.write_str(&secret_marker(name)),
        })
    }
}

impl Serialize for Sealed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

pub type Arguments = indexmap::IndexMap<Text, Argument, foldhash::fast::RandomState>;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Argument {
    /// It was quoted, so it is text.
    Text(Sealed),
    /// It was bare, so the tool's schema decides its type.
    Loose(Value),
    /// It keeps its type.
    Exact(Value),
    List(Vec<Argument>),
    Object(Arguments),
}

impl Serialize for Builtin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
