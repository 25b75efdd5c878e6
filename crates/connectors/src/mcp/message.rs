//! JSON-RPC messages. Parameters and results stay text, so numbers keep every digit.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use reqwest::header::HeaderMap;
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::error::{ConnectorError, Fate, Result};

pub(super) const INITIALIZE: &str = "initialize";
pub(super) const LIST_TOOLS: &str = "tools/list";
pub(super) const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// The revision spoken in a session.
#[derive(Debug)]
pub(super) struct Protocol {
    pub version: String,
    /// The `_meta` object that every request carries from 2026-07-28 on.
    pub meta: Option<String>,
}

impl Protocol {
    pub fn is_modern(&self) -> bool {
        self.meta.is_some()
    }
}

pub(super) struct Request<'a> {
    pub id: u64,
    pub protocol: &'a Protocol,
    pub method: &'static str,
    /// The members of the `params` object, without its braces.
    pub params: String,
    /// Parameters repeated as headers; only HTTP has them.
    pub headers: HeaderMap,
}

impl<'a> Request<'a> {
    pub fn new(protocol: &'a Protocol, method: &'static str, params: String) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), protocol, method, params, headers: HeaderMap::new() }
    }

    pub fn encode(&self) -> String {
        let Self { id, method, params, .. } = self;
        let (label, meta) = match &self.protocol.meta {
            None => ("", ""),
            Some(meta) if params.is_empty() => (r#""_meta":"#, meta.as_str()),
            Some(meta) => (r#","_meta":"#, meta.as_str()),
        };
        format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{{params}{label}{meta}}}}}"#)
    }

    pub fn cancellation(&self) -> String {
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": self.id}}).to_string()
    }
}

/// A message from the server, by what it asks of us.
pub(super) enum Incoming {
    /// `id` is absent when the server could not tell which request it was refusing.
    Reply {
        id: Option<u64>,
        outcome: Result<Box<RawValue>>,
    },
    /// A request, with the answer to send back.
    Question {
        answer: String,
    },
    ToolsChanged,
    OtherNotification,
    /// Not JSON-RPC: a banner, a log line, `null`.
    Noise,
}

impl Incoming {
    pub fn parse(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let mut fields = Fields::default();
        let parsed = serde_json::Deserializer::from_str(&text).deserialize_map(&mut fields);
        let id = fields.id.and_then(|id| id.get().trim_matches('"').parse().ok());
        match (parsed, fields.method.as_deref(), fields.id) {
            // A reply that breaks off (Python writes `NaN`) fails its call now, not at its timeout.
            (Err(error), None, Some(_)) if fields.is_reply => {
                let message = format!("the server's reply is not valid JSON: {error}");
                Self::Reply { id, outcome: Err(ConnectorError::unknown(message)) }
            }
            (Ok(()), None, _) if fields.is_reply => {
                let outcome = match fields.error {
                    Value::Null => Ok(fields.result.unwrap_or(RawValue::NULL).to_owned()),
                    error => Err(refusal(&error)),
                };
                Self::Reply { id, outcome }
            }
            (Ok(()), Some(method), Some(id)) if fields.has_version => Self::Question { answer: answer(method, id) },
            (Ok(()), Some("notifications/tools/list_changed"), None) => Self::ToolsChanged,
            (Ok(()), Some(_), None) => Self::OtherNotification,
            _ => Self::Noise,
        }
    }
}

fn answer(method: &str, id: &RawValue) -> String {
    let outcome =
        if method == "ping" { r#""result":{}"# } else { r#""error":{"code":-32601,"message":"Method not found"}"# };
    format!(r#"{{"jsonrpc":"2.0","id":{id},{outcome}}}"#)
}

fn refusal(error: &Value) -> ConnectorError {
    let mut message = match (error["message"].as_str(), error["code"].as_i64()) {
        (Some(message), Some(code)) => format!("{message} (error {code})"),
        _ => error.to_string(),
    };
    if error["message"].is_string() && !matches!(&error["data"], Value::Null) && error["data"] != "" {
        message = format!("{message}: {}", error["data"]);
    }
    let supported = serde_json::from_value(error["data"]["supported"].clone()).unwrap_or_default();
    ConnectorError::new(Fate::Refused { supported }, message)
}

/// Filled member by member, so that what precedes a syntax error is still known.
#[derive(Default)]
struct Fields<'a> {
    has_version: bool,
    id: Option<&'a RawValue>,
    method: Option<String>,
    is_reply: bool,
    result: Option<&'a RawValue>,
    error: Value,
}

#[derive(serde::Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Member {
    Jsonrpc,
    Id,
    Method,
    Result,
    Error,
    #[serde(other)]
    Other,
}

impl<'de> Visitor<'de> for &mut Fields<'de> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON-RPC message")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> std::result::Result<(), M::Error> {
        while let Some(member) = map.next_key()? {
            self.is_reply |= matches!(member, Member::Result | Member::Error);
            self.has_version |= matches!(member, Member::Jsonrpc);
            match member {
                Member::Id => self.id = map.next_value()?,
                Member::Method => self.method = map.next_value()?,
                Member::Result => self.result = map.next_value()?,
                Member::Error => self.error = map.next_value()?,
                Member::Jsonrpc | Member::Other => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}
