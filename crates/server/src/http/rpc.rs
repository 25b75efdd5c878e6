//! `POST /rpc`: Streamable HTTP, always answered with plain JSON.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::{Refusal, Shared, body, header};
use crate::mcp::{self, Envelope, Headers, Reply};

pub(super) async fn handle(State(shared): State<Arc<Shared>>, request: Request) -> Result<Response, Reply> {
    let (head, body) = request.into_parts();
    let header = |name| header(&head.headers, name);
    let envelope = Envelope {
        headers: Some(Headers {
            version: header("mcp-protocol-version"),
            method: header("mcp-method"),
            name: header("mcp-name"),
        }),
        caller: shared.caller(&head.headers),
    };
    let message = mcp::parse(&body::read(body).await.map_err(Refusal::for_rpc)?)?;
    let request = message.clone();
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
    let reply = reply.ok_or_else(|| mcp::interrupted(&request))?;
    Ok(reply.map_or_else(|| StatusCode::ACCEPTED.into_response(), IntoResponse::into_response))
}
