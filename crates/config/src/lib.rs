//! What the operator has configured: settings, secrets and connectors, checked once at the start.

mod settings;
mod wiring;

pub use settings::Settings;
pub use wiring::{Framing, McpConnector, ModelConfig, ModelProvider, SkillStoreKind, Transport, Wiring};
