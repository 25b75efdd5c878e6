//! One definition's text, read as far as its syntax.

mod lenient;
mod node;
mod status;

use std::ops::Range;

pub(crate) use node::{Fault, Node, Shape};
use skillfile_lang::{Text, Value, limits};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Yaml,
    Json,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Markdown => "md",
            Self::Yaml => "yaml",
            Self::Json => "json",
        }
    }
}

#[derive(Debug)]
pub struct Source {
    /// Without a BOM, and with LF line ends.
    pub text: String,
    pub format: Format,
    /// The front matter, or the whole text.
    keys: Range<usize>,
    body: Range<usize>,
    pub(crate) root: Node,
    pub(crate) fault: Option<Fault>,
    /// The text as it was given, where that differs.
    original: Option<String>,
    /// False if the text is not all that the file holds.
    pub is_intact: bool,
}

impl Source {
    /// The format is told from the text.
    pub fn parse(given: String) -> Self {
        let is_clean = !given.starts_with('\u{feff}') && !given.contains('\r');
        let (text, original) = match is_clean {
            true => (given, None),
            false => (normalised(&given), Some(given)),
        };
        let (format, keys, body) = layout(&text);
        let first_line = 1 + text[..keys.start].matches('\n').count();
        let too_large =
            || Fault { line: 1, message: format!("it is over the limit of {} MiB", limits::SOURCE_BYTES >> 20) };
        let is_intact = text.len() <= limits::SOURCE_BYTES;
        let escaped = (is_intact && format == Format::Json).then(|| escaped_json(&text)).flatten();
        let readable = escaped.as_deref().unwrap_or(&text[keys.clone()]);
        let (root, fault) = match if is_intact { lenient::parse(readable, first_line) } else { Err(too_large()) } {
            // YAML takes a `//` comment for the start of the key after it.
            Ok(root)
                if format == Format::Json
                    && root.entries().iter().any(|(key, _)| key.starts_with("//") && key.contains('"')) =>
            {
                (root, json_fault(&text))
            }
            Ok(root) => (root, None),
            Err(fault) if is_intact && (format == Format::Json || text.trim_start().starts_with("//")) => {
                (Node::default(), json_fault(&text).or(Some(fault)))
            }
            Err(fault) if is_intact => {
                (Node::default(), no_break_fault(&text[keys.clone()], first_line).or(Some(fault)))
            }
            Err(fault) => (Node::default(), Some(fault)),
        };
        Self { text, format, keys, body, root, fault, original, is_intact }
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(
            |error| {
                let bytes = error.as_bytes();
                let line = 1 + bytes.iter().take(error.utf8_error().valid_up_to()).filter(|it| **it == b'\n').count();
                let fault = Some(Fault { line, message: "the file is not UTF-8 text; save it as that".to_owned() });
                Self { fault, is_intact: false, ..Self::parse(String::from_utf8_lossy(bytes).into_owned()) }
            },
            Self::parse,
        )
    }

    /// Whether a text of unknown origin is meant as a definition rather than as a script.
    pub fn is_definition(text: &str) -> bool {
        let text = &normalised(text);
        let (format, keys, body) = layout(text);
        let has = |part: &str, start: &str| part.lines().any(|line| line.starts_with(start));
        let has_value = |line: &str| line.strip_prefix("name:").is_some_and(|value| !value.trim().is_empty());
        let (keys, body) = (&text[keys], &text[body]);
        match format {
            Format::Json => keys.contains("\"name\"") && !has(keys, "# "),
            Format::Markdown => has(keys, "name:") && !body.trim_start().starts_with("# Skill:"),
            Format::Yaml => keys.lines().any(has_value) && !has(keys, "# Skill:"),
        }
    }

    pub fn original(&self) -> &str {
        self.original.as_deref().unwrap_or(&self.text)
    }

    pub fn name(&self) -> Option<&Text> {
        self.root.get("name")?.scalar()
    }

    pub fn parent(&self) -> Option<&Text> {
        self.root.get("extends")?.scalar()
    }

    pub fn body(&self) -> &str {
        self.text[self.body.clone()].trim()
    }

    /// Its keys, without the body. The error has a line and a cause.
    pub fn to_value(&self) -> Result<Value, (usize, String)> {
        self.fault.as_ref().map_or_else(|| Ok(self.root.to_value()), |fault| Err((fault.line, fault.message.clone())))
    }

    /// The lines on which an unquoted reply or description is cut at a `#` that does not look like a comment.
    pub(crate) fn cut_lines(&self) -> impl Iterator<Item = usize> {
        let is_cut = |line: &str| {
            let entry = line.trim_start_matches([' ', '-']).split_once(": ");
            entry.is_some_and(|(key, value)| {
                ["default", "response", "description"].contains(&key)
                    && !value.trim_start().starts_with(['"', '\'', '|', '>'])
                    && value.split_once(" #").is_some_and(|(_, rest)| rest.starts_with(char::is_alphanumeric))
            })
        };
        let keys = Some(&self.text[..self.keys.end]).filter(|keys| keys.contains('#')).unwrap_or_default();
        keys.lines().zip(1..).filter(move |(line, _)| is_cut(line)).map(|(_, number)| number)
    }

    /// Where a line starts and ends.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let start = self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        start..start + self.text[start..].find('\n').unwrap_or(self.text.len() - start)
    }
}

fn normalised(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// The parser is YAML's, which takes some characters only as escapes that JSON takes as they are.
fn escaped_json(text: &str) -> Option<String> {
    let needs_escape = |letter| matches!(letter, '\u{7f}'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    let spelt = |letter| if needs_escape(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.into() };
    (text.contains(needs_escape) && json_fault(text).is_none()).then(|| text.chars().map(spelt).collect())
}

/// A fault in JSON is put in JSON's terms, though the parser that has found it is YAML's.
fn json_fault(text: &str) -> Option<Fault> {
    let error = serde_json::from_str::<serde::de::IgnoredAny>(text).err()?;
    Some(Fault {
        line: error.line(),
        message: format!("it is not JSON, which has no comments or trailing commas: {error}"),
    })
}

/// It looks like a space, and the parser stumbles only later.
fn no_break_fault(keys: &str, first_line: usize) -> Option<Fault> {
    let has_one = |line: &str| {
        let entry = line.trim_start_matches([' ', '-']);
        entry.starts_with('\u{a0}') || entry.split_once(':').is_some_and(|(_, value)| value.starts_with('\u{a0}'))
    };
    let line = first_line + keys.lines().position(has_one)?;
    Some(Fault { line, message: "it has a no-break space (U+00A0) where YAML needs a plain one".to_owned() })
}

/// Only a whole `---` line is a fence, so one inside a value ends nothing.
fn layout(text: &str) -> (Format, Range<usize>, Range<usize>) {
    let (start, end) = (text.len() - text.trim_start_matches(['\n', '\r', ' ', '\t']).len(), text.len());
    let mut offset = start;
    let mut lines = text[start..].split_inclusive('\n').map(|line| {
        offset += line.len();
        (line.trim_end() == "---", offset - line.len()..offset)
    });
    match lines.next() {
        Some((true, opening)) => match lines.find(|(is_fence, _)| *is_fence) {
            Some((_, closing)) => (Format::Markdown, opening.end..closing.start, closing.end..end),
            None => (Format::Yaml, 0..end, end..end),
        },
        _ => (if text[start..].starts_with('{') { Format::Json } else { Format::Yaml }, 0..end, end..end),
    }
}
