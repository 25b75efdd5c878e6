//! `POST /rpc`: Streamable HTTP, always answered with plain JSON.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use skillfile_lang::Value;

use super::{Refusal, Shared, body};
use crate::mcp::{self, Envelope, Fault, Headers, Reply};

pub(super) async fn handle(State(shared): State<Arc<Shared>>, request: Request) -> Result<Response, Reply> {
    let (head, body) = request.into_parts();
    let header =
        |name: &str| head.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let envelope = Envelope {
        headers: Some(Headers {
            version: header("mcp-protocol-version"),
            method: header("mcp-method"),
            name: header("mcp-name"),
        }),
        caller: shared
            .mcp
            .runtime
            .settings()
            .caller_identity_header
            .as_deref()
            .and_then(header)
            .filter(|it| !it.is_empty()),
    };
    let message = mcp::parse(&body::read(body).await.map_err(Refusal::for_rpc)?)?;
    let id = message.get("id").cloned().unwrap_or(Value::Null);
    let ends_with_connection = mcp::is_cancelled_by_hanging_up(&message);
    let mut interrupt = shared.interrupt.subscribe();
    let answering = async move {
        tokio::select! {
            biased;
            reply = shared.mcp.answer(&message, &envelope) => Some(reply),
            _ = interrupt.wait_for(|interrupted| *interrupted) => None,
        }
    };
    let reply = if ends_with_connection { answering.await } else { tokio::spawn(answering).await.ok().flatten() };
    let reply = reply.ok_or_else(|| Fault::new(503, Fault::INTERNAL, "the call was interrupted").reply(&id))?;
    Ok(reply.map_or_else(|| StatusCode::ACCEPTED.into_response(), IntoResponse::into_response))
}
