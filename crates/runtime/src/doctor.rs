//! Checks a home for what would make runs fail, or leave it open.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use futures_util::future::{join, join_all};
use serde::Serialize;
use skillfile_config::{Config, ConfigError};
use skillfile_effects::command;
use skillfile_effects::sandbox::Obstacle;

use crate::{Runtime, home};

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    /// No check has found an error. Warnings do not count.
    pub ok: bool,
    pub checks: Vec<Check>,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub area: &'static str,
    pub status: CheckStatus,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckStatus {
    Ok,
    Warning,
    Error,
}

#[derive(Clone, Copy)]
struct Area(&'static str);

const CONFIGURATION: Area = Area("configuration");
const CONNECTORS: Area = Area("connectors");
const KEYS: Area = Area("keys");
const FILES: Area = Area("files");
const SANDBOX: Area = Area("sandbox");
const SKILLS: Area = Area("skills");

impl Area {
    fn ok(self, message: impl ToString) -> Check {
        Check { area: self.0, status: CheckStatus::Ok, message: message.to_string(), remedy: None }
    }

    fn warning(self, message: impl ToString) -> Check {
        Check { status: CheckStatus::Warning, ..self.ok(message) }
    }

    fn error(self, message: impl ToString) -> Check {
        Check { status: CheckStatus::Error, ..self.ok(message) }
    }

    fn or_ok(self, found: Vec<Check>, message: impl ToString) -> Vec<Check> {
        if found.is_empty() { vec![self.ok(message)] } else { found }
    }
}

impl Check {
    fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }
}

/// It takes the configuration as it was loaded, since a broken one is a finding too.
pub async fn diagnose(config: Result<Config, ConfigError>) -> Diagnosis {
    let unchecked = || CONFIGURATION.warning("Nothing else was checked.").remedy("Mend this, and run it again.");
    let checks = match config.map(Runtime::open) {
        Err(error) => error.problems.iter().map(|it| CONFIGURATION.error(it)).chain([unchecked()]).collect(),
        Ok(Err(error)) => vec![CONFIGURATION.error(error), unchecked()],
        Ok(Ok(runtime)) => {
            let areas = [
                configuration(&runtime),
                connectors(&runtime).await,
                keys(&runtime),
                files(&runtime),
                sandbox(&runtime).await,
                skills(&runtime),
            ];
            runtime.close().await;
            areas.into_iter().flatten().collect()
        }
    };
    Diagnosis { ok: checks.iter().all(|check| check.status != CheckStatus::Error), checks }
}

fn configuration(runtime: &Runtime) -> Vec<Check> {
    let settings = runtime.settings();
    let mut checks = vec![CONFIGURATION.ok(format!("The settings of {} are valid.", settings.home.display()))];
    for error in settings.shell_allowlist.iter().filter_map(|it| command::locate(it, &settings.child_env).err()) {
        checks.push(CONFIGURATION.warning(error).remedy("Install it, or take it off SKILLSCRIPT_SHELL_ALLOWLIST."));
    }
    if let Some(name) = &settings.supervisor_skill
        && runtime.find(name).is_none_or(|entry| entry.clearance.is_err())
    {
        let check = CONFIGURATION.error(format!("The supervisor `{name}` is not an approved skill."));
        checks.push(check.remedy("Approve it, or change SKILLSCRIPT_SUPERVISOR_SKILL."));
    }
    checks
}

/// All are asked at once, and each has the time limit of a probe.
async fn connectors(runtime: &Runtime) -> Vec<Check> {
    let wiring = &runtime.config().wiring;
    let servers = wiring.connectors.iter().map(|(name, rules)| async move {
        if let Some(missing) = runtime.connectors().servers.get(name).and_then(|server| server.missing()) {
            let check = CONNECTORS.error(format!("`{name}` does not work: {missing}."));
            return check.remedy("Add what is missing to the environment or to the home's .env.");
        }
        let tools = match runtime.tools(name).await {
            Ok(tools) => tools,
            Err(cause) => {
                return CONNECTORS.error(format!("`{name}` does not work: {cause}")).remedy("Check connectors.json.");
            }
        };
        let absent = rules.allowed_tools.iter().flatten().filter(|it| tools.iter().all(|tool| tool.name != **it));
        match quoted(absent).as_str() {
            "" => CONNECTORS.ok(format!("`{name}` answers. Tools that skills may call: {}.", tools.len())),
            absent => CONNECTORS.warning(format!("`{name}` does not offer {absent}.")).remedy("Check `allowed_tools`."),
        }
    });
    let model = async {
        let name = &wiring.model.as_ref()?.default_model;
        // Ollama lists `llama3` as `llama3:latest`.
        let is_it = |offered: &String| offered == name || offered.strip_suffix(":latest") == Some(name);
        Some(match runtime.models().await {
            Ok(offered) if offered.iter().any(is_it) => CONNECTORS.ok(format!("The model `{name}` is available.")),
            Ok(_) => CONNECTORS
                .warning(format!("The model's provider does not list `{name}`."))
                .remedy("Check `defaultModelTag` in connectors.json."),
            Err(cause) => CONNECTORS
                .error(format!("The model's provider does not work: {}", runtime.gate().scrub(&cause)))
                .remedy("Check `substrate.local_model` in connectors.json."),
        })
    };
    let (servers, model) = join(join_all(servers), model).await;
    CONNECTORS.or_ok(servers.into_iter().chain(model).collect(), "None is configured.")
}

