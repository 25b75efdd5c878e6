//! Turns "everything under this path but the protected ones" into what Landlock can say.
//!
//! Landlock only allows, and a right on a directory holds for all beneath it. So a directory above a protected path
//! gets no right itself: each of its other entries does. That goes out of date when such a directory changes.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Obstacle;
use crate::files::resolve::trace;

/// Two changes within a tick of the kernel's clock can leave the same time on a directory.
const TICK: Duration = Duration::from_millis(10);

pub(super) struct Layout {
    /// With the links that lead to them, since replacing one would put another home in our way.
    closed: Vec<PathBuf>,
    /// The directories above those.
    split: BTreeSet<PathBuf>,
    /// A rule is on an inode, so one on a hard link or a bind mount would hold for the original too.
    never_granted: HashSet<(u64, u64)>,
    writable: Vec<PathBuf>,
}

impl Layout {
    pub(super) fn new<'a>(protected: &[PathBuf], writable: impl Iterator<Item = &'a PathBuf>) -> Self {
        let mut closed = Vec::new();
        for (target, links) in protected.iter().map(|path| trace(path)) {
            // Every command needs its own entry in /proc. The kernel keeps it out of ours.
            if target.starts_with("/proc") || target == Path::new("/dev/null") {
                continue;
            }
            for suffix in ["", "-wal", "-shm", "-journal"] {
                let mut path = target.clone().into_os_string();
                path.push(suffix);
                closed.push(PathBuf::from(path));
            }
            closed.extend(links.into_iter().filter(|link| !link.starts_with("/proc")));
        }
        let above = closed.iter().flat_map(|path| path.ancestors().skip(1));
        let split: BTreeSet<_> =
            above.filter(|it| !closed.iter().any(|path| it.starts_with(path))).map(Path::to_owned).collect();
        let existing = closed.iter().chain(&split).filter_map(|path| fs::symlink_metadata(path).ok());
        let never_granted = existing.map(|found| identity(&found)).collect();
        Self { closed, split, never_granted, writable: writable.map(|path| trace(path).0).collect() }
    }

    pub(super) fn obstacle(&self, path: &Path) -> Option<Obstacle> {
        let (target, links) = trace(path);
        let is_movable = |link: &PathBuf| {
            link.parent().is_some_and(|parent| {
                !self.split.contains(parent)
                    && !self.is_closed(parent)
                    && self.writable.iter().any(|root| parent.starts_with(root))
            })
        };
        if self.is_closed(&target) {
            Some(Obstacle::Protected)
        } else if links.iter().any(is_movable) {
            Some(Obstacle::MovableLink)
        } else if !target.exists() {
            Some(Obstacle::Missing)
        } else {
            self.split.contains(&target).then_some(Obstacle::AboveProtected)
        }
    }

    /// Calls `grant` with each file and directory that together are `root` without what is protected.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub(super) fn cover(
        &self,
        root: &Path,
        open: impl Fn(&Path) -> io::Result<File>,
        mut grant: impl FnMut(File, &Metadata) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut offer = |path: &Path| {
            // What cannot be opened has gone, or is out of a command's reach as well.
            let Ok(file) = open(path) else { return Ok(()) };
            let found = file.metadata()?;
            // A link needs no right: its target is judged.
            if found.is_symlink() || self.never_granted.contains(&identity(&found)) {
                return Ok(());
            }
            grant(file, &found)
        };
        match (self.obstacle(root), trace(root).0) {
            (None, root) => offer(&root),
            (Some(Obstacle::AboveProtected), root) => {
                let directories = self.split.iter().filter(|directory| directory.starts_with(&root));
                let entries = directories.filter_map(|directory| fs::read_dir(directory).ok()).flatten().flatten();
                let mut others =
                    entries.map(|it| it.path()).filter(|it| !self.split.contains(it) && !self.is_closed(it));
                others.try_for_each(|path| offer(&path))
            }
            (Some(_), _) => Ok(()),
        }
    }

    /// Take it before the rules are made, so that a change meanwhile shows at the next look.
    pub(super) fn snapshot(&self, roots: &[PathBuf]) -> Snapshot {
        let directories: Vec<_> = self.split.iter().map(|path| (path.clone(), version(path))).collect();
        let is_recent = |time: SystemTime| time.elapsed().is_ok_and(|age| age < TICK);
        Snapshot {
            is_doubtful: directories.iter().any(|(_, version)| version.is_some_and(|(_, time)| is_recent(time))),
            directories,
            roots: roots.iter().map(|path| (path.clone(), birth(path))).collect(),
        }
    }

    fn is_closed(&self, path: &Path) -> bool {
        self.closed.iter().any(|closed| path.starts_with(closed))
    }
}

type Identity = (u64, u64);
type Stamp = (Identity, SystemTime);

/// What a set of rules depends on.
pub(super) struct Snapshot {
    directories: Vec<(PathBuf, Option<Stamp>)>,
    roots: Vec<(PathBuf, Option<Stamp>)>,
    is_doubtful: bool,
}

impl Snapshot {
    pub(super) fn is_current(&self) -> bool {
        !self.is_doubtful
            && self.directories.iter().all(|(path, then)| version(path) == *then)
            && self.roots.iter().all(|(path, then)| birth(path) == *then)
    }
}

fn identity(found: &Metadata) -> Identity {
    (found.dev(), found.ino())
}

fn version(path: &Path) -> Option<Stamp> {
    let found = fs::metadata(path).ok()?;
    Some((identity(&found), found.modified().ok()?))
}

/// A directory that is removed and made again may get the same inode number.
fn birth(path: &Path) -> Option<Stamp> {
    let found = fs::metadata(path).ok()?;
    Some((identity(&found), found.created().unwrap_or(SystemTime::UNIX_EPOCH)))
}
