//! PostgreSQL behind the interface that SQLite has.

mod address;
mod cursor;
mod dialect;
mod listener;
mod migrate;
mod session;
mod tls;
mod values;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

pub(crate) use cursor::Fetched;
pub use listener::Listener;
pub(crate) use session::Session;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
pub(crate) use values::cells;

use crate::{Error, Result};

/// Longer than a lock is waited for.
const PATIENCE: Duration = Duration::from_secs(15);

/// A statement is planned once, perhaps while its table is still empty, so the plan must be the one for a full table.
const PLANNING: &str =
    "-c plan_cache_mode=force_generic_plan -c enable_seqscan=off -c max_parallel_workers_per_gather=0";

/// A database, and the thread that carries the traffic of its connections. Clones share it.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    config: Config,
    tls: MakeRustlsConnect,
    /// With no password.
    shown: String,
    carrier: Handle,
    _stop: oneshot::Sender<()>,
    is_away: AtomicBool,
    outages: AtomicU64,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Fault {
    message: String,
    /// The SQLSTATE, if the server has answered.
    code: Option<String>,
}

impl Fault {
    /// All but faults of the connection, the transaction, the server's resources and its operation.
    pub(crate) fn is_lasting(&self) -> bool {
        let class = self.code.as_deref().and_then(|code| code.get(..2));
        class.is_some_and(|class| !["08", "25", "28", "3D", "40", "53", "55", "57", "58"].contains(&class))
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}")).unwrap_or_default();
        // The server's detail may quote a row.
        let message = error.as_db_error().map_or_else(|| format!("{error}{cause}"), |it| it.message().to_owned());
        Self { message, code: error.code().map(|code| code.code().to_owned()) }
    }
}

impl Server {
    /// It does not connect yet. The error completes "the URL …", and never quotes the password.
    pub fn new(url: &str) -> Result<Self, String> {
        let address::Address { config, verification, shown } = address::parse(url)?;
        let tls = tls::connector(verification)?;
        let ((stop, stopped), failed) = (oneshot::channel(), |error| format!("cannot be used: {error}"));
        let executor = Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let carrier = executor.handle().clone();
        std::thread::Builder::new()
            .name("postgres".to_owned())
            .spawn(move || _ = executor.block_on(stopped))
            .map_err(failed)?;
        let (is_away, outages) = (false.into(), 0.into());
        Ok(Self(Arc::new(Shared { config, tls, shown, carrier, _stop: stop, is_away, outages })))
    }

    /// For a library that makes connections of its own.
    pub fn settings(&self) -> (Config, MakeRustlsConnect) {
        (self.0.config.clone(), self.0.tls.clone())
    }

    /// The last thing that was heard of it was no answer.
    pub fn is_away(&self) -> bool {
        self.0.is_away.load(Relaxed)
    }

    /// It goes up whenever something fails that may well succeed later.
    pub fn outages(&self) -> u64 {
        self.0.outages.load(Relaxed)
    }

    fn note<T>(&self, result: Result<T, Fault>) -> Result<T> {
        let is_away = result.as_ref().is_err_and(|fault| !fault.is_lasting());
        self.0.is_away.store(is_away, Relaxed);
        self.0.outages.fetch_add(is_away.into(), Relaxed);
        // The one kind of SQLite's error that takes any other, and shows it as it is.
        result.map_err(|fault| Error::ToSqlConversionFailure(Box::new(fault)))
    }

    /// Blocks the calling thread, which may be one of tokio's. `None` if the time runs out.
    fn wait<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let _timers = self.0.carrier.enter();
        pollster::block_on(tokio::task::unconstrained(tokio::time::timeout(PATIENCE, work))).ok()
    }

    fn connect(&self) -> Result<(Client, tokio::task::AbortHandle)> {
        let mut config = self.0.config.clone();
        config.options(format!("{} {PLANNING}", self.0.config.get_options().unwrap_or_default()));
        let connected = self.wait(config.connect(self.0.tls.clone()));
        let (client, traffic) = self.note(connected.map_or_else(|| Err(silence()), |it| Ok(it?)))?;
        Ok((client, self.0.carrier.spawn(traffic).abort_handle()))
    }
}

fn silence() -> Fault {
    Fault { message: format!("it has not answered in {PATIENCE:?}"), code: None }
}

impl fmt::Display for Server {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.shown)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
