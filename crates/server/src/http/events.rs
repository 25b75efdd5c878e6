//! `POST /event`

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use skillfile_lang::suggest::{did_you_mean, excerpt};
use skillfile_lang::{Map, Value};
use skillfile_runtime::{Accepted, Delivery, Door, Event, Rejection, Runtime, sha256};

use super::reply::json_reply;
use super::{Refusal, Shared, body};

const FIELDS: [&str; 2] = ["event_name", "params"];

pub(super) async fn handle(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let runtime = &shared.mcp.runtime;
    answer(runtime, Door::Event, receive(runtime, request).await)
}

async fn receive(runtime: &Runtime, request: Request) -> Result<Response, Refusal> {
    if !runtime.settings().event_ingress {
        return Err(Refusal::new(404, "events are turned off; set SKILLSCRIPT_EVENT_INGRESS_ENABLED=true"));
    } else if request.method() != Method::POST {
        return Err(Refusal::new(405, "send an event in a POST"));
    }
    let (head, body) = request.into_parts();
    let bad = |reason: String| Refusal::new(400, reason);
    let body =
        Value::from_json(body::read(body).await?).map_err(|error| bad(format!("the body is not JSON: {error}")))?;
    let name = body.get("event_name").and_then(Value::as_str).map(|name| name.trim().to_lowercase());
    let name = name.filter(|name| !name.is_empty()).ok_or_else(|| bad("the body needs an `event_name`".to_owned()))?;
    let inputs = match body.get("params") {
        Some(Value::Object(params)) => params.fields().clone(),
        None | Some(Value::Null) => {
            // Inputs under another name would be dropped, and the skill would run on its defaults.
            let mut keys = body.as_object().into_iter().flat_map(Map::keys);
            match keys.find(|key| !FIELDS.contains(&key.as_str())) {
                Some(key) => {
                    let (key, near) = (excerpt(key), did_you_mean(key, FIELDS));
                    return Err(bad(format!(
                        "the body has `{key}` and no `params`. {near}The skill's inputs go in `params`."
                    )));
                }
                None => Map::default(),
            }
        }
        Some(other) => return Err(bad(format!("`params` is an object, not {}", other.kind()))),
    };
    if runtime.settings().hooks.contains_key(&name) {
        return Err(Refusal::new(403, format!("`{name}` is a signed webhook, which comes only through /hooks/{name}")));
    }
    let key = head.headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
    let key = key.filter(|key| !key.is_empty());
    let payload = Value::from(inputs.clone());
    let delivery = key.clone().map(|key| Delivery { key, fingerprint: fingerprint(&inputs) });
    let fields = [("name", name.as_str().into()), ("id", key.into()), ("payload", payload)];
    let fields = fields.into_iter().map(|(name, value)| (name.into(), value)).collect();
    submit(runtime, Event { name, door: Door::Event, inputs, fields, delivery }).await
}

/// A sender that builds its request again may put the params in another order.
fn fingerprint(params: &Map) -> String {
    let mut sorted = params.clone();
    sorted.sort_unstable_keys();
    sha256(Value::from(sorted).to_json())
}

pub(super) async fn submit(runtime: &Runtime, event: Event) -> Result<Response, Refusal> {
    let Accepted { runs, is_repeat } = runtime.accept(event).await?;
    let mut reply = json!({ "run_id": runs.first(), "durability": "on-disk" });
    if runs.len() > 1 {
        reply["run_ids"] = runs.into();
    }
    if is_repeat {
        reply["duplicate"] = true.into();
    }
    Ok(json_reply(200, &reply))
}

/// Counts the request, and logs why it was refused, which its sender may show to nobody.
pub(super) fn answer(runtime: &Runtime, door: Door, result: Result<Response, Refusal>) -> Response {
    if let Err(Refusal { status, reason, .. }) = &result {
        tracing::warn!(door = door.as_str(), status, reason, "event refused");
    }
    let response = result.into_response();
    runtime.observe_request(door, response.status().as_u16());
    response
}

impl From<Rejection> for Refusal {
    fn from(rejection: Rejection) -> Self {
        let (status, details) = match &rejection {
            Rejection::Unknown(_) => (404, Vec::new()),
            Rejection::Inputs { declared, missing, extra, .. } => {
                (400, vec![("declared", json!(declared)), ("missing", json!(missing)), ("extra", json!(extra))])
            }
            Rejection::KeyReused => (422, Vec::new()),
            Rejection::QueueFull(_) => (429, Vec::new()),
            Rejection::Storage(_) => (503, Vec::new()),
        };
        Self { details, ..Self::new(status, rejection) }
    }
}
