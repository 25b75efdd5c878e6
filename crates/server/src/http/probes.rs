//! `GET /healthz` and `GET /metrics`

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::reply::json_reply;
use super::{Refusal, Shared};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Anybody may ask, so the cause is only in the log.
pub(super) async fn health(State(shared): State<Arc<Shared>>) -> Result<Response, Refusal> {
    let writable = shared.mcp.runtime.check_writable().await;
    writable
        .map(|()| json_reply(200, &json!({ "status": "ok" })))
        .map_err(|_| Refusal::new(503, "the journal cannot be written"))
}

pub(super) async fn metrics(State(shared): State<Arc<Shared>>) -> Result<Response, Refusal> {
    let text =
        shared.mcp.runtime.blocking(|runtime| runtime.metrics()).await.map_err(|error| Refusal::new(503, error))?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text).into_response())
}
