//! Finds the protocol revision that a server speaks.
//!
//! `initialize` goes first, although the specification suggests `server/discover`. Older servers may
//! ignore an unknown method or exit on it, and silence cannot be told from a slow start. A server
//! that has only the 2026 revision refuses `initialize` at once, so this order never needs a timer.

use serde_json::{Value, json};
use skillfile_config::Transport;

use super::link::Link;
use super::message::{INITIALIZE, INITIALIZED, Protocol, Request};
use crate::error::{ConnectorError, Fate, Result};

/// The first revision without `initialize`. Revisions are dates, so they compare as text.
const MODERN: &str = "2026-07-28";
const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// What we tell a server about ourselves.
pub(super) struct Greeting {
    client_info: Value,
    pinned: Option<String>,
}

impl Greeting {
    pub fn new(transport: &Transport) -> Self {
        let (name, version, pinned) = match transport {
            Transport::Stdio { .. } => (None, None, None),
            Transport::Http { client_name, client_version, protocol_version, .. } => {
                (client_name.as_deref(), client_version.as_deref(), protocol_version.clone())
            }
        };
        let (name, version) = (name.unwrap_or("skillfile"), version.unwrap_or(env!("CARGO_PKG_VERSION")));
        Self { client_info: json!({"name": name, "version": version}), pinned }
    }

    pub async fn negotiate(&self, link: &Link) -> Result<Protocol> {
        match self.pinned.as_deref() {
            Some(version) if version >= MODERN => Ok(self.modern(version)),
            Some(version) => self.initialize(link, version).await,
            None => self.detect(link).await,
        }
    }

    async fn detect(&self, link: &Link) -> Result<Protocol> {
        let (supported, refusal) = match self.initialize(link, LEGACY[0]).await {
            Err(ConnectorError { fate: Fate::Refused { supported }, message, .. }) => (supported, message),
            outcome => return outcome,
        };
        let offers = |version: &&str| supported.iter().any(|offered| offered == version);
        if let Some(older) = LEGACY.into_iter().skip(1).find(offers) {
            return self.initialize(link, older).await;
        }
        self.discover(link).await.map_err(|error| {
            if error.message == refusal {
                return error;
            }
            ConnectorError::refused(format!("initialize: {refusal}; server/discover: {error}"))
        })
    }

    async fn initialize(&self, link: &Link, version: &str) -> Result<Protocol> {
        let mut protocol = Protocol { version: version.to_owned(), meta: None };
        let params =
            format!(r#""protocolVersion":{},"capabilities":{{}},"clientInfo":{}"#, json!(version), self.client_info);
        if let Some(agreed) = ask(link, Request::new(&protocol, INITIALIZE, params)).await?["protocolVersion"].as_str()
        {
            agreed.clone_into(&mut protocol.version);
        }
        link.notify(&protocol, INITIALIZED.to_owned()).await?;
        Ok(protocol)
    }

    async fn discover(&self, link: &Link) -> Result<Protocol> {
        let protocol = self.modern(MODERN);
        let result = ask(link, Request::new(&protocol, "server/discover", String::new())).await?;
        match &result["supportedVersions"] {
            Value::Array(versions) if versions.iter().any(|version| version == MODERN) => Ok(protocol),
            versions => Err(ConnectorError::refused(format!("no revision in common; the server offers {versions}"))),
        }
    }

    fn modern(&self, version: &str) -> Protocol {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": self.client_info,
        });
        Protocol { version: version.to_owned(), meta: Some(meta.to_string()) }
    }
}

async fn ask(link: &Link, request: Request<'_>) -> Result<Value> {
    super::tool::read_result(&link.exchange(&request).await?)
}
