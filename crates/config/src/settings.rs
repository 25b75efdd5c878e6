use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;

/// Every setting, after flags, environment, `.env`, the config file and defaults were laid over each other.
/// Paths are absolute.
#[derive(Clone)]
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

/// Shows only the names in `child_env`, which may hold tokens that the operator passes on.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("home", &self.home)
            .field("skills_dir", &self.skills_dir)
            .field("data_db", &self.data_db)
            .field("trace_dir", &self.trace_dir)
            .field("triggers_file", &self.triggers_file)
            .field("connectors_file", &self.connectors_file)
            .field("config_file", &self.config_file)
            .field("host", &self.host)
            .field("port", &self.port)
            .field("shell_allowlist", &self.shell_allowlist)
            .field("unsafe_shell", &self.unsafe_shell)
            .field("fs_allowlist", &self.fs_allowlist)
            .field("secured_mode", &self.secured_mode)
            .field("force_always_draft", &self.force_always_draft)
            .field("approval_key_file", &self.approval_key_file)
            .field("approval_public_key_file", &self.approval_public_key_file)
            .field("approval_passcode", &self.approval_passcode)
            .field("auth_token", &self.auth_token)
            .field("allowed_hosts", &self.allowed_hosts)
            .field("event_ingress", &self.event_ingress)
            .field("event_token", &self.event_token)
            .field("caller_identity_header", &self.caller_identity_header)
            .field("op_timeout", &self.op_timeout)
            .field("max_deadline", &self.max_deadline)
            .field("max_recursion_depth", &self.max_recursion_depth)
            .field("supervisor_skill", &self.supervisor_skill)
            .field("supervisor_agent", &self.supervisor_agent)
            .field("secrets", &self.secrets)
            .field("child_env", &self.child_env.iter().map(|(name, _)| name).collect::<Vec<_>>())
            .finish()
    }
}
