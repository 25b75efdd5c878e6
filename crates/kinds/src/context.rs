//! The caller's language and time.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use skillfile_lang::Value;
use skillfile_lang::body::SkillContext;

const LANGUAGES: [(&str, &str); 21] = [
    ("zh-tw", "Traditional Chinese"),
    ("zh-hk", "Traditional Chinese"),
    ("zh", "Simplified Chinese"),
    ("en", "English"),
    ("es", "Spanish"),
    ("ja", "Japanese"),
    ("ko", "Korean"),
    ("fr", "French"),
    ("de", "German"),
    ("pt", "Portuguese"),
    ("it", "Italian"),
    ("ru", "Russian"),
    ("ar", "Arabic"),
    ("th", "Thai"),
    ("vi", "Vietnamese"),
    ("id", "Indonesian"),
    ("ms", "Malay"),
    ("hi", "Hindi"),
    ("tr", "Turkish"),
    ("nl", "Dutch"),
    ("pl", "Polish"),
];

/// In English. A locale that is not known stands for itself.
pub fn language_name(locale: &str) -> &str {
    let tag = locale.to_lowercase().replace('_', "-");
    let fits =
        |known: &str| tag.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.']));
    LANGUAGES.into_iter().find(|(known, _)| fits(known)).map_or(locale, |(_, name)| name)
}

/// An IANA name, or an offset such as `+08:00`. Empty means the host's.
pub fn time_zone(name: &str) -> Option<TimeZone> {
    let offset = || {
        let offset = name.trim_start_matches("UTC").trim_start_matches("GMT");
        let sign = [('+', 1), ('-', -1)].into_iter().find(|(sign, _)| offset.starts_with(*sign))?.1;
        let (hours, minutes) = offset[1..].split_once(':').unwrap_or((&offset[1..], "0"));
        let seconds = i32::from(hours.parse::<u8>().ok()?) * 3600 + i32::from(minutes.parse::<u8>().ok()?) * 60;
        Offset::from_seconds(sign * seconds).ok().map(TimeZone::fixed)
    };
    if name.is_empty() { Some(TimeZone::system()) } else { TimeZone::get(name).ok().or_else(offset) }
}

/// What `get_current_time` gives.
pub fn clock(context: &SkillContext, now_ms: i64) -> Value {
    let now = Timestamp::from_millisecond(now_ms).unwrap_or_default();
    let local = now.to_zoned_datetime(time_zone(&context.timezone).unwrap_or(TimeZone::UTC));
    let tomorrow = local.date().tomorrow().unwrap_or_default();
    let fields = [
        ("local_time", local.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()),
        ("weekday", local.strftime("%A").to_string()),
        ("timezone", zone_name(context)),
        ("utc_time", now.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()),
        ("tomorrow", tomorrow.to_string()),
        ("day_after_tomorrow", tomorrow.tomorrow().unwrap_or_default().to_string()),
    ];
    Value::object(fields.map(|(name, text)| (name, text.into())))
}

pub(crate) fn zone_name(context: &SkillContext) -> String {
    match context.timezone.as_str() {
        "" => TimeZone::system().iana_name().unwrap_or("UTC").to_owned(),
        given => given.to_owned(),
    }
}

/// Built-in replies come in these.
#[derive(Clone, Copy)]
pub(crate) enum Language {
    English,
    Chinese,
    Spanish,
}

impl Language {
    pub(crate) fn of(context: &SkillContext) -> Self {
        match context.locale.split(['-', '_', '.']).next().unwrap_or_default() {
            tag if tag.eq_ignore_ascii_case("zh") => Self::Chinese,
            tag if tag.eq_ignore_ascii_case("es") => Self::Spanish,
            _ => Self::English,
        }
    }

    /// One of three wordings, with each `{0}`, `{1}`… filled in.
    pub(crate) fn say(self, wordings: [&str; 3], values: &[&str]) -> String {
        fill(wordings[self as usize], |name| values.get(name.parse::<usize>().ok()?).map(|value| (*value).into()))
    }
}

/// Replaces each `{name}` that is known, and leaves all other braces. A value is never read as a template.
pub(crate) fn fill(template: &str, value: impl Fn(&str) -> Option<skillfile_lang::Text>) -> String {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((value(name)?, rest))) {
            Some((value, rest)) => text.extend([&value, rest]),
            None => text.extend(["{", piece]),
        }
    }
    text
}
