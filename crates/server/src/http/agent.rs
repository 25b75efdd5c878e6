//! `POST /a2a`, and the agent card.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::response::Response;

use super::{Refusal, Shared, body, header, json_reply};
use crate::a2a::{self, Call, Version};
use crate::mcp::{self, Reply};

const VERSION: &str = "a2a-version";

pub(super) async fn handle(State(shared): State<Arc<Shared>>, request: Request) -> Result<Reply, Reply> {
    let (head, body) = request.into_parts();
    let request = mcp::parse(&body::read(body).await.map_err(Refusal::for_rpc)?)?;
    let (version, caller) = (header(&head.headers, VERSION), shared.caller(&head.headers));
    let mut interrupt = shared.interrupt.subscribe();
    let call = Call { version, caller, interrupt: interrupt.clone() };
    tokio::select! {
        reply = a2a::answer(&shared.tasks, &request, call) => Ok(reply),
        _ = interrupt.wait_for(|interrupted| *interrupted) => Err(mcp::interrupted(&request)),
    }
}

/// It names the address that it was fetched from, which the guard has checked.
pub(super) async fn card(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Result<Response, Refusal> {
    let host = header(&headers, "host").ok_or_else(|| Refusal::new(400, "the header `Host` is missing"))?;
    let scheme = if header(&headers, "x-forwarded-proto").is_some_and(|it| it == "https") { "https" } else { "http" };
    let version = Version::parse(header(&headers, VERSION).as_deref()).unwrap_or(Version::V1);
    let url = format!("{scheme}://{host}{}", a2a::PATH);
    Ok(json_reply(200, &shared.mcp.runtime.blocking(move |runtime| a2a::card(runtime, &url, version)).await))
}
