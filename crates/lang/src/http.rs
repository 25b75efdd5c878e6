//! The rules of `http()` that need no network: how values enter a URL, and what a response means.

use std::time::Duration;

use serde::Serialize;

use crate::effect::{Argument, Arguments, Piece, Sealed};
use crate::failure::{Class, Failure};
use crate::filter::{Filter, url_encode};
use crate::suggest::{excerpt, shortened};
use crate::tree::{Part, Ref, Template};
use crate::value::{Text, Value};

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

#[derive(Debug, Serialize)]
pub struct Request {
    pub method: &'static str,
    /// Values are encoded already. A secret is not, and is the start of the URL if it comes first.
    pub url: Sealed,
    #[serde(skip_serializing_if = "Arguments::is_empty")]
    pub headers: Arguments,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json: Option<Argument>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Sealed>,
    #[serde(skip)]
    pub check: bool,
}

pub fn method(text: &str) -> Result<&'static str, Failure> {
    METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(text)).ok_or_else(|| {
        Failure::new(Class::InvalidInput, format!("`{}` is not an HTTP method", excerpt(text)))
            .remedy(format!("The methods are {}.", METHODS.join(", ")))
    })
}

pub fn is_mutation(method: &str) -> bool {
    !matches!(method, "GET" | "HEAD")
}

impl Request {
    /// A response of `status`, `headers` and `body` as the op's result, or as its failure.
    pub fn judge(&self, response: Value, retry_after: Option<Duration>) -> Result<Value, Failure> {
        let status = response.get("status").and_then(Value::to_number).map_or(0, |it| it.to_f64() as u16);
        if !self.check || (200..300).contains(&status) {
            return Ok(response);
        }
        let said = response.get("body").map(Value::to_text).filter(|body| !body.trim().is_empty());
        let said = said.map(|body| format!(": {}", shortened(body.trim(), 300))).unwrap_or_default();
        let failure = Failure::op(format!(
            "{} {} was answered with {status}{said}",
            self.method,
            shortened(&self.url.to_string(), 200)
        ))
        .remedy("To go on whatever the status, add `check=false` and read `.status`.");
        // Apart from 503, a server or a gateway says this whether or not the change was made.
        let uncertain = is_mutation(self.method) && status >= 500 && status != 503;
        let permanent = is_mutation(self.method) && status < 500 && !matches!(status, 408 | 425 | 429);
        Err(Failure { uncertain, permanent, ..failure.retry_after(retry_after) })
    }
}

/// Adds `json`, if the body is that. It is left out of the journal, which would hold the body twice.
pub(crate) fn with_json(response: Value) -> Value {
    let parsed =
        response.get("body").and_then(|body| Value::from_json(body.as_str()?.trim_start_matches('\u{feff}')).ok());
    match (response.as_object(), parsed) {
        (Some(fields), Some(json)) => Value::object(fields.clone().into_iter().chain([("json".into(), json)])),
        _ => response,
    }
}

