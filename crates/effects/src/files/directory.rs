//! A directory handle whose operations take one name and follow no link.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;

use rustix::fs::{self, Access, AtFlags, Mode, OFlags, Stat};
use rustix::io::Errno;

/// Passing through a directory must not need permission to list it.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::RDONLY;

pub(super) struct Directory(OwnedFd);

impl Directory {
    pub(super) fn root() -> io::Result<Self> {
        Ok(Self(fs::open("/", PASS_THROUGH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?))
    }

    pub(super) fn enter(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self(self.open_entry(name, PASS_THROUGH | OFlags::DIRECTORY, Mode::empty())?))
    }

    pub(super) fn enter_or_create(&self, name: &OsStr) -> io::Result<Self> {
        match self.enter(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            entered => return entered,
        }
        match fs::mkdirat(&self.0, name, Mode::from_raw_mode(0o777)) {
            Ok(()) | Err(Errno::EXIST) => self.sync().and_then(|()| self.enter(name)),
            Err(error) => Err(error.into()),
        }
    }

    pub(super) fn stat(&self) -> io::Result<Stat> {
        Ok(fs::fstat(&self.0)?)
    }

    pub(super) fn stat_entry(&self, name: &OsStr) -> io::Result<Option<Stat>> {
        match fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            found => Ok(Some(found?)),
        }
    }

    /// Opens for reading, without waiting for the other end if the entry is a pipe.
    pub(super) fn open(&self, name: &OsStr) -> io::Result<File> {
        Ok(self.open_entry(name, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty())?.into())
    }

    /// Puts a new file in the place of `old`, so that a reader or a crash finds one or the other whole.
    pub(super) fn replace(&self, name: &OsStr, old: Option<&Stat>, content: &[u8]) -> io::Result<()> {
        if old.is_some() {
            // Renaming would get past a file's being read-only.
            fs::accessat(&self.0, name, Access::WRITE_OK, AtFlags::empty())?;
        }
        let draft = format!(".skillfile-{}.tmp", uuid::Uuid::now_v7().simple());
        let mode = Mode::from_raw_mode(if old.is_some() { 0o600 } else { 0o666 });
        let file =
            self.open_entry(draft.as_ref(), OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, mode).map_err(|errno| {
                io::Error::new(errno.kind(), format!("a new file cannot be made in its directory: {errno}"))
            })?;
        let placed = fill(file.into(), old, content).and_then(|()| Ok(fs::renameat(&self.0, &draft, &self.0, name)?));
        if placed.is_err() {
            let _ = fs::unlinkat(&self.0, &draft, AtFlags::empty());
        }
        placed.and_then(|()| self.sync())
    }

    fn open_entry(&self, name: &OsStr, flags: OFlags, mode: Mode) -> Result<OwnedFd, Errno> {
        fs::openat(&self.0, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, mode)
    }

    fn sync(&self) -> io::Result<()> {
        match self.open_entry(".".as_ref(), OFlags::RDONLY, Mode::empty()).and_then(fs::fsync) {
            // A drop box cannot be opened, and some file systems cannot sync a directory.
            Err(Errno::ACCESS | Errno::INVAL) => Ok(()),
            synced => Ok(synced?),
        }
    }
}

fn fill(mut file: File, old: Option<&Stat>, content: &[u8]) -> io::Result<()> {
    file.write_all(content)?;
    if let Some(old) = old {
        // Only root may keep another's ownership, but any member may keep the group.
        let _ = std::os::unix::fs::fchown(&file, Some(old.st_uid), Some(old.st_gid))
            .or_else(|_| std::os::unix::fs::fchown(&file, None, Some(old.st_gid)));
        // New content does not inherit set-user-id, just as when a file is written in place.
        fs::fchmod(&file, Mode::from_raw_mode(old.st_mode & 0o777))?;
    }
    file.sync_all()
}
