//! One conversation with a server: a handshake, then tool lists and calls.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::{Mutex, SetOnce};
use tokio::time::{Instant, timeout};

use super::handshake::Greeting;
use super::http::routing_headers;
use super::link::Link;
use super::message::{LIST_TOOLS, Protocol, Request};
use super::tool::{Tool, ToolPage, ToolResult, read_result};
use crate::error::{ConnectorError, Fate, Result};
use crate::web::MAX_MESSAGE_BYTES;

/// Long enough for a launcher such as `npx` to fetch its server.
const START_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TOOL_PAGES: usize = 1000;
/// Servers commonly say `ttlMs: 0`, which would put a listing before every call.
const SHORTEST_LIST_LIFE: Duration = Duration::from_secs(5);
/// Over HTTP, a change is announced only while a call happens to be streaming.
const HTTP_LIST_LIFE: Duration = Duration::from_secs(60);

pub(super) struct Session {
    link: Link,
    identity: Option<String>,
    protocol: SetOnce<Result<Protocol>>,
    listing: Mutex<Option<Listing>>,
}

struct Listing {
    tools: Arc<[Tool]>,
    tool_changes: u64,
    fetched: Instant,
    life: Duration,
}

impl Session {
    /// The handshake has its own task, so a caller that gives up does not undo a slow start.
    pub fn start(link: Link, identity: Option<&str>, greeting: Greeting) -> Arc<Self> {
        let identity = identity.map(str::to_owned);
        let session = Arc::new(Self { link, identity, protocol: SetOnce::new(), listing: Mutex::default() });
        tokio::spawn(Arc::clone(&session).shake_hands(greeting));
        session
    }

    async fn shake_hands(self: Arc<Self>, greeting: Greeting) {
        let outcome = timeout(START_TIMEOUT, greeting.negotiate(&self.link)).await.unwrap_or_else(|_| {
            let seconds = START_TIMEOUT.as_secs();
            Err(ConnectorError::unsent(format!("no answer within {seconds} s{}", self.link.last_words())))
        });
        let outcome = outcome.map_err(|error| {
            self.link.abort();
            // Whatever became of the handshake, the caller's own request was not sent.
            ConnectorError::unsent(format!("cannot connect: {error}"))
        });
        _ = self.protocol.set(outcome);
    }

    pub fn serves(&self, identity: Option<&str>) -> bool {
        self.identity.as_deref() == identity && self.link.is_open()
    }

    pub fn has_ended(&self) -> bool {
        self.link.has_ended()
    }

    pub async fn close(&self) {
        self.link.close(self.protocol.get().and_then(|outcome| outcome.as_ref().ok())).await;
    }

    pub fn abort(&self) {
        self.link.abort();
    }

    pub async fn call(&self, tool: &str, arguments: &RawValue) -> Result<ToolResult> {
        if arguments.get().len() > MAX_MESSAGE_BYTES {
            let limit = MAX_MESSAGE_BYTES >> 20;
            return Err(ConnectorError::unsent(format!("the arguments are over the limit of {limit} MiB")));
        }
        let protocol = self.protocol().await?;
        let params = format!(r#""name":{},"arguments":{arguments}"#, json!(tool));
        let mut request = Request::new(protocol, "tools/call", params);
        if protocol.is_modern() && matches!(self.link, Link::Http(_)) {
            let tools = self.tools().await.map_err(|error| match error.fate {
                Fate::Unknown => ConnectorError::unsent(error.message),
                _ => error,
            })?;
            let schema = tools.iter().find(|listed| listed.name == tool).map(|listed| &listed.input_schema);
            request.headers = routing_headers(tool, schema, arguments)?;
        }
        ToolResult::parse(&self.exchange(&request).await?)
    }

    pub async fn tools(&self) -> Result<Arc<[Tool]>> {
        let protocol = self.protocol().await?;
        let mut cached = self.listing.lock().await;
        let listing = match &mut *cached {
            Some(listing) if self.is_current(listing) => listing,
            stale => stale.insert(self.list(protocol).await?),
        };
        Ok(Arc::clone(&listing.tools))
    }

    fn is_current(&self, listing: &Listing) -> bool {
        listing.tool_changes == self.link.tool_changes() && listing.fetched.elapsed() < listing.life
    }

    async fn list(&self, protocol: &Protocol) -> Result<Listing> {
        // Read first: a change announced between two pages must make this listing stale.
        let tool_changes = self.link.tool_changes();
        let mut life = if matches!(self.link, Link::Http(_)) { HTTP_LIST_LIFE } else { Duration::MAX };
        let (mut tools, mut cursors, mut params) = (Vec::new(), HashSet::new(), String::new());
        loop {
            let page: ToolPage = read_result(&self.exchange(&Request::new(protocol, LIST_TOOLS, params)).await?)?;
            tools.extend(page.tools.into_iter().filter_map(Tool::from_listing));
            if protocol.is_modern() {
                life = life.min(Duration::from_millis(page.ttl_ms.as_u64().unwrap_or(0)).max(SHORTEST_LIST_LIFE));
            }
            let Some(cursor) = page.next_cursor.filter(|cursor| !cursor.is_empty()) else {
                return Ok(Listing { tools: tools.into(), tool_changes, fetched: Instant::now(), life });
            };
            params = format!(r#""cursor":{}"#, json!(cursor));
            if !cursors.insert(cursor) || cursors.len() >= MAX_TOOL_PAGES {
                let message = format!("the tool list repeats a page or has more than {MAX_TOOL_PAGES} pages");
                return Err(ConnectorError::refused(message));
            }
        }
    }

    async fn protocol(&self) -> Result<&Protocol> {
        self.protocol.wait().await.as_ref().map_err(Clone::clone)
    }

    async fn exchange(&self, request: &Request<'_>) -> Result<Box<RawValue>> {
        let waiting = AbandonOnDrop { link: &self.link, request };
        let outcome = self.link.exchange(request).await;
        std::mem::forget(waiting);
        outcome
    }
}

struct AbandonOnDrop<'a> {
    link: &'a Link,
    request: &'a Request<'a>,
}

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        self.link.abandon(self.request);
    }
}
