//! The runtime: one catalogue, one gate and one journal, behind the API that every door calls.

mod as_tools;
mod backup;
mod catalogue;
mod checks;
mod compile;
mod connectors;
mod courier;
mod crystal;
mod doctor;
mod document;
mod error;
mod fleet;
mod gate;
mod home;
mod journal;
mod keys;
mod metrics;
mod presence;
mod review;
mod routing;
mod run;
mod store;
mod testing;
mod triggers;
mod unattended;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

pub use backup::Moved;
pub use catalogue::{Approval, Category, Entry, Writer, Written, catalogue_version};
pub use compile::{Audit, Compiled, Provenance};
pub use connectors::{ToolDescription, Toolbox, Toolboxes};
pub use courier::Inbox;
pub use crystal::Crystal;
pub use doctor::{Check, CheckStatus, Diagnosis, diagnose};
pub use document::{Document, sha256};
pub use error::{Error, Result};
pub use fleet::{FleetStatus, Node};
pub use journal::{
    BlockedAttempt, Door, EffectRecord, Health, HealthFilter, MessageRecord, MessageState, RunFilter, RunRecord,
    RunStatus,
};
pub use journal::{ConnectorCall, Period, RefusedEffect, RunSummary};
pub use keys::Keys;
use parking_lot::Mutex;
pub use review::{AuditEntry, DiffLine, Review, ReviewedFlow};
pub use routing::{Ask, Handled};
pub use run::{Comparison, Departure, Finished, Replayed, Request, Step, Subject, Waiting};
use skillfile_config::{Config, ConnectorConfig, Service, Settings};
use skillfile_effects::data::DataStore;
pub use skillfile_effects::data::Record;
use skillfile_effects::sandbox::Sandbox;
use skillfile_kinds::harness::{Harness, Rule};
use skillfile_kinds::storage::{MemoryStorage, SqlStorage};
use skillfile_lang::Text;
use skillfile_lang::body::CallReport;
pub use skillfile_lang::manifest::{Kind, Permission};
pub use store::{Change, Version};
pub use testing::{TestResult, tests_path};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
pub use triggers::{NewTrigger, Trigger};
pub use unattended::{Accepted, Decision, Delivery, Event, Rejection, Worker};

use crate::catalogue::Catalogue;
use crate::connectors::Connectors;
use crate::courier::Courier;
use crate::gate::Gate;
use crate::journal::Journal;
use crate::metrics::Metrics;
use crate::presence::{Presence, Role, Roll};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// One home. Clones share everything. Databases are opened, and connectors started, when they are first needed.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

type CallWatcher = Box<dyn Fn(&str, &str, &CallReport) + Send + Sync>;

struct Shared {
    config: Config,
    fleet: Option<sql::Server>,
    catalogue: Catalogue,
    keys: Keys,
    connectors: Connectors,
    gate: OnceLock<Gate>,
    sandbox: OnceLock<Sandbox>,
    journal: Lazy<Journal>,
    data: Lazy<DataStore>,
    records: Lazy<SqlStorage>,
    records_in_memory: OnceLock<Arc<MemoryStorage>>,
    routers: routing::Routers,
    /// Only the embedding program's own rules: the built-in ones are part of running a definition.
    harness: parking_lot::RwLock<Harness>,
    call_watcher: OnceLock<CallWatcher>,
    courier: Courier,
    roll: Roll,
    /// This process as the owner of runs that somebody waits for, and the task that hears its bell.
    attendance: Mutex<Option<(Presence, AbortOnDropHandle<()>)>>,
    /// By the ids of this process's open runs.
    cancellers: Mutex<HashMap<String, CancellationToken>>,
    /// Only a server keeps them.
    metrics: OnceLock<Metrics>,
    is_server: AtomicBool,
    /// The server is about to stop, so runs from the queue start no new effect.
    parking: CancellationToken,
    state_turns: run::state::Turns,
    /// These wake the parts of a [`Worker`].
    dispatch: Notify,
    replan: Notify,
    look_around: Notify,
}

