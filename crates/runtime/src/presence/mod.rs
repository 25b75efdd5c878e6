//! Which processes of a home or a fleet are alive, and a bell for each.

mod local;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use skillfile_lang::Text;

use crate::error::Result;
use crate::fleet::{Heartbeat, Node, Nodes};

const SERVER: &str = "server";

/// The same until the machine starts again.
static BOOT: LazyLock<Option<String>> =
    LazyLock::new(|| Some(std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.get(..8)?.to_owned()));

pub(crate) fn is_of_this_boot(owner: &str) -> bool {
    BOOT.is_some() && owner.split('-').nth(1) == BOOT.as_deref()
}

/// A process's name, made unique for one time that it takes a run.
pub(crate) fn new_owner(process: &str) -> Text {
    format!("{process}/{}", uuid::Uuid::now_v7().simple()).into()
}

fn process_of(owner: &str) -> &str {
    owner.split('/').next().unwrap_or(owner)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It takes runs from the queue.
    Server,
    /// It has runs that somebody waits for.
    Caller,
}

pub(crate) enum Roll {
    Local(local::Locks),
    Fleet(Arc<Nodes>),
}

/// This process, for as long as it is not dropped.
pub(crate) struct Presence {
    pub(crate) name: Text,
    lock: Option<local::Lock>,
    _heartbeat: Option<Heartbeat>,
}

/// A ring carries nothing: it only says that the journal is worth a look.
pub(crate) enum Bell {
    Local(tokio::net::UnixDatagram),
    Fleet(tokio::sync::Mutex<sql::Listener>),
}

impl Roll {
    pub(crate) fn open(home: &Path, fleet: Option<&sql::Server>) -> Result<Self> {
        fleet.map_or_else(|| Ok(Self::Local(local::Locks::new(home))), |server| Nodes::open(server).map(Self::Fleet))
    }

    pub(crate) fn join(&self, role: Role) -> Result<(Presence, Bell)> {
        let role = if role == Role::Server { SERVER } else { "caller" };
        let name = format!("{role}-{}-{}", BOOT.as_deref().unwrap_or("any"), uuid::Uuid::now_v7().simple());
        let (lock, _heartbeat, bell) = match self {
            Self::Local(locks) => locks.join(&name).map(|(lock, bell)| (Some(lock), None, Bell::Local(bell))),
            Self::Fleet(nodes) => nodes.join(&name).map(|(beat, bell)| (None, Some(beat), Bell::Fleet(bell.into()))),
        }?;
        Ok((Presence { name: name.into(), lock, _heartbeat }, bell))
    }

    pub(crate) fn is_alive(&self, owner: &str) -> bool {
        match self {
            Self::Local(locks) => locks.is_alive(process_of(owner)),
            Self::Fleet(nodes) => nodes.is_alive(process_of(owner)),
        }
    }

    pub(crate) fn server_count(&self) -> usize {
        match self {
            Self::Local(locks) => locks.living(SERVER).len(),
            Self::Fleet(_) => self.nodes().map_or(0, |nodes| nodes.len()),
        }
    }

    pub(crate) fn nodes(&self) -> Result<Vec<Node>> {
        if let Self::Fleet(nodes) = self { nodes.list(SERVER) } else { Ok(Vec::new()) }
    }

    pub(crate) fn ring(&self, owner: &str) {
        match self {
            Self::Local(_) => local::ring(process_of(owner)),
            Self::Fleet(nodes) => nodes.ring(),
        }
    }

    pub(crate) fn ring_servers(&self) {
        match self {
            Self::Local(locks) => locks.living(SERVER).iter().for_each(|name| local::ring(name)),
            Self::Fleet(nodes) => nodes.ring(),
        }
    }
}

impl Presence {
    /// Makes its file again if that has been removed.
    pub(crate) fn restore(&self) -> Result<()> {
        self.lock.as_ref().map_or(Ok(()), local::Lock::restore)
    }
}

impl Bell {
    pub(crate) async fn rung(&self) {
        match self {
            Self::Local(socket) if socket.recv(&mut [0]).await.is_ok() => while socket.try_recv(&mut [0]).is_ok() {},
            Self::Fleet(listener) if listener.lock().await.recv_many(&mut Vec::new(), usize::MAX).await > 0 => {}
            _ => std::future::pending().await,
        }
    }
}
