use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use secrecy::SecretString;

/// The contents of `connectors.json`.
#[derive(Debug, Clone, Default)]
pub struct Wiring {
    pub skill_store: SkillStoreKind,
    /// Overrides [`crate::Settings::data_db`].
    pub data_db: Option<PathBuf>,
    pub record_store: RecordStoreKind,
    /// Behind `$ llm` and the router. A key alone never sets it.
    pub model: Option<ModelConfig>,
    /// `model`, or else a current model of the first vendor whose key is set.
    pub agent_model: Option<ModelConfig>,
    pub embeddings: Option<ModelConfig>,
    pub agents: crate::AgentRoutes,
    pub connectors: BTreeMap<String, ConnectorConfig>,
    /// Credentials handed to the model, connectors and commands, by variable name or by place
    /// (`github.Authorization`). They are scrubbed from results like secrets.
    pub credentials: BTreeMap<String, SecretString>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum SkillStoreKind {
    #[default]
    Filesystem,
    Sqlite(PathBuf),
    /// In the database of `SKILLSCRIPT_DATABASE_URL`.
    Fleet,
}

/// Where CRUD skills keep their records.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RecordStoreKind {
    /// `None` is `skill_data.db` in the home.
    Sqlite(Option<PathBuf>),
    Memory,
    /// The name of a connector.
    Mcp(String),
}

impl Default for RecordStoreKind {
    fn default() -> Self {
        Self::Sqlite(None)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModelProvider {
    Ollama,
    OpenAi,
    Anthropic,
    Gemini,
}

#[derive(Clone)]
pub struct ModelConfig {
    pub provider: ModelProvider,
    /// As the operator wrote it, or the provider's default.
    pub base_url: String,
    pub default_model: String,
    pub api_key: Option<SecretString>,
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for ModelConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelConfig")
            .field("provider", &self.provider)
            .field("default_model", &self.default_model)
            .field("api_key", &self.api_key)
            .finish_non_exhaustive()
    }
}

#[derive(Debug, Clone)]
pub struct ConnectorConfig {
    pub service: Service,
    /// `None` allows every tool.
    pub allowed_tools: Option<Vec<String>>,
    /// The operator's word on whether every tool mutates, or none does.
    pub mutating: Option<bool>,
    /// The operator's word on single tools; it wins over `mutating`.
    pub mutating_tools: BTreeMap<String, bool>,
}

/// What answers a connector's calls.
#[derive(Debug, Clone)]
pub enum Service {
    Mcp(Transport),
    Dns(crate::DnsConfig),
    Monitoring(crate::MonitoringConfig),
    /// Functions of the program that the runtime is part of.
    Embedded,
}

impl Service {
    /// As `connectors.json` names it.
    pub fn class(&self) -> &'static str {
        match self {
            Self::Mcp(Transport::Stdio { .. }) => "RemoteMcpConnector",
            Self::Mcp(Transport::Http { .. }) => "HttpMcpConnector",
            Self::Dns(_) => "CloudflareDns",
            Self::Monitoring(_) => "Monitoring",
            Self::Embedded => "Embedded",
        }
    }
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
