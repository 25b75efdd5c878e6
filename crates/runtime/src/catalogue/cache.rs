//! The skills as they were last read, with what must be found among them without a walk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use skillfile_lang::tree::TriggerSource;

use super::Entry;
use crate::store::Stamp;
use crate::triggers::normal_name;

#[derive(Default)]
pub(super) struct Cache {
    pub(super) entries: BTreeMap<String, Cached>,
    /// These may be out of date with no event left to say so.
    pub(super) unstamped: BTreeSet<String>,
    /// By event, the skills that have it in their `# Triggers:`.
    pub(super) declaring: BTreeMap<String, BTreeSet<String>>,
    /// Counts the changes of a text or of its approval.
    pub(super) generation: u64,
}

pub(super) struct Cached {
    pub(super) stamp: Option<Stamp>,
    pub(super) entry: Arc<Entry>,
}

impl Cache {
    pub(super) fn insert(&mut self, name: &str, cached: Cached) {
        let is_same = |old: &Cached| {
            old.entry.current.hash == cached.entry.current.hash && old.entry.clearance == cached.entry.clearance
        };
        let generation = self.generation + u64::from(!self.entries.get(name).is_some_and(is_same));
        self.remove(name);
        self.generation = generation;
        self.unstamped.extend(cached.stamp.is_none().then(|| name.to_owned()));
        for event in events(&cached.entry) {
            self.declaring.entry(event).or_default().insert(name.to_owned());
        }
        self.entries.insert(name.to_owned(), cached);
    }

    pub(super) fn remove(&mut self, name: &str) {
        let Some(old) = self.entries.remove(name) else { return };
        self.generation += 1;
        self.unstamped.remove(name);
        for event in events(&old.entry) {
            if self.declaring.get_mut(&event).is_some_and(|skills| skills.remove(name) && skills.is_empty()) {
                self.declaring.remove(&event);
            }
        }
    }
}

fn events(entry: &Entry) -> impl Iterator<Item = String> {
    let triggers = entry.current.skill.headers.triggers.iter();
    triggers.filter(|it| it.source == TriggerSource::Event).map(|it| normal_name(it.source, &it.name.text))
}
