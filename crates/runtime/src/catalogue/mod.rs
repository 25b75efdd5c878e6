//! The stored skills, parsed once and checked against the store on every use.

mod authoring;
mod cache;
mod definitions;
mod entry;
mod standing;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use authoring::{Approval, Writer, Written};
use cache::{Cache, Cached};
pub use entry::{Category, Entry};
use parking_lot::{Mutex, RwLock};
use skillfile_config::Config;
use skillfile_lang::manifest::Kind;
use skillfile_lang::suggest::{did_you_mean, excerpt};

use crate::Runtime;
use crate::document::{Document, sha256};
use crate::error::{Error, Result};
use crate::store::{self, Definitions, Store, Stored};

pub(crate) struct Catalogue {
    pub(crate) store: Box<dyn Store>,
    pub(crate) definitions: Arc<Definitions>,
    cache: RwLock<Cache>,
    /// Held while listing, so that no caller takes changes that another has yet to apply. True if the last
    /// listing failed part of the way.
    incomplete: Mutex<bool>,
}

impl Catalogue {
    pub(crate) fn open(config: &Config, fleet: Option<&sql::Server>) -> Result<Self> {
        let definitions = Arc::new(Definitions::new(config.settings.skills_dir.clone()));
        Ok(Self {
            store: store::open(config, fleet, definitions.clone())?,
            definitions,
            cache: RwLock::default(),
            incomplete: Mutex::new(true),
        })
    }
}

/// Whether this can be the name of a file in the store, and of nothing outside it.
pub(crate) fn is_storable(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\\', '\0'])
}

impl Runtime {
    /// The skill as it is stored at this moment. It costs a look at that one skill, however many there are.
    pub fn skill(&self, name: &str) -> Result<Arc<Entry>> {
        self.find(name).ok_or_else(|| self.no_such_skill(name))
    }

    pub(crate) fn no_such_skill(&self, name: &str) -> Error {
        let names = self.skill_names();
        let near = did_you_mean(name, names.iter().map(String::as_str));
        Error::NotFound(format!("there is no skill `{}`. {near}", excerpt(name)).trim_end().to_owned())
    }

    pub(crate) fn skill_names(&self) -> Vec<String> {
        self.catalogue().store.names().unwrap_or_default()
    }

    pub fn find(&self, name: &str) -> Option<Arc<Entry>> {
        if !is_storable(name) {
            return None;
        }
        let Catalogue { store, cache, .. } = self.catalogue();
        // Before the read, so that a change between the two shows at the next look.
        let stamp = store.stamp(name);
        let known = match cache.read().entries.get(name) {
            Some(cached) if stamp.is_some() && cached.stamp == stamp => return Some(cached.entry.clone()),
            cached => cached.map(|cached| cached.entry.current.clone()),
        };
        let (stamp, entry) = match store.read(name).and_then(|stored| self.load(name, stored, known)) {
            Ok(Some(entry)) => (stamp, entry),
            Ok(None) => {
                cache.write().remove(name);
                return None;
            }
            Err(error) => (None, Entry::unreadable(name, &error)),
        };
        let entry = Arc::new(entry);
        let mut cache = cache.write();
        // Otherwise a slow reader could put an old text over a new one, after a listing has taken the change's event.
        let stamp = stamp.filter(|_| store.stamp(name) == stamp);
        cache.insert(name, Cached { stamp, entry: entry.clone() });
        Some(entry)
    }

    fn load(&self, name: &str, stored: Stored, known: Option<Arc<Document>>) -> Result<Option<Entry>> {
        let store = &self.catalogue().store;
        let Some(text) = stored.text else { return Ok(None) };
        let known = stored.document.or(known.filter(|known| known.intact && known.source.as_bytes() == text));
        let current = known.unwrap_or_else(|| Document::new(text));
        let proposed = match standing::proposal(&current, &stored.log) {
            Some(version) => store.text(name, &version.content_hash)?.map(Document::new),
            None => None,
        };
        let clearance = self
            .clearance(name, &current, &stored.log)
            .and_then(|()| self.check_links(&stored.links))
            .and_then(|()| self.check_parts(name, &current, &stored.log));
        Ok(Some(Entry::new(name, current, proposed, stored.log, stored.updated_at, clearance)))
    }

