//! The definitions in some folders. Reading them runs nothing, and a broken one hides no other.

mod walk;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::Serialize;
use skillfile_lang::lint::Severity;
use skillfile_lang::{Text, limits};
use walk::{Found, Walk, is_meant_as_skill, is_skill_md};

use crate::bundle::Bundle;
use crate::definition::{Definition, Mode, named_files};
use crate::folder::{Folder, Seen};
use crate::source::{Format, Source};

/// Below this many files, a thread costs more than it saves.
const FILES_PER_THREAD: usize = 100;
const ANCESTORS: usize = 64;

#[derive(Debug, Default)]
pub struct Shelf {
    /// In the order in which they were found. Broken ones that have a name are among them.
    pub skills: IndexMap<Text, Arc<Shelved>, RandomState>,
    /// About folders, about files that give no name, and about names that are used twice.
    pub strays: Vec<Diagnostic>,
    /// Every folder in which a change can change the shelf.
    pub directories: Vec<Arc<Path>>,
}

#[derive(Debug)]
pub struct Shelved {
    pub definition: Arc<Definition>,
    pub folder: Folder,
    /// Its file and its parents', as far as they are reached through a link.
    pub links: Vec<PathBuf>,
    /// Its own file, and then all else that it was read from.
    seen: Vec<Seen>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Diagnostic {
    pub path: PathBuf,
    /// 0 if it is about the whole.
    pub line: usize,
    pub severity: Severity,
    pub message: String,
}

impl Diagnostic {
    fn error(path: &Path, line: usize, message: String) -> Self {
        Self { path: path.to_owned(), line, severity: Severity::Error, message }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = if self.line == 0 { String::new() } else { format!(":{}", self.line) };
        write!(out, "{}{line}: {}", self.path.display(), self.message)
    }
}

impl Shelved {
    /// Empty for one that has no file.
    pub fn path(&self) -> &Path {
        self.seen.first().map_or(Path::new(""), |seen| &seen.path)
    }

    /// Unix seconds.
    pub fn changed_at(&self) -> i64 {
        self.seen.first().map_or(0, Seen::changed_at)
    }

    /// Likewise, but counting its parents and its scripts.
    pub fn any_part_changed_at(&self) -> i64 {
        self.seen.iter().map(Seen::changed_at).max().unwrap_or_default()
    }

    /// Another version of it, in the same folder.
    pub fn with_definition(&self, definition: Arc<Definition>) -> Self {
        Self { definition, folder: self.folder.clone(), links: self.links.clone(), seen: self.seen.clone() }
    }

    /// Whether its file, its parents' and its scripts are sure to be as they were read.
    pub fn is_current(&self) -> bool {
        self.seen.iter().all(Seen::is_current)
    }

    /// Whether a later change to any of those is sure to be noticed.
    pub fn has_settled(&self) -> bool {
        self.seen.iter().all(|seen| seen.had_settled)
    }

    /// The folder whose files it gives on demand.
    pub fn resources(&self) -> Option<&Folder> {
        Some(&self.folder).filter(|_| matches!(self.definition.mode, Mode::Knowledge) && is_skill_md(self.path()))
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = Diagnostic> {
        let notes = self.definition.notes.iter();
        notes.map(|note| Diagnostic {
            severity: note.severity,
            ..Diagnostic::error(self.path(), note.line, note.message.clone())
        })
    }

    /// A definition that has no parent, in a folder whose scripts it may name.
    pub fn alone(source: Source, folder: Folder, path: Option<PathBuf>) -> Self {
        Shelf::default().assemble(Arc::new(source), folder, Vec::new(), path.map(Seen::now).into_iter().collect())
    }
}

/// One that has no folder.
impl From<Definition> for Shelved {
    fn from(definition: Definition) -> Self {
        let folder = Folder { path: Path::new("").into(), is_own: false };
        Self { definition: Arc::new(definition), folder, links: Vec::new(), seen: Vec::new() }
    }
}

impl Shelf {
    /// What has not changed since `earlier` is not read again.
    pub fn load(roots: &[PathBuf], earlier: &Self) -> Self {
        let mut walk = Walk::default();
        roots.iter().for_each(|root| walk.start(root));
        let known: HashMap<&Path, &Arc<Shelved>> = earlier.skills.values().map(|it| (it.path(), it)).collect();
        let read = |found: &Found| match known.get(found.path.as_path()) {
            Some(known)
                if known.definition.bundle.parents.is_empty()
                    && known.links.is_empty() != found.is_linked
                    && known.is_current() =>
            {
                Ok(Some(Arc::clone(known)))
            }
            _ => read(found),
        };
        let loaded = in_parallel(&walk.files, read);
        let knowledge = loaded.iter().flatten().flatten().filter_map(|it| it.resources()).filter(|it| it.is_own);
        let knowledge: foldhash::HashSet<_> = knowledge.map(|folder| folder.path.clone()).collect();

        let mut shelf = Self { strays: walk.diagnostics, directories: walk.directories, ..Self::default() };
        for (found, loaded) in walk.files.iter().zip(loaded) {
            match loaded {
                _ if !knowledge.is_empty() && knowledge.contains(&found.folder.path) && !is_skill_md(&found.path) => {}
                Ok(Some(skill)) if skill.definition.name.is_empty() => shelf.strays.extend(skill.diagnostics()),
                Ok(Some(skill)) => shelf.add(skill),
                Ok(None) => {}
                Err(diagnostic) => shelf.strays.push(diagnostic),
            }
        }
        let children = shelf.skills.values().filter(|it| it.definition.bundle.source.parent().is_some());
        let with_parents = |it: &Arc<Shelved>| {
            let (source, own) = (it.definition.bundle.source.clone(), it.seen.iter().take(1).cloned().collect());
            Arc::new(shelf.assemble(source, it.folder.clone(), it.links.clone(), own))
        };
        let children: Vec<_> = children.map(with_parents).collect();
        shelf.skills.extend(children.into_iter().map(|child| (child.definition.name.clone(), child)));
        shelf
    }

