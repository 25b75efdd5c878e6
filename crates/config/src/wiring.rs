use std::collections::BTreeMap;
use std::path::PathBuf;

use secrecy::SecretString;

/// The contents of `connectors.json`.
#[derive(Debug, Clone, Default)]
pub struct Wiring {
    pub skill_store: SkillStoreKind,
    /// Overrides [`crate::Settings::data_db`].
    pub data_db: Option<PathBuf>,
    pub model: Option<ModelConfig>,
    pub connectors: BTreeMap<String, McpConnector>,
    /// Values that came from the environment and look like credentials, by variable name. They are
    /// scrubbed from results like secrets.
    pub credentials: BTreeMap<String, SecretString>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum SkillStoreKind {
    #[default]
    Filesystem,
    Sqlite(PathBuf),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModelProvider {
    Ollama,
    OpenAi,
    Anthropic,
    Gemini,
}

#[derive(Debug, Clone)]
pub struct ModelConfig {
    pub provider: ModelProvider,
    /// As the operator wrote it, or the provider's default.
    pub base_url: String,
    pub default_model: String,
    pub api_key: Option<SecretString>,
}

#[derive(Debug, Clone)]
pub struct McpConnector {
    pub transport: Transport,
    /// `None` allows every tool.
    pub allowed_tools: Option<Vec<String>>,
    /// The operator's word on whether every tool mutates, or none does.
    pub mutating: Option<bool>,
    /// The operator's word on single tools; it wins over `mutating`.
    pub mutating_tools: BTreeMap<String, bool>,
}

#[derive(Debug, Clone)]
pub enum Transport {
    Stdio {
        command: String,
        /// They may hold expanded credentials.
        args: Vec<SecretString>,
        env: BTreeMap<String, SecretString>,
        framing: Framing,
    },
    Http {
        endpoint: SecretString,
        headers: BTreeMap<String, SecretString>,
        /// Carries the author of the running skill.
        identity_header: Option<String>,
        client_name: Option<String>,
        client_version: Option<String>,
        /// Pins a revision instead of detecting one.
        protocol_version: Option<String>,
    },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Framing {
    #[default]
    Newline,
    Lsp,
}
