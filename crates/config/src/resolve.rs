//! Every setting: its variable, its key in the config file and its default.

use std::path::PathBuf;
use std::time::Duration;

use crate::context::Context;
use crate::error::{did_you_mean, nearest};
use crate::json::{Node, Object, Scope};
use crate::layers::Layers;
use crate::paths::Base;
use crate::syntax::{boolean, count, header_name, host, one_of, port, positive_number, text};
use crate::variables::{self, Origin};
use crate::{
    ChildEnv, HostRule, LogFormat, LogLevel, Retention, SandboxSettings, Settings, child_env, hosts, sandbox, webhooks,
};

pub(crate) const APPROVAL_PASSCODE: &str = "SKILLSCRIPT_APPROVAL_PASSCODE";
pub(crate) const AUTH_TOKEN: &str = "SKILLSCRIPT_DASHBOARD_AUTH_TOKEN";
pub(crate) const DATABASE_URL: &str = "SKILLSCRIPT_DATABASE_URL";
pub(crate) const EVENT_TOKEN: &str = "SKILLSCRIPT_EVENT_INGRESS_AUTH_TOKEN";

const BOUND_SECRETS: &str = "SKILLSCRIPT_BOUND_SECRETS";

const LOG_LEVELS: &[(&str, LogLevel)] = &[
    ("off", LogLevel::Off),
    ("error", LogLevel::Error),
    ("warn", LogLevel::Warn),
    ("info", LogLevel::Info),
    ("debug", LogLevel::Debug),
];
const LOG_FORMATS: &[(&str, LogFormat)] = &[("json", LogFormat::Json), ("text", LogFormat::Text)];

