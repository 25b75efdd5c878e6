//! `POST /hooks/NAME`: a sender's own webhook, which proves itself by its signature.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::Method;
use axum::response::Response;
use serde_json::json;
use skillfile_config::Scheme;
use skillfile_connectors::signature::Claim;
use skillfile_lang::suggest::excerpt;
use skillfile_lang::{Map, Value};
use skillfile_runtime::{Delivery, Door, Event, Runtime, sha256, unix_ms};

use super::reply::json_reply;
use super::{Refusal, Shared, body, events};

pub(super) const PREFIX: &str = "/hooks/";

pub(super) async fn handle(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let runtime = &shared.mcp.runtime;
    events::answer(runtime, Door::Webhook, receive(runtime, request).await)
}

async fn receive(runtime: &Runtime, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let name = head.uri.path().trim_start_matches(PREFIX).trim_end_matches('/').to_lowercase();
    let unknown = || Refusal::new(404, format!("the config file has no `{}` in its `hooks`", excerpt(&name)));
    let hook = runtime.settings().hooks.get(&name).ok_or_else(unknown)?;
    if head.method != Method::POST {
        return Err(Refusal::new(405, "send a webhook in a POST"));
    }
    let header = |name: &str| head.headers.get(name)?.to_str().ok();
    let claim = Claim::read(hook.scheme, header, unix_ms() / 1000).map_err(|cause| Refusal::new(401, cause))?;
    let body = body::read(body).await?;
    if !claim.holds(hook, &body) {
        return Err(Refusal::new(401, format!("the signature does not match the secret of `{name}`")));
    }

    let is_form = header("content-type").is_some_and(|it| it.starts_with("application/x-www-form-urlencoded"));
    let payload = payload(&body, is_form)?;
    let field = |name| payload.get(name).and_then(Value::as_str);
    let (kind, id) = match hook.scheme {
        Scheme::GitHub => (header("x-github-event"), claim.id.as_deref()),
        Scheme::Standard => (field("type"), claim.id.as_deref()),
        Scheme::Stripe => (field("type"), field("id")),
        Scheme::Slack => (field("type"), field("event_id")),
    };
    match (hook.scheme, kind) {
        (Scheme::GitHub, Some("ping")) => return Ok(json_reply(200, &json!({ "pong": true }))),
        (Scheme::Slack, Some("url_verification")) => {
            return Ok(json_reply(200, &json!({ "challenge": field("challenge") })));
        }
        _ => {}
    }
    // Without an id, a repeat is known by its body.
    let delivery = Delivery { key: id.map_or_else(|| sha256(&body), str::to_owned), fingerprint: String::new() };
    let fields =
        [("name", name.as_str().into()), ("type", kind.into()), ("id", id.into()), ("payload", payload.clone())];
    let fields = fields.into_iter().map(|(name, value)| (name.into(), value)).collect();
    events::submit(
        runtime,
        Event { name, door: Door::Webhook, inputs: Map::default(), fields, delivery: Some(delivery) },
    )
    .await
}

/// GitHub by default, and Slack for interactions, send their JSON as the field `payload` of a form. A Slack command
/// is a form of its own.
fn payload(body: &[u8], is_form: bool) -> Result<Value, Refusal> {
    let not_json = |error| Refusal::new(400, format!("the payload is not JSON: {error}"));
    if !is_form || body.trim_ascii_start().starts_with(b"{") {
        return Value::from_json(body).map_err(not_json);
    }
    let form =
        Value::object(form_urlencoded::parse(body).map(|(name, value)| (name.into_owned(), Value::from(&*value))));
    form.get("payload")
        .and_then(Value::as_str)
        .map_or(Ok(form.clone()), |json| Value::from_json(json).map_err(not_json))
}
