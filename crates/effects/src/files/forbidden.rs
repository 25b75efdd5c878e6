//! The places that no allowlist opens.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::Stat;

use super::resolve::resolve;

pub(super) struct Forbidden {
    paths: Vec<PathBuf>,
    /// Those that exist, to know them under other names: hard links, bind mounts, another letter case.
    existing: Vec<Stat>,
}

impl Forbidden {
    pub(super) fn resolve(paths: &[PathBuf]) -> io::Result<Self> {
        let paths = paths.iter().map(|path| resolve(path)).collect::<io::Result<Vec<_>>>()?;
        let existing = paths.iter().filter_map(|path| rustix::fs::stat(path).ok()).collect();
        Ok(Self { paths, existing })
    }

    pub(super) fn covers(&self, target: &Path) -> bool {
        self.paths.iter().any(|path| {
            let suffix = target.as_os_str().as_bytes().strip_prefix(path.as_os_str().as_bytes());
            target.starts_with(path) || matches!(suffix, Some(b"-wal" | b"-shm" | b"-journal"))
        })
    }

    pub(super) fn is(&self, found: &Stat) -> bool {
        self.existing.iter().any(|stat| (stat.st_dev, stat.st_ino) == (found.st_dev, found.st_ino))
    }
}
