//! A server behind Streamable HTTP: each message is a POST, answered by JSON or by an event stream.

mod events;
mod routing;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

use self::events::EventStream;
pub(super) use self::routing::routing_headers;
use super::message::{INITIALIZE, Incoming, Protocol, Request};
use crate::error::{ConnectorError, Fate, Result};
use crate::web::{client_for, network_error, parse_url, read_body, retry_after, secret_header, status_error};

const SESSION_HEADER: &str = "mcp-session-id";
/// For messages whose answer nobody needs.
const COURTESY_TIMEOUT: Duration = Duration::from_millis(500);
/// With HTTP 400, these say that a request was turned away unread: no such session (in the SDKs'
/// wording), headers that no longer match the tool, or a revision no longer spoken.
const OUTDATED_CODES: [i64; 5] = [-32000, -32001, -32600, -32020, -32022];

/// What all sessions with one server share.
pub(super) struct Endpoint {
    client: Client,
    url: Url,
    headers: HeaderMap,
}

impl Endpoint {
    pub fn new(url: &SecretString, configured: &BTreeMap<String, SecretString>) -> Result<Self> {
        let url = parse_url("endpoint", url.expose_secret())?;
        let mut headers = HeaderMap::new();
        for (name, value) in configured {
            headers.insert(header_name(name)?, secret_header(name, value.expose_secret())?);
        }
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(Self { client: client_for(&url)?, url, headers })
    }
}

fn header_name(name: &str) -> Result<HeaderName> {
    name.parse().map_err(|_| ConnectorError::unsent(format!("`{name}` is not a valid header name")))
}

pub(super) struct HttpLink {
    endpoint: Arc<Endpoint>,
    headers: HeaderMap,
    session_id: OnceLock<HeaderValue>,
    is_open: AtomicBool,
    tool_changes: AtomicU64,
}

impl HttpLink {
    /// `identity` is a header's name and value.
    pub fn new(endpoint: Arc<Endpoint>, identity: Option<(&str, &str)>) -> Result<Self> {
        let mut headers = endpoint.headers.clone();
        if let Some((name, value)) = identity {
            headers.insert(header_name(name)?, secret_header(name, value)?);
        }
        Ok(Self { endpoint, headers, session_id: OnceLock::new(), is_open: true.into(), tool_changes: 0.into() })
    }

    pub async fn exchange(&self, request: &Request<'_>) -> Result<Box<RawValue>> {
        let is_initialize = request.method == INITIALIZE;
        let mut post = self.prepare(Method::POST, Some(request.protocol).filter(|_| !is_initialize));
        if request.protocol.is_modern() {
            post = post.header("mcp-method", request.method).headers(request.headers.clone());
        }
        let response = post.body(request.encode()).send().await.map_err(network_error)?;
        if !response.status().is_success() {
            return Err(self.rejection(response, request).await);
        }
        if is_initialize && let Some(id) = response.headers().get(SESSION_HEADER) {
            _ = self.session_id.set(id.clone());
        }
        if is_event_stream(&response) {
            return self.follow(EventStream::new(response), request).await;
        }
        let status = response.status();
        let body = read_body(response).await?;
        self.receive(&body, request).await.unwrap_or_else(|| {
            let body = String::from_utf8_lossy(&body);
            Err(ConnectorError::unknown(format!("HTTP {status} came without an MCP reply: {:?}", body.trim())))
        })
    }

    async fn follow(&self, mut events: EventStream, request: &Request<'_>) -> Result<Box<RawValue>> {
        loop {
            let broken = match events.next().await {
                Ok(Some(message)) => {
                    let Some(outcome) = self.receive(&message, request).await else { continue };
                    // Only a stream read to its end leaves the connection fit for the next call.
                    tokio::spawn(timeout(COURTESY_TIMEOUT, events.drain()));
                    return outcome;
                }
                Ok(None) => ConnectorError::unknown("the server ended its event stream without a reply"),
                Err(error) => error,
            };
            // Before 2026, a server may hang up during a long call and have us fetch the rest.
            let Some((last_id, delay)) = events.resume_point().filter(|_| !request.protocol.is_modern()) else {
                return Err(broken);
            };
            let resume = self.prepare(Method::GET, Some(request.protocol)).header("last-event-id", last_id);
            sleep(delay).await;
            match resume.send().await {
                Ok(response) if is_event_stream(&response) => events.continue_with(response),
                _ => return Err(broken),
            }
        }
    }

