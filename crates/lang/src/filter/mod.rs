//! The filters of `${VAR|filter:"argument"}`.

mod lists;
mod numbers;

use std::cmp::Ordering;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::failure::{Class, Failure};
use crate::suggest::excerpt;
use crate::value::{Text, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    Url,
    Shell,
    Json,
    Trim,
    Length,
    Contains,
    Fallback,
    Isodate,
    Head,
    Tail,
    Lines,
    Pluck,
    Split,
    Join,
    Lower,
    Upper,
    Sort,
    Unique,
    First,
    Last,
    Keys,
    Sum,
    Min,
    Max,
    Add,
    Where,
}

/// A filter as the manual describes it.
#[derive(Debug)]
pub struct FilterInfo {
    pub filter: Filter,
    pub name: &'static str,
    /// An example of the argument, if it takes one.
    pub argument: Option<&'static str>,
    pub summary: &'static str,
}

const fn info(filter: Filter, name: &'static str, argument: Option<&'static str>, summary: &'static str) -> FilterInfo {
    FilterInfo { filter, name, argument, summary }
}

pub const FILTERS: [FilterInfo; 26] = [
    info(Filter::Url, "url", None, "percent-encodes one part of a URL"),
    info(Filter::Shell, "shell", None, "quotes for bash; needed only under `unsafe=true`"),
    info(Filter::Json, "json", None, "as JSON; text that already is a JSON object or list stays as it is"),
    info(Filter::Trim, "trim", None, "without white space at either end"),
    info(Filter::Length, "length", None, "items of a list, characters of a text"),
    info(Filter::Contains, "contains", Some("x"), "`true` if a list has the item or a text the part, else empty"),
    info(Filter::Fallback, "fallback", Some("x"), "the argument, if the value is missing, null, blank or `[]`"),
    info(Filter::Isodate, "isodate", None, "Unix seconds (milliseconds from 10^12) or a date as ISO 8601 in UTC"),
    info(Filter::Head, "head", Some("5"), "the first lines, or items of a list"),
    info(Filter::Tail, "tail", Some("5"), "the last ones"),
    info(Filter::Lines, "lines", Some("2-4"), "a range of lines, counted from 1"),
    info(Filter::Pluck, "pluck", Some("id"), "that field of each object in a list, where it is not null"),
    info(
        Filter::Where,
        "where",
        Some("state=open"),
        "the objects whose field is that text; also `!=`, and `<`, `<=`, `>`, `>=` on numbers",
    ),
    info(
        Filter::Split,
        "split",
        Some(","),
        r#"a list of the parts; `"\n"` gives lines, `" "` words, and empty text no part"#,
    ),
    info(Filter::Join, "join", Some(", "), "the items of a list as one text"),
    info(Filter::Lower, "lower", None, "in lower case; of a list, each text in it"),
    info(Filter::Upper, "upper", None, "in upper case, likewise"),
    info(
        Filter::Sort,
        "sort",
        None,
        r#"in rising order, as numbers if all are; `sort:"qty"` goes by a field, and `sort:"-qty"` falls"#,
    ),
    info(Filter::Unique, "unique", None, "without repeats"),
    info(Filter::First, "first", None, "the first item; of an empty list, a missing value"),
    info(Filter::Last, "last", None, "the last item, likewise"),
    info(Filter::Keys, "keys", None, "the names of an object's fields"),
    info(Filter::Sum, "sum", None, "the total of a list, in exact decimals"),
    info(Filter::Min, "min", None, "the least number of a list; of an empty one, a missing value"),
    info(Filter::Max, "max", None, "the greatest, likewise"),
    info(Filter::Add, "add", Some("1"), r#"the number plus the argument; `add:"-${N}"` subtracts"#),
];

/// What JavaScript's `encodeURIComponent` escapes.
const URL_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

impl Filter {
    pub fn named(name: &str) -> Option<Self> {
        FILTERS.iter().find(|info| info.name == name).map(|info| info.filter)
    }

    /// `None` is a missing value.
    pub fn apply(self, value: Value, argument: &str) -> Result<Option<Value>, Failure> {
        if matches!(value, Value::Unknown(_)) {
            return Ok(Some(value));
        }
        let needs_items = matches!(self, Self::Sum | Self::Min | Self::Max | Self::Sort | Self::Where | Self::Pluck);
        if let (true, Value::List(list)) = (needs_items, &value)
            && let Some(unknown) = list.items().iter().find(|item| matches!(item, Value::Unknown(_)))
        {
            return Ok(Some(unknown.clone()));
        }
        let count = |text: &str| text.trim().parse::<usize>().unwrap_or(0);
        let list = || value.to_list().ok_or_else(|| mismatch(self.name(), "a list", &value));
        Ok(Some(match self {
            Self::Url => url_encode(&value.to_text()).into(),
            Self::Shell => shell_quote(&value.to_text()).into(),
            Self::Json if holds_json_structure(&value) => value,
            Self::Json => value.to_json().into(),
            Self::Trim => value.to_text().trim().into(),
            Self::Length => match (value.to_list(), value.as_str()) {
                (Some(list), _) => list.items().len().into(),
                (None, Some(text)) => text.chars().count().into(),
                (None, None) => return Err(mismatch("length", "a list or text", &value)),
            },
            Self::Contains => {
                let found =
                    value.to_list().map_or_else(|| value.to_text().contains(argument), |it| it.contains(argument));
                if found { "true" } else { "" }.into()
            }
            Self::Fallback if value.is_blank() && argument == "[]" => Value::list([] as [Value; 0]),
            Self::Fallback if value.is_blank() => argument.into(),
            Self::Fallback => value,
            Self::Isodate => isodate(&value).ok_or_else(|| mismatch("isodate", "Unix time or a date", &value))?.into(),
            Self::Head | Self::Tail if matches!(value, Value::List(_)) => {
                let (list, count) = (list()?, count(argument));
                let from = if self == Self::Tail { list.items().len().saturating_sub(count) } else { 0 };
                Value::list(list.items().iter().skip(from).take(count).cloned())
            }
            Self::Head => lines(&value.to_text(), 0, count(argument)),
            Self::Tail => {
                let text = value.to_text();
                lines(&text, text.lines().count().saturating_sub(count(argument)), usize::MAX)
            }
            Self::Lines => {
                let range =
                    argument.split_once('-').and_then(|(from, to)| Some((from.trim().parse().ok()?, count(to))));
                let (from, to): (usize, usize) = range.unwrap_or_default();
                lines(&value.to_text(), from.saturating_sub(1), to)
            }
            Self::Pluck => {
                let list = value.to_list().ok_or_else(|| mismatch("pluck", "a list of objects", &value))?;
                let fields = list.items().iter().filter_map(|item| item.as_object()?.get(argument));
                Value::list(fields.filter(|field| **field != Value::Null).cloned())
            }
            Self::Where => lists::matching(list()?.items(), argument)?,
            Self::Split => lists::split(&value, argument)?,
            Self::Join => lists::join(list()?.items(), argument)?,
            Self::Lower => recase(&value, str::to_lowercase),
            Self::Upper => recase(&value, str::to_uppercase),
            Self::Sort => lists::sort(list()?.items(), argument)?,
            Self::Unique => lists::unique(list()?.items()),
            Self::First => return Ok(list()?.items().first().cloned()),
            Self::Last => return Ok(list()?.items().last().cloned()),
            Self::Keys => {
                let object =
                    value.as_str().and_then(|text| Value::from_json(text).ok()).unwrap_or_else(|| value.clone());
                Value::list(object.as_object().ok_or_else(|| mismatch("keys", "an object", &value))?.keys().cloned())
            }
            Self::Sum => numbers::sum("sum", list()?.items())?,
            Self::Min => return numbers::extreme("min", list()?.items(), Ordering::Less),
            Self::Max => return numbers::extreme("max", list()?.items(), Ordering::Greater),
            Self::Add => numbers::sum("add", &[value, argument.trim().strip_prefix("--").unwrap_or(argument).into()])?,
        }))
    }

    pub fn name(self) -> &'static str {
        FILTERS.iter().find(|info| info.filter == self).map_or("", |info| info.name)
    }
}

