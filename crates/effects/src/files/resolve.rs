//! Works out where a path leads, whether or not anything is there.

use std::io;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: u32 = 40;

/// Gives an absolute path without links or `..`. A link that cannot be read, or that is one too many, stays in the
/// result, where opening stops at it. So what exists outside the allowlist never decides the kind of error.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = if path.is_absolute() { PathBuf::new() } else { std::env::current_dir()? };
    let mut links_left = MAX_LINKS;
    follow(&mut resolved, path, &mut links_left);
    Ok(resolved)
}

fn follow(resolved: &mut PathBuf, path: &Path, links_left: &mut u32) {
    for component in path.components() {
        match component {
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            Component::Normal(name) => {
                resolved.push(name);
                if *links_left > 0
                    && let Ok(target) = resolved.read_link()
                {
                    *links_left -= 1;
                    resolved.pop();
                    follow(resolved, &target, links_left);
                }
            }
        }
    }
}
