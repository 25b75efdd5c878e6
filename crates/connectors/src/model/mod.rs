//! A language model behind one of four provider APIs.

mod answer;
mod provider;

use std::sync::OnceLock;

use genai::chat::{ChatRequest, JsonSpec};
use serde_json::{Value, json};
use skillfile_config::{ModelConfig, ModelProvider};

use self::provider::Provider;
use crate::error::{ConnectorError, Result};
use crate::redact::Redactor;
use crate::web::{client_for, network_error, read_body, status_error};

/// The configured model provider. It sets no time limit: drop a future to end its request.
pub struct Model {
    config: ModelConfig,
    connection: OnceLock<Result<Connection>>,
}

struct Connection {
    provider: Provider,
    http: reqwest::Client,
    chat: genai::Client,
}

impl Model {
    /// Does no I/O.
    pub fn new(config: ModelConfig) -> Self {
        Self { config, connection: OnceLock::new() }
    }

    /// The answer to one user message, from `model` or the default one. It may be empty.
    pub async fn complete(&self, prompt: &str, model: Option<&str>, max_tokens: Option<u32>) -> Result<String> {
        self.complete_as(prompt, model, max_tokens, None).await
    }

    /// With the provider told to keep to a JSON Schema, which is of an object. The caller checks that it has.
    pub async fn complete_as(
        &self,
        prompt: &str,
        model: Option<&str>,
        max_tokens: Option<u32>,
        schema: Option<&Value>,
    ) -> Result<String> {
        let model = model.unwrap_or(&self.config.default_model);
        let completion = async {
            let Connection { provider, chat, .. } = self.connection()?;
            let mut options = provider.options(model, max_tokens).with_capture_raw_body(true);
            match schema {
                Some(schema) if self.config.provider == ModelProvider::Ollama => {
                    let (messages, limit) =
                        (json!([{ "role": "user", "content": prompt }]), max_tokens.map(|it| ("num_predict", it)));
                    let options: Value = limit.into_iter().collect();
                    return self.ask_ollama(json!({ "model": model, "messages": messages, "stream": false, "format": schema, "options": options })).await;
                }
                Some(schema) => options.response_format = Some(JsonSpec::new("answer", schema.clone()).into()),
                None => {}
            }
            let request = chat.exec_chat(provider.target(model), ChatRequest::from_user(prompt), Some(&options));
            answer::text(Box::pin(request).await.map_err(answer::failure)?, self.config.provider)
        };
        completion.await.map_err(|error| self.publish(&format!("model `{model}`"), error))
    }

    /// The names of the models that the provider offers.
    pub async fn available(&self) -> Result<Vec<String>> {
        self.list().await.map_err(|error| self.publish("cannot list the models", error))
    }

    /// genai's own listing stops at the provider's first page of 20 or 50, and sends Ollama no key.
    async fn list(&self) -> Result<Vec<String>> {
        let Connection { provider, http, .. } = self.connection()?;
        exchange(provider.list_request(http), |body| provider.listed_names(body)).await
    }

    /// genai has no way to send Ollama a schema.
    async fn ask_ollama(&self, request: Value) -> Result<String> {
        let Connection { provider, http, .. } = self.connection()?;
        exchange(provider.ollama_chat(http).json(&request), |body| {
            body["message"]["content"].as_str().map(str::to_owned)
        })
        .await
    }

    fn connection(&self) -> Result<&Connection> {
        let connect = || {
            let provider = Provider::new(&self.config)?;
            let http = client_for(&provider.root)?;
            let chat = genai::Client::builder().with_reqwest(http.clone()).build().map_err(answer::failure)?;
            Ok(Connection { provider, http, chat })
        };
        self.connection.get_or_init(connect).as_ref().map_err(Clone::clone)
    }

    fn publish(&self, subject: &str, error: ConnectorError) -> ConnectorError {
        Redactor::for_model(&self.config).publish(subject, error)
    }
}

async fn exchange<T>(request: reqwest::RequestBuilder, read: impl FnOnce(&Value) -> Option<T>) -> Result<T> {
    let response = request.send().await.map_err(network_error)?;
    let status = response.status();
    let body = read_body(response).await?;
    if !status.is_success() {
        return Err(status_error(status, &String::from_utf8_lossy(&body)));
    }
    let found = serde_json::from_slice(&body).ok().and_then(|body| read(&body));
    found.ok_or_else(|| answer::unexpected(&String::from_utf8_lossy(&body)))
}
