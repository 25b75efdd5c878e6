//! Skills as files: `NAME.skill.md`, its log `NAME.versions.jsonl`, and old texts under `.versions/NAME/`.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use skillfile_kinds::has_settled;

use super::watch::Watch;
use super::{Current, Stamp, Store, Stored, Update, Version};
use crate::document::read_source;
use crate::error::{Error, Result};
use crate::home::{create_private_dir, write_atomically};

const SKILL: &str = ".skill.md";
const LOG: &str = ".versions.jsonl";

pub(super) struct FileStore {
    directory: PathBuf,
    watch: Mutex<Option<Watch>>,
    /// Skills that are links: their targets change without an event in the directory.
    linked: Mutex<Vec<String>>,
}

impl FileStore {
    pub(super) fn new(directory: PathBuf) -> Self {
        Self { directory, watch: Mutex::default(), linked: Mutex::default() }
    }

    fn path(&self, name: &str, suffix: &str) -> PathBuf {
        self.directory.join([name, suffix].concat())
    }

    fn version_path(&self, name: &str, hash: &str) -> PathBuf {
        self.directory.join(".versions").join(name).join([hash, SKILL].concat())
    }

    fn apply(&self, name: &str, update: Update) -> io::Result<()> {
        // A backup has no text for a version that Skillscript logged.
        for (version, text) in
            update.versions.iter().filter(|(it, text)| !text.is_empty() || it.content_hash == crate::sha256(""))
        {
            let path = self.version_path(name, &version.content_hash);
            if !path.exists() {
                write_atomically(&path, text)?;
            }
        }
        // The skill before its log: stopped between the two, it does what its own header says.
        let path = self.path(name, SKILL);
        match &update.current {
            Current::Keep => {}
            Current::Replace(text) => {
                write_atomically(&fs::canonicalize(&path).unwrap_or(path), text.source.as_bytes())?
            }
            Current::Remove => fs::remove_file(path)?,
        }
        update.write_files()?;
        append_lines(&self.path(name, LOG), update.versions.iter().map(|(version, _)| version))?;
        File::open(&self.directory)?.sync_all()
    }
}

impl Store for FileStore {
    fn stamp(&self, name: &str) -> Option<Stamp> {
        let mut hasher = DefaultHasher::new();
        for suffix in [SKILL, LOG] {
            match absent_as_none(fs::metadata(self.path(name, suffix))).ok()? {
                Some(file) if !has_settled(&file) => return None,
                file => file.map(|it| (it.ino(), it.size(), it.ctime(), it.ctime_nsec())).hash(&mut hasher),
            }
        }
        Some(hasher.finish())
    }

    fn read(&self, name: &str) -> Result<Stored> {
        let (path, log_path) = (self.path(name, SKILL), self.path(name, LOG));
        let text = absent_as_none(read_source(&path)).map_err(|error| Error::at(&path, error))?;
        let log = absent_as_none(fs::read(&log_path)).map_err(|error| Error::at(&log_path, error))?.unwrap_or_default();
        // A line that a crash cut short records nothing that was acknowledged.
        let log = log.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
        if text.is_none() {
            return Ok(Stored { log, ..Stored::default() });
        }
        let updated_at = fs::metadata(&path).map_or(0, |file| file.mtime());
        Ok(Stored { text, log, updated_at, links: Vec::from_iter(path.is_symlink().then_some(path)), document: None })
    }

    fn text(&self, name: &str, hash: &str) -> Result<Option<Vec<u8>>> {
        let path = self.version_path(name, hash);
        absent_as_none(read_source(&path)).map_err(|error| Error::at(&path, error))
    }

    fn names(&self) -> Result<Vec<String>> {
        let failed = |error| Error::at(&self.directory, error);
        let (mut names, mut linked) = (Vec::new(), Vec::new());
        for entry in absent_as_none(fs::read_dir(&self.directory)).map_err(failed)?.into_iter().flatten() {
            let entry = entry.map_err(failed)?;
            if let Some(name) = entry.file_name().to_str().and_then(|file| file.strip_suffix(SKILL)) {
                linked.extend(entry.file_type().is_ok_and(|kind| kind.is_symlink()).then(|| name.to_owned()));
                names.push(name.to_owned());
            }
        }
        *self.linked.lock() = linked;
        Ok(names)
    }

    fn logged_names(&self) -> Result<Vec<String>> {
        let entries =
            absent_as_none(fs::read_dir(&self.directory)).map_err(|error| Error::at(&self.directory, error))?;
        let files = entries.into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
        Ok(files.filter_map(|file| file.strip_suffix(LOG).map(str::to_owned)).collect())
    }

    fn changes(&self) -> Option<Vec<String>> {
        let mut watch = self.watch.lock();
        let Some(files) = watch.as_mut().and_then(|watch| watch.changed_files(&self.directory)) else {
            *watch = Watch::new(&self.directory, watch.take());
            return None;
        };
        let named = files.iter().filter_map(|file| file.strip_suffix(SKILL).or_else(|| file.strip_suffix(LOG)));
        let mut names: Vec<String> = named.map(str::to_owned).collect();
        let mut linked = self.linked.lock();
        let is_new_link = |name: &&String| !linked.contains(name) && self.path(name, SKILL).is_symlink();
        let new_links: Vec<String> = names.iter().filter(is_new_link).cloned().collect();
        names.extend_from_slice(&linked);
        linked.extend(new_links);
        Some(names)
    }

    fn update(&self, name: &str, decide: &mut dyn FnMut(Stored) -> Result<Update>) -> Result<()> {
        let failed = |error| Error::at(&self.directory, error);
        create_private_dir(&self.directory).map_err(failed)?;
        let lock = File::open(&self.directory).map_err(failed)?;
        lock.lock().map_err(failed)?;
        let update = decide(self.read(name)?)?;
        self.apply(name, update).map_err(|error| Error::at(&self.path(name, SKILL), error))
    }
}

fn absent_as_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename) => Ok(None),
        other => other.map(Some),
    }
}

fn append_lines<'a>(path: &Path, versions: impl Iterator<Item = &'a Version>) -> io::Result<()> {
    let mut log = File::options().read(true).append(true).create(true).open(path)?;
    let mut last = [b'\n'];
    log.read_at(&mut last, log.metadata()?.size().saturating_sub(1))?;
    let mut lines = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
    for version in versions {
        serde_json::to_writer(&mut lines, version)?;
        lines.push(b'\n');
    }
    log.write_all(&lines)?;
    log.sync_data()
}
