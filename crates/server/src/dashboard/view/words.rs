//! Numbers, times and other people's text, as they are shown.

use maud::{Markup, html};
use skillfile_lang::filter::iso_time;
use skillfile_lang::{Value, visible};

/// Of one value on a page.
const SHOWN_BYTES: usize = 8000;

pub(in crate::dashboard) fn number(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", self::number(thousands), number % 1000),
    }
}

pub(in crate::dashboard) fn count(amount: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(amount), if amount == 1 { "" } else { "s" })
}

pub(in crate::dashboard) fn duration(ms: i64) -> String {
    match ms {
        ..1 => "<1 ms".to_owned(),
        1..1000 => format!("{ms} ms"),
        1000..60_000 => format!("{:.1} s", ms as f64 / 1000.0),
        60_000..3_600_000 => format!("{} min", ms / 60_000),
        _ => format!("{:.1} h", ms as f64 / 3_600_000.0),
    }
}

/// In UTC, to the minute.
pub(in crate::dashboard) fn utc(unix_ms: i64) -> String {
    format!("{} UTC", iso_time(unix_ms).unwrap_or_default().get(..16).unwrap_or_default().replace('T', " ").as_str())
}

/// The script says how long ago that was.
pub(in crate::dashboard) fn ago(unix_ms: i64) -> Markup {
    html! { time.ago datetime=(iso_time(unix_ms).unwrap_or_default().as_str()) { (utc(unix_ms)) } }
}

/// The script puts it in the reader's zone.
pub(in crate::dashboard) fn moment(unix_ms: i64) -> Markup {
    html! { time datetime=(iso_time(unix_ms).unwrap_or_default().as_str()) { (utc(unix_ms)) } }
}

/// The first `letters` of a text, on one line.
pub(in crate::dashboard) fn short(text: &str, letters: usize) -> String {
    match text.char_indices().nth(letters) {
        Some((end, _)) => format!("{}…", visible::line(&text[..end])),
        None => visible::line(text),
    }
}

/// One of our own messages, whose backticks mark code. Nothing in it is hidden.
pub(in crate::dashboard) fn prose(text: &str) -> Markup {
    let text = visible::exact(&text.replace('\n', " "));
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_paired {
            @for (index, piece) in text.split('`').enumerate() {
                @if index % 2 == 1 { code { (piece) } } @else { (piece) }
            }
        } @else { (text) }
    }
}

pub(in crate::dashboard) fn block(text: &str) -> Markup {
    let start = &text[..text.floor_char_boundary(SHOWN_BYTES)];
    html! {
        pre.value tabindex="0" { (visible::lines(start)) }
        @if start.len() < text.len() {
            p.muted { "The start of " (count(text.len(), "byte")) ". " code { "skillfile show --json" } " has all." }
        }
    }
}

pub(in crate::dashboard) fn value(value: &Value) -> Markup {
    match value.as_str() {
        Some(text) => block(text),
        None if value.weight() > SHOWN_BYTES => block(&value.to_json()),
        None => block(&serde_json::to_string_pretty(value).unwrap_or_else(|_| value.to_json())),
    }
}
