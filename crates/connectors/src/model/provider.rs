//! What differs between providers in a request: address, credentials and options.

use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ReasoningEffort};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use reqwest::{Client, RequestBuilder, Url};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use skillfile_config::ModelProvider::{Anthropic, Gemini, Ollama, OpenAi};
use skillfile_config::{ModelConfig, ModelProvider};

use crate::error::Result;
use crate::web::{parse_url, secret_header};

/// The version whose replies genai reads.
const ANTHROPIC_VERSION: &str = "2023-06-01";
/// Anthropic requires a limit. genai's choice, up to 128,000, is too long for a reply that is not streamed.
const ANTHROPIC_MAX_TOKENS: u32 = 8192;
/// The largest page that Anthropic and Gemini give.
const LIST_PAGE_SIZE: &str = "1000";

pub(super) struct Provider {
    kind: ModelProvider,
    /// The URL under which the API's own paths begin.
    pub root: Url,
    headers: Vec<(&'static str, String)>,
}

impl Provider {
    pub fn new(config: &ModelConfig) -> Result<Self> {
        let kind = config.provider;
        let mut headers = Vec::new();
        if let Some(key) = config.api_key.as_ref().map(|key| key.expose_secret().trim()).filter(|key| !key.is_empty()) {
            let (name, value) = match kind {
                Ollama | OpenAi => ("authorization", format!("Bearer {key}")),
                Anthropic => ("x-api-key", key.to_owned()),
                Gemini => ("x-goog-api-key", key.to_owned()),
            };
            secret_header(name, &value)?;
            headers.push((name, value));
        }
        if kind == Anthropic {
            headers.push(("anthropic-version", ANTHROPIC_VERSION.to_owned()));
        }
        Ok(Self { kind, root: api_root(kind, parse_url("baseUrl", &config.base_url)?), headers })
    }

    /// URL and headers are ours: genai would insist on a key, and paste the model's name into a path unescaped.
    pub fn target(&self, model: &str) -> ServiceTarget {
        let (adapter, url) = match self.kind {
            Ollama => (AdapterKind::Ollama, self.url(&["api", "chat"])),
            OpenAi => (AdapterKind::OpenAI, self.url(&["chat", "completions"])),
            Anthropic => (AdapterKind::Anthropic, self.url(&["messages"])),
            Gemini => {
                let action = format!("{}:generateContent", model.strip_prefix("models/").unwrap_or(model));
                (AdapterKind::Gemini, self.url(&["models", &action]))
            }
        };
        // genai strips a name up to its first `::`, so it gets one to strip. It also reads an ending such
        // as `-max` as a reasoning effort; only Anthropic has no option to stop that, hence the full stop.
        let name = if self.kind == Anthropic { format!("::{model}.") } else { format!("::{model}") };
        let headers: Vec<_> = self.headers.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect();
        ServiceTarget {
            endpoint: Endpoint::from_owned(self.root.as_str()),
            auth: AuthData::RequestOverride { url: url.into(), headers: headers.into() },
            model: ModelIden::new(adapter, name),
        }
    }

    pub fn options(&self, model: &str, max_tokens: Option<u32>) -> ChatOptions {
        let mut options = ChatOptions { max_tokens, ..ChatOptions::default() };
        // The efforts below add nothing to the request. They only keep `qwen-max` from becoming `qwen`.
        match self.kind {
            Ollama => {}
            OpenAi => {
                options.reasoning_effort = Some(ReasoningEffort::Budget(0));
                // OpenAI itself takes the newer name for every model; genai knows only some that need it.
                if self.root.host_str() == Some("api.openai.com") {
                    options.extra_body = options.max_tokens.take().map(|limit| json!({"max_completion_tokens": limit}));
                }
            }
            Anthropic => {
                options.max_tokens.get_or_insert(ANTHROPIC_MAX_TOKENS);
                options.extra_body = Some(json!({"model": model}));
            }
            Gemini => options.reasoning_effort = Some(ReasoningEffort::Zero),
        }
        options
    }

