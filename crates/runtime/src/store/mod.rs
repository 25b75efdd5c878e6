//! Where skills are kept. A store holds texts and a log for each name; what they mean is the catalogue's business.

mod database;
mod definitions;
mod files;
mod layered;

mod shared;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use definitions::Definitions;
use serde::{Deserialize, Serialize};
use skillfile_config::{Config, SkillStoreKind};
use skillfile_lang::Status;

use crate::document::Document;
use crate::error::Result;

pub(crate) trait Store: Send + Sync {
    /// Cheap, and different whenever `read` would give something else. `None` if that cannot be told.
    fn stamp(&self, name: &str) -> Option<Stamp>;
    fn read(&self, name: &str) -> Result<Stored>;
    /// The text of a version in the log.
    fn text(&self, name: &str, hash: &str) -> Result<Option<Vec<u8>>>;
    fn names(&self) -> Result<Vec<String>>;
    /// Those that have a log, deleted ones too.
    fn logged_names(&self) -> Result<Vec<String>>;
    /// Those skills that can be read in one go for less than one by one, each with its stamp.
    fn read_at_once(&self) -> Vec<(String, Option<Stamp>, Stored)> {
        Vec::new()
    }
    /// The names that may have changed since the last call, or `None` for all of them.
    fn changes(&self) -> Option<Vec<String>>;
    /// Reads, decides and writes while no other thread or process can. The change is on disk when this returns.
    fn update(&self, name: &str, decide: &mut dyn FnMut(Stored) -> Result<Update>) -> Result<()>;

    /// Stores a skill of a backup, whatever is there.
    fn restore(&self, name: &str, update: Update) -> Result<()> {
        self.update(name, &mut |_| Ok(update.clone()))
    }
}

pub(crate) fn open(
    config: &Config,
    fleet: Option<&sql::Server>,
    definitions: Arc<Definitions>,
) -> Result<Box<dyn Store>> {
    let scripts: Box<dyn Store> = match &config.wiring.skill_store {
        SkillStoreKind::Sqlite(path) => Box::new(database::SqlStore::open(path.into())?),
        _ => Box::new(files::FileStore::new(config.settings.skills_dir.clone())),
    };
    let local = layered::Layered { scripts, definitions };
    Ok(match fleet.filter(|_| config.wiring.skill_store == SkillStoreKind::Fleet) {
        Some(server) => {
            let database = database::SqlStore::open(sql::Place::Server(server.clone()))?;
            Box::new(shared::Shared::new(database, local, &config.settings.fs_allowlist))
        }
        None => Box::new(local),
    })
}

pub(crate) type Stamp = u64;

#[derive(Debug, Default)]
pub(crate) struct Stored {
    /// `None` if there is no such skill. Its log outlives it.
    pub(crate) text: Option<Vec<u8>>,
    pub(crate) log: Vec<Version>,
    /// Unix seconds.
    pub(crate) updated_at: i64,
    /// Those of its files, and of its parents', that are links to somewhere else.
    pub(crate) links: Vec<PathBuf>,
    /// `text`, if it has been parsed already.
    pub(crate) document: Option<Arc<Document>>,
}

#[derive(Clone)]
pub(crate) struct Update {
    pub(crate) current: Current,
    /// To add to the log, each with its text.
    pub(crate) versions: Vec<(Version, Vec<u8>)>,
    /// Files of definitions, to write or to remove when `current` is applied.
    pub(crate) files: Vec<(PathBuf, Option<Arc<Document>>)>,
}

impl Update {
    fn write_files(&self) -> std::io::Result<()> {
        self.files.iter().try_for_each(|(path, text)| match text {
            Some(text) => crate::home::write_atomically(
                &path.canonicalize().unwrap_or(path.clone()),
                text.own_source().as_bytes(),
            ),
            None => std::fs::remove_file(path),
        })
    }
}

#[derive(Clone)]
pub(crate) enum Current {
    Keep,
    Replace(Arc<Document>),
    Remove,
}

/// A line of a skill's log. The fields up to `previous_status` are Skillscript's.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Version {
    pub name: String,
    pub version: String,
    pub content_hash: String,
    pub status: Status,
    /// Unix seconds.
    pub changed_at: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_status: Option<Status>,
    /// `None` in a line that Skillscript wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// SHA-256 of the text without its `# Status:` and `# Tags:`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed_hash: Option<String>,
    /// Of a [`Change::Proposed`]: the `signed_hash` of the text that it would replace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit_of: Option<String>,
}

impl Version {
    pub(crate) fn new(name: &str, document: &Document, change: Change) -> Self {
        Self {
            name: name.to_owned(),
            version: document.version().to_owned(),
            content_hash: document.hash.clone(),
            status: document.status(),
            changed_at: crate::unix_ms() / 1000,
            changed_by: None,
            previous_status: None,
            change: Some(change),
            signed_hash: Some(document.signed_hash()),
            edit_of: None,
        }
    }

    pub(crate) fn found(name: &str, document: &Document, changed_at: i64) -> Self {
        Self { changed_at, ..Self::new(name, document, Change::Found) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Written,
    /// An edit that waits beside the current text.
    Proposed,
    Approved,
    /// The current text is approved, and the edit beside it goes on waiting.
    Reapproved,
    /// To Draft or Disabled.
    Withdrawn,
    /// A text that an editor put there, noted before it was replaced.
    Found,
    Deleted,
}
