//! Works out where a path leads, whether or not anything is there.

use std::io;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Gives an absolute path without links or `..`. A link that cannot be read, or that is one too many, stays in the
/// result, where opening stops at it. So what exists outside the allowlist never decides the kind of error.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = if path.is_absolute() { PathBuf::new() } else { std::env::current_dir()? };
    follow(&mut resolved, path, &mut Vec::new());
    Ok(resolved)
}

/// Where an absolute path leads, and the links on the way.
pub(crate) fn trace(path: &Path) -> (PathBuf, Vec<PathBuf>) {
    let (mut resolved, mut links) = (PathBuf::new(), Vec::new());
    follow(&mut resolved, path, &mut links);
    (resolved, links)
}

fn follow(resolved: &mut PathBuf, path: &Path, links: &mut Vec<PathBuf>) {
    for component in path.components() {
        match component {
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            Component::Normal(name) => {
                resolved.push(name);
                if links.len() < MAX_LINKS
                    && let Ok(target) = resolved.read_link()
                {
                    links.push(resolved.clone());
                    resolved.pop();
                    follow(resolved, &target, links);
                }
            }
        }
    }
}
