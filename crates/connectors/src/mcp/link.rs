//! What a session needs from either transport.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::http::HttpLink;
use super::message::{Protocol, Request};
use super::stdio::StdioLink;
use crate::error::Result;

pub(super) enum Link {
    Stdio(Arc<StdioLink>),
    Http(HttpLink),
}

impl Link {
    /// Sends a request and gives its result.
    pub async fn exchange(&self, request: &Request<'_>) -> Result<Box<RawValue>> {
        match self {
            Self::Stdio(link) => link.exchange(request).await,
            // Boxed, so that every stdio call does not carry this much larger future.
            Self::Http(link) => Box::pin(link.exchange(request)).await,
        }
    }

    pub async fn notify(&self, protocol: &Protocol, notification: String) -> Result<()> {
        match self {
            Self::Stdio(link) => {
                link.notify(notification);
                Ok(())
            }
            Self::Http(link) => link.notify(protocol, notification).await,
        }
    }

    /// Nobody waits for this request any more.
    pub fn abandon(&self, request: &Request<'_>) {
        match self {
            Self::Stdio(link) => link.abandon(request),
            Self::Http(link) => link.abandon(request),
        }
    }

    /// How often the server has announced that its tools changed.
    pub fn tool_changes(&self) -> u64 {
        match self {
            Self::Stdio(link) => link.tool_changes(),
            Self::Http(link) => link.tool_changes(),
        }
    }

    /// Whether it takes new requests.
    pub fn is_open(&self) -> bool {
        match self {
            Self::Stdio(link) => link.is_open(),
            Self::Http(link) => link.is_open(),
        }
    }

    /// Whether nothing is left to clean up.
    pub fn has_ended(&self) -> bool {
        match self {
            Self::Stdio(link) => link.has_ended(),
            Self::Http(link) => !link.is_open(),
        }
    }

    /// What the server has printed lately, as a suffix for an error message.
    pub fn last_words(&self) -> String {
        match self {
            Self::Stdio(link) => link.last_words(),
            Self::Http(_) => String::new(),
        }
    }

    /// Ends it politely, within a fraction of a second.
    pub async fn close(&self, protocol: Option<&Protocol>) {
        match self {
            Self::Stdio(link) => link.close().await,
            Self::Http(link) => link.close(protocol).await,
        }
    }

    /// Ends it at once.
    pub fn abort(&self) {
        match self {
            Self::Stdio(link) => link.abort(),
            Self::Http(link) => link.abort(),
        }
    }
}
