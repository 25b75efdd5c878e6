//! A fleet's skills. They are in the database, and a file in this node's skills folder is copied there when it is new or
//! has changed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use skillfile_lang::Status;

use super::database::SqlStore;
use super::layered::Layered;
use super::{Change, Current, Stamp, Store, Stored, Update, Version};
use crate::document::Document;
use crate::error::{Error, Result};

/// Under load, the database is asked about a skill only this often. Whoever changes one waits as long before saying that it is
/// done, so nobody acts on an old answer after that.
const TRUSTED_FOR: Duration = Duration::from_millis(10);

#[derive(Default)]
struct Recent {
    stamps: HashMap<String, Stamp>,
    has_listed_changes: bool,
}

pub(super) struct Shared {
    database: SqlStore,
    local: Layered,
    /// Where skills can write.
    allowlist: Vec<PathBuf>,
    /// The files as they were when they were last compared with the database.
    compared: Mutex<HashMap<String, Stamp>>,
    /// What the database has said within `TRUSTED_FOR`, and when the first of that was asked.
    recent: Mutex<(Instant, Recent)>,
}

impl Shared {
    pub(super) fn new(database: SqlStore, local: Layered, allowlist: &[PathBuf]) -> Self {
        Self {
            database,
            local,
            allowlist: allowlist.to_vec(),
            compared: Mutex::default(),
            recent: Mutex::new((Instant::now(), Recent::default())),
        }
    }

    fn recent(&self) -> MappedMutexGuard<'_, Recent> {
        let mut recent = self.recent.lock();
        if recent.0.elapsed() >= TRUSTED_FOR {
            *recent = (Instant::now(), Recent::default());
        }
        MutexGuard::map(recent, |recent| &mut recent.1)
    }

    /// A native skill is part of this program, and of no other node.
    fn holder(&self, name: &str) -> Result<&dyn Store> {
        if self.local.definitions.native(name).is_some() {
            return Ok(&self.local);
        }
        self.adopt(name).map(|()| &self.database as _)
    }

    fn adopt(&self, name: &str) -> Result<()> {
        let stamp = self.local.stamp(name);
        if stamp.is_some() && self.compared.lock().get(name) == stamp.as_ref() {
            return Ok(());
        }
        let file = self.local.read(name)?;
        let Some(text) = file.text.filter(|_| !file.links.iter().any(|link| self.is_open_to_skills(link))) else {
            return Ok(());
        };
        let document = file.document.unwrap_or_else(|| Document::new(text.clone()));
        if let Some(problem) = document.skill.problems.first().filter(|_| !document.intact) {
            // What would be stored is not what the file holds.
            return Err(Error::Refused(format!("this node's file of `{name}` is not taken in: {}", problem.message)));
        }
        let changed_at = document.shelved.as_ref().map_or(file.updated_at, |it| it.any_part_changed_at());
        // A node with an old copy of the file must undo no edit, however new the copy's time is.
        let is_news = |stored: &Stored| {
            stored.log.iter().all(|version| version.content_hash != document.hash)
                && stored.log.last().is_none_or(|last| last.changed_at <= changed_at)
        };
        if is_news(&self.database.read(name)?) {
            self.database.update(name, &mut |stored| {
                let mut update = Update { current: Current::Keep, versions: Vec::new(), files: Vec::new() };
                if is_news(&stored) {
                    update.versions.push((Version::found(name, &document, changed_at), text.clone()));
                    let stopped = still_stopped(name, &document, &stored.log)?;
                    update.current = Current::Replace(stopped.as_ref().map_or(&document, |it| &it.0).clone());
                    update.versions.extend(stopped.map(|(text, version)| (version, text.source.clone().into_bytes())));
                }
                Ok(update)
            })?;
            *self.recent() = Recent::default();
        }
        self.compared.lock().extend(stamp.map(|stamp| (name.to_owned(), stamp)));
        Ok(())
    }

    /// Its header would approve whatever a skill wrote there.
    fn is_open_to_skills(&self, link: &std::path::Path) -> bool {
        let target = link.canonicalize().unwrap_or_default();
        self.allowlist.iter().any(|root| root.canonicalize().is_ok_and(|root| target.starts_with(root)))
    }
}

/// Stopping a skill does not change its files, so their `# Status:` must not start it again.
fn still_stopped(name: &str, file: &Document, log: &[Version]) -> Result<Option<(Arc<Document>, Version)>> {
    let status = match log.iter().rfind(|version| !matches!(version.change, Some(Change::Found | Change::Proposed))) {
        _ if file.status() != Status::Approved => return Ok(None),
        Some(last) if last.change == Some(Change::Deleted) => Status::Draft,
        Some(last)
            if last.status != Status::Approved
                && (last.previous_status.is_some() || last.status == Status::Disabled) =>
        {
            last.status
        }
        _ => return Ok(None),
    };
    let stopped = file.with_status(status, None)?;
    let version =
        Version { previous_status: Some(Status::Approved), ..Version::new(name, &stopped, Change::Withdrawn) };
    Ok(Some((stopped, version)))
}

impl Store for Shared {
    fn stamp(&self, name: &str) -> Option<Stamp> {
        let holder = self.holder(name).ok()?;
        let mut recent = self.recent();
        let stamp = recent.stamps.get(name).copied().or_else(|| holder.stamp(name))?;
        recent.stamps.insert(name.to_owned(), stamp);
        Some(stamp)
    }

    fn read(&self, name: &str) -> Result<Stored> {
        let mut stored = self.holder(name)?.read(name)?;
        // With the folder in which this node has its scripts and its other files.
        let file = stored.text.as_ref().and_then(|_| self.local.definitions.find(name));
        if let Some((text, file)) = stored.text.as_ref().zip(file).filter(|_| stored.document.is_none()) {
            stored.document = Some(Document::beside(text.clone(), &file));
        }
        Ok(stored)
    }

    fn text(&self, name: &str, hash: &str) -> Result<Option<Vec<u8>>> {
        self.database.text(name, hash)
    }

    fn names(&self) -> Result<Vec<String>> {
        Ok([self.database.names()?, self.local.names()?].concat())
    }

    fn logged_names(&self) -> Result<Vec<String>> {
        self.database.logged_names()
    }

    fn changes(&self) -> Option<Vec<String>> {
        let shared = {
            let mut recent = self.recent();
            let shared = if recent.has_listed_changes { Some(Vec::new()) } else { self.database.changes() };
            recent.has_listed_changes = shared.is_some();
            // The listing that follows looks at each of those by its stamp.
            recent.stamps.retain(|name, _| shared.as_ref().is_some_and(|changed| !changed.contains(name)));
            shared
        };
        shared.zip(self.local.changes()).map(|(shared, own)| [shared, own].concat())
    }

    fn update(&self, name: &str, decide: &mut dyn FnMut(Stored) -> Result<Update>) -> Result<()> {
        self.holder(name)?.update(name, decide).inspect(|()| std::thread::sleep(TRUSTED_FOR))
    }

    fn restore(&self, name: &str, update: Update) -> Result<()> {
        self.database.restore(name, update)
    }
}
