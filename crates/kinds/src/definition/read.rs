//! The keys that every kind has, and `extends`.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use skillfile_lang::effect::seconds;
use skillfile_lang::lint::Severity;
use skillfile_lang::suggest::{excerpt, nearest};
use skillfile_lang::tree::Caller;
use skillfile_lang::{Text, Value};

use super::{ContextNeed, Definition, Mode, Note};
use crate::bundle::Bundle;
use crate::harness::Schema;
use crate::source::{Node, Shape, Source};

/// Any other key is ignored.
pub(crate) const KEYS: [&str; 32] = [
    "name",
    "type",
    "description",
    "version",
    "body",
    "tags",
    "triggers",
    "keywords",
    "examples",
    "context",
    "extends",
    "rules",
    "default",
    "fields",
    "label",
    "display_format",
    "seed",
    "prefix",
    "config",
    "dispatch",
    "tools",
    "pre_process",
    "parameters",
    "output_schema",
    "secrets",
    "autonomous",
    "invocable_by",
    "timeout",
    "model",
    "max_calls",
    "max_tokens",
    "mutates",
];
/// Of each severity.
const NOTES: usize = 50;
const NAME_BYTES: usize = 128;
const TIMEOUT: Duration = Duration::from_secs(60);
const AGENT_TIMEOUT: Duration = Duration::from_secs(300);

/// Reads keys, and notes what is wrong with them.
pub(super) struct Reader<'a> {
    pub(super) root: &'a Node,
    pub(super) notes: Vec<Note>,
}