    /// All skills, by name. Only those that have changed since the last listing are read again.
    pub fn skills(&self) -> Result<Vec<Arc<Entry>>> {
        self.refresh().map(|()| self.listed().1)
    }

    /// A number that changes whenever a skill or its approval does.
    pub(crate) fn generation(&self) -> Result<u64> {
        self.refresh().map(|()| self.catalogue().cache.read().generation)
    }

    /// As of the last listing, with their generation.
    pub(crate) fn listed(&self) -> (u64, Vec<Arc<Entry>>) {
        let cache = self.catalogue().cache.read();
        (cache.generation, cache.entries.values().map(|cached| cached.entry.clone()).collect())
    }

    /// The skills that have this event in their `# Triggers:`, approved or not.
    pub(crate) fn declaring(&self, event: &str) -> Result<BTreeSet<String>> {
        self.refresh()?;
        Ok(self.catalogue().cache.read().declaring.get(event).cloned().unwrap_or_default())
    }

    fn refresh(&self) -> Result<()> {
        let Catalogue { store, cache, incomplete, .. } = self.catalogue();
        let mut incomplete = incomplete.lock();
        let mut names = match store.changes().filter(|_| !*incomplete) {
            Some(changed) => changed,
            None => {
                *incomplete = true;
                store.names()?.into_iter().chain(cache.read().entries.keys().cloned()).collect()
            }
        };
        names.extend(cache.read().unstamped.iter().cloned());
        names.sort_unstable();
        names.dedup();
        if cache.read().entries.is_empty() {
            self.load_at_once();
            let cache = cache.read();
            names.retain(|name| !cache.entries.contains_key(name.as_str()));
        }
        skillfile_kinds::in_parallel(&names, |name| drop(self.find(name)));
        *incomplete = false;
        Ok(())
    }

    /// For a process's first listing. What another thread has found meanwhile is newer, and stays.
    fn load_at_once(&self) {
        let Catalogue { store, cache, .. } = self.catalogue();
        for (name, stamp, stored) in store.read_at_once().into_iter().filter(|(name, ..)| is_storable(name)) {
            if let Ok(Some(entry)) = self.load(&name, stored, None) {
                let mut cache = cache.write();
                if !cache.entries.contains_key(name.as_str()) {
                    cache.insert(&name, Cached { stamp, entry: Arc::new(entry) });
                }
            }
        }
    }

    /// One version of a skill, by its hash or the first digits of that.
    pub fn version(&self, name: &str, version: &str) -> Result<Arc<Document>> {
        let entry = self.skill(name)?;

        let matches = |hash: &str| version.len() >= 6 && hash.starts_with(version);
        if matches(&entry.current.hash) {
            return Ok(entry.current.clone());
        }
        let logged = entry.log.iter().find(|logged| matches(&logged.content_hash));
        let text = logged.map(|logged| self.catalogue().store.text(name, &logged.content_hash)).transpose()?.flatten();
        text.map(Document::new).ok_or_else(|| {
            let cause = if logged.is_some() { "Skillscript did not keep the text of" } else { "there is no" };
            Error::NotFound(format!("{cause} version `{}` of `{name}`", excerpt(version)))
        })
    }

    /// The skills that run, inline or extend this one by its name.
    pub fn dependents(&self, name: &str) -> Result<Vec<String>> {
        let calls = |entry: &Arc<Entry>| {
            let templates = &entry.current.skill.headers.templates;
            let names_it = entry.current.source.contains(name)
                && entry.current.skill.manifest().subjects(Kind::Skill).contains(name);
            names_it || entry.current.extends(name) || templates.iter().any(|it| it.text == name)
        };
        Ok(self.skills()?.into_iter().filter(|it| it.name != name && calls(it)).map(|it| it.name.to_string()).collect())
    }
}

/// Changes whenever a listing of these skills would.
pub fn catalogue_version(entries: &[Arc<Entry>]) -> String {
    let fingerprints: Vec<u8> = entries.iter().flat_map(|entry| entry.fingerprint()).collect();
    sha256(fingerprints)[..16].to_owned()
}
