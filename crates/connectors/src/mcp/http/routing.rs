//! The headers that repeat parts of a 2026-07-28 tool call, so that gateways can route it unread.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;
use serde_json::value::RawValue;

use super::header_name;
use crate::error::Result;
use crate::web::secret_header;

pub(in crate::mcp) fn routing_headers(tool: &str, schema: Option<&Value>, arguments: &RawValue) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert("mcp-name", encode(tool)?);
    if let Some(schema) = schema {
        mirror(schema, arguments, &mut headers)?;
    }
    Ok(headers)
}

/// Copies each argument that its schema marks with `x-mcp-header`, at any depth of `properties`.
fn mirror(schema: &Value, value: &RawValue, headers: &mut HeaderMap) -> Result<()> {
    if let Some(name) = schema["x-mcp-header"].as_str()
        && let Some(text) = scalar_text(value)
    {
        headers.insert(header_name(&format!("mcp-param-{name}"))?, encode(&text)?);
    }
    if let Some(properties) = schema["properties"].as_object() {
        let members: HashMap<String, &RawValue> = serde_json::from_str(value.get()).unwrap_or_default();
        for (name, member) in members {
            properties.get(&name).map_or(Ok(()), |schema| mirror(schema, member, headers))?;
        }
    }
    Ok(())
}

fn scalar_text(value: &RawValue) -> Option<String> {
    match value.get().bytes().next()? {
        b'"' => serde_json::from_str(value.get()).ok(),
        b'{' | b'[' | b'n' => None,
        _ => Some(value.get().to_owned()),
    }
}

fn encode(text: &str) -> Result<HeaderValue> {
    let looks_encoded = text.starts_with("=?base64?") && text.ends_with("?=");
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text && !looks_encoded {
        secret_header("Mcp-Param", text)
    } else {
        secret_header("Mcp-Param", &format!("=?base64?{}?=", BASE64_STANDARD.encode(text)))
    }
}
