//! Temporary directories: one for this process, which the rules name, and in it one for each run.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

const PREFIX: &str = "skillfile-commands-";
/// One that is younger may be about to get its lock.
const GRACE: Duration = Duration::from_secs(60);

/// Removed, with all in it, when it is dropped.
pub(crate) struct Temporary(PathBuf);

impl Temporary {
    fn new(parent: &Path, prefix: &str) -> io::Result<Self> {
        let made =
            tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir_in(parent);
        Ok(Self(made?.keep()))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        remove(&self.0);
    }
}

pub(super) struct Scratch {
    directory: Temporary,
    /// Locked for as long as this process lives.
    handle: File,
}

impl Scratch {
    pub(super) fn new(base: &Path) -> io::Result<Self> {
        remove_abandoned(base);
        let directory = Temporary::new(base, PREFIX)?;
        let handle = File::open(directory.path())?;
        // Where nobody can lock, nobody takes it for abandoned either.
        let _ = handle.try_lock();
        Ok(Self { directory, handle })
    }

    pub(super) fn handle(&self) -> &File {
        &self.handle
    }

    pub(super) fn temporary(&self) -> io::Result<Temporary> {
        Temporary::new(self.directory.path(), "")
    }

    pub(super) fn remove(&self) {
        remove(self.directory.path());
    }
}

/// What a killed process of this user has left.
fn remove_abandoned(base: &Path) {
    let entries = fs::read_dir(base).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())) {
        let is_old_and_ours = entry.metadata().is_ok_and(|found| {
            let age = found.modified().ok().and_then(|time| time.elapsed().ok());
            found.is_dir() && found.uid() == rustix::process::geteuid().as_raw() && age > Some(GRACE)
        });
        if is_old_and_ours && File::open(entry.path()).is_ok_and(|directory| directory.try_lock().is_ok()) {
            remove(&entry.path());
        }
    }
}

fn remove(directory: &Path) {
    // Most are empty, and then one call does it.
    let removed = fs::remove_dir(directory).or_else(|_| fs::remove_dir_all(directory));
    if removed.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied) {
        unlock(directory);
        let _ = fs::remove_dir_all(directory);
    }
}

/// Some programs leave directories that are read-only.
fn unlock(directory: &Path) {
    let mut pending = vec![directory.to_owned()];
    while let Some(directory) = pending.pop() {
        let _ = fs::set_permissions(&directory, Permissions::from_mode(0o700));
        let entries = fs::read_dir(&directory).into_iter().flatten().flatten();
        pending.extend(entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()));
    }
}
