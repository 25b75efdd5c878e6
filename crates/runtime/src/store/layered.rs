//! Scripts and definitions as one store. A definition is a file in the skills folder, wherever scripts are kept; its
//! log and its old texts are kept as a script's are. A script hides a definition of its name.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use skillfile_kinds::Shelf;

use super::{Current, Definitions, Stamp, Store, Stored, Update};
use crate::document::Document;
use crate::error::{Error, Result};

pub(super) struct Layered {
    pub(super) scripts: Box<dyn Store>,
    pub(super) definitions: Arc<Definitions>,
}

impl Layered {
    fn complete(&self, name: &str, stored: Stored) -> Stored {
        if let Some(last) = stored.log.last().filter(|_| stored.text.is_none()) {
            self.definitions.catch_up(name, last);
        }
        let Some(document) = stored.text.is_none().then(|| self.definitions.find(name)).flatten() else {
            return stored;
        };
        defined(document, stored)
    }

    /// Moves what `update` does to a definition from the script store to files.
    fn divert(&self, name: &str, old: Option<&Document>, was_script: bool, mut update: Update) -> Result<Update> {
        let format = |document: &Document| document.definition.as_ref().map(|it| it.bundle.source.format);
        let old_file = old.map(|old| {
            let refusal = || Error::Refused(format!("`{name}` is part of the program, and cannot be changed"));
            old.path().map(ToOwned::to_owned).ok_or_else(refusal)
        });
        let old_file = old_file.transpose()?;
        if let Some((old, file)) = old.zip(old_file.as_deref()) {
            keep_folder_closed(name, old, file, &update.current)?;
        }
        match (update.current, old_file) {
            (Current::Replace(new), Some(file)) if format(&new) == old.and_then(format) => {
                check_loadable(&file, &new)?;
                (update.current, update.files) = (Current::Keep, vec![(file, Some(new))]);
            }
            (Current::Replace(new), old_file) if new.definition.is_some() => {
                // Beside the old one, where its scripts are.
                let folder = old_file.as_deref().and_then(|file| file.parent()).unwrap_or(&self.definitions.root);
                let file = folder.join(format!("{name}.{}", format(&new).map_or("", |format| format.extension())));
                if file.symlink_metadata().is_ok() || !Shelf::would_read(&file) {
                    return Err(Error::Refused(format!(
                        "`{name}` cannot be stored, because {} is for something else",
                        file.display()
                    )));
                }
                check_loadable(&file, &new)?;
                update.current = if was_script { Current::Remove } else { Current::Keep };
                update.files = [(file, Some(new))].into_iter().chain(old_file.map(|old| (old, None))).collect();
            }
            (Current::Remove, Some(file)) => (update.current, update.files) = (Current::Keep, vec![(file, None)]),
            (Current::Replace(script), Some(file)) => {
                (update.current, update.files) = (Current::Replace(script), vec![(file, None)])
            }
            (current, _) => update.current = current,
        }
        Ok(update)
    }
}

fn defined(document: Arc<Document>, stored: Stored) -> Stored {
    let shelved = document.shelved.as_ref();
    Stored {
        text: Some(document.source.clone().into_bytes()),
        updated_at: shelved.map_or(0, |it| it.changed_at()),
        links: shelved.map(|it| it.links.clone()).unwrap_or_default(),
        document: Some(document),
        ..stored
    }
}

fn stamp_with(own: Stamp, document: &Document) -> Stamp {
    let mut hasher = DefaultHasher::new();
    (own, &document.hash, document.path()).hash(&mut hasher);
    hasher.finish()
}

/// A file that is stored and never loaded could be neither approved nor deleted.
fn check_loadable(file: &Path, new: &Document) -> Result<()> {
    if new.definition.as_ref().is_some_and(|it| !Shelf::would_take(file, &it.bundle.source)) {
        let cause = "a key such as `dependencies`, `jobs` or `services` marks the file as some other tool's";
        return Err(Error::Refused(format!("the definition cannot be stored: {cause}")));
    }
    Ok(())
}

/// A `SKILL.md` keeps the other files of its folder from loading as skills, which would count as approved.
fn keep_folder_closed(name: &str, old: &Document, file: &Path, current: &Current) -> Result<()> {
    let form = |document: &Document| (document.kind(), document.definition.as_ref().map(|it| it.bundle.source.format));
    let stays = match current {
        Current::Keep => true,
        Current::Replace(new) => form(new) == form(old),
        Current::Remove => false,
    };
    let is_own = old.shelved.as_ref().is_some_and(|it| it.folder.is_own);
    (!stays && is_own).then(|| Shelf::hidden_by(file)).flatten().map_or(Ok(()), |hidden| {
        Err(Error::Refused(format!(
            "without the SKILL.md of `{name}`, {} would load as a skill; remove the whole folder instead",
            hidden.display()
        )))
    })
}

impl Store for Layered {
    fn stamp(&self, name: &str) -> Option<Stamp> {
        let own = self.scripts.stamp(name)?;
        let Some((document, is_current)) = self.definitions.known(name) else { return Some(own) };
        is_current.then(|| stamp_with(own, &document))
    }

    fn read(&self, name: &str) -> Result<Stored> {
        self.scripts.read(name).map(|stored| self.complete(name, stored))
    }

    fn text(&self, name: &str, hash: &str) -> Result<Option<Vec<u8>>> {
        self.scripts.text(name, hash)
    }

    fn names(&self) -> Result<Vec<String>> {
        Ok([self.scripts.names()?, self.definitions.names()].concat())
    }

    /// The definitions that have no log, for which asking the script store would be most of the work.
    fn read_at_once(&self) -> Vec<(String, Option<Stamp>, Stored)> {
        let Ok((scripts, logged)) = self.scripts.names().and_then(|names| Ok((names, self.scripts.logged_names()?)))
        else {
            return Vec::new();
        };
        let known: std::collections::HashSet<_> = scripts.into_iter().chain(logged).collect();
        let documents = self.definitions.documents(|name| !known.contains(name));
        // It is the same for every name that the store knows nothing of. No skill has this one.
        let absent = self.scripts.stamp(".");
        let read = |(name, document): (String, Arc<Document>)| {
            let is_settled = document.shelved.as_ref().is_some_and(|it| it.has_settled());
            (
                name,
                absent.filter(|_| is_settled).map(|own| stamp_with(own, &document)),
                defined(document, Stored::default()),
            )
        };
        documents.into_iter().map(read).collect()
    }

    fn logged_names(&self) -> Result<Vec<String>> {
        self.scripts.logged_names()
    }

    fn changes(&self) -> Option<Vec<String>> {
        let definitions = self.definitions.changes();
        self.scripts.changes().map(|scripts| [scripts, definitions].concat())
    }

    /// A definition that a fleet has deleted may still have had its file.
    fn restore(&self, name: &str, mut update: Update) -> Result<()> {
        if matches!(update.current, Current::Keep) && self.definitions.find(name).is_some() {
            update.current = Current::Remove;
        }
        self.update(name, &mut |_| Ok(update.clone()))
    }

    fn update(&self, name: &str, decide: &mut dyn FnMut(Stored) -> Result<Update>) -> Result<()> {
        let mut has_files = false;
        let updated = self.scripts.update(name, &mut |stored| {
            let (was_script, stored) = (stored.text.is_some(), self.complete(name, stored));
            let old = stored.document.clone();
            self.divert(name, old.as_deref(), was_script, decide(stored)?)
                .inspect(|update| has_files = !update.files.is_empty())
        });
        if has_files {
            self.definitions.forget();
        }
        updated
    }
}