    /// Deals with one message, and gives the outcome if it is the reply to `request`.
    async fn receive(&self, message: &[u8], request: &Request<'_>) -> Option<Result<Box<RawValue>>> {
        match Incoming::parse(message) {
            Incoming::Reply { id, outcome } if id.map_or(outcome.is_err(), |id| id == request.id) => {
                return Some(outcome);
            }
            Incoming::Question { answer } => _ = self.notify(request.protocol, answer).await,
            Incoming::ToolsChanged => _ = self.tool_changes.fetch_add(1, Ordering::Relaxed),
            Incoming::Reply { .. } | Incoming::OtherNotification | Incoming::Noise => {}
        }
        None
    }

    async fn rejection(&self, response: Response, request: &Request<'_>) -> ConnectorError {
        let (status, retry_after) = (response.status(), retry_after(response.headers()));
        let body = read_body(response).await.unwrap_or_default();
        let mut error = match Incoming::parse(&body) {
            Incoming::Reply { outcome: Err(error), .. } if status.is_client_error() => {
                ConnectorError::new(error.fate, format!("HTTP {status}: {}", error.message))
            }
            _ => status_error(status, &String::from_utf8_lossy(&body)),
        };
        error.retry_after = retry_after;
        let code = serde_json::from_slice::<Value>(&body).ok().and_then(|body| body["error"]["code"].as_i64());
        let is_outdated = match status {
            StatusCode::NOT_FOUND => self.session_id.get().is_some(),
            StatusCode::BAD_REQUEST => code.map_or(self.session_id.get().is_some(), |c| OUTDATED_CODES.contains(&c)),
            _ => false,
        };
        if is_outdated && request.method != INITIALIZE {
            self.abort();
            error.fate = Fate::SessionLost;
        }
        error
    }

    /// Sends a message that has no reply.
    pub async fn notify(&self, protocol: &Protocol, message: String) -> Result<()> {
        let response = self.prepare(Method::POST, Some(protocol)).body(message).send().await.map_err(network_error)?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        Err(status_error(status, &String::from_utf8_lossy(&read_body(response).await?)))
    }

    /// From 2026-07-28 on, closing the request's stream is the cancellation.
    pub fn abandon(&self, request: &Request<'_>) {
        if !request.protocol.is_modern()
            && let Ok(runtime) = Handle::try_current()
        {
            let post = self.prepare(Method::POST, Some(request.protocol)).body(request.cancellation());
            runtime.spawn(post.timeout(COURTESY_TIMEOUT).send());
        }
    }

    pub async fn close(&self, protocol: Option<&Protocol>) {
        if self.is_open.swap(false, Ordering::Relaxed) && self.session_id.get().is_some() {
            _ = self.prepare(Method::DELETE, protocol).timeout(COURTESY_TIMEOUT).send().await;
        }
    }

    pub fn abort(&self) {
        self.is_open.store(false, Ordering::Relaxed);
    }

    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    pub fn tool_changes(&self) -> u64 {
        self.tool_changes.load(Ordering::Relaxed)
    }

    fn prepare(&self, method: Method, protocol: Option<&Protocol>) -> RequestBuilder {
        let mut request = self.endpoint.client.request(method, self.endpoint.url.clone()).headers(self.headers.clone());
        if let Some(protocol) = protocol {
            request = request.header("mcp-protocol-version", &protocol.version);
            if let Some(id) = self.session_id.get() {
                request = request.header(SESSION_HEADER, id);
            }
        }
        request
    }
}

fn is_event_stream(response: &Response) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    content_type.is_some_and(|value| value.to_ascii_lowercase().starts_with("text/event-stream"))
}
