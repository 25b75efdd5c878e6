//! `serve`, `dashboard`, `worker` and `mcp`

use std::path::PathBuf;

use skillfile_config::Overrides;
use skillfile_runtime::{Runtime, VERSION};
use skillfile_server::{HttpServer, Mode, serve_stdio};

use crate::exit::{Exit, Result};
use crate::logging;
use crate::output::{Stream, print};
use crate::signals::Signals;

pub const HTTP_HELP: &str = "\
Point an MCP client at the URL that it prints. Any address but loopback needs a token.
It also fires schedules, takes events and webhooks, and resumes the runs that a crash cut off.

Examples:
  skillfile serve
  skillfile serve --port 8080 --connectors ./staging.json";

pub const DASHBOARD_HELP: &str = "\
It does all that `serve` does, and prints a link that logs you in once. Whoever opens that link can approve skills,
so keep the output from agents.

Examples:
  skillfile dashboard
  skillfile dashboard --port 8080";

pub const WORKER_HELP: &str = "\
It does what `serve` does besides answering requests. In a fleet, each one adds room for runs.

Example:
  SKILLSCRIPT_DATABASE_URL=postgres://skillfile@localhost/skillfile skillfile worker";

pub const STDIO_HELP: &str = r#"It ends when stdin does, and fires no triggers.

Example, in an MCP client's settings:
  {"mcpServers": {"skillfile": {"command": "skillfile", "args": ["mcp"]}}}"#;

#[derive(clap::Args)]
pub struct Http {
    /// The port, or 0 for any that is free [default: 7878]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    host: Option<String>,
    #[command(flatten)]
    files: Files,
}

#[derive(clap::Args)]
pub struct Files {
    /// Read this instead of the home's connectors.json
    #[arg(long, value_name = "PATH")]
    connectors: Option<PathBuf>,
    /// Read this instead of the home's skillscript.config.json
    #[arg(long, value_name = "PATH")]
    config: Option<PathBuf>,
}

impl Http {
    pub fn overrides(&self) -> Overrides {
        Overrides { port: self.port, host: self.host.clone(), ..self.files.overrides() }
    }
}

impl Files {
    pub fn overrides(&self) -> Overrides {
        Overrides { connectors_file: self.connectors.clone(), config_file: self.config.clone(), ..Overrides::default() }
    }
}

pub async fn http(runtime: &Runtime, mode: Mode) -> Result {
    let _log = logging::start(runtime.settings());
    let server = HttpServer::bind(runtime.clone(), mode).await.map_err(|error| Exit::FAILURE.because(error))?;
    let stop = stop()?;
    let file = runtime.settings().home.join("login-link");
    // With nobody to read the output, there is nobody to tell either.
    let link = server.login_link(move |link| _ = print(further_invitation(link, &file)));
    let pages = link.map(|link| invitation(&link) + "\n").unwrap_or_default();
    print(format!(
        "skillfile {VERSION} serves MCP at {}/rpc\n{}{pages}Ctrl-C stops it.",
        server.url(),
        places(runtime)
    ))?;
    on_a_worker(server.run(stop)).await?;
    Ok(Exit::SUCCESS)
}

pub async fn worker(runtime: &Runtime) -> Result {
    let _log = logging::start(runtime.settings());
    let (worker, stop) = (runtime.worker()?, stop()?);
    print(format!("skillfile {VERSION} takes runs from the queue\n{}Ctrl-C stops it.", places(runtime)))?;
    on_a_worker(worker.run(stop)).await.map(|()| Exit::SUCCESS)
}

fn places(runtime: &Runtime) -> String {
    let fleet = runtime.fleet_name().map(|database| format!("Fleet: {database}\n")).unwrap_or_default();
    format!("Home: {}\n{fleet}", runtime.settings().home.display())
}

pub async fn stdio(runtime: &Runtime) -> Result {
    let _log = logging::start(runtime.settings());
    on_a_worker(serve_stdio(runtime.clone(), stop()?)).await?.map_err(|error| Exit::FAILURE.because(error))?;
    Ok(Exit::SUCCESS)
}

/// Anybody may ask for one, and a skill may be able to read a log. It can never read the home.
fn further_invitation(link: &str, file: &std::path::Path) -> String {
    if Stream::Out.is_terminal() {
        return invitation(link);
    }
    match std::fs::write(file, format!("{link}\n")) {
        Ok(()) => format!("A link to log in to the dashboard is in {}", file.display()),
        Err(error) => format!("A link to log in could not be written to {}: {error}", file.display()),
    }
}

fn invitation(link: &str) -> String {
    format!("Log in to the dashboard with this link, which works once: {link}")
}

fn stop() -> Result<impl Future<Output = ()>> {
    Signals::catch().map(Signals::first)
}

/// On the main thread, each request would cost a hand-over to another.
async fn on_a_worker<T: Send + 'static>(server: impl Future<Output = T> + Send + 'static) -> Result<T> {
    tokio::spawn(server).await.map_err(|error| Exit::UNEXPECTED.because(format!("the server has stopped: {error}")))
}