impl Reader<'_> {
    pub(super) fn error(&mut self, line: usize, message: impl Into<String>) {
        self.note(line, Severity::Error, message.into());
    }

    pub(super) fn warn(&mut self, line: usize, message: impl Into<String>) {
        self.note(line, Severity::Warning, message.into());
    }

    fn note(&mut self, line: usize, severity: Severity, message: String) {
        if self.notes.iter().filter(|note| note.severity == severity).count() < NOTES {
            self.notes.push(Note { line: line.max(1), severity, message });
        }
    }

    pub(super) fn scalar(&mut self, key: &str, node: &Node) -> Option<Text> {
        if node.scalar().is_none() && !node.is_null() {
            self.error(
                node.line,
                format!("`{key}` takes text; quote a value that holds `: `, or starts with `{{` or `[`"),
            );
        }
        node.scalar().cloned()
    }

    pub(super) fn text(&mut self, key: &str) -> Option<Text> {
        self.scalar(key, self.root.get(key)?)
    }

    /// Without those that are blank or repeated.
    pub(super) fn texts(&mut self, key: &str) -> Vec<Text> {
        let items = self.root.get(key).map(Node::items).unwrap_or_default();
        distinct(items.iter().filter_map(|item| self.scalar(key, item)))
    }

    pub(super) fn flag(&mut self, key: &str, node: Option<&Node>) -> bool {
        let Some(node) = node else { return false };
        let flag = skillfile_lang::tree::InputType::Bool.convert(&node.to_value());
        flag.map_err(|cause| self.error(node.line, format!("`{key}` {cause}"))).is_ok_and(|flag| flag.is_truthy())
    }

    pub(super) fn count(&mut self, key: &str, default: u64) -> u64 {
        let Some(node) = self.root.get(key) else { return default };
        node.scalar().and_then(|text| text.parse().ok()).filter(|count| *count > 0).unwrap_or_else(|| {
            self.error(node.line, format!("`{key}` takes a whole number from 1 up"));
            default
        })
    }

    fn schema(&mut self, key: &str) -> Option<Value> {
        let node = self.root.get(key)?;
        if !matches!(node.shape, Shape::Map(_)) {
            self.error(node.line, format!("`{key}` takes a JSON Schema"));
        }
        Some(node.to_value()).filter(|_| !node.entries().is_empty())
    }

    fn needs(&mut self) -> Vec<ContextNeed> {
        let Some(context) = self.root.get("context") else { return Vec::new() };
        let mut needs = Vec::new();
        for item in context.items() {
            needs.extend(item.scalar().map(|key| ContextNeed {
                key: key.clone(),
                description: Text::new(),
                required: false,
            }));
            for (key, about) in item.entries() {
                let description = about.get("description").unwrap_or(about).scalar().cloned().unwrap_or_default();
                needs.push(ContextNeed {
                    key: key.clone(),
                    description,
                    required: self.flag("required", about.get("required")),
                });
            }
        }
        needs
    }

    fn callers(&mut self) -> Vec<Caller> {
        let line = self.root.get("invocable_by").map_or(0, |node| node.line);
        let words = self.texts("invocable_by");
        let mut read = |word: &Text| {
            let caller = Caller::ALL.into_iter().find(|caller| word.eq_ignore_ascii_case(caller.as_str()));
            if caller.is_none() {
                self.error(
                    line,
                    format!("`invocable_by` takes user, agent, trigger and skill, not `{}`", excerpt(word)),
                );
            }
            caller
        };
        words.iter().filter_map(&mut read).collect()
    }

    fn timeout(&mut self, default: Duration) -> Duration {
        let Some(node) = self.root.get("timeout") else { return default };
        node.scalar().and_then(|text| seconds(text)).unwrap_or_else(|| {
            self.error(node.line, "`timeout` takes a positive number of seconds");
            default
        })
    }

    fn name(&mut self) -> Text {
        let (name, line) = (self.text("name").unwrap_or_default(), self.root.get("name").map_or(1, |it| it.line));
        let is_unfit = |it: char| it.is_control() || it == '/' || it == '\\';
        if matches!(self.root.shape, Shape::List(_)) {
            self.error(line, "it is a list, and a file holds only one skill");
        } else if self
            .root
            .entries()
            .iter()
            .any(|(key, _)| name.is_empty() && key != "name" && key.eq_ignore_ascii_case("name"))
        {
            self.error(line, "it has no `name`; keys are in lower case");
        } else if name.trim().is_empty() {
            self.error(line, "it has no `name`");
        } else if name.len() > NAME_BYTES || name.starts_with('.') || name.contains(is_unfit) {
            self.error(line, format!("a name has up to {NAME_BYTES} bytes, no slash, and no dot at its start"));
        }
        name
    }

    fn near_misses(&mut self) {
        for (key, node) in self.root.entries().iter().filter(|(key, _)| !KEYS.contains(&key.as_str()) && key.len() < 20)
        {
            let is_near =
                |meant: &&str| meant.len() > 4 && meant.len().abs_diff(key.len()) < 2 && self.root.get(meant).is_none();
            if let Some(meant) = nearest(key, KEYS).filter(is_near) {
                self.warn(node.line, format!("the key `{key}` is ignored. Did you mean `{meant}`?"));
            }
        }
    }
}

pub(super) fn distinct(texts: impl Iterator<Item = Text>) -> Vec<Text> {
    let trimmed = texts.map(|text| if text.trim().len() == text.len() { text } else { text.trim().into() });
    let distinct: indexmap::IndexSet<_, foldhash::fast::RandomState> = trimmed.filter(|it| !it.is_empty()).collect();
    distinct.into_iter().collect()
}

/// Its own keys over those of its parents.
pub(crate) fn merged<'a>(source: &'a Source, parents: &[Arc<Source>]) -> Cow<'a, Node> {
    let (mut root, line) = (Cow::Borrowed(&source.root), source.root.get("extends").map_or(1, |node| node.line));
    parents.iter().for_each(|parent| root.to_mut().inherit(&parent.root, line));
    root
}