    /// One file, whatever it holds, with the parents that are in its folder or beneath that.
    pub fn of_file(path: &Path) -> Result<Arc<Shelved>, Diagnostic> {
        let folder = Folder { path: path.parent().unwrap_or(path).into(), is_own: is_skill_md(path) };
        let (seen, source) = read_source(path)?;
        let shelf = if source.parent().is_some() {
            Self::load(&[folder.path.to_path_buf()], &Self::default())
        } else {
            Self::default()
        };
        Ok(Arc::new(shelf.assemble(Arc::new(source), folder, Vec::new(), vec![seen])))
    }

    /// A later one takes the place of an earlier one of the same name.
    fn add(&mut self, skill: Arc<Shelved>) {
        if let Some(earlier) = self.skills.insert(skill.definition.name.clone(), skill.clone()) {
            let message = format!(
                "it is not loaded, because {} is called `{}` too",
                skill.path().display(),
                skill.definition.name
            );
            self.strays
                .push(Diagnostic { severity: Severity::Warning, ..Diagnostic::error(earlier.path(), 0, message) });
        }
    }

    /// A text that is not on the shelf, with the parents that are, and the scripts of `folder`.
    pub fn resolve(&self, source: Source, folder: Folder) -> Shelved {
        self.assemble(Arc::new(source), folder, Vec::new(), Vec::new())
    }

    fn assemble(&self, source: Arc<Source>, folder: Folder, mut links: Vec<PathBuf>, mut seen: Vec<Seen>) -> Shelved {
        let mut parents = Vec::<Arc<Source>>::new();
        while let Some(parent) = parents.last().unwrap_or(&source).parent().and_then(|name| self.skills.get(name)) {
            let is_it = |other: &Arc<Source>| other.name() == Some(&parent.definition.name);
            if is_it(&source) || parents.iter().any(is_it) || parents.len() == ANCESTORS {
                break;
            }
            parents.push(parent.definition.bundle.source.clone());
            seen.extend(parent.seen.first().cloned());
            links.extend(parent.links.iter().cloned());
        }
        let files = folder.attachments(&named_files(&source, &parents), &mut seen);
        Shelved { definition: Arc::new(Definition::new(Bundle { source, parents, files })), folder, links, seen }
    }

    /// All that is wrong, file by file.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.strays.iter().cloned().chain(self.skills.values().flat_map(|skill| skill.diagnostics())).collect()
    }

    /// A file that would load as a skill, were it not in the folder of this `SKILL.md`.
    pub fn hidden_by(file: &Path) -> Option<PathBuf> {
        let mut walk = Walk::default();
        file.parent().filter(|_| is_skill_md(file)).into_iter().for_each(|folder| walk.start(folder));
        let is_skill = |found: &&Found| found.path != file && read(found).is_ok_and(|skill| skill.is_some());
        walk.files.iter().find(is_skill).map(|found| found.path.clone())
    }

    /// Whether this text in this file would be taken for a skill, and not for some other tool's.
    pub fn would_take(file: &Path, source: &Source) -> bool {
        is_meant_as_skill(file, source)
    }

    /// Whether a definition in this file would be a skill by itself.
    pub fn would_read(file: &Path) -> bool {
        !is_skill_md(file) && file.file_name().is_some_and(|name| !walk::is_passed_over(&name.to_string_lossy()))
    }

    /// Whether a change to a file of this name can be ignored.
    pub fn passes_over(name: &str) -> bool {
        walk::is_passed_over(name)
            || name.ends_with(".versions.jsonl")
            || [".db", ".db-wal", ".db-shm"].iter().any(|it| name.ends_with(it))
    }
}

fn read_source(path: &Path) -> Result<(Seen, Source), Diagnostic> {
    let (seen, bytes) = Seen::read(path.to_owned(), limits::SOURCE_BYTES);
    Ok((
        seen,
        Source::from_bytes(bytes.map_err(|error| Diagnostic::error(path, 0, format!("it cannot be read: {error}")))?),
    ))
}

/// `None` if the file is no skill.
fn read(Found { path, folder, is_linked }: &Found) -> Result<Option<Arc<Shelved>>, Diagnostic> {
    let (seen, source) = read_source(path)?;
    if !is_meant_as_skill(path, &source) {
        return Ok(None);
    }
    if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))
        && source.format != Format::Markdown
        && source.is_intact
    {
        return Err(Diagnostic::error(path, 1, "it has no front matter between two `---` lines".to_owned()));
    }
    let links = Vec::from_iter(is_linked.then(|| path.clone()));
    Ok(Some(Arc::new(Shelf::default().assemble(Arc::new(source), folder.clone(), links, vec![seen]))))
}

/// The results are in the order of the items.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.len() < 2 * FILES_PER_THREAD {
        return items.iter().map(work).collect();
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len() / FILES_PER_THREAD);
    let each = |part: &[T]| part.iter().map(&work).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let mut parts = items.chunks(items.len().div_ceil(threads));
        let own = parts.next().unwrap_or_default();
        let others: Vec<_> = parts.map(|part| scope.spawn(move || each(part))).collect();
        let mut results = each(own);
        results.extend(
            others.into_iter().flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
        );
        results
    })
}
