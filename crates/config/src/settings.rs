use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;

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
    pub host: String,
    pub port: u16,
    pub shell_allowlist: Vec<String>,
    pub unsafe_shell: bool,
    pub fs_allowlist: Vec<PathBuf>,
    pub secured_mode: bool,
    pub force_always_draft: bool,
    pub approval_key_file: PathBuf,
    pub approval_public_key_file: PathBuf,
    pub approval_passcode: Option<SecretString>,
    /// Guards every HTTP route.
    pub auth_token: Option<SecretString>,
    /// Host names that the server answers to, besides loopback.
    pub allowed_hosts: Vec<String>,
    pub event_ingress: bool,
    pub event_token: Option<SecretString>,
    pub caller_identity_header: Option<String>,
    /// The timeout of an op when nothing narrower applies.
    pub op_timeout: Duration,
    pub max_deadline: Option<Duration>,
    pub max_recursion_depth: u32,
    pub supervisor_skill: Option<String>,
    pub supervisor_agent: Option<String>,
    /// The values of `{{secret.NAME}}`, by NAME.
    pub secrets: BTreeMap<String, SecretString>,
    /// The whole environment of commands, and the base environment of stdio connectors.
    pub child_env: Vec<(String, String)>,
}
