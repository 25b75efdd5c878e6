//! The `substrate` section of `connectors.json`: the stores, the models and the way to agents.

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

/// The variables are the ones that each vendor's SDK reads, except Ollama's, which is Skillscript's.
impl ModelProvider {
    pub fn default_url(self) -> &'static str {
        match self {
            Self::Ollama => "http://localhost:11434",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
            Self::Gemini => "https://generativelanguage.googleapis.com",
        }
    }

    fn url_variable(self) -> &'static str {
        match self {
            Self::Ollama => "OLLAMA_BASE_URL",
            Self::OpenAi => "OPENAI_BASE_URL",
            Self::Anthropic => "ANTHROPIC_BASE_URL",
            Self::Gemini => "GOOGLE_GEMINI_BASE_URL",
        }
    }

    pub fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::Ollama => None,
            Self::OpenAi => Some("OPENAI_API_KEY"),
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::Gemini => Some("GEMINI_API_KEY"),
        }
    }

    /// The model that agents use when only this vendor's key is set.
    pub fn current_model(self) -> Option<&'static str> {
        match self {
            Self::Ollama => None,
            // Tools need `reasoning_effort: "none"`, which not every GPT-6 model is known to take.
            Self::OpenAi => Some("gpt-5.6-terra"),
            Self::Anthropic => Some("claude-sonnet-5-6"),
            Self::Gemini => Some("gemini-3.8-flash"),
        }
    }
}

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
    wiring.model = model(substrate, "local_model", PROVIDERS, context);
    let embedders: Vec<_> = PROVIDERS.iter().copied().filter(|it| it.1 != ModelProvider::Anthropic).collect();
    wiring.embeddings = model(substrate, "embeddings", &embedders, context);
    let record_stores = ["sqlite", "memory", "mcp"].map(|kind| (kind, kind));
    let record_store = slot(substrate.get("record_store"), &record_stores, |node, kind, config| match kind {
        "sqlite" => Some(crate::RecordStoreKind::Sqlite(db_path(config))),
        "memory" => Some(crate::RecordStoreKind::Memory),
        _ => {
            let config =
                node.check(config.ok_or_else(|| "needs `config.connector`, the name of a connector".to_owned()))?;
            config.require("connector")?.parsed(&Scope::new(), text).map(crate::RecordStoreKind::Mcp)
        }
    });
    wiring.record_store = record_store.unwrap_or_default();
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

fn model(
    substrate: &Object,
    name: &'static str,
    providers: &[(&str, ModelProvider)],
    context: &Context,
) -> Option<ModelConfig> {
    slot(substrate.get(name), providers, |node, provider, config| {
        let needs_tag = || "needs `config.defaultModelTag`, the name of the model".to_owned();
        let config = node.check(config.ok_or_else(needs_tag))?;
        let scope = Scope::new();
        let default_model = config.require("defaultModelTag").and_then(|tag| tag.parsed(&scope, text));
        let base_url = match config.get("baseUrl") {
            Some(url) => url.parsed(&scope, http_url).unwrap_or_default(),
            None => url_from_variable(provider, context),
        };
        let api_key = match config.get("apiKey") {
            Some(key) => key.string(&scope).as_deref().and_then(trimmed),
            None => key_from_variable(provider, context),
        };

        let mut credentials = context.credentials.borrow_mut();
        credentials.consider_url(&format!("{name}.baseUrl"), &base_url);
        if let Some(key) = &api_key {
            credentials.add(provider.key_variable().unwrap_or(&format!("{name}.apiKey")), key);
        }
        Some(ModelConfig { provider, base_url, default_model: default_model?, api_key: api_key.map(Into::into) })
    })
}

pub(crate) fn model_from_a_key(context: &Context) -> Option<ModelConfig> {
    [ModelProvider::Gemini, ModelProvider::Anthropic, ModelProvider::OpenAi].into_iter().find_map(|provider| {
        let key = key_from_variable(provider, context)?;
        let base_url = url_from_variable(provider, context);
        let mut credentials = context.credentials.borrow_mut();
        credentials.consider_url(provider.url_variable(), &base_url);
        // The variable may hold a placeholder for another program, such as `x`, which must not garble results.
        credentials.add_guess(provider.key_variable()?, &key);
        let default_model = provider.current_model()?.to_owned();
        Some(ModelConfig { provider, base_url, default_model, api_key: Some(key.into()) })
    })
}

fn key_from_variable(provider: ModelProvider, context: &Context) -> Option<String> {
    trimmed(context.variables.get(provider.key_variable()?)?)
}

fn trimmed(key: &str) -> Option<String> {
    Some(key.trim().to_owned()).filter(|key| !key.is_empty())
}

fn url_from_variable(provider: ModelProvider, context: &Context) -> String {
    let name = provider.url_variable();
    let url = context.variables.assignments(name).next().and_then(|(url, origin)| {
        http_url(url.trim()).map_err(|complaint| context.problems.add(origin, format!("`{name}` {complaint}"))).ok()
    });
    url.unwrap_or_else(|| provider.default_url().to_owned())
}
