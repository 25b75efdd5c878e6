//! A provider's addresses and credentials, and the exchange of one request with it.

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Method, StatusCode, Url};
use secrecy::ExposeSecret;
use skillfile_config::ModelProvider::{Anthropic, Gemini, Ollama, OpenAi};
use skillfile_config::{ModelConfig, ModelProvider};
use skillfile_lang::Value;

use super::retry::{Failed, Policy};
use crate::error::{ConnectorError, Result};
use crate::web::{
    client_for, error_message, is_loopback, network_error, parse_url, read_body, secret_header, status_error,
};

const ANTHROPIC_VERSION: &str = "2026-10-21";
/// The largest page that Anthropic and Gemini give.
const LIST_PAGE_SIZE: &str = "1000";

pub(super) struct Provider {
    pub kind: ModelProvider,
    /// At its vendor's own address, rather than a compatible server or a proxy.
    pub at_vendor: bool,
    /// The URL under which the API's own paths begin.
    root: Url,
    headers: HeaderMap,
    /// What to do about it, if there is no key.
    missing_key: Option<String>,
    http: Client,
}

impl Provider {
    pub fn new(config: &ModelConfig) -> Result<Self> {
        let kind = config.provider;
        let root = api_root(kind, parse_url("baseUrl", &config.base_url)?);
        let at_vendor = Url::parse(kind.default_url()).is_ok_and(|own| own.origin() == root.origin());
        let key = config.api_key.as_ref().map(|key| key.expose_secret().trim()).filter(|key| !key.is_empty());
        let missing_key = kind.key_variable().filter(|_| key.is_none());
        let missing_key =
            missing_key.map(|name| format!("there is no API key; set `{name}` in the environment or .env"));
        if let (Some(remedy), true) = (&missing_key, at_vendor) {
            return Err(ConnectorError::unsent(remedy));
        }
        let mut headers = HeaderMap::new();
        if let Some(key) = key {
            let (name, value) = match kind {
                Ollama | OpenAi => ("authorization", format!("Bearer {key}")),
                Anthropic => ("x-api-key", key.to_owned()),
                Gemini => ("x-goog-api-key", key.to_owned()),
            };
            headers.insert(name, secret_header(name, &value)?);
        }
        if kind == Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        Ok(Self { kind, at_vendor, http: client_for(&root)?, root, headers, missing_key })
    }

    pub async fn generate(&self, model: &str, request: &Value, policy: Policy) -> Result<Vec<u8>> {
        let url = match self.kind {
            Ollama => self.url(&["api", "chat"]),
            OpenAi => self.url(&["chat", "completions"]),
            Anthropic => self.url(&["messages"]),
            Gemini => self.url(&["models", &format!("{}:generateContent", gemini_id(model))]),
        };
        self.exchange(&url, Some(&request.to_json()), policy).await.map_err(|mut failed| {
            if let (Some(StatusCode::NOT_FOUND), Some(current)) = (failed.status, self.kind.current_model()) {
                failed.error.message += &format!(
                    " (the model may be retired; the default is `{current}`, and `substrate.local_model` can name another)"
                );
            }
            failed.error
        })
    }

    pub async fn embed(&self, model: &str, request: &str) -> Result<Vec<u8>> {
        let url = match self.kind {
            Ollama => self.url(&["api", "embed"]),
            OpenAi => self.url(&["embeddings"]),
            Gemini => self.url(&["models", &format!("{}:batchEmbedContents", gemini_id(model))]),
            Anthropic => return Err(ConnectorError::unsent("Anthropic has no embeddings API")),
        };
        self.exchange(&url, Some(request), Policy::of(self.kind)).await.map_err(|failed| failed.error)
    }

    pub async fn list(&self) -> Result<Vec<String>> {
        let mut url = self.url(if self.kind == Ollama { &["api", "tags"] } else { &["models"] });
        match self.kind {
            Anthropic => _ = url.query_pairs_mut().append_pair("limit", LIST_PAGE_SIZE),
            Gemini => _ = url.query_pairs_mut().append_pair("pageSize", LIST_PAGE_SIZE),
            Ollama | OpenAi => {}
        }
        let body = self.exchange(&url, None, Policy::ONCE).await.map_err(|failed| failed.error)?;
        let (list, field) = if matches!(self.kind, Ollama | Gemini) { ("models", "name") } else { ("data", "id") };
        let reply: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let names = reply[list].as_array().ok_or_else(|| unexpected(&body))?.iter().filter_map(|it| it[field].as_str());
        Ok(names.map(|name| if self.kind == Gemini { gemini_id(name) } else { name }.to_owned()).collect())
    }

    async fn exchange(&self, url: &Url, json: Option<&str>, policy: Policy) -> Result<Vec<u8>, Box<Failed>> {
        policy.run(|| self.attempt(url, json, policy)).await
    }

    async fn attempt(&self, url: &Url, json: Option<&str>, policy: Policy) -> Result<Vec<u8>, Box<Failed>> {
        let method = if json.is_some() { Method::POST } else { Method::GET };
        let mut request = self.http.request(method, url.clone()).headers(self.headers.clone());
        if let Some(json) = json {
            request = request.header(CONTENT_TYPE, HeaderValue::from_static("application/json")).body(json.to_owned());
        }
        let broken = |error: ConnectorError| {
            // A server on this machine that takes no connection is not running, and waiting will not start it.
            Box::new(Failed { may_pass: error.outcome_unknown() || !is_loopback(url), status: None, error })
        };
        let mut response = request.send().await.map_err(|error| broken(network_error(error)))?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let body = read_body(response).await.map_err(broken)?;
        if status.is_success() {
            return Ok(body);
        }
        let body = String::from_utf8_lossy(&body);
        let mut error = status_error(status, &body);
        if let (Some(remedy), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) = (&self.missing_key, status) {
            error.message += &format!(" ({remedy})");
        }
        Err(policy.judge(status, &headers, &body, error).into())
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }
}

/// Gemini lists a model as `models/ID`, and people write it either way.
pub(super) fn gemini_id(model: &str) -> &str {
    model.strip_prefix("models/").unwrap_or(model)
}

/// For a reply with HTTP 200 that is not what was asked for: a failure that it states, or another API's format.
pub(super) fn unexpected(body: &[u8]) -> ConnectorError {
    let json: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    ConnectorError::refused(match error_message(&json).or_else(|| error_message(&json["choices"][0])) {
        Some(message) => message.to_owned(),
        None => {
            let body = String::from_utf8_lossy(body);
            format!("the reply is not in this provider's format; check `type` and `baseUrl`: {body}")
        }
    })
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

    fn provider(provider: ModelProvider, base_url: &str) -> Result<Provider> {
        Provider::new(&ModelConfig { provider, base_url: base_url.into(), default_model: "m".into(), api_key: None })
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
            let found = provider(kind, &format!("http://localhost{written}")).unwrap().root;
            assert_eq!(found.as_str(), format!("http://localhost{root}"));
        }
    }

    #[test]
    fn a_vendors_own_api_needs_its_key() {
        for (kind, variable) in
            [(Gemini, "GEMINI_API_KEY"), (OpenAi, "OPENAI_API_KEY"), (Anthropic, "ANTHROPIC_API_KEY")]
        {
            assert!(provider(kind, kind.default_url()).err().unwrap().message.contains(variable));
        }
        assert!(provider(Ollama, Ollama.default_url()).is_ok());
    }
}
