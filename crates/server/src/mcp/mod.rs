//! MCP as JSON-RPC, whatever carries it. It keeps no session, so any request can come first.

mod era;
mod skills;
mod tools;

use std::sync::LazyLock;

pub(crate) use era::Headers;
use era::{Era, LEGACY, MODERN};
use serde_json::json;
use skillfile_lang::Value;
use skillfile_lang::suggest::excerpt;
use skillfile_runtime::{Error, Runtime, VERSION};

use crate::Mode;

const INSTRUCTIONS: &str = "Skillfile runs skills: small workflows that are written once and then run the same way every \
    time. Before doing a routine task by hand, give the request to handle, or look for a skill with skill_list and run it \
    with execute_skill. To write \
    one: call help, see runtime_capabilities for what is allowed here, check the source with lint_skill, and store it \
    with skill_write. It is then a Draft, and only a person can approve it: ask them to run `skillfile approve NAME`.";

/// For how many milliseconds, and for whom, a client may keep what changes only with the program.
const FIXED: (u32, &str) = (3_600_000, "public");
/// Likewise for what changes with the catalogue.
const CHANGING: (u32, &str) = (5000, "private");
const BATCH_LENGTH: usize = 64;

#[derive(Clone)]
pub(crate) struct Mcp {
    pub(crate) runtime: Runtime,
    pub(crate) mode: Mode,
}

/// What the transport knows of a message.
#[derive(Default)]
pub(crate) struct Envelope {
    /// `None` on stdio.
    pub(crate) headers: Option<Headers>,
    pub(crate) caller: Option<String>,
}

pub(crate) struct Reply {
    /// For HTTP.
    pub(crate) status: u16,
    pub(crate) json: Vec<u8>,
}

/// A JSON-RPC error.
pub(crate) struct Fault {
    status: u16,
    code: i32,
    message: String,
    data: Option<serde_json::Value>,
}

impl Fault {
    pub(crate) const PARSE: i32 = -32700;
    pub(crate) const INVALID_REQUEST: i32 = -32600;
    const NO_METHOD: i32 = -32601;
    pub(crate) const INVALID_PARAMS: i32 = -32602;
    pub(crate) const INTERNAL: i32 = -32603;