/// Builds a URL in which a value fills only the place that the author left for it. `None` from `value` stands for a
/// value that is not known, as in a dry run.
pub(crate) fn url(
    template: &Template,
    mut value: impl FnMut(&Ref) -> Result<Option<Text>, Failure>,
) -> Result<Sealed, Failure> {
    // `shape` is the URL so far, with `x` for all that a value must not be able to end.
    let (mut pieces, mut shape) = (Vec::new(), String::new());
    for (index, part) in template.parts.iter().enumerate() {
        let following = match template.parts.get(index + 1) {
            Some(Part::Text(text)) => text.as_str(),
            Some(_) => "x",
            None => "",
        };
        let place = Place::after(&shape);
        let (piece, text) = match part {
            Part::Text(text) => (Piece::Text(text.clone()), text.clone()),
            Part::Secret(name) => match place {
                Place::Authority => return Err(misplaced("a secret cannot be part of a URL's host")),
                Place::Start => (Piece::Secret(name.text.clone()), "x://x".into()),
                _ => (Piece::Secret(name.text.clone()), "x".into()),
            },
            Part::Ref(reference) => match value(reference)? {
                None => {
                    let text: Text = if place == Place::Start { "https://unknown" } else { "unknown" }.into();
                    fill(place, &shape, following, None, reference)?;
                    (Piece::Text(text.clone()), text)
                }
                Some(text) => {
                    fill(place, &shape, following, Some(&text), reference).map(|it| (Piece::Text(it.clone()), it))?
                }
            },
        };
        let goes_on_in_host =
            place == Place::Start && !matches!(part, Part::Text(_)) && Place::after(&text) == Place::Authority;
        if goes_on_in_host && !following.is_empty() && !following.starts_with(['/', '?', '#']) {
            return Err(misplaced("what follows the start of this URL would become part of its host"));
        }
        shape.push_str(&text);
        pieces.push(piece);
    }
    // A URL parser skips further slashes, and would take the start of the path for the host.
    let rest = shape.split_once("://").map_or("", |(_, rest)| rest);
    if !rest.starts_with(|it: char| it.is_alphanumeric() || "[_%".contains(it)) {
        return Err(Failure::new(Class::InvalidInput, "the URL has no host after its `://`"));
    }
    Ok(Sealed(pieces))
}

/// All that can be told from the source.
pub(crate) fn check_url(template: &Template) -> Result<(), Failure> {
    let starts_well = |text: &str| {
        ["http://", "https://"]
            .iter()
            .any(|it| text.get(..it.len()).is_some_and(|start| start.eq_ignore_ascii_case(it)))
    };
    match template.parts.first() {
        Some(Part::Text(text)) if starts_well(text) => {}
        None | Some(Part::Text(_)) => {
            return Err(Failure::new(Class::InvalidInput, "a URL starts with `https://` or `http://`")
                .remedy("Add one of those."));
        }
        Some(_) => {}
    }
    url(template, |_| Ok(None)).map(drop)
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Start,
    Authority,
    Path,
    Query,
}

impl Place {
    fn after(url: &str) -> Self {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        match () {
            () if url.is_empty() => Self::Start,
            () if rest.contains(['?', '#']) => Self::Query,
            () if rest.contains('/') => Self::Path,
            () => Self::Authority,
        }
    }
}

/// The text for a value between `before` and `following`. Without a value, only the place is checked.
fn fill(place: Place, before: &str, following: &str, value: Option<&str>, reference: &Ref) -> Result<Text, Failure> {
    let name = &reference.var.name;
    let unfit = |rule: &str| {
        let message =
            format!("`{name}` is `{}`, but at its place in the URL {rule}", excerpt(value.unwrap_or_default()));
        Err(Failure::new(Class::InvalidInput, message))
    };
    let ends_part = following.is_empty() || following.starts_with(['/', '?', '#']);
    if place == Place::Authority {
        // The whole host, its first label, or the port.
        let (marks, rule): (&str, _) = match before {
            _ if before.ends_with("://") && ends_part => ("-._:[]", "it must be a host"),
            _ if before.ends_with("://") && following.starts_with(':') => ("-._", "it must be a host"),
            _ if before.ends_with(':') && ends_part => ("", "it must be a port"),
            _ if following.split(['/', '?', '#']).next().is_some_and(|rest| rest.contains('.')) => {
                ("-_", "it must be one label of a host name")
            }
            _ => return Err(misplaced(&format!("here `{name}` could change the URL's host"))),
        };
        let fits =
            |text: &str| !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it));
        return if value.is_none_or(fits) { Ok(value.unwrap_or_default().into()) } else { unfit(rule) };
    }
    let Some(value) = value else { return Ok(Text::new()) };
    let is_encoded = reference.filters.last().is_some_and(|call| call.filter == Some(Filter::Url));
    let segment = || {
        [
            before.rsplit('/').next().unwrap_or_default(),
            value,
            following.split(['/', '?', '#']).next().unwrap_or_default(),
        ]
    };
    match place {
        Place::Start if Place::after(value) == Place::Query && following.starts_with('/') => {
            unfit("it cannot have a query")
        }
        Place::Start if !value.contains("://") => unfit("it must start with `https://` or `http://`"),
        Place::Start => Ok(value.trim().into()),
        Place::Path if matches!(segment().concat().as_str(), "" | "." | "..") => unfit("that would name another path"),
        _ if is_encoded => Ok(value.into()),
        _ => Ok(url_encode(value)),
    }
}

