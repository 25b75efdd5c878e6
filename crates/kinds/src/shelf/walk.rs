//! Finds the files that may be definitions.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Diagnostic;
use crate::folder::Folder;
use crate::source::{Format, Node, Source};

const NESTING: usize = 32;
const NOT_SKILLS: [&str; 10] = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "LICENSE.md",
    "package.json",
    "package-lock.json",
    "composer.json",
    "plugin.json",
    "marketplace.json",
    "Chart.yaml",
];
const OTHER_ENDINGS: [&str; 3] = [".skill.md", ".tests.yaml", ".provenance.json"];
/// A file with one of these is some other tool's, whatever `name` it has.
const FOREIGN_KEYS: [&str; 6] =
    ["dependencies", "devDependencies", "lockfileVersion", "jobs", "services", "apiVersion"];
/// A file with one of these is meant as a skill, even without a `name`.
const TELLING_KEYS: [&str; 6] = ["triggers", "rules", "fields", "dispatch", "extends", "examples"];

pub(super) struct Found {
    pub(super) path: PathBuf,
    pub(super) folder: Folder,
    /// It is reached through a link.
    pub(super) is_linked: bool,
}

#[derive(Default)]
pub(super) struct Walk {
    pub(super) files: Vec<Found>,
    pub(super) directories: Vec<Arc<Path>>,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// The real paths of the linked folders so far.
    followed: HashSet<PathBuf>,
}

pub(super) fn is_skill_md(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))
}

/// Whether a file or a folder of this name can hold no definition.
pub(super) fn is_passed_over(name: &str) -> bool {
    name.starts_with('.') || NOT_SKILLS.contains(&name) || OTHER_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

impl Walk {
    pub(super) fn start(&mut self, root: &Path) {
        self.followed.extend(root.canonicalize());
        self.enter(Folder { path: root.into(), is_own: false }, 0, false);
    }

    /// Its files by name, and then its folders, unless it is one skill's own.
    fn enter(&mut self, folder: Folder, depth: usize, is_linked: bool) {
        let entries = match fs::read_dir(&folder.path) {
            Ok(entries) => {
                entries.flatten().filter_map(|it| Some((it.file_name().into_string().ok()?, it.file_type().ok()?)))
            }
            Err(error) => {
                return self.diagnostics.push(Diagnostic::error(
                    &folder.path,
                    0,
                    format!("it cannot be read: {error}"),
                ));
            }
        };
        let mut entries: Vec<_> = entries.filter(|(name, _)| !is_passed_over(name)).collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        self.directories.push(folder.path.clone());
        let (mut folders, mut is_one_skill) = (Vec::new(), false);
        for (name, kind) in entries {
            let path = folder.path.join(&name);
            if kind.is_dir() || (kind.is_symlink() && path.is_dir()) {
                let is_wanted =
                    !name.starts_with('_') && name != "scripts" && name != "node_modules" && depth < NESTING;
                folders.extend(is_wanted.then_some((path, kind.is_symlink())));
            } else if path
                .extension()
                .is_some_and(|it| ["md", "yaml", "yml", "json"].iter().any(|known| it.eq_ignore_ascii_case(known)))
            {
                is_one_skill |= folder.is_own && is_skill_md(&path);
                self.files.push(Found { path, folder: folder.clone(), is_linked: is_linked || kind.is_symlink() });
            }
        }
        for (path, is_link) in folders.into_iter().filter(|_| !is_one_skill) {
            if !is_link || path.canonicalize().is_ok_and(|real| self.followed.insert(real)) {
                self.enter(Folder { path: path.into(), is_own: true }, depth + 1, is_linked || is_link);
            }
        }
    }
}

/// Even in a list, or with keys in capitals.
fn looks_like_one(node: &Node) -> bool {
    let has = |wanted: &&str| node.entries().iter().any(|(key, _)| key.eq_ignore_ascii_case(wanted));
    has(&"name") && TELLING_KEYS.iter().chain(&["default"]).any(has) && !FOREIGN_KEYS.iter().any(has)
}

/// Whether a file is meant as a skill, sound or not.
pub(super) fn is_meant_as_skill(path: &Path, source: &Source) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| source.root.get(key).is_some());
    let is_prose =
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md")) && source.format != Format::Markdown;
    match source.fault {
        _ if is_skill_md(path) => true,
        _ if is_prose => {
            source.text.starts_with("name:") || (source.text.starts_with("---\n") && source.text.contains("\nname:"))
        }
        Some(_) => true,
        None => {
            has(&TELLING_KEYS)
                || source.root.items().iter().any(looks_like_one)
                || (has(&["name"]) && !has(&FOREIGN_KEYS))
                || (has(&["description"]) && has(&["type"]) && !has(&["properties"]))
        }
    }
}
