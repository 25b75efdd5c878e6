//! Finds the credentials among values that are handed to connectors and commands, so that they can be
//! scrubbed from whatever comes back.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};

const CREDENTIAL_WORDS: &[&str] = &[
    "TOKEN",
    "KEY",
    "SECRET",
    "PASS",
    "PASSWD",
    "PASSWORD",
    "PASSCODE",
    "PASSPHRASE",
    "AUTH",
    "AUTHORIZATION",
    "CREDENTIAL",
    "CREDENTIALS",
    "COOKIE",
];
/// A name that ends in one of these is about a credential without being one: `SSH_AUTH_SOCK`, `KEY_FILE`.
const DESCRIBING_WORDS: &[&str] = &["FILE", "PATH", "DIR", "SOCK", "URL", "HOST", "MODE", "TYPE", "METHOD"];
/// Scrubbing a guess as short as `1` or `false` would garble ordinary results.
const MIN_GUESSED_LENGTH: usize = 6;

#[derive(Default)]
pub(crate) struct Credentials(pub BTreeMap<String, SecretString>);

impl Credentials {
    /// Keeps `value` under `label`, or under a numbered label if another value has that one.
    pub fn add(&mut self, label: &str, value: &str) {
        if self.0.values().any(|known| known.expose_secret() == value) {
            return;
        }
        let label = if self.0.contains_key(label) { format!("{label}.{}", self.0.len()) } else { label.to_owned() };
        self.0.insert(label, value.into());
    }

    /// Keeps `value` if `name` is that of a credential; otherwise the credentials inside it, if it is a URL.
    pub fn consider(&mut self, label: &str, name: &str, value: &str) {
        if names_a_credential(name) {
            self.add_guess(label, without_scheme(value.trim()));
        } else {
            self.consider_url(label, value);
        }
    }

    pub fn consider_url(&mut self, label: &str, url: &str) {
        let Some((_, rest)) = url.split_once("://") else { return };
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let user = address.split('/').next().and_then(|authority| authority.rsplit_once('@'));
        if let Some((_, password)) = user.and_then(|(user, _)| user.split_once(':')) {
            self.add_guess(label, password);
        }
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            if names_a_credential(name) {
                self.add_guess(label, value);
            }
        }
    }

    /// Understands `--token VALUE`, `--token=VALUE`, `TOKEN=VALUE`, `Authorization: VALUE` and URLs.
    pub fn consider_arguments(&mut self, label: &str, arguments: &[String]) {
        let mut flag = "";
        for argument in arguments {
            let is_flag = argument.starts_with('-');
            if !is_flag {
                self.consider(label, flag, argument);
            }
            let named = argument.split_once(['=', ':']);
            if let Some((name, value)) = named {
                self.consider(label, name, value);
            }
            flag = if is_flag && named.is_none() { argument } else { "" };
        }
    }

    pub fn add_guess(&mut self, label: &str, value: &str) {
        if value.len() >= MIN_GUESSED_LENGTH {
            self.add(label, value);
        }
    }
}

/// Judged by whole words and their endings, so `X-Api-Key` and `PGPASSWORD` count and `GIT_AUTHOR` does not.
pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    !words.clone().next_back().is_some_and(|last| DESCRIBING_WORDS.contains(&last))
        && words.any(|word| word == "PAT" || CREDENTIAL_WORDS.iter().any(|ending| word.ends_with(ending)))
}

fn without_scheme(value: &str) -> &str {
    let is_scheme = |word: &str| ["Bearer", "Basic", "Token"].iter().any(|scheme| scheme.eq_ignore_ascii_case(word));
    value.split_once(' ').filter(|(word, _)| is_scheme(word)).map_or(value, |(_, token)| token.trim_start())
}
