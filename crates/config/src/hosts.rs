//! Entries of the HTTP allowlist, and of the hosts that a secret is bound to.

use std::fmt;
use std::net::IpAddr;

use crate::syntax::{Parsed, host, is_variable_name, port};

/// `host`, `*.suffix` or `*`, each with or without `:port`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostRule {
    /// Of a wildcard, what follows the `*`.
    name: String,
    pub is_wildcard: bool,
    port: Option<u16>,
}

impl HostRule {
    pub fn parse(text: &str) -> Parsed<Self> {
        let wrong = |_| "must be `host`, `host:port` or `*.suffix`, with no scheme or path".to_owned();
        let (name, number) =
            match text.rsplit_once(':').filter(|_| text.parse::<IpAddr>().is_err() && !text.ends_with(']')) {
                Some((name, number)) => (name, Some(port(number).map_err(wrong)?)),
                None => (text, None),
            };
        let suffix =
            name.strip_prefix('*').filter(|suffix| suffix.is_empty() || (suffix.starts_with('.') && suffix.len() > 1));
        let name = canonical(&host(suffix.unwrap_or(name)).map_err(wrong)?);
        Ok(Self { name, is_wildcard: suffix.is_some(), port: number })
    }

    /// `host` is as a parsed URL has it. `*.example.com` does not cover `example.com` itself.
    pub fn covers(&self, host: &str, port: u16) -> bool {
        let host = canonical(host);
        let is_named = match self.is_wildcard {
            true => self.name.is_empty() || (host.ends_with(&self.name) && host.parse::<IpAddr>().is_err()),
            false => host == self.name,
        };
        is_named && self.port.is_none_or(|own| own == port)
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after) = if self.name.contains(':') {
            ("[", "]")
        } else if self.is_wildcard {
            ("*", "")
        } else {
            ("", "")
        };
        write!(out, "{before}{}{after}", self.name)?;
        self.port.map_or(Ok(()), |port| write!(out, ":{port}"))
    }
}

fn canonical(host: &str) -> String {
    let bare = host.trim_matches(['[', ']']).trim_end_matches('.');
    bare.parse::<IpAddr>().map_or_else(|_| bare.to_ascii_lowercase(), |address| address.to_string())
}

/// `NAME=host`
pub(crate) fn binding(text: &str) -> Parsed<(String, HostRule)> {
    let parts = text.split_once('=').filter(|(name, host)| is_variable_name(name.trim()) && !host.trim().is_empty());
    let (name, host) = parts.ok_or("must be `NAME=host`; for a second host, repeat the name")?;
    Ok((name.trim().trim_start_matches(crate::variables::SECRET_PREFIX).to_owned(), HostRule::parse(host.trim())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_what_it_names_and_nothing_like_it() {
        for (rule, host, port, covers) in [
            ("API.test", "api.test.", 8443, true),
            ("api.test", "x.api.test", 443, false),
            ("api.test:443", "api.test", 443, true),
            ("api.test:443", "api.test", 80, false),
            ("*.api.test", "a.b.api.test", 80, true),
            ("*.api.test", "api.test", 80, false),
            ("*.api.test", "evilapi.test", 80, false),
            ("*.0.1", "127.0.0.1", 80, false),
            ("*:443", "anything.test", 443, true),
            ("0:0::1", "[::1]", 80, true),
            ("[::1]:81", "[::1]", 80, false),
        ] {
            assert_eq!(HostRule::parse(rule).unwrap().covers(host, port), covers, "{rule} {host}");
        }
        for wrong in ["https://api.test", "api.test/v1", "*api.test", "a.*.test", "api.test:0", "*."] {
            assert!(HostRule::parse(wrong).is_err(), "{wrong}");
        }
    }
}
