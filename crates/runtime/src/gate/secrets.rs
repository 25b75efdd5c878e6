//! Secrets on their way into an effect, and out of its result.

use std::borrow::Cow;

use secrecy::ExposeSecret;
use skillfile_config::{Config, HostRule, Settings};
use skillfile_connectors::fetch::Url;
use skillfile_effects::scrub::Scrubber;
use skillfile_lang::effect::{Piece, Sealed, secret_marker};
use skillfile_lang::filter::shell_quote;
use skillfile_lang::tree::Name;
use skillfile_lang::{Class, Failure, Text, Value};

use super::Gate;

/// Every secret is scrubbed, whichever the skill declared, and so are the operator's own tokens.
pub(super) fn scrubber(config: &Config) -> Scrubber {
    let settings = &config.settings;
    let tokens = [
        ("SKILLSCRIPT_DASHBOARD_AUTH_TOKEN", &settings.auth_token),
        ("SKILLSCRIPT_EVENT_INGRESS_AUTH_TOKEN", &settings.event_token),
        ("SKILLSCRIPT_APPROVAL_PASSCODE", &settings.approval_passcode),
        ("SKILLSCRIPT_DATABASE_URL", &settings.database_url),
    ];
    let tokens = tokens.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    let named = settings.secrets.iter().chain(&config.wiring.credentials).map(|(name, value)| (name.as_str(), value));
    Scrubber::new(named.chain(tokens).map(|(name, value)| (secret_marker(name), value.clone())))
}

#[derive(Clone, Copy)]
pub(super) struct Resolver<'a> {
    pub(super) settings: &'a Settings,
    pub(super) declared: &'a [Name],
    pub(super) bindings: &'a [(String, HostRule)],
    /// Of an HTTP request.
    pub(super) destination: Option<&'a Url>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(settings: &'a Settings, declared: &'a [Name]) -> Self {
        Self { settings, declared, bindings: &settings.bound_secrets, destination: None }
    }

    pub(super) fn value(&self, name: &str) -> Result<&str, Failure> {
        let unavailable = |cause, remedy| {
            Failure::new(Class::SecretUnavailable, format!("the secret `{name}` {cause}")).remedy(remedy)
        };
        if !self.declared.iter().any(|declared| declared.text == name) {
            return Err(unavailable(
                "cannot be used here",
                format!("It needs `# Requires: secret.{name}`, and a command, a request or a connector."),
            ));
        }
        let hosts: Vec<_> = self.bindings.iter().filter(|(bound, _)| bound == name).map(|(_, rule)| rule).collect();
        let is_home = |(host, port)| hosts.iter().any(|rule| rule.covers(host, port));
        if !hosts.is_empty() && !self.destination.map(super::http::place).is_some_and(is_home) {
            let hosts: Vec<_> = hosts.iter().map(ToString::to_string).collect();
            let message = format!("the secret `{name}` may go only to {}, by `http`", hosts.join(" and "));
            return Err(Failure::new(Class::SecretUnavailable, message)
                .remedy("The operator has bound it in SKILLSCRIPT_BOUND_SECRETS."));
        }
        let value = self.settings.secrets.get(name).map(|secret| secret.expose_secret());
        value.ok_or_else(|| unavailable("is not set", format!("The operator sets SKILLSCRIPT_SECRET_{name}.")))
    }

    pub(super) fn open(&self, sealed: &Sealed) -> Result<String, Failure> {
        let pieces = sealed.0.iter().map(|piece| match piece {
            Piece::Text(text) => Ok(text.as_str()),
            Piece::Secret(name) => self.value(name),
        });
        pieces.collect()
    }

    /// In a bash script a secret is quoted to suit the quotes around it, so that it arrives as it is.
    pub(super) fn open_script(&self, script: &Sealed) -> Result<String, Failure> {
        let mut opened = String::new();
        let mut quoting = Quoting::default();
        for piece in &script.0 {
            match piece {
                Piece::Text(text) => {
                    quoting.pass(text);
                    opened.push_str(text);
                }
                Piece::Secret(name) => opened.push_str(&quoting.protect(self.value(name)?)),
            }
        }
        Ok(opened)
    }
}

/// The quotes and `$(` that are open at some point of a script, innermost last.
#[derive(Default)]
struct Quoting(Vec<char>);

impl Quoting {
    fn pass(&mut self, text: &str) {
        let mut letters = text.chars().peekable();
        while let Some(letter) = letters.next() {
            match (self.0.last().copied(), letter) {
                (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => self.0.truncate(self.0.len() - 1),
                (Some('\''), _) => {}
                (_, '\\') => _ = letters.next(),
                (Some('"'), '$') => self.0.extend(letters.next_if_eq(&'(')),
                (Some('"'), _) => {}
                (_, '\'' | '"' | '(') => self.0.push(letter),
                _ => {}
            }
        }
    }

    fn protect(&self, secret: &str) -> String {
        match self.0.last() {
            _ if secret.chars().all(|it| it.is_ascii_alphanumeric() || "-_./+=:@%,".contains(it)) => secret.to_owned(),
            Some(&quote @ ('\'' | '"')) => format!("{quote}{}{quote}", shell_quote(secret)),
            _ => shell_quote(secret),
        }
    }
}

impl Gate {
    pub(crate) fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.scrubber.scrub(text)
    }

    pub(crate) fn scrub_failure(&self, failure: Failure) -> Failure {
        let message = self.scrub(&failure.message).into_owned();
        Failure { message, remediation: self.scrub(&failure.remediation).into_owned(), ..failure }
    }

    pub(crate) fn scrub_value(&self, value: Value) -> Value {
        let scrub = |text: &Text| match self.scrub(text) {
            Cow::Borrowed(_) => text.clone(),
            Cow::Owned(scrubbed) => scrubbed.into(),
        };
        match &value {
            _ if self.scrubber.is_empty() => value,
            Value::Text(text) => scrub(text).into(),
            Value::Number(_) => {
                Some(scrub(&value.to_text())).filter(|text| *text != value.to_text()).map_or(value, Value::Text)
            }
            Value::List(list) => Value::list(list.items().iter().map(|item| self.scrub_value(item.clone()))),
            Value::Object(object) => {
                Value::object(object.fields().iter().map(|(key, it)| (scrub(key), self.scrub_value(it.clone()))))
            }
            _ => value,
        }
    }
}
