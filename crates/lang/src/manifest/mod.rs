//! All that a skill's own text can touch, and which data can get where.

mod flows;
mod items;
mod origins;
mod permissions;
mod sinks;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use flows::{Flow, Surroundings};
pub use permissions::{Assessment, Permission, gone, wider};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::tree::{Part, Skill, Template};
use crate::value::Text;

/// Where `$ tool` goes when it is not built in.
pub const PRIMARY_CONNECTOR: &str = "primary";

/// In the order in which a review lists them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Program,
    Script,
    Code,
    Read,
    Write,
    Request,
    Tool,
    Builtin,
    Model,
    Secret,
    Notify,
    Deliver,
    Skill,
    Confirm,
    State,
    Records,
    Caller,
    Trigger,
    Autonomy,
}

impl Kind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Program => "Runs programs",
            Self::Script => "Unsafe shell",
            Self::Code => "Runs its code",
            Self::Read => "Reads files",
            Self::Write => "Writes files",
            Self::Request => "Requests",
            Self::Tool | Self::Builtin => "Calls tools",
            Self::Model => "Asks models",
            Self::Secret => "Uses secrets",
            Self::Notify | Self::Deliver => "Sends to",
            Self::Skill => "Uses skills",
            Self::Confirm => "Asks a person",
            Self::State | Self::Records => "Keeps",
            Self::Caller => "Is run by",
            Self::Trigger => "Has triggers",
            Self::Autonomy => "Autonomous",
        }
    }
}

/// One thing that an op or a header touches.
#[derive(Debug)]
pub struct Item {
    pub kind: Kind,
    /// The program, path, URL, `connector.tool` or name, as it is written.
    pub subject: String,
    /// With the fixed arguments or the method.
    pub spelt: String,
    /// What is left open until the run, or where a secret goes.
    note: String,
    /// Equal for two items that can touch the same, whatever their variables are called.
    key: String,
    /// Where its op or header starts.
    at: usize,
    pub is_header: bool,
}

impl Item {
    /// One of a skill that is not a script. It is no wider than an earlier one with the same subject and note.
    pub fn new(kind: Kind, subject: &str, note: String, at: usize) -> Self {
        let key = format!("{}\n{}", subject.escape_debug(), note.escape_debug());
        Self { kind, subject: subject.to_owned(), spelt: subject.to_owned(), note, key, at, is_header: false }
    }

    fn identity(&self) -> String {
        format!("{:?}\n{}", self.kind, abridged(&self.key))
    }
}

#[derive(Debug, Default)]
pub struct Manifest {
    pub items: Vec<Item>,
}

impl Manifest {
    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(move |item| item.kind == kind)
    }

    pub fn subjects(&self, kind: Kind) -> BTreeSet<&str> {
        self.of(kind).map(|item| item.subject.as_str()).collect()
    }

    /// With `bash` for a script.
    pub fn binaries(&self) -> BTreeSet<&str> {
        &self.subjects(Kind::Program) | &self.subjects(Kind::Script)
    }

    /// Connector and tool.
    pub fn tools(&self) -> BTreeSet<(&str, &str)> {
        self.of(Kind::Tool).filter_map(|item| item.subject.split_once('.')).collect()
    }
}

/// Stands for a text of any length where texts are compared, so that copies of it cost little.
fn abridged(text: &str) -> String {
    const KEPT_WHOLE: usize = 160;
    match text.len() > KEPT_WHOLE {
        true => format!("{}\0{}", &text[..text.floor_char_boundary(KEPT_WHOLE / 2)], hex::encode(Sha256::digest(text))),
        false => text.to_owned(),
    }
}

/// Whether a subject is known before the run.
pub fn is_fixed(subject: &str) -> bool {
    !["${", "$(", "{{"].iter().any(|opening| subject.contains(opening))
}

impl Template {
    /// Of a path with a value in it: the directory that the author has written, which the value cannot leave.
    pub fn fence(&self) -> Option<Text> {
        let [Part::Text(start), _, ..] = self.parts.as_slice() else { return None };
        start.rfind('/').map(|slash| start[..=slash].into())
    }
}

impl Skill {
    /// A template's text, with its references and secrets as they were written.
    pub fn spell(&self, template: &Template) -> String {
        let parts = template.parts.iter().map(|part| match part {
            Part::Text(text) => text.as_str(),
            Part::Ref(reference) => reference.span.of(&self.text),
            Part::Secret(name) => name.span.of(&self.text),
        });
        parts.collect()
    }
}
