//! The HTTP listener.

mod guard;
mod rpc;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use skillfile_lang::Value;
use skillfile_runtime::Runtime;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::mcp::{Fault, Mcp, Reply};
use crate::{Mode, ServeError};

/// For the head of a request, and again for its body. An idle connection is closed after it too.
const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a stop waits for the calls under way, before it interrupts them.
const DRAIN: Duration = Duration::from_secs(10);

pub struct HttpServer {
    listener: TcpListener,
    address: SocketAddr,
    mcp: Mcp,
}

/// What the handlers share. Whatever is under way holds a receiver of one of the signals, so a stop can wait for it.
struct Shared {
    mcp: Mcp,
    drain: watch::Sender<bool>,
    interrupt: watch::Sender<bool>,
}

impl HttpServer {
    pub async fn bind(runtime: Runtime, mode: Mode) -> Result<Self, ServeError> {
        let settings = runtime.settings();
        let asked = format!("{}:{}", settings.host, settings.port);
        let failed = |cause| ServeError::Bind { address: asked.clone(), cause };
        let host = settings.host.trim_matches(['[', ']']);
        let mut addresses: Vec<_> = tokio::net::lookup_host((host, settings.port)).await.map_err(failed)?.collect();
        if settings.auth_token.is_none() && addresses.iter().any(|address| !address.ip().is_loopback()) {
            return Err(ServeError::NeedsToken(asked));
        }
        // Clients that are told `localhost` all reach 127.0.0.1, and not all of them ::1.
        addresses.sort_by_key(SocketAddr::is_ipv6);
        let listener = TcpListener::bind(addresses.as_slice()).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        runtime.prepare_to_serve()?;
        Ok(Self { listener, address, mcp: Mcp { runtime, mode } })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub async fn run(self, stop: impl Future<Output = ()>) {
        let shared =
            Arc::new(Shared { mcp: self.mcp, drain: watch::Sender::new(false), interrupt: watch::Sender::new(false) });
        let routes = Router::new()
            .route("/rpc", post(rpc::handle))
            .method_not_allowed_fallback(async || refuse(405, "send each JSON-RPC message in a POST"))
            .fallback(async || refuse(404, "there is nothing at this path; MCP is at /rpc"))
            .with_state(shared.clone());
        let accept = async {
            loop {
                match self.listener.accept().await {
                    Ok((stream, _)) => drop(tokio::spawn(connection(stream, routes.clone(), shared.clone()))),
                    // Out of descriptors, most likely, until a connection closes.
                    Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
                }
            }
        };
        tokio::select! { () = stop => {}, _ = accept => {} }
        drop(self.listener);

        shared.drain.send_replace(true);
        let _ =
            tokio::time::timeout(DRAIN, async { tokio::join!(shared.drain.closed(), shared.interrupt.closed()) }).await;
        shared.interrupt.send_replace(true);
        shared.interrupt.closed().await;
    }
}

async fn connection(stream: TcpStream, routes: Router, shared: Arc<Shared>) {
    // Only replies are slower without it.
    let _ = stream.set_nodelay(true);
    let mut drain = shared.drain.subscribe();
    let routes = TowerToHyperService::new(routes);
    // Before the router, so that no route can be added without it.
    let guarded = service_fn(|request| {
        let admitted = guard::check(shared.mcp.runtime.settings(), &request).map(|()| routes.call(request));
        async {
            match admitted {
                Ok(response) => response.await,
                Err(refusal) => Ok(refusal.into_response()),
            }
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT);
    let mut serving = std::pin::pin!(http.serve_connection(TokioIo::new(stream), guarded));
    tokio::select! {
        _ = &mut serving => return,
        _ = drain.wait_for(|draining| *draining) => serving.as_mut().graceful_shutdown(),
    }
    // An error here is the client's, and there is nobody left to tell.
    let _ = serving.await;
}

fn refuse(status: u16, message: impl Into<String>) -> Reply {
    Fault::new(status, Fault::INVALID_REQUEST, message).reply(&Value::Null)
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let mut response = Response::new(self.json.into());
        *response.status_mut() = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if self.status == 401 {
            response.headers_mut().insert("www-authenticate", HeaderValue::from_static("Bearer"));
        }
        response
    }
}
