//! An MCP client for one configured server.

mod handshake;
mod http;
mod link;
mod message;
mod session;
mod stdio;
mod tool;

use std::sync::{Arc, OnceLock};

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use skillfile_config::Transport;

use self::handshake::Greeting;
use self::http::{Endpoint, HttpLink};
use self::link::Link;
use self::session::Session;
use self::stdio::StdioLink;
pub use self::tool::{Tool, ToolResult};
use crate::error::{ConnectorError, Fate, Result};
use crate::redact::Redactor;

/// Past this many identities, the oldest idle session is closed.
const MAX_SESSIONS: usize = 256;

/// Connects on first use, and again after the server dies, hangs or forgets its session.
pub struct McpClient {
    name: String,
    transport: Transport,
    base_env: Vec<(String, String)>,
    endpoint: OnceLock<Result<Arc<Endpoint>>>,
    /// One open session for each identity, and closed ones until their last call ends.
    sessions: Mutex<Vec<Arc<Session>>>,
}

impl McpClient {
    /// Does no I/O. A stdio server's whole environment is `base_env` plus the transport's `env`.
    pub fn new(name: &str, transport: Transport, base_env: &[(String, String)]) -> Self {
        Self {
            name: name.to_owned(),
            transport,
            base_env: base_env.to_vec(),
            endpoint: OnceLock::new(),
            sessions: Mutex::default(),
        }
    }

    /// Every tool of the server, from a cache while that is current.
    pub async fn tools(&self) -> Result<Arc<[Tool]>> {
        self.in_session(None, |session| async move { session.tools().await }).await
    }

    /// Calls a tool with a JSON object of arguments. Dropping the future cancels the call.
    pub async fn call(&self, tool: &str, arguments: &RawValue, identity: Option<&str>) -> Result<ToolResult> {
        self.in_session(identity, |session| async move { session.call(tool, arguments).await }).await
    }

    /// Ends every session and child process. Calls in flight on stdio fail; a later call connects anew.
    pub async fn shutdown(&self) {
        let sessions = std::mem::take(&mut *self.sessions.lock());
        join_all(sessions.iter().map(|session| session.close())).await;
    }

    /// Does `work`, and once more in a new session if the server provably never took it up.
    async fn in_session<T, F>(&self, identity: Option<&str>, work: impl Fn(Arc<Session>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let attempt = || async { work(self.session(identity)?).await };
        let outcome = match attempt().await {
            Err(error) if error.fate == Fate::SessionLost => attempt().await,
            outcome => outcome,
        };
        outcome.map_err(|error| self.publish(error))
    }

    fn publish(&self, error: ConnectorError) -> ConnectorError {
        Redactor::for_transport(&self.transport).publish(&format!("connector `{}`", self.name), error)
    }

    /// Servers may bind an identity to the session that first showed it, so identities never share one.
    fn session(&self, identity: Option<&str>) -> Result<Arc<Session>> {
        let identity = identity.filter(|_| matches!(self.transport, Transport::Http { identity_header: Some(_), .. }));
        let mut sessions = self.sessions.lock();
        if let Some(open) = sessions.iter().find(|session| session.serves(identity)) {
            return Ok(Arc::clone(open));
        }
        sessions.retain(|session| !session.has_ended());
        if sessions.len() >= MAX_SESSIONS
            && let Some(idle) = sessions.iter().position(|session| Arc::strong_count(session) == 1)
        {
            let evicted = sessions.remove(idle);
            tokio::spawn(async move { evicted.close().await });
        }
        let session = Session::start(self.link(identity)?, identity, Greeting::new(&self.transport));
        sessions.push(Arc::clone(&session));
        Ok(session)
    }

    fn link(&self, identity: Option<&str>) -> Result<Link> {
        match &self.transport {
            Transport::Stdio { command, args, env, framing } => {
                StdioLink::spawn(command, args, &self.base_env, env, *framing).map(Link::Stdio)
            }
            Transport::Http { endpoint, headers, identity_header, .. } => {
                let endpoint = self.endpoint.get_or_init(|| Endpoint::new(endpoint, headers).map(Arc::new)).clone()?;
                HttpLink::new(endpoint, identity_header.as_deref().zip(identity)).map(Link::Http)
            }
        }
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        self.sessions.get_mut().iter().for_each(|session| session.abort());
    }
}