pub fn url_encode(text: &str) -> Text {
    ecow::eco_format!("{}", utf8_percent_encode(text, URL_COMPONENT))
}

fn recase(value: &Value, change: fn(&str) -> String) -> Value {
    match value {
        Value::List(list) => {
            Value::list(list.items().iter().map(|it| it.as_str().map_or(it.clone(), |text| change(text).into())))
        }
        other => change(&other.to_text()).into(),
    }
}

/// One word for a POSIX shell.
pub fn shell_quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Milliseconds since 1970 in ISO 8601.
pub fn iso_time(unix_ms: i64) -> Option<Text> {
    jiff::Timestamp::from_millisecond(unix_ms).ok().map(|time| ecow::eco_format!("{time:.3}"))
}

fn isodate(value: &Value) -> Option<Text> {
    if let Some(number) = value.to_number() {
        let number = number.to_f64();
        return iso_time(if number >= 1e12 { number } else { number * 1000.0 }.round() as i64);
    }
    let text = value.as_str()?.trim();
    let without_offset = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    let from_mail = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
    iso_time(text.parse::<jiff::Timestamp>().ok().or_else(without_offset).or_else(from_mail)?.as_millisecond())
}

fn holds_json_structure(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.trim_start().starts_with(['{', '[']) && Value::from_json(text).is_ok())
}

fn lines(text: &str, from: usize, to: usize) -> Value {
    text.lines().take(to).skip(from).collect::<Vec<_>>().join("\n").into()
}

fn mismatch(filter: &str, wanted: &str, value: &Value) -> Failure {
    let got = format!("{}: {}", value.kind(), excerpt(&value.to_text()));
    Failure::new(Class::TypeMismatch, format!("`|{filter}` needs {wanted}, but got {got}"))
        .remedy("Apply the filter to the field that holds such a value, as in `${R.items|length}`.")
}
