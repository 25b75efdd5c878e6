//! The definitions in the skills folder as they are now, and the native skills that this process has registered.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use skillfile_kinds::{Bundle, Diagnostic, Folder, NativeSkill, Shelf, Shelved, Source};
use skillfile_lang::Text;

use super::Version;
use super::watch::Watch;
use crate::document::Document;

/// How long a new file that takes over a name may go unseen by a process that makes no listing.
const UNSEEN_FOR: Duration = Duration::from_secs(1);

pub(crate) struct Definitions {
    pub(super) root: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// `None` until one is first wanted, so that a script's run pays nothing.
    shelf: Option<Arc<Shelf>>,
    /// When the folders were last known to be as the shelf has them.
    checked: Option<SystemTime>,
    /// Made as they are asked for.
    documents: HashMap<Text, Arc<Document>>,
    natives: HashMap<Text, (Arc<Document>, Arc<dyn NativeSkill>)>,
    watch: Option<Watch>,
    watched: HashSet<i32>,
    /// Those that can change with no event: their scripts and the targets of links are not watched.
    unwatched: Vec<Arc<Shelved>>,
    /// Since the last listing.
    changed: HashSet<Text>,
}

impl Definitions {
    pub(crate) fn new(root: PathBuf) -> Self {
        Self { root, state: Mutex::default() }
    }

    /// The document as it was last read, and whether that is sure to be current.
    pub(super) fn known(&self, name: &str) -> Option<(Arc<Document>, bool)> {
        let mut state = self.state.lock();
        let document = state.document(name)?;
        if document.path().is_some() && state.checked.is_some_and(|at| !at.elapsed().is_ok_and(|age| age < UNSEEN_FOR))
        {
            state.refresh(&self.root);
        }
        let document = state.document(name)?;
        drop(state);
        let is_current = document.shelved.as_ref().is_none_or(|shelved| shelved.is_current());
        Some((document, is_current))
    }

    /// Looks again at once if another process has just logged a text that is not the one known here.
    pub(super) fn catch_up(&self, name: &str, last: &Version) {
        let mut state = self.state.lock();
        let logged_by =
            SystemTime::UNIX_EPOCH + Duration::from_secs(last.changed_at.clamp(0, u32::MAX.into()) as u64 + 1);
        if state.checked.is_some_and(|at| at < logged_by)
            && state.document(name).is_some_and(|it| it.hash != last.content_hash)
        {
            state.refresh(&self.root);
        }
    }

    pub(crate) fn find(&self, name: &str) -> Option<Arc<Document>> {
        let known = self.known(name);
        if let Some((document, true)) = known {
            return Some(document);
        }
        let mut state = self.state.lock();
        if known.is_some() || !state.is_quiet(&self.root) {
            state.scan(&self.root);
        }
        state.document(name)
    }

    /// The names of those that have changed since the last call.
    pub(super) fn changes(&self) -> Vec<String> {
        let mut state = self.state.lock();
        state.refresh(&self.root);
        state.changed.drain().map(String::from).collect()
    }

    pub(super) fn names(&self) -> Vec<String> {
        let mut state = self.state.lock();
        if state.shelf.is_none() {
            state.scan(&self.root);
        }
        state
            .shelf
            .iter()
            .flat_map(|shelf| shelf.skills.keys())
            .chain(state.natives.keys())
            .map(Text::to_string)
            .collect()
    }