    pub fn list_request(&self, http: &Client) -> RequestBuilder {
        let mut url = self.url(if self.kind == Ollama { &["api", "tags"] } else { &["models"] });
        match self.kind {
            Anthropic => _ = url.query_pairs_mut().append_pair("limit", LIST_PAGE_SIZE),
            Gemini => _ = url.query_pairs_mut().append_pair("pageSize", LIST_PAGE_SIZE),
            Ollama | OpenAi => {}
        }
        self.authorized(http.get(url))
    }

    pub fn ollama_chat(&self, http: &Client) -> RequestBuilder {
        self.authorized(http.post(self.url(&["api", "chat"])))
    }

    fn authorized(&self, request: RequestBuilder) -> RequestBuilder {
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }

    pub fn listed_names(&self, body: &Value) -> Option<Vec<String>> {
        let (list, field, prefix) = match self.kind {
            Ollama => ("models", "name", ""),
            Gemini => ("models", "name", "models/"),
            OpenAi | Anthropic => ("data", "id", ""),
        };
        let names = body[list].as_array()?.iter().filter_map(|model| model[field].as_str());
        Some(names.map(|name| name.strip_prefix(prefix).unwrap_or(name).to_owned()).collect())
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }
}

/// Accepts a `baseUrl` with or without its version and final slash.
fn api_root(kind: ModelProvider, mut url: Url) -> Url {
    let is_version = |part: &&str| matches!(part.as_bytes(), [b'v', b'0'..=b'9', ..]);
    let mut path: Vec<&str> = url.path().split('/').filter(|part| !part.is_empty()).collect();
    let ends_in_version = path.last().is_some_and(is_version);
    match kind {
        Ollama => _ = path.pop_if(|last| matches!(*last, "v1" | "api")),
        // Compatible servers also put the version further up (`/v1beta/openai`) or in the query (Azure).
        OpenAi if !path.iter().any(is_version) && !url.query_pairs().any(|(name, _)| name == "api-version") => {
            path.push("v1");
        }
        Anthropic if !ends_in_version => path.push("v1"),
        Gemini if !ends_in_version => path.push("v1beta"),
        OpenAi | Anthropic | Gemini => {}
    }
    let path = path.join("/");
    url.set_path(&path);
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    fn provider(provider: ModelProvider, base_url: &str) -> Provider {
        let config = ModelConfig { provider, base_url: base_url.into(), default_model: "m".into(), api_key: None };
        Provider::new(&config).unwrap()
    }

    #[test]
    fn base_urls_work_as_people_write_them() {
        for (kind, written, root) in [
            (Ollama, "", "/"),
            (Ollama, "/v1/", "/"),
            (Ollama, "/box/api", "/box"),
            (OpenAi, "/", "/v1"),
            (OpenAi, "/v1//", "/v1"),
            (OpenAi, "/api", "/api/v1"),
            (OpenAi, "/v1beta/openai/", "/v1beta/openai"),
            (OpenAi, "/deployments/d?api-version=1", "/deployments/d?api-version=1"),
            (Anthropic, "", "/v1"),
            (Anthropic, "/v1/", "/v1"),
            (Anthropic, "/v1/gate/anthropic", "/v1/gate/anthropic/v1"),
            (Gemini, "/", "/v1beta"),
            (Gemini, "/v1beta/", "/v1beta"),
            (Gemini, "/v1", "/v1"),
        ] {
            let found = provider(kind, &format!("http://localhost{written}")).root;
            assert_eq!(found.as_str(), format!("http://localhost{root}"));
        }
    }

    #[test]
    fn openai_itself_always_gets_max_completion_tokens() {
        let options = provider(OpenAi, "https://api.openai.com/v1").options("ft:o4-mini:x", Some(9));
        assert_eq!((options.max_tokens, options.extra_body), (None, Some(json!({"max_completion_tokens": 9}))));
    }
}