impl Runtime {
    /// Creates the home if there is none.
    pub fn open(config: Config) -> Result<Self> {
        Self::open_with(config, &Toolboxes::new())
    }

    /// With more connectors than those of `connectors.json`. Their calls pass the gate like any other.
    pub fn open_with(mut config: Config, toolboxes: &Toolboxes) -> Result<Self> {
        for name in toolboxes.keys() {
            let rules = ConnectorConfig {
                service: Service::Embedded,
                allowed_tools: None,
                mutating: None,
                mutating_tools: <_>::default(),
            };
            if config.wiring.connectors.insert(name.clone(), rules).is_some() {
                return Err(Error::Refused(format!("connectors.json has a connector `{name}` already")));
            }
        }
        home::prepare(&config)?;
        let url = config.settings.database_url.as_ref().map(secrecy::ExposeSecret::expose_secret);
        let fleet = url.map(sql::Server::new).transpose();
        let fleet = fleet.map_err(|cause| Error::Refused(format!("SKILLSCRIPT_DATABASE_URL {cause}")))?;
        Ok(Self(Arc::new(Shared {
            catalogue: Catalogue::open(&config, fleet.as_ref())?,
            keys: Keys::new(&config.settings),
            connectors: Connectors::new(&config, toolboxes),
            gate: OnceLock::new(),
            sandbox: OnceLock::new(),
            journal: Lazy::default(),
            data: Lazy::default(),
            records: Lazy::default(),
            records_in_memory: OnceLock::new(),
            routers: <_>::default(),
            harness: <_>::default(),
            call_watcher: OnceLock::new(),
            courier: Courier::default(),
            roll: Roll::open(&config.settings.home, fleet.as_ref())?,
            attendance: Mutex::default(),
            cancellers: Mutex::default(),
            metrics: OnceLock::new(),
            is_server: false.into(),
            parking: CancellationToken::new(),
            state_turns: Mutex::default(),
            dispatch: Notify::new(),
            replan: Notify::new(),
            look_around: Notify::new(),
            fleet,
            config,
        })))
    }

    /// What a server does before it takes requests, so that it fails at the start rather than later.
    pub fn prepare_to_serve(&self) -> Result<()> {
        if self.settings().secured_mode {
            self.keys().create_if_missing()?;
        }
        if let Some(warning) = self.sandbox_warning() {
            tracing::warn!("{warning}");
        }
        self.journal().map(drop)
    }

    /// Fails while the disk or the fleet's database refuses the journal's writes.
    pub async fn check_writable(&self) -> Result<()> {
        self.journal()?.check_writable().await
    }

    /// Tries to send the messages that are due, stops the connectors, and writes what the journal still holds.
    pub async fn close(&self) {
        self.dismiss_courier(Duration::from_secs(5)).await;
        self.0.connectors.shutdown().await;
        if let Some(journal) = self.0.journal.value.get() {
            journal.close();
        }
        self.0.attendance.lock().take();
        self.0.records.value.get().into_iter().for_each(SqlStorage::checkpoint);
        if let Some(sandbox) = self.0.sandbox.get() {
            sandbox.close();
        }
    }

    /// From now on it checks every skill that this runtime runs, at every door, children included.
    pub fn add_rule(&self, rule: impl Rule + 'static) {
        self.0.harness.write().custom.push(Arc::new(rule));
    }

    /// `watcher` gets the run's id and the agent's name as each call of an agent ends, and again when a run is resumed.
    /// Only the first one is kept.
    pub fn watch_calls(&self, watcher: impl Fn(&str, &str, &CallReport) + Send + Sync + 'static) {
        let _ = self.0.call_watcher.set(Box::new(watcher));
    }

    pub fn config(&self) -> &Config {
        &self.0.config
    }

