use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;

use crate::HostRule;

/// Every setting, after flags, environment, `.env`, the config file and defaults were laid over each other.
/// Paths are absolute.
#[derive(Debug, Clone)]
pub struct Settings {
    pub home: PathBuf,
    pub skills_dir: PathBuf,
    pub data_db: PathBuf,
    pub trace_dir: PathBuf,
    pub triggers_file: PathBuf,
    pub connectors_file: PathBuf,
    pub config_file: PathBuf,
    /// With it, this home is a node of a fleet.
    pub database_url: Option<SecretString>,
    pub host: String,
    pub port: u16,
    pub shell_allowlist: Vec<String>,
    pub unsafe_shell: bool,
    pub fs_allowlist: Vec<PathBuf>,
    pub http_allowlist: Vec<HostRule>,
    /// A secret that is named here goes only into `http`, and only to its hosts.
    pub bound_secrets: Vec<(String, HostRule)>,
    pub secured_mode: bool,
    pub force_always_draft: bool,
    pub approval_key_file: PathBuf,
    pub approval_public_key_file: PathBuf,
    pub approval_passcode: Option<SecretString>,
    /// Guards every HTTP route that has no proof of its own.
    pub auth_token: Option<SecretString>,
    /// Host names that the server answers to, besides loopback.
    pub allowed_hosts: Vec<String>,
    pub event_ingress: bool,
    pub event_token: Option<SecretString>,
    /// By the name of their event.
    pub hooks: BTreeMap<String, crate::Hook>,
    /// Of unattended runs, in one server.
    pub max_concurrent_runs: u32,
    pub max_queued_runs: u32,
    /// How long a server that is told to stop waits for the runs under way.
    pub drain: Duration,
    pub retention: Retention,
    pub log_level: LogLevel,
    /// `None` means text on a terminal, and JSON anywhere else.
    pub log_format: Option<LogFormat>,
    pub caller_identity_header: Option<String>,
    /// The timeout of an op when nothing narrower applies.
    pub op_timeout: Duration,
    pub max_deadline: Option<Duration>,
    pub max_recursion_depth: u32,
    pub supervisor_skill: Option<String>,
    pub supervisor_agent: Option<String>,
    /// It gets the requests that no skill matches.
    pub default_agent: Option<String>,
    /// Of built-in replies and of agents' answers, where the caller gives none.
    pub locale: Option<String>,
    /// Approved skills with this tag are MCP tools of their own.
    pub mcp_tool_tag: Option<String>,
    /// The skills that A2A's agent card lists, and its messages reach.
    pub a2a_skills: Vec<String>,
    /// The values of `{{secret.NAME}}`, by NAME.
    pub secrets: BTreeMap<String, SecretString>,
    pub child_env: ChildEnv,
    pub sandbox: crate::SandboxSettings,
}

/// The whole environment of commands, and the base environment of stdio connectors.
#[derive(Clone, Default)]
pub struct ChildEnv(pub(crate) Vec<(String, String)>);

impl Deref for ChildEnv {
    type Target = Vec<(String, String)>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// Shows only the names, since the values may be tokens that the operator passes on.
impl fmt::Debug for ChildEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|(name, _)| name)).finish()
    }
}

/// A run that has ended is removed once it is past either limit.
#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub runs: u32,
    pub age: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogLevel {
    Off,
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogFormat {
    Json,
    Text,
}
