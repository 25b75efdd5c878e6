use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::context::Context;
use crate::error::{ConfigError, Problems};
use crate::json::{self, Node, Object};
use crate::paths::{self, Base};
use crate::text_file::TextFile;
use crate::variables::{self, Origin, Variables};
use crate::{Settings, Wiring, connector, layers, resolve, substrate};

const COMMAND_LINE: &str = "command line";

#[derive(Debug, Clone)]
pub struct Config {
    pub settings: Settings,
    pub wiring: Wiring,
}

/// What the command line says. It wins over every other source.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    pub home: Option<PathBuf>,
    pub host: Option<String>,
    pub port: Option<u16>,
    /// Must exist.
    pub config_file: Option<PathBuf>,
    /// Must exist.
    pub connectors_file: Option<PathBuf>,
    /// A folder to take the skills from, in place of the home's store. It must exist.
    pub skills_dir: Option<PathBuf>,
}

impl Config {
    /// Reads the process environment and the home's files. It changes nothing, and the home need not exist.
    pub fn load(overrides: &Overrides) -> Result<Self, ConfigError> {
        // Where `HOME` is unset, as under some service managers, this asks the user database.
        let user_home = std::env::home_dir().map(|home| ("HOME".into(), home.into()));
        Self::load_from_os(overrides, std::env::vars_os().filter(|(name, _)| name != "HOME").chain(user_home))
    }

    /// Like [`Self::load`], with `env` in place of the process environment.
    pub fn load_with(
        overrides: &Overrides,
        env: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, ConfigError> {
        Self::load_from_os(overrides, env.into_iter().map(|(name, value)| (name.into(), value.into())))
    }

    pub(crate) fn load_from_os(
        overrides: &Overrides,
        env: impl Iterator<Item = (OsString, OsString)>,
    ) -> Result<Self, ConfigError> {
        let context = open_home(overrides, env)?;
        let flagged = |flag: &str, path: &Option<PathBuf>| {
            let resolved = context.path(path.as_ref()?, Base::WorkingDirectory);
            resolved.map_err(|complaint| context.problems.add(COMMAND_LINE, format!("`{flag}` {complaint}"))).ok()
        };

        let named = flagged("--config", &overrides.config_file);
        let config_file = named.clone().unwrap_or_else(|| context.home.join("skillscript.config.json"));
        let file = TextFile::read(config_file.clone(), named.is_some(), &context.problems);
        let keys = file.as_ref().and_then(|file| json::parse(file, &context));
        let mut settings = resolve::settings(&context, config_file, keys.as_ref());

        let named = flagged("--connectors", &overrides.connectors_file);
        settings.connectors_file = named.clone().unwrap_or(settings.connectors_file);
        settings.port = overrides.port.unwrap_or(settings.port);
        match overrides.host.as_deref().filter(|host| !host.is_empty()).map(crate::syntax::host) {
            Some(Ok(host)) => settings.host = host,
            Some(Err(complaint)) => context.problems.add(COMMAND_LINE, format!("`--host` {complaint}")),
            None => {}
        }

        let file = TextFile::read(settings.connectors_file.clone(), named.is_some(), &context.problems);
        let entries = file.as_ref().and_then(|file| json::parse(file, &context));
        let mut wiring = entries.map(|entries| wiring(&entries, &settings, &context)).unwrap_or_default();
        if settings.database_url.is_some() {
            wiring.skill_store = crate::SkillStoreKind::Fleet;
        }
        if let Some(folder) = flagged("--skills", &overrides.skills_dir) {
            if !folder.is_dir() {
                context.problems.add(COMMAND_LINE, format!("`--skills` names no folder: {}", folder.display()));
            }
            (settings.skills_dir, wiring.skill_store) = (folder, crate::SkillStoreKind::Filesystem);
        }
        wiring.agent_model = wiring.model.clone().or_else(|| substrate::model_from_a_key(&context));
        wiring.credentials = context.credentials.take().0;

        if context.problems.is_empty() { Ok(Self { settings, wiring }) } else { Err(context.problems.to_error()) }
    }
}

impl crate::ModelConfig {
    /// That of the first vendor whose key is among `variables`. No home is read.
    pub fn from_variables(variables: BTreeMap<String, String>) -> Result<Option<Self>, ConfigError> {
        let (variables, problems) = (Variables::without_dotenv(variables), Problems::default());
        let context =
            Context { home: PathBuf::new(), user_home: None, variables, problems, credentials: <_>::default() };
        let model = substrate::model_from_a_key(&context);
        if context.problems.is_empty() { Ok(model) } else { Err(context.problems.to_error()) }
    }
}

fn open_home(overrides: &Overrides, env: impl Iterator<Item = (OsString, OsString)>) -> Result<Context, ConfigError> {
    let problems = Problems::default();
    let mut process = BTreeMap::new();
    for (name, value) in env {
        let name = name.to_string_lossy().into_owned();
        match value.into_string() {
            Ok(value) => _ = process.insert(name, value),
            Err(_) if layers::is_ours(&name) => problems.add(Origin::Environment, format!("`{name}` is not UTF-8")),
            Err(_) => {}
        }
    }
    let path_in = |name| process.get(name).filter(|value| !value.is_empty()).map(Path::new);
    let user_home = path_in("HOME").and_then(|home| std::path::absolute(home).ok());
    let home = overrides.home.as_deref().or(path_in(variables::HOME)).unwrap_or(Path::new("~/.skillscript"));
    let home = paths::resolve(home, Base::WorkingDirectory, user_home.as_deref()).map_err(|complaint| {
        problems.add(Origin::Environment, format!("the home `{}` ({}) {complaint}", home.display(), variables::HOME));
        problems.to_error()
    })?;
    let variables = Variables::read(process, &home, &problems);
    Ok(Context { home, user_home, variables, problems, credentials: Default::default() })
}

fn wiring(entries: &Object, settings: &Settings, context: &Context) -> Wiring {
    let mut wiring = Wiring::default();
    if let Some(substrate) = entries.get("substrate").and_then(Node::object) {
        substrate::read(&substrate, settings, context, &mut wiring);
    }
    let connectors = entries.entries().filter(|(name, _)| *name != "substrate" && !json::is_comment(name));
    wiring.connectors =
        connectors.filter_map(|(name, node)| Some((name.to_owned(), connector::read(name, node, context)?))).collect();
    wiring
}
