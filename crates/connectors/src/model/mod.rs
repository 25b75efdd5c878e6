//! A language model behind one of four provider APIs.

mod answer;
mod provider;

use std::sync::OnceLock;

use genai::chat::ChatRequest;
use serde_json::Value;
use skillfile_config::ModelConfig;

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
        let model = model.unwrap_or(&self.config.default_model);
        let completion = async {
            let Connection { provider, chat, .. } = self.connection()?;
            let options = provider.options(model, max_tokens).with_capture_raw_body(true);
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
        let response = provider.list_request(http).send().await.map_err(network_error)?;
        let status = response.status();
        let body = read_body(response).await?;
        if !status.is_success() {
            return Err(status_error(status, &String::from_utf8_lossy(&body)));
        }
        let names = serde_json::from_slice::<Value>(&body).ok().and_then(|body| provider.listed_names(&body));
        names.ok_or_else(|| answer::unexpected(&String::from_utf8_lossy(&body)))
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
