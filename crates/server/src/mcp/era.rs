//! Which revision of the protocol a request speaks, and what that revision demands of it.

use base64::Engine;
use serde_json::json;
use skillfile_lang::Value;
use skillfile_lang::suggest::excerpt;

use super::Fault;

/// The revision without `initialize`, in which each request says what it speaks.
pub(super) const MODERN: &str = "2026-07-28";
/// Newest first.
pub(super) const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const FIRST_WITH_STRUCTURED_RESULTS: &str = "2025-06-18";

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
const HEADER_MISMATCH: i32 = -32020;
const UNSUPPORTED_VERSION: i32 = -32022;

/// `MCP-Protocol-Version`, `Mcp-Method` and `Mcp-Name`.
pub(crate) struct Headers {
    pub(crate) version: Option<String>,
    pub(crate) method: Option<String>,
    pub(crate) name: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Era {
    /// A revision from before `structuredContent`.
    Unstructured,
    Legacy,
    Modern,
}

fn meta<'a>(params: Option<&'a Value>, key: &str) -> Option<&'a Value> {
    params?.get("_meta")?.get(key)
}

pub(super) fn is_modern(params: Option<&Value>) -> bool {
    meta(params, VERSION_KEY).is_some()
}

impl Era {
    pub(super) fn of(method: &str, params: Option<&Value>, headers: Option<&Headers>) -> Result<Self, Fault> {
        let in_header = headers.and_then(|headers| headers.version.as_deref());
        let missing = |key| Fault::new(400, Fault::INVALID_PARAMS, format!("`params._meta` lacks `{key}`"));
        let Some(version) = meta(params, VERSION_KEY).map(Value::to_text) else {
            return match in_header {
                _ if method == "initialize" => Ok(Self::Legacy),
                Some(MODERN) => Err(missing(VERSION_KEY)),
                Some(version) if !LEGACY.contains(&version) => Err(unsupported(version)),
                Some(version) if version < FIRST_WITH_STRUCTURED_RESULTS => Ok(Self::Unstructured),
                _ => Ok(Self::Legacy),
            };
        };
        if headers.is_some() {
            check_header("MCP-Protocol-Version", in_header, &version)?;
        }
        if version != MODERN {
            return Err(unsupported(&version));
        }
        meta(params, CAPABILITIES_KEY).and_then(Value::as_object).ok_or_else(|| missing(CAPABILITIES_KEY))?;
        if let Some(headers) = headers {
            check_header("Mcp-Method", headers.method.as_deref(), method)?;
            let named_by = match method {
                "tools/call" => Some("name"),
                "resources/read" => Some("uri"),
                // Clients need not send it here, but one that is sent must be true.
                "skills/get" => headers.name.as_ref().map(|_| "uri"),
                _ => None,
            };
            if let Some(name) = named_by.and_then(|field| params?.get(field)?.as_str()) {
                check_header("Mcp-Name", headers.name.as_deref(), name)?;
            }
        }
        Ok(Self::Modern)
    }
}

/// A proxy may act on the header, so it must say what the body does.
fn check_header(name: &str, sent: Option<&str>, in_body: &str) -> Result<(), Fault> {
    let matches = |sent: &str| match sent.strip_prefix("=?base64?").and_then(|it| it.strip_suffix("?=")) {
        Some(encoded) => {
            base64::engine::general_purpose::STANDARD.decode(encoded).is_ok_and(|it| it == in_body.as_bytes())
        }
        None => sent == in_body,
    };
    if sent.is_some_and(matches) {
        return Ok(());
    }
    Err(Fault::new(400, HEADER_MISMATCH, format!("the header `{name}` must be `{}`, as in the body", excerpt(in_body))))
}

fn unsupported(version: &str) -> Fault {
    let message = format!(
        "the protocol revision `{}` is not supported; {} need `initialize`",
        excerpt(version),
        LEGACY.join(", ")
    );
    Fault {
        data: Some(json!({ "supported": [MODERN], "requested": version })),
        ..Fault::new(400, UNSUPPORTED_VERSION, message)
    }
}
