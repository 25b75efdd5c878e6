use std::path::{Path, PathBuf};

use crate::syntax::Parsed;

/// What a relative path is relative to.
#[derive(Clone, Copy)]
pub(crate) enum Base<'a> {
    /// For flags and the process environment.
    WorkingDirectory,
    /// For files, which must mean the same from any directory.
    Home(&'a Path),
}

/// Makes `path` absolute and expands a leading `~`.
pub(crate) fn resolve(path: &Path, base: Base<'_>, user_home: Option<&Path>) -> Parsed<PathBuf> {
    if let Ok(rest) = path.strip_prefix("~") {
        return absolute(&user_home.ok_or("needs `HOME` to be set, to expand `~`")?.join(rest));
    }
    match base {
        Base::Home(home) if path.is_relative() => beneath_home(path, home),
        _ => absolute(path),
    }
}

/// Skillscript read such a path from the working directory. Where that would find something and the home
/// would not, carrying on would start an empty store beside the operator's real one.
fn beneath_home(path: &Path, home: &Path) -> Parsed<PathBuf> {
    let resolved = absolute(&home.join(path))?;
    if path.exists() && !resolved.exists() {
        return Err("is relative to the home, but exists only in the working directory; write it in full".to_owned());
    }
    Ok(resolved)
}

fn absolute(path: &Path) -> Parsed<PathBuf> {
    let absolute = std::path::absolute(path).map_err(|error| format!("is not a usable path: {error}"))?;
    Ok(absolute.components().collect())
}