impl Definition {
    /// It never fails: `notes` says what is wrong.
    pub fn new(bundle: Bundle) -> Self {
        let root = merged(&bundle.source, &bundle.parents);
        let mut reader = Reader { root: &root, notes: Vec::new() };
        let name = match &bundle.source.fault {
            Some(fault) => {
                reader.error(fault.line, &fault.message);
                bundle.source.name().cloned().unwrap_or_default()
            }
            None => reader.name(),
        };
        check_ancestry(&bundle, &mut reader);
        reader.near_misses();
        for line in bundle.source.cut_lines() {
            reader.warn(line, "the text ends before the ` #`, which starts a comment; put it in quotes");
        }
        let bodies = std::iter::once(&bundle.source).chain(&bundle.parents).map(|it| it.body());
        let body = bodies.into_iter().find(|body| !body.is_empty()).map(Text::from).or_else(|| reader.text("body"));
        let description: Text = reader.text("description").unwrap_or_default().trim().into();
        let mode = reader.mode(&name, &bundle);
        let mut keywords = reader.texts("triggers");
        keywords.extend(reader.texts("keywords"));
        if keywords.is_empty() {
            keywords = described_keywords(&description);
        }
        if let (Mode::Rule(rules), true) = (&mode, keywords.is_empty()) {
            keywords = distinct(rules.rules.iter().map(|(pattern, _)| pattern.clone()));
        }
        let mut definition = Self {
            version: reader.text("version").unwrap_or_else(|| "1.0".into()),
            body: body.unwrap_or_default(),
            tags: reader.texts("tags").iter().map(|tag| tag.to_lowercase()).collect(),
            examples: reader.texts("examples"),
            needs: reader.needs(),
            autonomous: reader.flag("autonomous", root.get("autonomous")),
            secrets: reader.texts("secrets"),
            invocable_by: reader.callers(),
            timeout: reader.timeout(if matches!(mode, Mode::Subagent(_)) { AGENT_TIMEOUT } else { TIMEOUT }),
            declared_parameters: reader.schema("parameters"),
            output: reader.schema("output_schema").map(Schema::new),
            parameters: OnceLock::new(),
            notes: reader.notes,
            bundle: bundle.clone(),
            name,
            description,
            keywords,
            mode,
        };
        definition.notes.sort_by_key(|note| note.line);
        definition
    }

    /// All its keys, with those that it inherits.
    pub fn keys(&self) -> Value {
        merged(&self.bundle.source, &self.bundle.parents).to_value()
    }
}

/// The chain of parents ends where one is missing, or would come a second time.
fn check_ancestry(bundle: &Bundle, reader: &mut Reader<'_>) {
    let chain = || std::iter::once(&bundle.source).chain(&bundle.parents);
    let Some(next) = chain().last().and_then(|last| last.parent()) else { return };
    let line = bundle.source.root.get("extends").map_or(1, |node| node.line);
    if chain().any(|source| source.name() == Some(next)) {
        let names: Vec<_> = chain().filter_map(|source| source.name()).chain([next]).map(Text::as_str).collect();
        reader.error(line, format!("`extends` goes in a circle: {}", names.join(" → ")));
    } else {
        reader.warn(
            line,
            format!("there is no definition `{}` to extend, so nothing is inherited from it", excerpt(next)),
        );
    }
}

/// What follows `触发词:` or `Triggers:`, to the end of that line.
pub(crate) fn described_keywords(description: &str) -> Vec<Text> {
    let marks = ["触发词:", "触发词：", "Triggers:", "triggers:", "TRIGGERS:"];
    let Some((mark, rest)) = marks.into_iter().find_map(|mark| Some((mark, description.split_once(mark)?.1))) else {
        return Vec::new();
    };
    let line = rest.lines().next().unwrap_or_default();
    let line = line.split_once(". ").map_or(line, |(sentence, _)| sentence);
    // An English list with commas has phrases in it.
    let splits_at_spaces = !mark.is_ascii() || !line.contains([',', ';']);
    let words = line.split(|it: char| "，、,;；。".contains(it) || (splits_at_spaces && it.is_whitespace()));
    distinct(
        words.map(|word| {
            word.trim_matches(|it: char| it.is_whitespace() || ".!?！？\"'“”「」()（）".contains(it)).into()
        }),
    )
}