    pub fn settings(&self) -> &Settings {
        &self.0.config.settings
    }

    pub fn keys(&self) -> &Keys {
        &self.0.keys
    }

    /// A record of the data store, by its id.
    pub fn data_record(&self, id: &str) -> Result<Option<Record>> {
        self.data()?.get(id).map_err(|error| Error::Storage(error.to_string()))
    }

    /// Runs `work` where it may wait for a disk or a lock without holding up other runs. The methods that are not
    /// `async` can.
    pub async fn blocking<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        let runtime = self.clone();
        match tokio::task::spawn_blocking(move || work(&runtime)).await {
            Ok(result) => result,
            Err(error) => match error.try_into_panic() {
                Ok(panic) => std::panic::resume_unwind(panic),
                // The executor is shutting down, and is about to drop this future too.
                Err(_) => std::future::pending().await,
            },
        }
    }

    fn catalogue(&self) -> &Catalogue {
        &self.0.catalogue
    }

    fn gate(&self) -> &Gate {
        self.0.gate.get_or_init(|| Gate::new(self.config()))
    }

    fn journal(&self) -> Result<&Journal> {
        self.0
            .journal
            .get_or_open(|| Journal::open(self.place(home::journal_path(self.config())), self.settings().retention))
    }

    fn data(&self) -> Result<&DataStore> {
        self.0.data.get_or_open(|| {
            DataStore::open(self.place(home::data_path(self.config()))).map_err(|it| Error::Storage(it.to_string()))
        })
    }

    fn fleet(&self) -> Option<&sql::Server> {
        self.0.fleet.as_ref()
    }

    /// A fleet's database takes the place of every file.
    fn place(&self, file: impl Into<sql::Place>) -> sql::Place {
        self.fleet().map_or_else(|| file.into(), |server| sql::Place::Server(server.clone()))
    }

    fn roll(&self) -> &Roll {
        &self.0.roll
    }

    /// The name under which this process owns the runs that somebody waits for.
    fn attend(&self) -> Result<Text> {
        let mut attendance = self.0.attendance.lock();
        if let Some((presence, _)) = &*attendance {
            return Ok(presence.name.clone());
        }
        let ((presence, bell), shared) = (self.roll().join(Role::Caller)?, Arc::downgrade(&self.0));
        let listener = tokio::spawn(async move {
            loop {
                bell.rung().await;
                let Some(shared) = shared.upgrade() else { return };
                Self(shared).heed_cancellations().await;
            }
        });
        Ok(attendance.insert((presence, AbortOnDropHandle::new(listener))).0.name.clone())
    }

    fn cancellers(&self) -> &Mutex<HashMap<String, CancellationToken>> {
        &self.0.cancellers
    }

    fn is_server(&self) -> bool {
        self.0.is_server.load(Ordering::Relaxed)
    }

    fn parking(&self) -> &CancellationToken {
        &self.0.parking
    }

    fn wake_dispatcher(&self) {
        self.0.dispatch.notify_one();
    }

    /// The account that this process runs under.
    fn user(&self) -> String {
        let named = self.settings().child_env.iter().find(|(name, _)| name == "USER" || name == "LOGNAME");
        named.map_or_else(|| format!("uid {}", rustix::process::getuid().as_raw()), |(_, user)| user.clone())
    }
}

/// Opened once, and tried again for as long as that fails.
struct Lazy<T> {
    value: OnceLock<T>,
    opening: Mutex<()>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { value: OnceLock::new(), opening: Mutex::new(()) }
    }
}

impl<T> Lazy<T> {
    fn get_or_open(&self, open: impl FnOnce() -> Result<T>) -> Result<&T> {
        let _opening = self.value.get().is_none().then(|| self.opening.lock());
        match self.value.get() {
            Some(value) => Ok(value),
            None => open().map(|value| self.value.get_or_init(|| value)),
        }
    }
}

pub fn unix_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

/// For our own types, which always serialize.
fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
