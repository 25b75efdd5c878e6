//! What a definition means, once its parents are merged in and its scripts found.

mod literal;
mod modes;
mod read;
mod review;
mod schema;
mod slots;
#[cfg(test)]
mod tests;
mod tools;

use std::sync::OnceLock;
use std::time::Duration;

use serde::Serialize;
use skillfile_lang::chat::ToolSpec;
use skillfile_lang::lint::Severity;
use skillfile_lang::tree::Caller;
use skillfile_lang::{Map, Text, Value};
use skillfile_router::{Phrases, Route};
pub(crate) use tools::{functions_of, named_files};

use crate::bundle::Bundle;
use crate::harness::Schema;

#[derive(Debug)]
pub struct Definition {
    pub name: Text,
    pub description: Text,
    pub version: Text,
    /// An agent's instructions, or a knowledge skill's content.
    pub body: Text,
    pub tags: Vec<Text>,
    pub keywords: Vec<Text>,
    pub examples: Vec<Text>,
    /// Advisory: it is reported, and never enforced.
    pub needs: Vec<ContextNeed>,
    pub mode: Mode,
    /// It may call a tool that changes things without asking a person.
    pub autonomous: bool,
    /// Its scripts get these as variables.
    pub secrets: Vec<Text>,
    pub invocable_by: Vec<Caller>,
    pub timeout: Duration,
    pub notes: Vec<Note>,
    pub bundle: Bundle,
    /// `parameters:`, for the kinds whose inputs do not follow from their other keys.
    declared_parameters: Option<Value>,
    parameters: OnceLock<Schema>,
    pub(crate) output: Option<Schema>,
}

#[derive(Debug)]
pub enum Mode {
    Rule(Rules),
    Crud(Records),
    Dispatch(Dispatch),
    Subagent(Agent),
    /// An Agent Skill: text and files that are given on demand.
    Knowledge,
    Native {
        mutates: bool,
    },
}

#[derive(Debug, Default)]
pub struct Rules {
    /// Pattern and response.
    pub(crate) rules: Vec<(Text, Text)>,
    pub(crate) default: Option<Text>,
    pub(crate) patterns: OnceLock<Phrases>,
}

#[derive(Debug, Clone, Default)]
pub struct Records {
    /// Whose records they are: the skill's name, unless it has a `prefix`.
    pub prefix: Text,
    /// The first is the key.
    pub fields: Vec<Text>,
    pub(crate) label: Text,
    pub(crate) display: Option<Text>,
    pub(crate) seeds: Vec<Map>,
    pub(crate) seeded: crate::Seeded,
    pub(crate) is_gentle: bool,
    pub(crate) offers_to_amend: bool,
}

#[derive(Debug, Default)]
pub struct Dispatch {
    pub tools: Vec<ToolRef>,
    /// `mutates: false`. Only routing takes its word; the gate and the journal do not.
    pub(crate) scripts_only_read: bool,
    /// An action that is unknown or lacks inputs goes to `DISPATCH`, unless the harness has refused it.
    pub(crate) is_lenient: bool,
    /// The module whose `preprocess` or `PREPROCESS` may answer first.
    pub(crate) preprocess: Option<Text>,
    /// Those of its modules, if their text tells them all.
    pub(crate) functions: Option<Vec<(Text, ToolSpec)>>,
}

#[derive(Debug)]
pub struct Agent {
    pub dispatch: Dispatch,
    pub model: Option<Text>,
    pub max_calls: usize,
    pub max_tokens: u64,
    /// Its answer is to be read aloud, so it must hold no Markdown.
    pub(crate) speaks: bool,
}

/// An entry of `tools:` or `dispatch:`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolRef {
    Clock,
    /// These two by their paths in the skill's folder.
    Module(Text),
    Executable(Text),
    /// `connector.tool`
    Connector(Text),
    Skill(Text),
}

/// A file that a definition runs, or that such a file may load.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attachment {
    pub path: Text,
    /// Hex SHA-256.
    pub digest: Text,
    /// `None` if it is large, or not text.
    pub text: Option<Text>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ContextNeed {
    pub key: Text,
    pub description: Text,
    pub required: bool,
}

/// Something that is wrong with a definition. With an error, it does not run.
#[derive(Debug, Clone)]
pub struct Note {
    pub line: usize,
    pub severity: Severity,
    pub message: String,
}

impl Definition {
    pub fn kind(&self) -> &'static str {
        match self.mode {
            Mode::Rule(_) => "rule",
            Mode::Crud(_) => "crud",
            Mode::Dispatch(_) => "dispatch",
            Mode::Subagent(_) => "subagent",
            Mode::Knowledge => "knowledge",
            Mode::Native { .. } => "native",
        }
    }

    pub fn error(&self) -> Option<&Note> {
        self.notes.iter().find(|note| note.severity == Severity::Error)
    }

    /// Of a Dispatch skill or an agent.
    pub fn dispatch(&self) -> Option<&Dispatch> {
        match &self.mode {
            Mode::Dispatch(dispatch) | Mode::Subagent(Agent { dispatch, .. }) => Some(dispatch),
            _ => None,
        }
    }

    /// For a caller who knows all of the scripts' functions, and lets a harness alone judge the action.
    pub fn leave_actions_to_harness(&mut self) {
        if let Mode::Dispatch(dispatch) | Mode::Subagent(Agent { dispatch, .. }) = &mut self.mode {
            let has_connector = dispatch.tools.iter().any(|tool| matches!(tool, ToolRef::Connector(_)));
            dispatch.is_lenient = dispatch.functions.is_some() && !has_connector;
        }
    }

    /// Those of a CRUD skill, or those that any other keeps for its scripts.
    pub fn records(&self) -> std::borrow::Cow<'_, Records> {
        match &self.mode {
            Mode::Crud(records) => std::borrow::Cow::Borrowed(records),
            _ => std::borrow::Cow::Owned(Records { prefix: self.name.clone(), ..Records::default() }),
        }
    }

    pub fn tool(&self) -> ToolSpec {
        let description = if self.description.is_empty() { &self.name } else { &self.description };
        ToolSpec { name: self.name.clone(), description: description.clone(), parameters: self.parameters().clone() }
    }

    pub fn route(&self) -> Route {
        crate::routing::route_of(&self.name, &self.description, &self.keywords, &self.examples)
    }
}

impl Dispatch {
    pub fn functions(&self) -> impl Iterator<Item = &ToolSpec> {
        self.functions.iter().flatten().map(|(_, function)| function)
    }

    pub fn modules(&self) -> Vec<Text> {
        self.tools
            .iter()
            .filter_map(|tool| if let ToolRef::Module(path) = tool { Some(path.clone()) } else { None })
            .collect()
    }
}
