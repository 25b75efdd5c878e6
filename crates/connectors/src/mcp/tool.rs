//! Tools and their results, as read from a server's replies.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{ConnectorError, Result};

/// A tool that a server lists. A hint is `None` unless the server states it.
#[derive(Debug, Clone, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: Option<String>,
    /// `Null` when the server gives none.
    pub input_schema: Value,
    pub read_only: Option<bool>,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
}

impl Tool {
    /// Lenient, so that one odd entry does not hide the server's other tools.
    pub(super) fn from_listing(mut entry: Value) -> Option<Self> {
        let input_schema = entry.get_mut("inputSchema").map(Value::take).unwrap_or_default();
        let hint = |name: &str| entry["annotations"][name].as_bool();
        Some(Self {
            name: entry["name"].as_str()?.to_owned(),
            description: entry["description"].as_str().map(str::to_owned),
            input_schema,
            read_only: hint("readOnlyHint"),
            destructive: hint("destructiveHint"),
            idempotent: hint("idempotentHint"),
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolPage {
    pub tools: Vec<Value>,
    pub next_cursor: Option<String>,
    #[serde(default)]
    pub ttl_ms: Value,
}

/// What a tool answered.
#[derive(Debug, Clone)]
pub struct ToolResult {
    /// The tool ran and reports a failure, which `texts` describes.
    pub is_error: bool,
    pub structured: Option<Box<RawValue>>,
    /// Every text block, in order.
    pub texts: Vec<String>,
    /// Image, audio and resource blocks, as sent.
    pub other: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a tool result")]
struct CallResult<'a> {
    result_type: Option<String>,
    is_error: Option<bool>,
    structured_content: Option<Box<RawValue>>,
    #[serde(borrow)]
    content: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Block {
    #[serde(rename = "type")]
    kind: Option<String>,
    text: Option<String>,
}

impl ToolResult {
    pub(super) fn parse(raw: &RawValue) -> Result<Self> {
        let result: CallResult = read_result(raw)?;
        match result.result_type.as_deref() {
            None | Some("complete") => {}
            Some("input_required") => {
                return Err(ConnectorError::refused("the tool asks for further input, which a skill cannot give"));
            }
            Some(other) => return Err(ConnectorError::unknown(format!("the result is of unsupported type `{other}`"))),
        }
        let (mut texts, mut other) = (Vec::new(), Vec::new());
        for raw in result.content.unwrap_or_default() {
            match read_result(raw)? {
                Block { kind: Some(kind), text: Some(text) } if kind == "text" => texts.push(text),
                _ => other.push(raw.to_owned()),
            }
        }
        Ok(Self { is_error: result.is_error == Some(true), structured: result.structured_content, texts, other })
    }
}

pub(super) fn read_result<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T> {
    serde_json::from_str(raw.get())
        .map_err(|error| ConnectorError::unknown(format!("the server's result is malformed: {error}")))
}
