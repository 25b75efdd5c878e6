//! The files beside a definition: the scripts that it runs, and what a knowledge skill gives on demand.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sha2::{Digest, Sha256};
use skillfile_lang::suggest::{did_you_mean, excerpt};
use skillfile_lang::{Class, Failure, Text, Value};

use crate::definition::Attachment;

/// These two are those of MCP's skills extension.
const FILES: usize = 512;
const FILE_BYTES: usize = 16 << 20;
const SCRIPT_BYTES: usize = 256 << 20;
/// Of the text of all a skill's scripts. What is past it is pinned, and not shown.
const SHOWN_BYTES: usize = 1 << 20;
const NESTING: usize = 16;

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folder {
    pub path: Arc<Path>,
    /// False for the top folder, which holds other skills too.
    pub is_own: bool,
}

/// A file or a folder as it was when it was read.
#[derive(Debug, Clone)]
pub(crate) struct Seen {
    pub(crate) path: PathBuf,
    /// `None` if it was missing.
    stamp: Option<(u64, u64, i64, i64)>,
    /// File times move in ticks, so one written within the last tick may change again and keep its time.
    pub(crate) had_settled: bool,
}

fn stamp(file: &Metadata) -> (u64, u64, i64, i64) {
    (file.ino(), file.size(), file.ctime(), file.ctime_nsec())
}

/// Whether a change to the file from now on is sure to change its time.
pub fn has_settled(file: &Metadata) -> bool {
    let tick = if file.ctime_nsec() == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    let changed = UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
    SystemTime::now().duration_since(changed).unwrap_or_else(|ahead| ahead.duration()) > tick
}

impl Seen {
    fn new(path: PathBuf, file: Option<&Metadata>) -> Self {
        Self { path, stamp: file.map(stamp), had_settled: file.is_none_or(has_settled) }
    }

    pub(crate) fn now(path: PathBuf) -> Self {
        let file = fs::metadata(&path).ok();
        Self::new(path, file.as_ref())
    }

    /// Reads one byte past the limit, which is enough to refuse a larger file.
    pub(crate) fn read(path: PathBuf, limit: usize) -> (Self, io::Result<Vec<u8>>) {
        // Without the flag, a pipe that has a skill's name would hang.
        let opened = File::options().read(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32).open(&path);
        match opened.and_then(|file| Ok((file.metadata()?, file))) {
            Ok((about, file)) => {
                let mut bytes = Vec::with_capacity((about.len() as usize).min(limit) + 1);
                (Self::new(path, Some(&about)), file.take(limit as u64 + 1).read_to_end(&mut bytes).map(|_| bytes))
            }
            Err(error) => (Self::now(path), Err(error)),
        }
    }

    pub(crate) fn is_current(&self) -> bool {
        self.had_settled && fs::metadata(&self.path).ok().as_ref().map(stamp) == self.stamp
    }

    /// Unix seconds.
    pub(crate) fn changed_at(&self) -> i64 {
        self.stamp.map_or(0, |stamp| stamp.2)
    }
}

impl Folder {
    /// The real path of a file that is inside the folder, links followed.
    pub(crate) fn resolve(&self, file: &str) -> Option<PathBuf> {
        let (root, path) = (self.path.canonicalize().ok()?, self.path.join(file).canonicalize().ok()?);
        (path.starts_with(root) && path.is_file()).then_some(path)
    }

    /// The named scripts, and whatever else in `scripts/` they could load. `seen` gets all that this depends on.
    pub(crate) fn attachments(&self, named: &[Vec<Text>], seen: &mut Vec<Seen>) -> Vec<Attachment> {
        let mut paths = Vec::new();
        for candidates in named {
            seen.extend(candidates.iter().map(|path| Seen::now(self.path.join(path.as_str()))));
            let is_script = |path: &&Text| {
                let may_run = |file: PathBuf| file.metadata().is_ok_and(|about| about.mode() & 0o111 != 0);
                self.resolve(path).is_some_and(|file| path.contains('/') || candidates.len() == 1 || may_run(file))
            };
            paths.extend(candidates.iter().find(is_script).cloned());
        }
        if !paths.is_empty() {
            let mut others = Vec::new();
            self.walk("scripts/", 0, &mut others, seen);
            // At the top, the other scripts are other skills'.
            others.retain(|path| (self.is_own || path.starts_with("scripts/_")) && !paths.contains(path));
            paths.extend(others);
        }
        let (mut room, mut files) = (SHOWN_BYTES, Vec::<Attachment>::new());
        for path in paths {
            let (file, bytes) = Seen::read(self.path.join(path.as_str()), SCRIPT_BYTES);
            seen.push(file);
            let (Ok(bytes), false) = (bytes, files.iter().any(|file| file.path == path)) else { continue };
            let text = std::str::from_utf8(&bytes).ok().filter(|text| text.len() <= room && !text.contains('\0'));
            room -= text.map_or(0, str::len);
            let text = text.map(|text| text.trim_start_matches('\u{feff}').replace("\r\n", "\n").into());
            files.push(Attachment { path, digest: sha256(&bytes).into(), text });
        }
        files
    }

