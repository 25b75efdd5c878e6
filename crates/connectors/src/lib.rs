//! Clients for the outside services that skills call: MCP servers, language models, webhooks and plain HTTP.
//!
//! Nothing here decides whether a call is allowed or how long it may take. The caller does both,
//! and ends a call by dropping its future.

mod error;
pub mod fetch;
mod mcp;
mod model;
mod redact;
pub mod signature;
pub mod web;
mod webhook;

pub use error::ConnectorError;
pub use mcp::{McpClient, Tool, ToolResult};
pub use model::{Model, openai_request, openai_turn};
pub use webhook::{Undelivered, WebhookSender};