fn keys(runtime: &Runtime) -> Vec<Check> {
    let (keys, is_needed) = (runtime.keys(), runtime.settings().secured_mode);
    vec![match keys.check() {
        Ok(()) if keys.can_sign() => KEYS.ok("The approval keys are valid, and belong together."),
        Ok(()) => KEYS.ok("The public key is valid. Without the private one, nothing can be signed here."),
        Err(error) if is_needed => KEYS.error(error),
        Err(error) if keys.can_sign() || runtime.settings().approval_public_key_file.exists() => KEYS.warning(error),
        Err(_) => KEYS.ok("None is needed, since secured mode is off."),
    }]
}

fn files(runtime: &Runtime) -> Vec<Check> {
    let (config, settings) = (runtime.config(), runtime.settings());
    let secret = [&settings.approval_key_file, &settings.home.join(".env"), &settings.home];
    let private = [&settings.connectors_file, &settings.config_file, &home::journal_path(config)];
    let mut paths = home::protected_paths(config);
    paths.retain(|path| !path.starts_with("/proc"));
    let check = |path: &std::path::PathBuf| {
        let mode = fs::metadata(path).ok()?.permissions().mode() & 0o777;
        // A private key is copied and moved, so its own mode has to be right.
        let exposed = if *path == settings.approval_key_file { mode } else { mode & reach(path) };
        let (check, verb, change): (fn(Area, String) -> Check, _, _) = match exposed {
            _ if exposed & 0o066 != 0 && secret.contains(&path) => (Area::error, "reach", "go-rwx"),
            _ if exposed & 0o002 != 0 => (Area::error, "change", "go-w"),
            _ if exposed & 0o020 != 0 => (Area::warning, "change", "go-w"),
            _ if exposed & 0o044 != 0 && private.contains(&path) => (Area::warning, "read", "go-rwx"),
            _ => return None,
        };
        let path = path.display();
        let message = format!("Other users can {verb} {path} (mode {mode:o}).");
        Some(check(FILES, message).remedy(format!("chmod {change} '{path}'")))
    };
    let mut checks = FILES.or_ok(paths.iter().filter_map(check).collect(), "The home and the keys are private.");
    if let Some(database) = runtime.fleet_name() {
        checks.push(
            runtime.journal().map_or_else(|error| FILES.error(error), |_| FILES.ok(format!("{database} answers."))),
        );
    } else if home::journal_path(config).exists() {
        checks.extend(runtime.journal().err().map(|error| FILES.error(error)));
    }
    checks
}

/// The bits of a mode that count, given who can pass through the directories above.
fn reach(path: &Path) -> u32 {
    let path = fs::canonicalize(path).unwrap_or_default();
    let modes = path.ancestors().skip(1).filter_map(|it| fs::metadata(it).ok()).map(|it| it.permissions().mode());
    modes.fold(0o077, |reach, mode| match mode & 0o011 {
        0 => 0,
        0o010 => reach & 0o070,
        _ => reach,
    })
}

async fn sandbox(runtime: &Runtime) -> Vec<Check> {
    let settings = runtime.settings();
    let mut checks = Vec::from_iter(runtime.sandbox_warning().map(|warning| SANDBOX.warning(warning)));
    let Some(sandbox) = runtime.sandbox() else { return checks };
    if let Err(cause) = sandbox.try_out().await {
        checks.push(SANDBOX.error(format!("The sandbox does not work: {cause}")));
    }
    let mut checks = SANDBOX.or_ok(checks, "Commands are confined by Landlock.");
    for (path, obstacle) in sandbox.obstacles() {
        let (what, remedy) = match obstacle {
            Obstacle::Missing => ("does not exist, and a command cannot make it", "Create it."),
            Obstacle::Protected => ("is part of the home or the keys, so it opens nothing", "Use a folder elsewhere."),
            Obstacle::AboveProtected => (
                "holds the home or the keys, so a command cannot list it, or add and remove files directly in it",
                "Have commands work in a folder beneath it.",
            ),
            Obstacle::MovableLink => {
                ("is behind a link that a command could replace, so it opens nothing to them", "List its real path.")
            }
        };
        checks.push(SANDBOX.warning(format!("The writable path {} {what}.", path.display())).remedy(remedy));
    }
    let unlisted = quoted(settings.sandbox.programs.keys().filter(|name| !settings.shell_allowlist.contains(name)));
    if !unlisted.is_empty() {
        let check =
            SANDBOX.warning(format!("`sandbox.programs` names {unlisted}, which the shell allowlist does not."));
        checks.push(check.remedy("Spell a program the same way in both."));
    }
    checks
}

fn skills(runtime: &Runtime) -> Vec<Check> {
    let mut approved = match runtime.skills() {
        Ok(entries) => entries,
        Err(error) => return vec![SKILLS.error(error)],
    };
    approved.retain(|entry| entry.clearance.is_ok());
    let mut lacks = BTreeMap::<String, Vec<String>>::new();
    for entry in &approved {
        for lack in runtime.lacking(&entry.current) {
            lacks.entry(lack).or_default().push(entry.name.to_string());
        }
    }
    let describe =
        |(lack, names): (&String, &Vec<String>)| SKILLS.error(format!("Missing for {}: {lack}", quoted(names)));
    let fine = format!("The allowlists cover every approved skill ({}).", approved.len());
    SKILLS.or_ok(lacks.iter().map(describe).collect(), fine)
}

fn quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
