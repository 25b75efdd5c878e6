//! Keeps configured credentials out of error messages, which quote what servers say.
//!
//! It hides more than is scrubbed from results, every header and variable included: a wrong guess only blurs a message.

use std::cmp::Reverse;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use skillfile_config::{ModelConfig, Receiver, Transport, names_a_credential};

use crate::ConnectorError;

/// Shorter values (`true`, `json`) are settings, and hiding them would garble messages.
const SHORTEST_SECRET: usize = 6;
/// A part of a URL's path as long as this is taken for a token.
const SHORTEST_PATH_TOKEN: usize = 16;

const MAX_MESSAGE_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct Redactor {
    secrets: Vec<SecretString>,
}

impl Redactor {
    pub fn for_transport(transport: &Transport) -> Self {
        let mut redactor = Self::default();
        match transport {
            Transport::Stdio { args, env, .. } => {
                env.values().for_each(|value| redactor.add_value(value.expose_secret()));
                redactor.add_arguments(args);
            }
            Transport::Http { endpoint, headers, .. } => {
                redactor.add_url(endpoint.expose_secret());
                headers.values().for_each(|value| redactor.add_value(value.expose_secret()));
            }
        }
        redactor
    }

    pub fn for_model(config: &ModelConfig) -> Self {
        let mut redactor = Self::default();
        redactor.add_url(&config.base_url);
        config.api_key.iter().for_each(|key| redactor.add_value(key.expose_secret()));
        redactor
    }

    pub fn for_receiver(receiver: &Receiver) -> Self {
        let mut redactor = Self::default();
        redactor.add_url(receiver.url.expose_secret());
        receiver.headers.values().for_each(|value| redactor.add_value(value.expose_secret()));
        redactor
    }

    /// The error as callers see it: led by `subject`, without credentials, and of bounded length.
    pub fn publish(&self, subject: &str, error: ConnectorError) -> ConnectorError {
        let mut message = error.message;
        for secret in &self.secrets {
            message = message.replace(secret.expose_secret(), "[redacted]");
        }
        // Cutting comes second, or half a credential could survive.
        if message.len() > MAX_MESSAGE_BYTES {
            message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
            message.push('…');
        }
        ConnectorError { message: format!("{subject}: {message}"), ..error }
    }

    /// Most arguments are paths that an error needs to name, so only labelled ones are hidden.
    fn add_arguments(&mut self, args: &[SecretString]) {
        let mut previous = "";
        for arg in args.iter().map(ExposeSecret::expose_secret) {
            match arg.split_once(['=', ':']) {
                _ if previous.starts_with('-') && !previous.contains('=') && names_a_credential(previous) => {
                    self.add_value(arg);
                }
                Some((label, value)) if names_a_credential(label) => self.add_value(value),
                Some((label, value)) if label.starts_with('-') => self.add_url(value),
                _ => self.add_url(arg),
            }
            previous = arg;
        }
    }

    /// A value, and the token alone when it has the form `Bearer TOKEN`.
    fn add_value(&mut self, value: &str) {
        self.add(value.trim());
        self.add(value.split_whitespace().last().unwrap_or_default());
        self.add_url(value);
    }

    fn add_url(&mut self, url: &str) {
        let Ok(url) = Url::parse(url) else { return };
        let query = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.splitn(2, '=').last());
        let path = url.path_segments().into_iter().flatten().filter(|part| part.len() >= SHORTEST_PATH_TOKEN);
        for part in query.chain(path).chain([url.password().unwrap_or(url.username())]) {
            self.add(part);
            self.add(&percent_decode_str(part).decode_utf8_lossy());
        }
    }

    fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST_SECRET {
            self.secrets.push(secret.into());
            // One secret may contain another, so the longer goes first.
            self.secrets.sort_by_key(|secret| Reverse(secret.expose_secret().len()));
        }
    }
}