    pub(crate) fn new(status: u16, code: i32, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), data: None }
    }

    pub(crate) fn malformed() -> Self {
        Self::new(400, Self::INVALID_REQUEST, "a request has a `method`, and a string or a number as its `id`")
    }

    pub(crate) fn no_method(status: u16, method: &str) -> Self {
        Self::new(status, Self::NO_METHOD, format!("there is no method `{}`", excerpt(method)))
    }

    pub(crate) fn reply(self, id: &Value) -> Reply {
        let mut error = json!({ "code": self.code, "message": self.message });
        if let Some(data) = self.data {
            error["data"] = data;
        }
        Reply {
            status: self.status,
            json: format!(r#"{{"jsonrpc":"2.0","id":{},"error":{error}}}"#, id.to_json()).into(),
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(200, Self::INTERNAL, error.to_string())
    }
}

/// For a request that the server's stop has cut off.
pub(crate) fn interrupted(request: &Value) -> Reply {
    Fault::new(503, Fault::INTERNAL, "the call was interrupted").reply(request.get("id").unwrap_or(&Value::Null))
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Value, Reply> {
    Value::from_json(bytes)
        .map_err(|error| Fault::new(400, Fault::PARSE, format!("this is not JSON: {error}")).reply(&Value::Null))
}

/// Whether a client that hangs up means to cancel this request.
pub(crate) fn is_cancelled_by_hanging_up(message: &Value) -> bool {
    era::is_modern(message.get("params"))
}

impl Mcp {
    /// `None` for a notification.
    pub(crate) async fn answer(&self, message: &Value, envelope: &Envelope) -> Option<Reply> {
        let Value::List(batch) = message else { return self.answer_one(message, envelope).await };
        if !(1..=BATCH_LENGTH).contains(&batch.items().len()) {
            let message = format!("a batch has 1 to {BATCH_LENGTH} messages");
            return Some(Fault::new(400, Fault::INVALID_REQUEST, message).reply(&Value::Null));
        }
        let replies =
            futures_util::future::join_all(batch.items().iter().map(|it| self.answer_one(it, envelope))).await;
        let replies: Vec<_> = replies.into_iter().flatten().map(|reply| reply.json).collect();
        (!replies.is_empty()).then(|| Reply { status: 200, json: [b"[", &*replies.join(&b','), b"]"].concat() })
    }

    async fn answer_one(&self, message: &Value, envelope: &Envelope) -> Option<Reply> {
        let is_response = message.get("result").or(message.get("error")).is_some();
        let (id, method) = match (message.get("id"), message.get("method").and_then(Value::as_str)) {
            (Some(id @ (Value::Text(_) | Value::Number(_))), Some(method)) => (id, method),
            // Acknowledging such a call without making it would look like success.
            (None, Some(method)) if method != "tools/call" => return None,
            (_, None) if is_response => return None,
            (id, _) => return Some(Fault::malformed().reply(id.unwrap_or(&Value::Null))),
        };
        let mut json = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"#, id.to_json()).into_bytes();
        Some(match self.write_result(method, message.get("params"), envelope, &mut json).await {
            Ok(()) => {
                json.extend_from_slice(b"}}");
                Reply { status: 200, json }
            }
            Err(fault) => fault.reply(id),
        })
    }

    /// Writes the fields of the result. A large result is JSON already, so it is copied rather than built again.
    async fn write_result(
        &self,
        method: &str,
        params: Option<&Value>,
        envelope: &Envelope,
        out: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        static TOOLS: LazyLock<String> = LazyLock::new(|| json!({ "tools": tools::descriptions() }).to_string());
        let era = Era::of(method, params, envelope.headers.as_ref())?;
        let param = |name| params.and_then(|params| params.get(name));
        let server = || json!({ "name": "skillfile", "title": "Skillfile", "version": VERSION });
        let capabilities = || json!({ "tools": {}, "resources": {}, "extensions": { skills::EXTENSION: {} } });
        let mut caching = FIXED;
        match (method, era == Era::Modern) {
            ("tools/call", _) => {
                let name = param("name").and_then(Value::as_str).unwrap_or_default();
                tools::call(self, name, param("arguments"), envelope).await?.write(era != Era::Unstructured, out);
            }
            ("tools/list", _) => match &self.runtime.settings().mcp_tool_tag {
                None => write_fields(&TOOLS, out),
                Some(tag) => {
                    let mut all = tools::descriptions();
                    all.extend(Box::pin(tools::tagged::descriptions(&self.runtime, tag)).await?);
                    write_fields(&json!({ "tools": all }).to_string(), out);
                    caching = CHANGING;
                }
            },
            ("skills/list" | "skills/get" | "resources/list" | "resources/read", _) => {
                let (method, params) = (method.to_owned(), params.cloned().unwrap_or_default());
                let result = self.runtime.blocking(move |it| skills::answer(it, &method, &params, era)).await?;
                write_fields(&result.to_string(), out);
                caching = CHANGING;
            }
            ("resources/templates/list", _) => out.extend_from_slice(br#""resourceTemplates":[]"#),
            ("ping", false) => {}
            ("initialize", false) => {
                let asked = param("protocolVersion").and_then(Value::as_str);
                let version = asked.filter(|asked| LEGACY.contains(asked)).unwrap_or(LEGACY[0]);
                let hello = json!({
                    "protocolVersion": version, "capabilities": capabilities(), "serverInfo": server(), "instructions": INSTRUCTIONS,
                });
                write_fields(&hello.to_string(), out);
            }
            ("server/discover", true) => {
                let hello = json!({ "supportedVersions": [MODERN], "capabilities": capabilities(), "instructions": INSTRUCTIONS });
                write_fields(&hello.to_string(), out);
            }
            (_, is_modern) => return Err(Fault::no_method(if is_modern { 404 } else { 200 }, method)),
        }
        if era == Era::Modern {
            let mut more =
                json!({ "resultType": "complete", "_meta": { "io.modelcontextprotocol/serverInfo": server() } });
            if method != "tools/call" {
                (more["ttlMs"], more["cacheScope"]) = (caching.0.into(), caching.1.into());
            }
            out.push(b',');
            write_fields(&more.to_string(), out);
        }
        Ok(())
    }
}

/// A JSON object without its braces.
fn write_fields(object: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(object.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or_default().as_bytes());
}
