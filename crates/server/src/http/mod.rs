//! The HTTP listener.

mod agent;
pub(crate) mod body;
mod events;
pub(crate) mod guard;
mod hooks;
mod probes;
mod reply;
mod rpc;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::routing::{any, get, post};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
pub(crate) use reply::{Refusal, json_reply};
use skillfile_runtime::{Runtime, Worker};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::a2a::{self, CARD_PATHS, Tasks};
use crate::dashboard::Dashboard;
use crate::mcp::Mcp;
use crate::{Mode, ServeError};

/// For the head of a request, and again for its body. An idle connection is closed after it too.
const READ_TIMEOUT: Duration = Duration::from_secs(60);

pub struct HttpServer {
    listener: TcpListener,
    address: SocketAddr,
    mcp: Mcp,
    dashboard: Option<Dashboard>,
    worker: Worker,
}

/// What the handlers share. Whatever is under way holds a receiver of one of the signals, so a stop can wait for it.
struct Shared {
    mcp: Mcp,
    tasks: Arc<Tasks>,
    dashboard: Option<Dashboard>,
    drain: watch::Sender<bool>,
    interrupt: watch::Sender<bool>,
}

impl Shared {
    /// The identity that a request comes under.
    fn caller(&self, headers: &HeaderMap) -> Option<String> {
        header(headers, self.mcp.runtime.settings().caller_identity_header.as_deref()?).filter(|it| !it.is_empty())
    }
}

fn header(headers: &HeaderMap, name: &str) -> Option<String> {
    headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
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
        let dashboard = (mode == Mode::Dashboard).then(|| Dashboard::new(runtime.clone(), address.port()));
        Ok(Self { listener, address, dashboard, worker: runtime.worker()?, mcp: Mcp { runtime, mode } })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A link that logs the operator in once, if there is a dashboard. `announce` gets those that are asked for later.
    pub fn login_link(&self, announce: impl Fn(&str) + Send + Sync + 'static) -> Option<String> {
        let url = match self.address.ip().is_unspecified() {
            true => format!("http://localhost:{}", self.address.port()),
            false => self.url(),
        };
        let base = url.clone();
        let path = self.dashboard.as_ref()?.first_link(Arc::new(move |path| announce(&format!("{base}{path}"))))?;
        Some(url + &path)
    }

    pub async fn run(self, stop: impl Future<Output = ()>) {
        let shared = Arc::new(Shared {
            tasks: Tasks::new(self.mcp.runtime.clone()),
            mcp: self.mcp,
            dashboard: self.dashboard,
            drain: watch::Sender::new(false),
            interrupt: watch::Sender::new(false),
        });
        let only_post = async || Refusal::new(405, "send each JSON-RPC message in a POST").for_rpc();
        let routes = Router::new()
            .route("/rpc", post(rpc::handle).fallback(only_post))
            .route(a2a::PATH, post(agent::handle).fallback(only_post))
            .route(CARD_PATHS[0], get(agent::card))
            .route(CARD_PATHS[1], get(agent::card))
            .route("/event", any(events::handle))
            .route("/hooks/{*name}", any(hooks::handle))
            .route("/healthz", get(probes::health))
            .route("/metrics", get(probes::metrics))
            .fallback(async || Refusal::new(404, "there is nothing at this path; MCP is at /rpc").for_rpc())
            .with_state(shared.clone());
        let mut draining = shared.drain.subscribe();
        let worker = tokio::spawn(self.worker.run(async move { _ = draining.wait_for(|draining| *draining).await }));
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
        let _ = tokio::time::timeout(shared.mcp.runtime.settings().drain, async {
            tokio::join!(shared.drain.closed(), shared.interrupt.closed())
        })
        .await;
        shared.interrupt.send_replace(true);
        shared.interrupt.closed().await;
        // If it panicked, that has been reported.
        let _ = worker.await;
    }
}

async fn connection(stream: TcpStream, routes: Router, shared: Arc<Shared>) {
    // Only replies are slower without it.
    let _ = stream.set_nodelay(true);
    let mut drain = shared.drain.subscribe();
    let routes = TowerToHyperService::new(routes);
    // Before the router, so that no route can be added without it.
    let guarded = service_fn(|request: hyper::Request<hyper::body::Incoming>| {
        let is_rpc = ["/rpc", a2a::PATH].contains(&request.uri().path());
        let (shared, routes) = (&shared, &routes);
        let dashboard = shared.dashboard.as_ref().filter(|_| Dashboard::owns(request.uri().path()));
        async move {
            match (guard::check(shared.mcp.runtime.settings(), &request, dashboard.is_some()), dashboard) {
                (Ok(()), None) if is_rpc && shared.mcp.runtime.is_cut_off().await => {
                    Ok(Refusal::new(503, "the fleet's database is away; try again later").for_rpc().into_response())
                }
                (Ok(()), None) => routes.call(request).await,
                // Boxed, or every connection would carry the room for a page.
                (Ok(()), Some(pages)) => {
                    Ok(Box::pin(pages.answer(request.map(Body::new), shared.interrupt.subscribe())).await)
                }
                (Err(refusal), _) if is_rpc => Ok(refusal.for_rpc().into_response()),
                (Err(refusal), _) => Ok(refusal.into_response()),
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
