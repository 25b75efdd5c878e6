//! Posts a message for an agent to the operator's webhook.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode, Url};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use skillfile_config::{MessageFormat, Receiver};

use crate::error::{ConnectorError, Result};
use crate::redact::Redactor;
use crate::{signature, web};

/// Slack cuts a message at 40,000 characters.
const SLACK_TEXT_BYTES: usize = 39_000;

#[derive(Default)]
pub struct WebhookSender {
    by_origin: Mutex<HashMap<String, Client>>,
}

#[derive(Debug)]
pub struct Undelivered {
    pub cause: String,
    /// The receiver wants no further attempt.
    pub is_final: bool,
    pub retry_after: Option<Duration>,
}

impl WebhookSender {
    /// Of one attempt.
    pub const TIMEOUT: Duration = Duration::from_secs(10);

    /// `message` is JSON. `id` is the same in every attempt, so that the receiver can tell a repeat.
    pub async fn send(&self, to: &Receiver, id: &str, message: &str, unix_seconds: i64) -> Result<(), Undelivered> {
        let failed = |error| Undelivered {
            cause: Redactor::for_receiver(to).publish("the webhook", error).message,
            is_final: false,
            retry_after: None,
        };
        let mut response = self.post(to, id, message, &unix_seconds.to_string()).await.map_err(failed)?;
        let status = response.status();
        if status.is_success() {
            return Ok(());
        }
        let retry_after = web::retry_after(response.headers());
        let said = response.chunk().await.ok().flatten().unwrap_or_default();
        Err(Undelivered {
            is_final: status == StatusCode::GONE,
            retry_after,
            ..failed(web::status_error(status, &String::from_utf8_lossy(&said)))
        })
    }

    async fn post(&self, to: &Receiver, id: &str, message: &str, time: &str) -> Result<reqwest::Response> {
        let url = web::parse_url("url", to.url.expose_secret())?;
        let body = match to.format {
            MessageFormat::Json => message.to_owned(),
            MessageFormat::Slack => for_slack(message)?,
        };
        let mut request = self.client(&url)?.post(url).timeout(Self::TIMEOUT).header(CONTENT_TYPE, "application/json");
        request = request.header("webhook-id", id).header("webhook-timestamp", time);
        if let Some(signature) = to.key.as_ref().and_then(|key| signature::sign(key, id, time, body.as_bytes())) {
            request = request.header("webhook-signature", signature);
        }
        for (name, value) in &to.headers {
            request = request.header(name, web::secret_header(name, value.expose_secret())?);
        }
        request.body(body).send().await.map_err(web::network_error)
    }

    fn client(&self, url: &Url) -> Result<Client> {
        let (mut known, origin) = (self.by_origin.lock(), url.origin().ascii_serialization());
        let client = known.get(&origin).cloned().map_or_else(|| web::client_for(url), Ok)?;
        Ok(known.entry(origin).or_insert(client).clone())
    }
}

/// Escaped as Slack asks, so that `<!channel>` or `<https://…|a label>` in a message stays text.
fn for_slack(message: &str) -> Result<String> {
    let message: Value = serde_json::from_str(message).map_err(|error| ConnectorError::unsent(error.to_string()))?;
    let whole = message["content"].as_str().or(message["prompt"].as_str()).unwrap_or_default();
    let text = match &whole[..whole.floor_char_boundary(SLACK_TEXT_BYTES)] {
        blank if blank.trim().is_empty() => "(an empty message)".to_owned(),
        start if start.len() < whole.len() => format!("{start}… (cut; the run has all of it)"),
        all => all.to_owned(),
    };
    Ok(json!({ "text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;") }).to_string())
}
