//! What a valid value looks like. An error says what the value must be, and does not repeat it.

use std::net::IpAddr;

pub(crate) type Parsed<T> = Result<T, String>;

pub(crate) fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

fn text_if(valid: bool, text: &str, expected: &str) -> Parsed<String> {
    if valid { Ok(text.to_owned()) } else { Err(format!("must be {expected}")) }
}

pub(crate) fn text(text: &str) -> Parsed<String> {
    Ok(text.to_owned())
}

pub(crate) fn boolean(text: &str) -> Parsed<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err("must be true or false (or 1/0, yes/no, on/off)".to_owned()),
    }
}

pub(crate) fn one_of<T: Copy>(choices: &[(&str, T)]) -> impl Fn(&str) -> Parsed<T> {
    move |text| {
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, value)| *value);
        chosen.ok_or_else(|| format!("must be one of {}", choices.iter().map(|it| it.0).collect::<Vec<_>>().join(", ")))
    }
}

pub(crate) fn positive_number(text: &str) -> Parsed<f64> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or_else(|| "must be a positive number".to_owned())
}

/// JSON writers may spell a whole number as `30.0` or `3e5`.
fn whole_number(text: &str, max: u32) -> Parsed<u32> {
    let number = positive_number(text).ok().filter(|number| number.fract() == 0.0 && *number <= f64::from(max));
    number.map(|number| number as u32).ok_or_else(|| format!("must be a whole number from 1 to {max}"))
}

pub(crate) fn count(text: &str) -> Parsed<u32> {
    whole_number(text, u32::MAX)
}

pub(crate) fn port(text: &str) -> Parsed<u16> {
    whole_number(text, u16::MAX.into()).map(|port| port as u16)
}

pub(crate) fn host(text: &str) -> Parsed<String> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let is_name = text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b));
    let valid = is_name || bare.parse::<IpAddr>().is_ok();
    text_if(valid, &bare.to_ascii_lowercase(), "a host name or an IP address, with no scheme or port")
}

pub(crate) fn http_url(text: &str) -> Parsed<String> {
    let valid = text.split_once("://").is_some_and(|(scheme, rest)| {
        matches!(scheme.to_ascii_lowercase().as_str(), "http" | "https") && rest.starts_with(|c| c != '/')
    });
    text_if(valid, text, "a URL that starts with http:// or https://")
}

pub(crate) fn header_name(text: &str) -> Parsed<String> {
    let valid = !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&b));
    text_if(valid, text, "an HTTP header name, such as X-Agent-Id")
}
