//! The processes of one machine. A process holds a lock on a file in `live/`, which the
//! kernel drops when it dies, so no time-out has to guess and a slow process is never taken for a dead one.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::home::create_private_dir;

pub(crate) struct Locks {
    directory: PathBuf,
}

pub(super) struct Lock {
    name: String,
    path: PathBuf,
    file: Mutex<File>,
}

impl Locks {
    pub(super) fn new(home: &Path) -> Self {
        Self { directory: home.join("live") }
    }

    pub(super) fn join(&self, name: &str) -> Result<(Lock, tokio::net::UnixDatagram)> {
        let path = self.directory.join(name);
        let join = || {
            let bell = UnixDatagram::bind_addr(&address(name)?)?;
            bell.set_nonblocking(true)?;
            let bell = tokio::net::UnixDatagram::from_std(bell)?;
            Ok((Lock { name: name.to_owned(), file: Mutex::new(lock(&path)?), path: path.clone() }, bell))
        };
        join().map_err(|error: io::Error| Error::at(&self.directory, error))
    }

    /// In doubt it is alive, since the worse mistake is to have a run in two processes.
    pub(super) fn is_alive(&self, name: &str) -> bool {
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
    pub(super) fn living(&self, role: &str) -> Vec<String> {
        let entries = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| self.is_alive(name) && name.starts_with(role)).collect()
    }
}

impl Lock {
    /// Makes its file again if that has been removed.
    pub(super) fn restore(&self) -> Result<()> {
        if !self.path.exists() {
            *self.file.lock() = lock(&self.path).map_err(|error| Error::at(&self.path, error))?;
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
pub(super) fn ring(name: &str) {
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

impl Drop for Lock {
    fn drop(&mut self) {
        let socket = address(&self.name).ok();
        for path in socket.iter().filter_map(SocketAddr::as_pathname).chain([self.path.as_path()]) {
            let _ = fs::remove_file(path);
        }
    }
}
