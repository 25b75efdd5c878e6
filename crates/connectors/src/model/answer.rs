//! Tells an answer from a refusal. genai reports several kinds of refusal as empty answers.

use genai::chat::{ChatResponse, StopReason};
use genai::webc;
use serde_json::Value;
use skillfile_config::ModelProvider;

use crate::error::{ConnectorError, Result};
use crate::web::{error_message, network_error, retry_after, status_error};

/// Where providers explain why they gave no answer.
const EXPLANATIONS: [&str; 4] = [
    "/choices/0/message/refusal",
    "/stop_details/explanation",
    "/candidates/0/finishMessage",
    "/promptFeedback/blockReasonMessage",
];

pub(super) fn text(response: ChatResponse, provider: ModelProvider) -> Result<String> {
    let body = response.captured_raw_body.unwrap_or_default();
    if let Some(error) = stated_failure(&body) {
        return Err(error);
    }
    let text = response.content.texts().concat();
    match response.stop_reason {
        Some(StopReason::ContentFilter(reason)) => Err(refusal(&reason, &body)),
        // Gemini has many other reasons, and all of them are failures.
        Some(StopReason::Other(reason)) if text.is_empty() && provider == ModelProvider::Gemini => {
            Err(refusal(&reason, &body))
        }
        _ if provider == ModelProvider::OpenAi && body["choices"][0].is_null() => Err(unexpected(&body.to_string())),
        _ => Ok(text),
    }
}

pub(super) fn failure(error: genai::Error) -> ConnectorError {
    match error {
        genai::Error::WebModelCall { webc_error, .. } => match webc_error {
            webc::Error::Reqwest(error) => network_error(error),
            webc::Error::ResponseFailedStatus { status, body, headers } => {
                ConnectorError { retry_after: retry_after(&headers), ..status_error(status, &body) }
            }
            webc::Error::ResponseFailedNotJson { body, .. } | webc::Error::ResponseFailedInvalidJson { body, .. } => {
                unexpected(&body)
            }
            other => ConnectorError::unknown(other.to_string()),
        },
        // genai's own text for this would quote the whole prompt.
        genai::Error::ChatResponseGeneration { response_body, .. } => {
            stated_failure(&response_body).unwrap_or_else(|| unexpected(&response_body.to_string()))
        }
        other => ConnectorError::unsent(other.to_string()),
    }
}

pub(super) fn unexpected(body: &str) -> ConnectorError {
    ConnectorError::refused(format!("the reply is not in this provider's format; check `type` and `baseUrl`: {body}"))
}

/// A failure that came with HTTP 200.
fn stated_failure(body: &Value) -> Option<ConnectorError> {
    if let Some(message) = error_message(body).or_else(|| error_message(&body["choices"][0])) {
        return Some(ConnectorError::refused(message));
    }
    let refused = text_at(body, "/choices/0/message/refusal").map(|_| "refusal");
    Some(refusal(refused.or_else(|| text_at(body, "/promptFeedback/blockReason"))?, body))
}

fn refusal(reason: &str, body: &Value) -> ConnectorError {
    ConnectorError::refused(match EXPLANATIONS.iter().find_map(|path| text_at(body, path)) {
        Some(explanation) => format!("the provider declined to answer ({reason}): {explanation}"),
        None => format!("the provider declined to answer ({reason})"),
    })
}

fn text_at<'a>(body: &'a Value, path: &str) -> Option<&'a str> {
    body.pointer(path)?.as_str().filter(|text| !text.is_empty())
}
