//! The `substrate` section of `connectors.json`: the stores, the model and the way to agents.

use std::path::PathBuf;

use crate::context::Context;
use crate::json::{Node, Object, Scope};
use crate::syntax::{http_url, text};
use crate::{AgentRoutes, ModelConfig, ModelProvider, Route, Settings, SkillStoreKind, Wiring, webhooks};

const PROVIDERS: &[(&str, ModelProvider)] = &[
    ("ollama", ModelProvider::Ollama),
    ("openai", ModelProvider::OpenAi),
    ("anthropic", ModelProvider::Anthropic),
    ("gemini", ModelProvider::Gemini),
];

type ReadRoutes = fn(&Node, Option<&Object>, &Context) -> Option<AgentRoutes>;
const AGENT_CONNECTORS: &[(&str, ReadRoutes)] = &[
    ("webhook", webhooks::agent_routes),
    ("inbox", |_, _, _| Some(AgentRoutes { default: Some(Route::Inbox), ..AgentRoutes::default() })),
    ("noop", |_, _, _| None),
];

pub(crate) fn read(substrate: &Object, settings: &Settings, context: &Context, wiring: &mut Wiring) {
    let db_path = |config: Option<&Object>| -> Option<PathBuf> {
        config?.get("dbPath")?.parsed(&Scope::new(), |path| context.path_in_file(path))
    };
    let skill_stores = [("filesystem", false), ("sqlite", true)];
    let skills_db = slot(substrate.get("skill_store"), &skill_stores, |_, sqlite, config| {
        sqlite.then(|| db_path(config).unwrap_or_else(|| settings.skills_dir.join("skills.db")))
    });
    wiring.skill_store = skills_db.map(SkillStoreKind::Sqlite).unwrap_or_default();
    wiring.data_db = slot(substrate.get("data_store"), &[("sqlite", ())], |_, (), config| db_path(config));
    wiring.model = slot(substrate.get("local_model"), PROVIDERS, |node, provider, config| {
        let needs_tag = || "needs `config.defaultModelTag`, the name of the model".to_owned();
        model(provider, node.check(config.ok_or_else(needs_tag))?, context)
    });
    let agents =
        slot(substrate.get("agent_connector"), AGENT_CONNECTORS, |node, read, config| read(node, config, context));
    wiring.agents = agents.unwrap_or_default();
    substrate.reject_unknown();
}

/// A slot is the name of a type, or an object with `type` and `config`. `read` gets the slot, its type and its config.
fn slot<K: Copy, T>(
    node: Option<&Node>,
    types: &[(&str, K)],
    read: impl FnOnce(&Node, K, Option<&Object>) -> Option<T>,
) -> Option<T> {
    let node = node?;
    if node.is_string() {
        return read(node, node.choice(&Scope::new(), types)?, None);
    }
    let object = node.object()?;
    if object.entries().any(|(key, _)| key == "module") {
        node.report("names a JavaScript `module`, which Skillfile cannot load; serve it as an MCP connector");
        return None;
    }
    let kind = object.require("type").and_then(|name| name.choice(&Scope::new(), types));
    let config = object.get("config").and_then(Node::object);
    object.reject_unknown();
    let value = read(node, kind?, config.as_ref());
    config.iter().for_each(Object::reject_unknown);
    value
}

fn model(provider: ModelProvider, config: &Object, context: &Context) -> Option<ModelConfig> {
    let (default_url, key_variable) = match provider {
        ModelProvider::Ollama => ("http://localhost:11434", None),
        ModelProvider::OpenAi => ("https://api.openai.com/v1", Some("OPENAI_API_KEY")),
        ModelProvider::Anthropic => ("https://api.anthropic.com", Some("ANTHROPIC_API_KEY")),
        ModelProvider::Gemini => ("https://generativelanguage.googleapis.com", Some("GEMINI_API_KEY")),
    };
    let scope = Scope::new();
    let default_model = config.require("defaultModelTag").and_then(|tag| tag.parsed(&scope, text));
    let base_url = match config.get("baseUrl") {
        Some(url) => url.parsed(&scope, http_url),
        None if provider == ModelProvider::Ollama => ollama_url(context),
        None => None,
    };
    let base_url = base_url.unwrap_or_else(|| default_url.to_owned());
    let api_key = match config.get("apiKey") {
        Some(key) => key.string(&scope),
        None => key_variable.and_then(|name| context.variables.get(name)).map(str::to_owned),
    };
    let api_key = api_key.as_deref().map(str::trim).filter(|key| !key.is_empty());

    let mut credentials = context.credentials.borrow_mut();
    credentials.consider_url("local_model.baseUrl", &base_url);
    if let Some(key) = api_key {
        credentials.add(key_variable.unwrap_or("local_model.apiKey"), key);
    }
    Some(ModelConfig { provider, base_url, default_model: default_model?, api_key: api_key.map(Into::into) })
}

fn ollama_url(context: &Context) -> Option<String> {
    let (url, origin) = context.variables.assignments("OLLAMA_BASE_URL").next()?;
    http_url(url.trim())
        .map_err(|complaint| context.problems.add(origin, format!("`OLLAMA_BASE_URL` {complaint}")))
        .ok()
}
