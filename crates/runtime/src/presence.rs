//! Which processes of a home are alive, and a bell for each. A process holds a lock on a file in `live/`, which the
//! kernel drops when it dies, so no time-out has to guess and a slow process is never taken for a dead one.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;
use skillfile_lang::Text;

use crate::error::{Error, Result};
use crate::home::create_private_dir;

const SERVER: &str = "server";

/// The same until the machine starts again.
static BOOT: LazyLock<Option<String>> =
    LazyLock::new(|| Some(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.get(..8)?.to_owned()));

pub(crate) fn is_of_this_boot(owner: &str) -> bool {
    BOOT.is_some() && owner.split('-').nth(1) == BOOT.as_deref()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It takes runs from the queue.
    Server,
    /// It has runs that somebody waits for.
    Caller,
}

pub(crate) struct Roll {
    directory: PathBuf,
}

/// This process, for as long as it is not dropped.
pub(crate) struct Presence {
    pub(crate) name: Text,
    path: PathBuf,
    lock: Mutex<File>,
}

/// A ring carries nothing: it only says that the journal is worth a look.
pub(crate) struct Bell(tokio::net::UnixDatagram);

impl Roll {
    pub(crate) fn new(home: &Path) -> Self {
        Self { directory: home.join("live") }
    }

    pub(crate) fn join(&self, role: Role) -> Result<(Presence, Bell)> {
        let role = if role == Role::Server { SERVER } else { "caller" };
        let name = format!("{role}-{}-{}", BOOT.as_deref().unwrap_or("any"), uuid::Uuid::now_v7().simple());
        let path = self.directory.join(&name);
        let join = || {
            let bell = UnixDatagram::bind_addr(&address(&name)?)?;
            bell.set_nonblocking(true)?;
            let bell = Bell(tokio::net::UnixDatagram::from_std(bell)?);
            Ok((Presence { name: name.as_str().into(), lock: Mutex::new(lock(&path)?), path: path.clone() }, bell))
        };
        join().map_err(|error: io::Error| Error::at(&self.directory, error))
    }

    /// In doubt it is alive, since the worse mistake is to have a run in two processes.
    pub(crate) fn is_alive(&self, name: &str) -> bool {
        let path = self.directory.join(name);
        match File::open(&path).map(|file| (file.try_lock_shared(), file)) {
            Ok((Ok(()), _held)) => {
                let _ = fs::remove_file(path);
                false
            }
            Ok((Err(TryLockError::WouldBlock | TryLockError::Error(_)), _)) => true,
            // Somebody may have tidied its file away.
            Err(error) => error.kind() != io::ErrorKind::NotFound || has_bell(name),
        }
    }

    /// On the way, it removes the files of all dead processes.
    pub(crate) fn servers(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| self.is_alive(name) && name.starts_with(SERVER)).collect()
    }

    pub(crate) fn ring_servers(&self) {
        self.servers().iter().for_each(|name| ring(name));
    }
}

impl Presence {
    /// Makes its file again if that has been removed.
    pub(crate) fn restore(&self) -> Result<()> {
        if !self.path.exists() {
            *self.lock.lock() = lock(&self.path).map_err(|error| Error::at(&self.path, error))?;
        }
        Ok(())
    }
}

fn lock(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), create_private_dir)?;
    loop {
        let file = File::create(path)?;
        file.lock()?;
        // Until it was locked, another process could take it for a dead one's and remove it.
        if file.metadata()?.nlink() > 0 {
            return Ok(file);
        }
    }
}

fn has_bell(name: &str) -> bool {
    UnixDatagram::unbound().and_then(|socket| socket.connect_addr(&address(name)?)).is_ok()
}

/// A server that misses a ring finds out within a minute.
pub(crate) fn ring(name: &str) {
    let _ = UnixDatagram::unbound().and_then(|socket| {
        socket.set_nonblocking(true)?;
        socket.send_to_addr(&[0], &address(name)?)
    });
}

/// Outside the home, where a socket would trouble backups and its path could be too long.
fn address(name: &str) -> io::Result<SocketAddr> {
    #[cfg(target_os = "linux")]
    return <SocketAddr as std::os::linux::net::SocketAddrExt>::from_abstract_name(format!("skillfile-{name}"));
    #[cfg(not(target_os = "linux"))]
    return SocketAddr::from_pathname(format!("/tmp/skillfile-{name}"));
}

impl Bell {
    pub(crate) async fn rung(&self) {
        if self.0.recv(&mut [0]).await.is_err() {
            std::future::pending().await
        }
        while self.0.try_recv(&mut [0]).is_ok() {}
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let socket = address(&self.name).ok();
        for path in socket.iter().filter_map(SocketAddr::as_pathname).chain([self.path.as_path()]) {
            let _ = fs::remove_file(path);
        }
    }
}
