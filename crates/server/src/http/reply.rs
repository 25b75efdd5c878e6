//! Answers. At `/rpc` and `/a2a` a refusal is a JSON-RPC error, and elsewhere it has Skillscript's `error` and `reason`.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value as Json, json};
use skillfile_lang::Value;

use crate::mcp::{Fault, Reply};

pub(crate) struct Refusal {
    pub(super) status: u16,
    pub(super) reason: String,
    /// Further fields of the answer.
    pub(super) details: Vec<(&'static str, Json)>,
}

impl Refusal {
    pub(crate) fn new(status: u16, reason: impl ToString) -> Self {
        Self { status, reason: reason.to_string(), details: Vec::new() }
    }

    pub(super) fn for_rpc(self) -> Reply {
        Fault::new(self.status, Fault::INVALID_REQUEST, self.reason).reply(&Value::Null)
    }
}

pub(crate) fn json_reply(status: u16, body: &Json) -> Response {
    Reply { status, json: body.to_string().into_bytes() }.into_response()
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let error = StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        let fields = [("error", json!(error)), ("reason", json!(self.reason))];
        json_reply(self.status, &fields.into_iter().chain(self.details).collect())
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let mut response = Response::new(self.json.into());
        *response.status_mut() = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        match self.status {
            401 => _ = headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            429 | 503 => _ = headers.insert(RETRY_AFTER, HeaderValue::from_static("5")),
            _ => {}
        }
        response
    }
}
