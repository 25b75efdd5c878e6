//! The keyword arguments of `data_write` and `data_read`, read from a JSON object.
//!
//! A skill's variables are often text, so a number, list or object may also arrive as the text of one.
//! A null argument counts as absent.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use super::words::Mode;

const SUMMARY_CHARS: usize = 200;
const DEFAULT_LIMIT: usize = 10;
const MAX_QUERY_BYTES: usize = 16 * 1024;

type Object = IndexMap<String, Box<RawValue>>;

/// From the arguments `content`, `tags`, `recipients`, `expires_at` and `metadata`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Arguments")]
pub struct NewRecord {
    pub(super) content: String,
    pub(super) tags: Vec<String>,
    pub(super) metadata: Option<String>,
}

/// From the arguments `query`, `mode`, `limit`, `domain_tags`, `filters` and `permissive_filters`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Arguments")]
pub struct Query {
    pub(super) text: String,
    pub(super) mode: Mode,
    pub(super) limit: usize,
    /// A record needs any one of them.
    pub(super) tags: Vec<String>,
}

impl NewRecord {
    pub(super) fn summary(&self) -> Cow<'_, str> {
        let line = self.content.lines().next().unwrap_or_default();
        match line.chars().nth(SUMMARY_CHARS) {
            Some(_) => line.chars().take(SUMMARY_CHARS - 3).chain("...".chars()).collect(),
            None => line.into(),
        }
    }

    pub(super) fn tags_json(&self) -> Option<String> {
        (!self.tags.is_empty()).then(|| serde_json::Value::from(self.tags.as_slice()).to_string())
    }
}

impl TryFrom<Arguments> for NewRecord {
    type Error = String;

    fn try_from(mut arguments: Arguments) -> Result<Self, String> {
        let content = arguments.text("content");
        let tags = arguments.list("tags")?.unwrap_or_default();
        let mut metadata: Object = arguments.typed("metadata", "an object")?.unwrap_or_default();
        let recipients = arguments.list("recipients")?.map(|names| to_raw_value(&names));
        let expiry = arguments.typed::<serde_json::Number>("expires_at", "a time in Unix seconds")?;
        if let Some(name) = arguments.0.keys().next() {
            return Err(format!(
                "unknown argument `{name}`: data_write takes content, tags, recipients, expires_at and metadata"
            ));
        }
        let content = content.ok_or("data_write needs `content`, and it must not be empty")?;

        let unwritable = |error: serde_json::Error| error.to_string();
        for (name, value) in [("recipients", recipients), ("expires_at", expiry.map(|time| to_raw_value(&time)))] {
            if let Some(value) = value {
                metadata.insert(name.to_owned(), value.map_err(unwritable)?);
            }
        }
        let metadata = (!metadata.is_empty()).then(|| serde_json::to_string(&metadata));
        Ok(Self { content, tags, metadata: metadata.transpose().map_err(unwritable)? })
    }
}

impl TryFrom<Arguments> for Query {
    type Error = String;

    fn try_from(mut arguments: Arguments) -> Result<Self, String> {
        let text = arguments.text("query");
        let mode = match arguments.text("mode").as_deref() {
            None | Some("fts") => Mode::AllWords,
            Some("rerank") => Mode::AnyWord,
            Some(other) => {
                return Err(format!(
                    "unsupported mode `{other}`: the data store searches by words, so use `fts` (records with all \
                     of them) or `rerank` (records with any of them, best first)"
                ));
            }
        };
        let limit = arguments.typed::<std::num::NonZeroUsize>("limit", "a whole number above 0")?;
        let permissive = arguments.typed("permissive_filters", "true or false")?.unwrap_or(false);
        let mut filters: Arguments = arguments.typed("filters", "an object")?.unwrap_or_default();
        let tags = match (arguments.list("domain_tags")?, filters.list("domain_tags")?) {
            (Some(_), Some(_)) => return Err("`domain_tags` is given twice, as an argument and in `filters`".into()),
            (outer, inner) => outer.or(inner).unwrap_or_default(),
        };
        // Ignoring a filter would return records that the skill meant to leave out.
        if !permissive && let Some(name) = arguments.0.keys().chain(filters.0.keys()).next() {
            return Err(format!(
                "unsupported filter or argument `{name}`: data_read takes query, mode and limit, and filters only \
                 by domain_tags; permissive_filters=true ignores other filters"
            ));
        }
        let text = text.ok_or("data_read needs `query`, and it must not be empty")?;
        if text.len() > MAX_QUERY_BYTES {
            return Err(format!("`query` has {} bytes, and the limit is {MAX_QUERY_BYTES}", text.len()));
        }
        Ok(Self { text, mode, limit: limit.map_or(DEFAULT_LIMIT, usize::from), tags })
    }
}

/// The arguments that have not been taken yet.
#[derive(Default, Deserialize)]
#[serde(transparent)]
struct Arguments(Object);

impl Arguments {
    /// Empty text counts as absent too, for that is how a skill leaves an input unset.
    fn text(&mut self, name: &str) -> Option<String> {
        let value = self.0.shift_remove(name).filter(|value| value.get() != "null")?;
        Some(text_of(&value)).filter(|text| !text.is_empty())
    }

    fn typed<T: DeserializeOwned>(&mut self, name: &str, expected: &str) -> Result<Option<T>, String> {
        let Some(text) = self.text(name) else { return Ok(None) };
        serde_json::from_str(&text).map_err(|_| mistyped(name, expected, &text))
    }

    /// A list of names, or a single one.
    fn list(&mut self, name: &str) -> Result<Option<Vec<String>>, String> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let items = match serde_json::from_str::<Box<RawValue>>(&text) {
            Ok(json) if json.get().starts_with(['[', '{']) => serde_json::from_str::<Vec<Box<RawValue>>>(json.get()),
            _ => return Ok(Some(vec![text])),
        };
        match items {
            Ok(items) if !items.iter().any(|item| item.get().starts_with(['[', '{', 'n'])) => {
                Ok(Some(items.iter().map(|item| text_of(item)).collect()))
            }
            _ => Err(mistyped(name, "text or a list of texts", &text)),
        }
    }
}

/// The content of a JSON string, or the JSON of anything else.
fn text_of(value: &RawValue) -> String {
    serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned())
}

fn mistyped(name: &str, expected: &str, text: &str) -> String {
    // A long value is left out and not cut short, since half of a secret would get past the scrubber.
    let found = if text.len() <= 80 { format!(", not `{text}`") } else { String::new() };
    format!("`{name}` must be {expected}{found}")
}
