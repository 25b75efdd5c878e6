//! A language model behind one of four provider APIs.

mod embeddings;
mod provider;
mod retry;
mod wire;

use std::sync::OnceLock;

use skillfile_config::{ModelConfig, ModelProvider};
use skillfile_lang::Value;
use skillfile_lang::chat::{Conversation, Message, Turn};

use self::provider::{Provider, unexpected};
use self::retry::Policy;
use self::wire::{Ask, End, Purpose, Reply};
use crate::error::{ConnectorError, Result};
use crate::redact::Redactor;

/// The configured model provider. It sets no time limit: drop a future to end its request and its retries.
pub struct Model {
    config: ModelConfig,
    provider: OnceLock<Result<Provider>>,
}

/// The body of OpenAI's request for the next turn, for a caller that has a client of its own.
pub fn openai_request(model: &str, conversation: &Conversation) -> Value {
    wire::request(ModelProvider::OpenAi, &Ask { model, conversation, purpose: Purpose::Turn, at_vendor: false })
}

/// The turn in the body of the answer to an [`openai_request`].
pub fn openai_turn(body: &[u8]) -> Option<Turn> {
    let Reply { turn, end } = wire::reply(ModelProvider::OpenAi, body)?;
    Some(Turn { fault: end.fault().map(Into::into), ..turn })
}

impl Model {
    /// Does no I/O.
    pub fn new(config: ModelConfig) -> Self {
        Self { config, provider: OnceLock::new() }
    }

    /// The default model.
    pub fn name(&self) -> &str {
        &self.config.default_model
    }

    /// The answer to one user message, from `model` or the default one. It may be empty. Nothing is retried.
    pub async fn complete(&self, prompt: &str, model: Option<&str>, max_tokens: Option<u32>) -> Result<String> {
        self.complete_as(prompt, model, max_tokens, None).await
    }

    /// With the provider told to keep to a JSON Schema, which is of an object. The caller checks that it has.
    pub async fn complete_as(
        &self,
        prompt: &str,
        model: Option<&str>,
        max_tokens: Option<u32>,
        schema: Option<&serde_json::Value>,
    ) -> Result<String> {
        let model = model.unwrap_or(self.name());
        let conversation = Conversation { messages: vec![Message::User(prompt.into())], ..Conversation::default() };
        let purpose = Purpose::Answer { max_tokens, schema: schema.map(Value::from_serialize) };
        let answer = self.ask(model, &conversation, purpose).await.and_then(|Reply { turn, end }| match end {
            End::Declined(fault) => Err(ConnectorError::refused(fault)),
            End::Unknown(fault) if turn.text.is_empty() => Err(ConnectorError::refused(fault)),
            // Compatible servers leave the white space of their chat templates.
            _ if self.config.provider == ModelProvider::OpenAi => Ok(turn.text.trim().into()),
            _ => Ok(turn.text.into()),
        });
        answer.map_err(|error| self.failure(model, error))
    }

    /// The model's next turn, retried as its vendor documents. One that is refused or cut off is `Ok`, with a `fault`.
    pub async fn chat(&self, conversation: &Conversation) -> Result<Turn> {
        let model = conversation.model.as_deref().unwrap_or(self.name());
        let reply = self.ask(model, conversation, Purpose::Turn).await;
        let Reply { turn, end } = reply.map_err(|error| self.failure(model, error))?;
        let fault = end.fault().map(|fault| self.failure(model, ConnectorError::refused(fault)).message.into());
        Ok(Turn { fault, ..turn })
    }

    /// A vector for each text, in their order and all of one length.
    pub async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let vectors = async { embeddings::embed(self.provider()?, self.name(), texts).await };
        vectors.await.map_err(|error| self.failure(self.name(), error))
    }

    /// The names of the models that the provider offers.
    pub async fn available(&self) -> Result<Vec<String>> {
        let names = async { self.provider()?.list().await };
        names.await.map_err(|error| Redactor::for_model(&self.config).publish("cannot list the models", error))
    }

    async fn ask(&self, model: &str, conversation: &Conversation, purpose: Purpose) -> Result<Reply> {
        let provider = self.provider()?;
        let policy = if matches!(purpose, Purpose::Turn) { Policy::of(provider.kind) } else { Policy::ONCE };
        let ask = Ask { model, conversation, purpose, at_vendor: provider.at_vendor };
        let body = provider.generate(model, &wire::request(provider.kind, &ask), policy).await?;
        wire::reply(provider.kind, &body).ok_or_else(|| unexpected(&body))
    }

    fn provider(&self) -> Result<&Provider> {
        self.provider.get_or_init(|| Provider::new(&self.config)).as_ref().map_err(Clone::clone)
    }

    fn failure(&self, model: &str, error: ConnectorError) -> ConnectorError {
        Redactor::for_model(&self.config).publish(&format!("model `{model}`"), error)
    }
}
