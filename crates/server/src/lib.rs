//! The doors that listen: MCP over HTTP and over stdio, A2A, and the dashboard. Only this crate knows the wire protocols.

// Proving that the future of a run is `Send` goes deeper than the default.
#![recursion_limit = "256"]

mod a2a;
mod dashboard;
mod http;
mod mcp;
mod stdio;

pub use http::HttpServer;
pub use stdio::serve_stdio;

/// Of one message, over either transport.
const REQUEST_BYTES: usize = 32 << 20;

/// The command that started the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Serve,
    Dashboard,
}

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error(transparent)]
    Runtime(#[from] skillfile_runtime::Error),
    #[error("cannot listen on {address}: {cause}; choose another with --host or --port")]
    Bind { address: String, cause: std::io::Error },
    #[error(
        "other machines can reach {0}, so it needs a token: set SKILLSCRIPT_DASHBOARD_AUTH_TOKEN, or use --host 127.0.0.1"
    )]
    NeedsToken(String),
    #[error("standard input or output failed: {0}")]
    Stdio(std::io::Error),
}
