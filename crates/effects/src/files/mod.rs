//! Reads and writes files inside the operator's allowlist.
//!
//! A path is first resolved to one with no links in it, and that one is judged. It is then opened a component at a
//! time, each beneath the handle of the one before and following no link. So the file that is opened is the one that
//! was judged: a link swapped in meanwhile fails the operation and cannot redirect it.

mod directory;
mod forbidden;
pub(crate) mod resolve;
#[cfg(test)]
mod tests;

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Component, PathBuf};

use rustix::fs::{FileType, Stat};

use directory::Directory;
use forbidden::Forbidden;
use resolve::resolve;

const MAX_PATH_BYTES: usize = 4096;

#[derive(Debug, Clone)]
pub struct Files {
    roots: Vec<PathBuf>,
    forbidden: Vec<PathBuf>,
    fence: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} `{}`: {problem}", path.escape_debug())]
pub struct FileError {
    action: &'static str,
    path: String,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("no path is allowed; list the directories that skills may use in SKILLSCRIPT_FS_ALLOWLIST")]
    NothingAllowed,
    #[error(
        "it is outside the allowlist once links and `..` are followed; add its directory to SKILLSCRIPT_FS_ALLOWLIST"
    )]
    Outside,
    #[error("once links and `..` are followed it is outside {}, the directory that the skill names", .0.display())]
    Astray(PathBuf),
    #[error("Skillfile's own home, keys and databases are out of reach, whatever SKILLSCRIPT_FS_ALLOWLIST says")]
    Forbidden,
    #[error("`~` is not expanded in a skill; write the whole path")]
    Tilde,
    #[error("the path {0}")]
    BadPath(&'static str),
    #[error("the path is longer than {MAX_PATH_BYTES} bytes")]
    PathTooLong,
    #[error("it is {0}, not a regular file")]
    NotRegular(&'static str),
    #[error("it is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl FileError {
    /// Whether policy said no, as opposed to the operation failing.
    pub fn refused(&self) -> bool {
        matches!(
            self.problem,
            Problem::NothingAllowed | Problem::Outside | Problem::Astray(_) | Problem::Forbidden | Problem::Tilde
        )
    }

    fn new(action: &'static str, path: &str, problem: Problem) -> Self {
        Self { action, path: path.chars().take(MAX_PATH_BYTES).collect(), problem }
    }
}

/// An allowed place for a file, which need not exist.
struct Place {
    directory: Directory,
    name: OsString,
    forbidden: Forbidden,
}

impl Files {
    /// Both lists may name files or directories, present or not. They are resolved at each use. A forbidden path
    /// covers the `-wal`, `-shm` and `-journal` files that SQLite keeps beside it.
    pub fn new(roots: &[PathBuf], forbidden: &[PathBuf]) -> Self {
        // An empty path would stand for the current directory.
        let named = |paths: &[PathBuf]| paths.iter().filter(|path| !path.as_os_str().is_empty()).cloned().collect();
        Self { roots: named(roots), forbidden: named(forbidden), fence: None }
    }

    /// The same, for a path that must also stay in this directory.
    #[must_use]
    pub fn within(&self, fence: Option<&str>) -> Self {
        Self { fence: fence.map(PathBuf::from), ..self.clone() }
    }

    /// Reads a regular file of at most `max` bytes.
    pub fn read(&self, path: &str, max: usize) -> Result<Vec<u8>, FileError> {
        let content = self.reach(path, Directory::enter).and_then(|place| place.read(max));
        content.map_err(|problem| FileError::new("read", path, problem))
    }

    /// Creates or replaces a regular file, with any missing directories, atomically and durably.
    pub fn write(&self, path: &str, content: &[u8]) -> Result<(), FileError> {
        let written = self.reach(path, Directory::enter_or_create).and_then(|place| place.write(content));
        written.map_err(|problem| FileError::new("write", path, problem))
    }

    /// Whether the lists allow this path at present. It is advice only: reading and writing judge again.
    pub fn check(&self, path: &str) -> Result<(), FileError> {
        self.judge(path).map(drop).map_err(|problem| FileError::new("use", path, problem))
    }

    fn judge(&self, path: &str) -> Result<(PathBuf, Forbidden), Problem> {
        if self.roots.is_empty() {
            return Err(Problem::NothingAllowed);
        } else if path.is_empty() {
            return Err(Problem::BadPath("is empty"));
        } else if path.len() > MAX_PATH_BYTES {
            return Err(Problem::PathTooLong);
        } else if path.starts_with("~/") {
            return Err(Problem::Tilde);
        }
        let target = resolve(path.as_ref())?;
        let forbidden = Forbidden::resolve(&self.forbidden)?;
        if forbidden.covers(&target) {
            return Err(Problem::Forbidden);
        } else if !self.roots.iter().any(|root| resolve(root).is_ok_and(|root| target.starts_with(root))) {
            return Err(Problem::Outside);
        } else if let Some(fence) = self.fence.as_ref().filter(|it| !resolve(it).is_ok_and(|it| target.starts_with(it)))
        {
            return Err(Problem::Astray(fence.clone()));
        } else if path.contains('\0') {
            return Err(Problem::BadPath("contains a NUL character"));
        }

        Ok((target, forbidden))
    }

    fn reach(&self, path: &str, step: fn(&Directory, &OsStr) -> io::Result<Directory>) -> Result<Place, Problem> {
        let (target, forbidden) = self.judge(path)?;
        let spelt_as_directory = matches!(path.rsplit('/').next(), Some("" | "." | ".."));
        let (Some(parent), Some(name), false) = (target.parent(), target.file_name(), spelt_as_directory) else {
            return Err(Problem::BadPath("names a directory, not a file"));
        };
        let mut directory = Directory::root()?;
        for component in parent.components().filter(|component| *component != Component::RootDir) {
            directory = step(&directory, component.as_os_str())?;
            if forbidden.is(&directory.stat()?) {
                return Err(Problem::Forbidden);
            }
        }
        Ok(Place { directory, name: name.to_owned(), forbidden })
    }
}

impl Place {
    fn read(&self, max: usize) -> Result<Vec<u8>, Problem> {
        // Merely opening a device can have effects, so look first. What counts is the look at the open file.
        self.existing()?;
        let file = self.directory.open(&self.name)?;
        let stat = self.admit(rustix::fs::fstat(&file).map_err(io::Error::from)?)?;
        let size = usize::try_from(stat.st_size).ok().filter(|size| *size <= max).ok_or(Problem::TooLarge(max))?;
        let mut content = Vec::with_capacity(size);
        // The size is only a hint: the file may be growing, or made up by the kernel.
        file.take((max as u64).saturating_add(1)).read_to_end(&mut content)?;
        if content.len() > max { Err(Problem::TooLarge(max)) } else { Ok(content) }
    }

    fn write(&self, content: &[u8]) -> Result<(), Problem> {
        Ok(self.directory.replace(&self.name, self.existing()?.as_ref(), content)?)
    }

    fn existing(&self) -> Result<Option<Stat>, Problem> {
        self.directory.stat_entry(&self.name)?.map(|stat| self.admit(stat)).transpose()
    }

    fn admit(&self, stat: Stat) -> Result<Stat, Problem> {
        if self.forbidden.is(&stat) {
            return Err(Problem::Forbidden);
        }
        Err(Problem::NotRegular(match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => return Ok(stat),
            FileType::Directory => "a directory",
            FileType::Symlink => "a link that loops or has just changed",
            FileType::Fifo => "a named pipe",
            FileType::Socket => "a socket",
            _ => "a device",
        }))
    }
}