    /// The real path of a script, provided that it is still the one that was pinned.
    pub(crate) fn pinned(&self, file: &Attachment) -> Result<PathBuf, Failure> {
        let is_same =
            |path: &PathBuf| Seen::read(path.clone(), SCRIPT_BYTES).1.is_ok_and(|bytes| file.digest == sha256(bytes));
        self.resolve(&file.path).filter(is_same).ok_or_else(|| {
            Failure::new(Class::ApprovalRejected, format!("`{}` has changed since the skill was loaded", file.path))
        })
    }

    /// Those that a knowledge skill offers, without its `SKILL.md`.
    pub fn files(&self) -> Vec<Text> {
        let (mut files, starts) =
            (Vec::new(), if self.is_own { &[""][..] } else { &["references/", "assets/", "scripts/"] });
        starts.iter().for_each(|start| self.walk(start, 0, &mut files, &mut Vec::new()));
        files.retain(|file| file != "SKILL.md");
        files
    }

    /// One of [`Self::files`].
    pub fn read(&self, file: &str) -> Result<Vec<u8>, Failure> {
        let (files, file) = (self.files(), file.trim_start_matches("./"));
        let path = files.iter().find(|it| *it == file).and_then(|file| self.resolve(file)).ok_or_else(|| {
            let near = did_you_mean(file, files.iter().map(Text::as_str));
            Failure::new(Class::InvalidInput, format!("the skill has no file `{}`. {near}", excerpt(file)).trim_end())
        })?;
        Self::read_at(path, file)
    }

    /// Each of [`Self::files`] with its bytes, in one walk.
    pub fn contents(&self) -> impl Iterator<Item = (Text, Result<Vec<u8>, Failure>)> {
        self.files().into_iter().filter_map(|file| Some((file.clone(), Self::read_at(self.resolve(&file)?, &file))))
    }

    fn read_at(path: PathBuf, file: &str) -> Result<Vec<u8>, Failure> {
        let bytes = Seen::read(path, FILE_BYTES).1.map_err(|error| Failure::op(format!("`{file}`: {error}")))?;
        if bytes.len() > FILE_BYTES { Err(Failure::too_large(&format!("`{file}`"), FILE_BYTES)) } else { Ok(bytes) }
    }

    /// The result of an [`Effect::Resource`](skillfile_lang::effect::Effect::Resource). Only a `SKILL.md` has a folder.
    pub fn resource(folder: Option<&Self>, file: Option<&str>) -> Result<Value, Failure> {
        let Some(file) = file else { return Ok(Value::list(folder.map(Self::files).unwrap_or_default())) };
        let folder = folder.ok_or_else(|| Failure::new(Class::InvalidInput, "the skill has no files"))?;
        let not_text = |_| Failure::op(format!("`{file}` is not text; it is at {}", folder.path.join(file).display()));
        String::from_utf8(folder.read(file)?).map(Value::from).map_err(not_text)
    }

    fn walk(&self, directory: &str, depth: usize, files: &mut Vec<Text>, seen: &mut Vec<Seen>) {
        seen.push(Seen::now(self.path.join(directory)));
        let entries = fs::read_dir(self.path.join(directory)).into_iter().flatten().flatten();
        let mut entries: Vec<_> =
            entries.filter_map(|it| Some((it.file_name().into_string().ok()?, it.file_type().ok()?))).collect();
        entries.retain(|(name, _)| {
            !name.starts_with('.')
                && !name.contains(char::is_control)
                && name != "__pycache__"
                && name != "node_modules"
        });
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (name, kind) in entries {
            let path = format!("{directory}{name}");
            if kind.is_dir() && depth < NESTING {
                self.walk(&(path + "/"), depth + 1, files, seen);
            } else if files.len() < FILES && self.resolve(&path).is_some() {
                files.push(path.into());
            }
        }
    }
}
