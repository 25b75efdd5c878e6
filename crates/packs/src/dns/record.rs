//! The four types of record that may be touched, their values, and a record as Cloudflare gives it.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::txt;
use crate::{PackError, Result, merged, name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum RecordType {
    A,
    Cname,
    Mx,
    Txt,
}

impl RecordType {
    pub(super) const ALL: [Self; 4] = [Self::A, Self::Cname, Self::Mx, Self::Txt];
    pub(super) const NAMES: [&str; 4] = [Self::A.name(), Self::Cname.name(), Self::Mx.name(), Self::Txt.name()];

    pub(super) const fn name(self) -> &'static str {
        match self {
            Self::A => "A",
            Self::Cname => "CNAME",
            Self::Mx => "MX",
            Self::Txt => "TXT",
        }
    }

    pub(super) fn parse(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            PackError::unsent(format!("a record of type `{text}` is not allowed; only A, CNAME, MX and TXT are"))
        })
    }

    pub(super) fn can_be_proxied(self) -> bool {
        matches!(self, Self::A | Self::Cname)
    }
}

/// A record's value, in the one spelling in which values are compared.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Content {
    pub(super) priority: Option<u16>,
    pub(super) text: String,
}

impl Content {
    pub(super) fn plain(text: String) -> Self {
        Self { priority: None, text }
    }

    /// An MX value may start with its priority, as in a zone file.
    pub(super) fn parse(kind: RecordType, value: &str) -> Result<Self> {
        let wrong = |expected: &str| {
            PackError::unsent(format!("the value of a record of type {} must be {expected}", kind.name()))
        };
        let host = |text: &str| {
            let is_host = |name: &String| name.parse::<IpAddr>().is_err() && !name.starts_with('*');
            name::canonical(text).ok().filter(is_host).ok_or_else(|| wrong("a host name"))
        };
        match kind {
            RecordType::A => {
                let address = value.trim().parse::<Ipv4Addr>().map_err(|_| wrong("an IPv4 address"))?;
                Ok(Self::plain(address.to_string()))
            }
            RecordType::Cname => host(value).map(Self::plain),
            RecordType::Txt => Ok(Self::plain(txt::unquote(value))),
            RecordType::Mx => {
                let (priority, server) = match value.trim().split_once(char::is_whitespace) {
                    Some((priority, server)) => (Some(priority.parse().map_err(|_| wrong("a host name"))?), server),
                    None => (None, value),
                };
                // A lone dot says that the domain takes no mail.
                Ok(Self { priority, text: if server.trim() == "." { ".".to_owned() } else { host(server)? } })
            }
        }
    }

    /// With the `priority` argument, if there is one.
    pub(super) fn prioritised(self, kind: RecordType, priority: Option<u16>) -> Result<Self> {
        match (self.priority, priority) {
            (_, Some(_)) if kind != RecordType::Mx => Err(PackError::unsent("only an MX record has a `priority`")),
            (Some(own), Some(given)) if own != given => {
                Err(PackError::unsent(format!("the value gives the priority {own}, but `priority` is {given}")))
            }
            (own, given) => Ok(Self { priority: own.or(given), ..self }),
        }
    }

    /// An expectation with no priority is met by any.
    pub(super) fn meets(&self, expected: &Self) -> bool {
        self.text == expected.text && expected.priority.is_none_or(|priority| self.priority == Some(priority))
    }

    /// The fields of a request that sets it.
    pub(super) fn fields(&self, kind: RecordType) -> Json {
        match kind {
            RecordType::Txt => json!({ "type": kind, "content": txt::quote(&self.text) }),
            RecordType::Mx => json!({ "type": kind, "content": self.text, "priority": self.priority }),
            _ => json!({ "type": kind, "content": self.text }),
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.priority.map_or(Ok(()), |priority| write!(out, "{priority} "))?;
        out.write_str(&self.text)
    }
}

/// Of any type. Cloudflare's schema has its numbers as floats.
#[derive(Debug, Deserialize)]
pub(super) struct Record {
    pub(super) id: String,
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) name: String,
    content: Option<String>,
    ttl: f64,
    proxied: Option<bool>,
    priority: Option<f64>,
    comment: Option<String>,
    tags: Option<Vec<String>>,
}

impl Record {
    pub(super) fn is_proxied(&self) -> bool {
        self.proxied == Some(true)
    }

    pub(super) fn priority(&self) -> Option<u16> {
        self.priority.map(|priority| priority as u16)
    }

    pub(super) fn value(&self) -> String {
        let content = self.content.as_deref().unwrap_or_default();
        if self.kind == RecordType::Txt.name() { txt::unquote(content) } else { content.to_owned() }
    }

    /// What an update sends back unchanged, rather than rely on what becomes of a field that is left out.
    pub(super) fn kept(&self) -> Json {
        let mut kept = json!({ "name": self.name, "ttl": self.ttl as u32, "proxied": self.is_proxied() });
        self.comment.iter().for_each(|comment| kept["comment"] = json!(comment));
        self.tags.iter().filter(|tags| !tags.is_empty()).for_each(|tags| kept["tags"] = json!(tags));
        kept
    }

    pub(super) fn describe(&self) -> Json {
        let mut head = json!({ "record_id": self.id, "type": self.kind, "name": self.name, "value": self.value() });
        self.priority().iter().for_each(|priority| head["priority"] = json!(priority));
        merged(head, self.kept())
    }
}
