//! What the operator has configured: settings, secrets and connectors, checked once at the start.

mod child_env;
mod config;
mod connector;
mod context;
mod credentials;
mod dotenv;
mod error;
mod hosts;
mod json;
mod layers;
mod packs;
mod paths;
mod resolve;
mod sandbox;
mod settings;
mod substrate;
mod syntax;
#[cfg(test)]
mod tests;
mod text_file;
mod variables;
mod webhooks;
mod wiring;

pub use config::{Config, Overrides};
pub use connector::BUILT_IN as BUILT_IN_CONNECTORS;
pub use credentials::names_a_credential;
pub use error::{ConfigError, Problem};
pub use hosts::HostRule;
pub use packs::{AllowedHost, DnsConfig, MonitoringConfig, resolver};
pub use sandbox::{ProgramSettings, SandboxSettings};
pub use settings::{ChildEnv, LogFormat, LogLevel, Retention, Settings};
pub use webhooks::{AgentRoutes, Hook, MessageFormat, Receiver, Route, Scheme};
pub use wiring::{
    ConnectorConfig, Framing, ModelConfig, ModelProvider, RecordStoreKind, Service, SkillStoreKind, Transport, Wiring,
};

/// What `init` writes as `connectors.json`.
pub const CONNECTORS_TEMPLATE: &str = include_str!("../templates/connectors.json");
/// What `init` writes as `.env.example`.
pub const ENV_TEMPLATE: &str = include_str!("../templates/env.example");
