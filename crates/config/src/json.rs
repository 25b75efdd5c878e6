//! A view of a JSON file whose accessors report what is wrong, with line and key, and return `None`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::context::Context;
use crate::error::{expected_one_of, not_this};
use crate::syntax::Parsed;
use crate::text_file::TextFile;

/// Variables that `${NAME}` sees before the environment.
pub(crate) type Scope = BTreeMap<String, String>;

#[derive(Clone)]
pub(crate) struct Node<'a> {
    context: &'a Context,
    file: &'a TextFile,
    /// A slice of the file's text, which gives the line.
    raw: &'a str,
    /// The keys that lead here, as in `github.config.args[1]`.
    pub path: String,
}

pub(crate) struct Object<'a> {
    node: Node<'a>,
    entries: Vec<(String, Node<'a>)>,
    known: RefCell<Vec<&'static str>>,
}

pub(crate) fn is_comment(key: &str) -> bool {
    key.starts_with('_') || key == "$schema"
}

pub(crate) fn parse<'a>(file: &'a TextFile, context: &'a Context) -> Option<Object<'a>> {
    if let Err(error) = serde_json::from_str::<serde_json::Value>(&file.text) {
        let (line, column, message) = (error.line(), error.column(), error.to_string());
        let cause = message.trim_end_matches(&format!(" at line {line} column {column}"));
        context.problems.add(format_args!("{}:{line}:{column}", file.path.display()), format!("invalid JSON: {cause}"));
        return None;
    }
    Node { context, file, raw: file.text.trim(), path: String::new() }.object()
}

impl<'a> Node<'a> {
    /// Reports "`path` `complaint`" at this value's line.
    pub fn report(&self, complaint: impl fmt::Display) {
        let offset = self.raw.as_ptr().addr() - self.file.text.as_ptr().addr();
        let line = 1 + self.file.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let subject = if self.path.is_empty() { "the file".to_owned() } else { format!("`{}`", self.path) };
        self.context
            .problems
            .add(format_args!("{}:{line}", self.file.path.display()), format!("{subject} {complaint}"));
    }

    pub fn check<T>(&self, parsed: Parsed<T>) -> Option<T> {
        parsed.map_err(|complaint| self.report(complaint)).ok()
    }

    fn decode<T: serde::Deserialize<'a>>(&self, expected: &str) -> Option<T> {
        self.check(serde_json::from_str(self.raw).map_err(|_| format!("must be {expected}")))
    }

    pub fn is_object(&self) -> bool {
        self.raw.starts_with('{')
    }

    pub fn is_string(&self) -> bool {
        self.raw.starts_with('"')
    }

    pub fn boolean(&self) -> Option<bool> {
        self.decode("true or false")
    }

    /// A string, with `${NAME}` expanded.
    pub fn string(&self, scope: &Scope) -> Option<String> {
        self.check(self.context.expand(&self.decode::<String>("a string")?, scope))
    }

    /// A string that is not blank, checked by `parse`.
    pub fn parsed<T>(&self, scope: &Scope, parse: impl Fn(&str) -> Parsed<T>) -> Option<T> {
        match self.string(scope)?.trim() {
            "" => self.check(Err("must not be empty".to_owned())),
            text => self.check(parse(text)),
        }
    }

    /// A number, a boolean or a string, read like the value of a variable. An empty string is unset.
    pub fn scalar<T>(&self, parse: impl Fn(&str) -> Parsed<T>) -> Option<T> {
        if self.raw.starts_with(['{', '[']) {
            return self.check(Err("must be a single value".to_owned()));
        }
        let text = if self.is_string() { self.string(&Scope::new())? } else { self.raw.to_owned() };
        let text = Some(text.trim()).filter(|text| !text.is_empty())?;
        self.check(parse(text).map_err(|complaint| complaint + &not_this(self.raw.trim_matches('"'))))
    }

    pub fn choice<T: Copy>(&self, scope: &Scope, choices: &[(&str, T)]) -> Option<T> {
        let word = self.string(scope)?;
        let chosen = choices.iter().find(|(name, _)| *name == word).map(|(_, value)| *value);
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        self.check(chosen.ok_or_else(|| format!("cannot be {}{}", self.raw, expected_one_of(&word, &names))))
    }

    /// The items that `read` accepts.
    pub fn list<T>(&self, read: impl Fn(&Node<'a>) -> Option<T>) -> Option<Vec<T>> {
        let items = self.decode::<Vec<&RawValue>>("an array of strings")?.into_iter().enumerate();
        Some(items.filter_map(|(index, raw)| read(&self.child(raw, format!("{}[{index}]", self.path)))).collect())
    }

    pub fn object(&self) -> Option<Object<'a>> {
        let members = serde_json::Deserializer::from_str(self.raw).deserialize_map(Members);
        let mut seen = BTreeSet::new();
        let mut entries = Vec::new();
        for (key, raw) in self.check(members.map_err(|_| "must be a JSON object".to_owned()))? {
            let node = self.child(raw, if self.path.is_empty() { key.clone() } else { format!("{}.{key}", self.path) });
            if seen.insert(key.clone()) || is_comment(&key) {
                entries.push((key, node));
            } else {
                node.report("is given twice");
            }
        }
        Some(Object { node: self.clone(), entries, known: RefCell::default() })
    }

    /// Stands for an object that may be left out.
    pub fn empty_object(&self) -> Object<'a> {
        Object { node: self.clone(), entries: Vec::new(), known: RefCell::default() }
    }

    fn child(&self, raw: &'a RawValue, path: String) -> Self {
        Self { context: self.context, file: self.file, raw: raw.get(), path }
    }
}

impl<'a> Object<'a> {
    /// The value of `key`, unless it is absent or null.
    pub fn get(&self, key: &'static str) -> Option<&Node<'a>> {
        self.get_even_null(key).filter(|node| node.raw != "null")
    }

    /// Asking for a key makes it known to [`Self::reject_unknown`].
    pub fn get_even_null(&self, key: &'static str) -> Option<&Node<'a>> {
        self.known.borrow_mut().push(key);
        self.entries.iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub fn require(&self, key: &'static str) -> Option<&Node<'a>> {
        self.node.check(self.get(key).ok_or_else(|| format!("needs `{key}`")))
    }

    /// Every entry, comments included, for an object whose keys the operator chooses.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node<'a>)> {
        self.entries.iter().map(|(key, node)| (key.as_str(), node))
    }

    pub fn reject_unknown(&self) {
        let mut known = self.known.borrow_mut();
        known.dedup();
        for (key, node) in self.entries().filter(|(key, _)| !is_comment(key) && !known.contains(key)) {
            node.report(format_args!("is not a known key{}", expected_one_of(key, &known)));
        }
    }
}

/// Reads an object's members in order, repeated keys included.
struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