fn misplaced(message: &str) -> Failure {
    Failure::new(Class::InvalidInput, message).remedy(
        "Put a `/` before it. A value may also be the whole URL, its start, its host, a label of that, or its port.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Skill;
    use crate::tree::Action;

    fn build(written: &str, value: &str) -> Result<String, String> {
        let skill = Skill::parse(&format!("# Vars: X\nmain:\n    http(url=\"{written}\")\ndefault: main"));
        if let Some(problem) = skill.problems.first() {
            return Err(problem.message.clone());
        }
        let Some(Action::Http(http)) = skill.targets[0].body[0].as_call().map(|it| &it.action) else { unreachable!() };
        url(&http.url, |_| Ok(Some(value.into()))).map(|it| it.to_string()).map_err(|it| it.message)
    }

    #[test]
    fn a_value_fills_its_place_and_no_more() {
        for (written, value, expected) in [
            ("https://a.test/u/${X}/x", "../b?c=d#e", "https://a.test/u/..%2Fb%3Fc%3Dd%23e/x"),
            ("https://a.test/?q=${X}&n=1", "é &n=2", "https://a.test/?q=%C3%A9%20%26n%3D2&n=1"),
            ("https://a.test?q=${X}", "", "https://a.test?q="),
            ("https://a.test/${X|url}", "a%20b", "https://a.test/a%20b"),
            ("https://a.test/${X}", "%2e%2e", "https://a.test/%252e%252e"),
            ("${X}", "https://a.test/p?q=1", "https://a.test/p?q=1"),
            ("${X}/v1", "http://a.test:81", "http://a.test:81/v1"),
            ("https://${X}.a.test/", "eu-1", "https://eu-1.a.test/"),
            ("https://${X}/p", "a.test:81", "https://a.test:81/p"),
            ("http://a.test:${X}/", "81", "http://a.test:81/"),
            ("{{secret.URL}}/${X}", "a/b", "{{secret.URL}}/a%2Fb"),
        ] {
            assert_eq!(build(written, value).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn a_value_that_would_change_the_host_or_the_path_is_refused() {
        for (written, value, cause) in [
            ("https://a.test${X}", "/p", "could change the URL's host"),
            ("https://a.test.${X}/", "evil", "could change the URL's host"),
            ("https://${X}.a.test/", "evil.test/", "one label"),
            ("https://${X}/p", "a.test@evil.test", "must be a host"),
            ("http://a.test:${X}/", "1@evil.test", "must be a port"),
            ("${X}${X}", "https://a.test", "part of its host"),
            ("${X}.evil.test", "https://a.test", "part of its host"),
            ("${X}/v1", "https://a.test/?", "cannot have a query"),
            ("https://a.test/u/${X}/x", "..", "another path"),
            ("https://a.test/u/.${X}", ".", "another path"),
            ("https://a.test/u/${X}", "", "another path"),
            ("https://{{secret.K}}.a.test/", "", "a secret cannot"),
            ("a.test/${X}", "", "starts with `https://`"),
            ("https:///${X}", "a.test", "has no host"),
            ("${X}/{{secret.K}}/send", "http://", "has no host"),
            ("${X}/{{secret.K}}/send", "http://\\", "has no host"),
        ] {
            let refusal = build(written, value).unwrap_err();
            assert!(refusal.contains(cause), "{written}: {refusal}");
        }
    }
}