pub(crate) fn settings(context: &Context, config_file: PathBuf, file: Option<&Object>) -> Settings {
    let layers = Layers::new(context);
    let key = |name| file?.get(name);
    let dashboard = key("dashboard").and_then(Node::object);
    let dashboard_key = |name| dashboard.as_ref()?.get(name);
    let sandbox = key("sandbox").and_then(Node::object);
    let sandbox_key = |name| sandbox.as_ref()?.get(name);
    let file_path = |name| key(name)?.parsed(&Scope::new(), |path| context.path_in_file(path));
    let in_home = |name, default| file_path(name).unwrap_or_else(|| context.home.join(default));
    let key_dir = context.user_home.as_ref().unwrap_or(&context.home).join(".config/skillscript");
    let key_file = |variable, default| layers.path(variable).unwrap_or_else(|| key_dir.join(default));
    let switch = |variable, key| layers.value(variable, key, boolean);
    let number = |variable, name| layers.value(variable, key(name), count);

    let mut settings = Settings {
        home: context.home.clone(),
        skills_dir: in_home("skillsDir", "skills"),
        data_db: in_home("dataDbPath", "data.db"),
        trace_dir: in_home("traceDir", "traces"),
        triggers_file: in_home("triggersFilePath", "triggers.json"),
        connectors_file: in_home("connectorsConfigPath", "connectors.json"),
        config_file,
        database_url: layers.secret(DATABASE_URL),
        host: layers.value("SKILLSCRIPT_HOST", dashboard_key("host"), host).unwrap_or_else(|| "127.0.0.1".to_owned()),
        port: layers.value("SKILLSCRIPT_PORT", dashboard_key("port"), port).unwrap_or(7878),
        shell_allowlist: layers.list("SKILLSCRIPT_SHELL_ALLOWLIST", key("shellAllowlist"), |name, _| text(name)),
        unsafe_shell: switch("SKILLSCRIPT_ENABLE_UNSAFE_SHELL", key("enableUnsafeShell")).unwrap_or(false),
        fs_allowlist: layers.list("SKILLSCRIPT_FS_ALLOWLIST", key("fsAllowlist"), |dir, base| context.path(dir, base)),
        http_allowlist: layers
            .list("SKILLSCRIPT_HTTP_ALLOWLIST", key("httpAllowlist"), |rule, _| HostRule::parse(rule)),
        bound_secrets: layers.list(BOUND_SECRETS, key("boundSecrets"), |binding, _| hosts::binding(binding)),
        secured_mode: switch("SKILLSCRIPT_SECURED_MODE", None).unwrap_or(false),
        force_always_draft: switch("SKILLSCRIPT_FORCE_ALWAYS_DRAFT", key("forceAlwaysDraft")).unwrap_or(true),
        approval_key_file: key_file("SKILLSCRIPT_APPROVAL_KEY_FILE", "approval.key"),
        approval_public_key_file: key_file("SKILLSCRIPT_APPROVAL_PUBLIC_KEY_FILE", "approval.pub"),
        approval_passcode: layers.secret(APPROVAL_PASSCODE),
        auth_token: layers.secret(AUTH_TOKEN),
        allowed_hosts: layers.list("SKILLSCRIPT_ALLOWED_HOSTS", None, |name, _| host(name)),
        event_ingress: switch("SKILLSCRIPT_EVENT_INGRESS_ENABLED", None).unwrap_or(false),
        event_token: layers.secret(EVENT_TOKEN),
        hooks: webhooks::hooks(key("hooks"), context),
        max_concurrent_runs: number("SKILLSCRIPT_MAX_CONCURRENT_RUNS", "maxConcurrentRuns").unwrap_or(64),
        max_queued_runs: number("SKILLSCRIPT_MAX_QUEUED_RUNS", "maxQueuedRuns").unwrap_or(10_000),
        drain: Duration::from_secs(number("SKILLSCRIPT_DRAIN_SECONDS", "drainSeconds").unwrap_or(10).into()),
        retention: Retention {
            runs: number("SKILLSCRIPT_KEEP_RUNS", "keepRuns").unwrap_or(100_000),
            age: Duration::from_hours(24) * number("SKILLSCRIPT_KEEP_DAYS", "keepDays").unwrap_or(90),
        },
        log_level: layers.value("SKILLSCRIPT_LOG", None, one_of(LOG_LEVELS)).unwrap_or(LogLevel::Info),
        log_format: layers.value("SKILLSCRIPT_LOG_FORMAT", None, one_of(LOG_FORMATS)),
        caller_identity_header: layers.value(
            "SKILLSCRIPT_MCP_CALLER_IDENTITY_HEADER",
            dashboard_key("mcpCallerIdentityHeader"),
            header_name,
        ),
        op_timeout: Duration::from_millis(
            number("SKILLSCRIPT_ABSOLUTE_TIMEOUT_MS", "absoluteTimeoutMs").map_or(300_000, u64::from),
        ),
        max_deadline: number("SKILLSCRIPT_MAX_DEADLINE_SECONDS", "maxDeadlineSeconds")
            .map(|seconds| Duration::from_secs(seconds.into())),
        max_recursion_depth: number("SKILLSCRIPT_MAX_RECURSION_DEPTH", "maxRecursionDepth").unwrap_or(10),
        supervisor_skill: layers.value("SKILLSCRIPT_SUPERVISOR_SKILL", key("supervisorSkill"), text),
        supervisor_agent: layers.value("SKILLSCRIPT_SUPERVISOR_AGENT", key("supervisorAgent"), text),
        default_agent: layers.value("SKILLSCRIPT_DEFAULT_AGENT", key("defaultAgent"), text),
        locale: layers.value("SKILLSCRIPT_LOCALE", key("locale"), text),
        mcp_tool_tag: layers.value("SKILLSCRIPT_MCP_TOOL_TAG", key("mcpToolTag"), text).map(|tag| tag.to_lowercase()),
        a2a_skills: layers.list("SKILLSCRIPT_A2A_SKILLS", key("a2aSkills"), |name, _| text(name)),
        secrets: layers.skill_secrets(),
        child_env: ChildEnv(child_env::read(&layers, context)),
        sandbox: SandboxSettings::default(),
    };
    settings.sandbox = SandboxSettings {
        enabled: switch("SKILLSCRIPT_SANDBOX", sandbox_key("enabled")).unwrap_or(true),
        programs: sandbox::programs(sandbox_key("programs"), &settings, context),
    };

    // Skillscript homes hold these. They are checked and have no effect.
    layers.value("SKILLSCRIPT_POLL_INTERVAL_SECONDS", key("pollIntervalSeconds"), positive_number);
    layers.value("SKILLSCRIPT_DATA_DB", key("memoryDbPath"), text);
    key("mode").and_then(|mode| mode.choice(&Scope::new(), &[("serve", ()), ("dashboard", ())]));

    reject_another_home(context);
    reject_misspelt_bindings(&settings, context);
    layers.reject_unknown();
    file.into_iter().chain(&dashboard).chain(&sandbox).for_each(Object::reject_unknown);
    settings
}

/// The secret that was meant would be free to go anywhere.
fn reject_misspelt_bindings(settings: &Settings, context: &Context) {
    let unbound = || settings.secrets.keys().filter(|name| settings.bound_secrets.iter().all(|it| it.0 != **name));
    for (name, _) in settings.bound_secrets.iter().filter(|(name, _)| !settings.secrets.contains_key(name)) {
        if let Some(meant) = nearest(name, unbound().map(String::as_str)) {
            context.problems.add(BOUND_SECRETS, format!("there is no secret `{name}`{}", did_you_mean(Some(meant))));
        }
    }
}

/// `.env` is found through the home, so it can repeat the home but not move it.
fn reject_another_home(context: &Context) {
    for (value, origin) in context.variables.assignments(variables::HOME) {
        if matches!(origin, Origin::Dotenv(..))
            && context.path(value, Base::WorkingDirectory).as_ref() != Ok(&context.home)
        {
            context.problems.add(origin, "`SKILLSCRIPT_HOME` cannot be changed from .env; set it in the environment");
        }
    }
}
