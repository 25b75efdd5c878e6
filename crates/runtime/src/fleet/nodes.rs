//! Which processes of a fleet are alive, by their heartbeats in the engine's table, and the bell that they all hear.

use std::collections::HashSet;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sql::{Connection, Listener, OptionalExtension, Place, Schema, Server};

use super::{BEAT, ENGINE, SILENCE, engine};
use crate::VERSION;
use crate::error::{Error, Result};

const CHANNEL: &str = "skillfile";
/// How long the answer that a process is alive is used again.
const KNOWN_FOR: Duration = Duration::from_millis(200);
/// Its row among the versions says that the engine's own migrations have been run.
const MIGRATED: Schema = Schema { part: "queue", sqlite: &[], postgres: &[""] };

#[derive(Debug)]
pub struct Node {
    pub name: String,
    pub host: String,
    pub pid: String,
    pub version: String,
    pub started_ms: i64,
    pub heard_ms: i64,
    pub runs: usize,
}

pub(crate) struct Nodes {
    server: Server,
    connection: Mutex<Connection>,
    alive: Mutex<(Instant, HashSet<String>)>,
    /// When this process last got its own heartbeat through, and since when it has done so without a gap.
    contact: Mutex<Option<(Instant, Option<Instant>)>>,
}

/// It takes the process off the list when it is dropped.
pub(crate) struct Heartbeat(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Nodes {
    pub(crate) fn open(server: &Server) -> Result<Arc<Self>> {
        let (place, failed) = (Place::Server(server.clone()), |cause: &dyn std::fmt::Display| Error::of(server, cause));
        let connection = place.open(&Schema { part: "nodes", sqlite: &[], postgres: &[] }).map_err(|it| failed(&it))?;
        let sql = "SELECT 1 FROM versions WHERE part = ?";
        if connection.query_row(sql, [MIGRATED.part], |_| Ok(())).optional().map_err(|it| failed(&it))?.is_none() {
            // Held by the session, which a transaction that waits this long would lose.
            let lock = |verb: &str| connection.execute_batch(&format!("SELECT {verb}(hashtext('{ENGINE}'))"));
            lock("pg_advisory_lock").map_err(|it| failed(&it))?;
            engine::migrate(server).map_err(|it| failed(&it))?;
            place.open(&MIGRATED).map_err(|it| failed(&it))?;
            lock("pg_advisory_unlock").map_err(|it| failed(&it))?;
        }
        let alive = Mutex::new((Instant::now(), HashSet::new()));
        Ok(Arc::new(Self {
            server: server.clone(),
            connection: Mutex::new(connection),
            alive,
            contact: Mutex::default(),
        }))
    }

    pub(crate) fn join(self: &Arc<Self>, name: &str) -> Result<(Heartbeat, Listener)> {
        self.beat(name).map_err(|error| Error::of(&self.server, error))?;
        let ((stop, stopped), nodes, name) = (mpsc::channel(), self.clone(), name.to_owned());
        let beat = move || {
            while stopped.recv_timeout(BEAT) == Err(mpsc::RecvTimeoutError::Timeout) {
                // The journal's writer reports a database that is away.
                let _ = nodes.beat(&name);
            }
            let _ = nodes.connection.lock().execute(&format!("SELECT {ENGINE}.worker_deregister(?)"), [name]);
        };
        let thread = std::thread::Builder::new().name("heartbeat".to_owned()).spawn(beat);
        let thread = thread.map_err(|error| Error::of(&self.server, error))?;
        Ok((Heartbeat(Some((stop, thread))), self.server.listen(CHANNEL)))
    }

    fn beat(&self, name: &str) -> sql::Result<()> {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let about = serde_json::json!({ "host": host, "pid": std::process::id(), "version": VERSION });
        let sql = format!("SELECT {ENGINE}.worker_heartbeat(?, as_json(?))");
        self.connection.lock().execute(&sql, [name, &about.to_string()])?;
        let (mut contact, now) = (self.contact.lock(), Instant::now());
        let resumed = contact.and_then(|(last, resumed)| if now - last > SILENCE / 2 { Some(now) } else { resumed });
        *contact = Some((now, resumed));
        Ok(())
    }

    /// In doubt it is. After an outage, every process first gets its time to be heard again.
    pub(crate) fn is_alive(&self, name: &str) -> bool {
        let was_cut_off = self.contact.lock().is_some_and(|(last, resumed)| {
            last.elapsed() > SILENCE / 2 || resumed.is_some_and(|resumed| resumed.elapsed() < SILENCE)
        });
        let mut alive = self.alive.lock();
        if was_cut_off || (alive.0.elapsed() < KNOWN_FOR && alive.1.contains(name)) {
            return true;
        }
        let sql = format!(
            "SELECT id FROM {ENGINE}._private_workers WHERE last_heartbeat_at > now() - interval '{0} s'
             UNION ALL SELECT ? WHERE pg_postmaster_start_time() > now() - interval '{0} s'",
            SILENCE.as_secs()
        );
        let connection = self.connection.lock();
        let heard =
            connection.prepare_cached(&sql).and_then(|mut it| it.query_map([name], |row| row.get(0))?.collect());
        let Ok(heard) = heard else { return true };
        *alive = (Instant::now(), heard);
        alive.1.contains(name)
    }

    /// Those whose names start like this, the oldest first.
    pub(crate) fn list(&self, role: &str) -> Result<Vec<Node>> {
        let sql = format!(
            "SELECT id, metadata ->> 'host', metadata ->> 'pid', metadata ->> 'version',
                    CAST(extract(epoch FROM started_at) * 1000 AS bigint), CAST(extract(epoch FROM last_heartbeat_at) * 1000 AS bigint)
             FROM {ENGINE}._private_workers WHERE starts_with(id, ?) AND last_heartbeat_at > now() - interval '{} s'
             ORDER BY started_at",
            SILENCE.as_secs()
        );
        let node = |row: &sql::Row<'_>| {
            let (name, host, pid, version, started_ms, heard_ms) = row.try_into()?;
            Ok(Node { name, host, pid, version, started_ms, heard_ms, runs: 0 })
        };
        let connection = self.connection.lock();
        let nodes = connection.prepare_cached(&sql).and_then(|mut it| it.query_map([role], node)?.collect());
        nodes.map_err(|error| Error::of(&self.server, error))
    }

    /// One that is missed is made up for when the listener connects again.
    pub(crate) fn ring(&self) {
        let _ = self.connection.lock().execute("SELECT pg_notify(?, '')", [CHANNEL]);
    }
}

impl Drop for Heartbeat {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            // If it panicked, that has been reported.
            let _ = thread.join();
        }
    }
}
