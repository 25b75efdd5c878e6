//! A fleet's skills. They are in the database, and a file in this node's skills folder is copied there when it is new or
//! has changed.

use std::collections::HashMap;
use std::path::PathBuf;

use parking_lot::Mutex;

use super::database::SqlStore;
use super::layered::Layered;
use super::{Change, Current, Stamp, Store, Stored, Update, Version};
use crate::document::Document;
use crate::error::Result;

pub(super) struct Shared {
    database: SqlStore,
    local: Layered,
    /// Where skills can write.
    allowlist: Vec<PathBuf>,
    /// The files as they were when they were last compared with the database.
    compared: Mutex<HashMap<String, Stamp>>,
}

impl Shared {
    pub(super) fn new(database: SqlStore, local: Layered, allowlist: &[PathBuf]) -> Self {
        Self { database, local, allowlist: allowlist.to_vec(), compared: Mutex::default() }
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
        let changed_at = document.shelved.as_ref().map_or(file.updated_at, |it| it.any_part_changed_at());
        // A node with an old copy of the file must undo neither an edit nor a decision.
        let is_news = |stored: &Stored| {
            let found = stored.log.iter().rfind(|version| version.change == Some(Change::Found));
            stored.text.as_ref() != Some(&text)
                && found.is_none_or(|found| found.content_hash != document.hash)
                && stored.log.last().is_none_or(|last| last.changed_at <= changed_at)
        };
        if is_news(&self.database.read(name)?) {
            self.database.update(name, &mut |stored| {
                let mut update = Update { current: Current::Keep, versions: Vec::new(), files: Vec::new() };
                if is_news(&stored) {
                    update.current = Current::Replace(document.clone());
                    update.versions.push((Version::found(name, &document, changed_at), text.clone()));
                }
                Ok(update)
            })?;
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

impl Store for Shared {
    fn stamp(&self, name: &str) -> Option<Stamp> {
        self.holder(name).ok()?.stamp(name)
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
        self.database.changes().zip(self.local.changes()).map(|(shared, own)| [shared, own].concat())
    }

    fn update(&self, name: &str, decide: &mut dyn FnMut(Stored) -> Result<Update>) -> Result<()> {
        self.holder(name)?.update(name, decide)
    }

    fn restore(&self, name: &str, update: Update) -> Result<()> {
        self.database.restore(name, update)
    }
}