    /// As of the last look at the folders.
    pub(super) fn documents(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(String, Arc<Document>)> {
        let mut state = self.state.lock();
        let shelf = state.shelf.clone().unwrap_or_default();
        let wanted = shelf.skills.iter().filter(|(name, _)| is_wanted(name) && !state.natives.contains_key(*name));
        let wanted: Vec<_> =
            wanted.map(|(name, shelved)| (name, shelved, state.documents.get(name).cloned())).collect();
        let made = skillfile_kinds::in_parallel(&wanted, |(name, shelved, known)| {
            (name.to_string(), known.clone().unwrap_or_else(|| Document::of(Arc::clone(shelved))))
        });
        state.documents.extend(made.iter().map(|(name, document)| (name.into(), document.clone())));
        made
    }

    /// The file of a definition with this name.
    pub(crate) fn hidden(&self, name: &str) -> Option<PathBuf> {
        Some(self.state.lock().shelf.as_ref()?.skills.get(name)?.path().to_owned())
    }

    /// As of the last listing.
    pub(crate) fn strays(&self) -> Vec<Diagnostic> {
        self.state.lock().shelf.as_ref().map(|shelf| shelf.strays.clone()).unwrap_or_default()
    }

    /// A text from outside the store, with the parents and the scripts that it would have here. Those that it brings
    /// along are dropped, since they need not be the real ones.
    pub(crate) fn resolve(&self, text: &str) -> Arc<Document> {
        let source = Source::parse(Bundle::split(text).map_or(text, |(own, _)| own).to_owned());
        let mut state = self.state.lock();
        if !state.is_quiet(&self.root) {
            state.scan(&self.root);
        }
        let shelf = state.shelf.clone().unwrap_or_default();
        drop(state);
        let stored = source.name().and_then(|name| shelf.skills.get(name)).map(|stored| stored.folder.clone());

        let folder = stored.unwrap_or_else(|| Folder { path: self.root.as_path().into(), is_own: false });
        Document::of(Arc::new(shelf.resolve(source, folder)))
    }

    pub(crate) fn register(&self, document: Arc<Document>, skill: Arc<dyn NativeSkill>) {
        let (mut state, name) = (self.state.lock(), Text::from(document.name().unwrap_or_default()));
        state.changed.insert(name.clone());
        state.natives.insert(name, (document, skill));
    }

    pub(crate) fn native(&self, name: &str) -> Option<(Arc<Document>, Arc<dyn NativeSkill>)> {
        self.state.lock().natives.get(name).cloned()
    }

    /// After this process has added a file.
    pub(super) fn forget(&self) {
        self.state.lock().scan(&self.root);
    }
}

impl State {
    fn document(&mut self, name: &str) -> Option<Arc<Document>> {
        if let Some(known) = self.natives.get(name).map(|(document, _)| document).or(self.documents.get(name)) {
            return Some(known.clone());
        }
        let (name, shelved) = self.shelf.as_ref()?.skills.get_key_value(name)?;
        Some(self.documents.entry(name.clone()).insert_entry(Document::of(shelved.clone())).get().clone())
    }

    /// Whether the kernel says that no definition has come, gone or changed.
    fn is_quiet(&mut self, root: &Path) -> bool {
        let changed = self.watch.as_mut().and_then(|watch| watch.changed_files(root));
        changed.is_some_and(|files| files.iter().all(|file| Shelf::passes_over(file)))
    }

    fn refresh(&mut self, root: &Path) {
        self.checked = Some(SystemTime::now());
        if !self.is_quiet(root) || !self.unwatched.iter().all(|skill| skill.is_current()) {
            self.watch = Watch::new(root, self.watch.take());
            self.scan(root);
        }
    }

    /// A folder is read again once it is watched, so that no change falls between the two.
    fn scan(&mut self, root: &Path) {
        self.checked = Some(SystemTime::now());
        let earlier = self.shelf.take().unwrap_or_default();
        let mut shelf = Shelf::load(&[root.to_owned()], &earlier);
        if let Some(watch) = self.watch.as_ref().filter(|watch| watch.add(root).is_some()) {
            let watched: Option<HashSet<_>> = shelf.directories.iter().map(|directory| watch.add(directory)).collect();
            if watched.as_ref().is_some_and(|now| now.len() > 1 && !now.is_subset(&self.watched)) {
                shelf = Shelf::load(&[root.to_owned()], &shelf);
            }
            // There may be more folders than the kernel allows watches.
            self.watch = self.watch.take().filter(|_| watched.is_some());
            self.watched = watched.unwrap_or_default();
        }
        let is_same =
            |name: &Text| shelf.skills.get(name).zip(earlier.skills.get(name)).is_some_and(|(a, b)| Arc::ptr_eq(a, b));
        self.changed.extend(shelf.skills.keys().chain(earlier.skills.keys()).filter(|name| !is_same(name)).cloned());
        self.documents.retain(|name, _| is_same(name));
        self.unwatched = shelf
            .skills
            .values()
            .filter(|it| !it.links.is_empty() || it.definition.dispatch().is_some())
            .cloned()
            .collect();
        self.shelf = Some(Arc::new(shelf));
    }
}
