//! Finds the file that a program name stands for.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::CommandError;

/// Gives a path that has a slash in it. Relative and empty `PATH` entries are passed over, because they would let the
/// current directory decide what an allowlisted name runs.
pub fn locate(program: &str, env: &[(String, String)]) -> Result<PathBuf, CommandError> {
    if program.contains('/') {
        return first_executable(program, std::iter::once(program.into()));
    }
    let search_path = env.iter().rfind(|(name, _)| name == "PATH").map_or("", |(_, value)| value);
    let directories = search_path.split(':').map(Path::new).filter(|directory| directory.is_absolute());
    first_executable(program, directories.map(|directory| directory.join(program)))
}

fn first_executable(program: &str, candidates: impl Iterator<Item = PathBuf>) -> Result<PathBuf, CommandError> {
    let mut unusable = None;
    for path in candidates {
        let reason = match path.metadata() {
            Err(_) => continue,
            Ok(found) if !found.is_file() => "it is not a regular file",
            Ok(_) if access(&path, Access::EXEC_OK).is_err() => "it lacks execute permission",
            Ok(_) => return Ok(path),
        };
        unusable.get_or_insert(CommandError::NotExecutable { program: path.display().to_string(), reason });
    }
    Err(unusable.unwrap_or_else(|| CommandError::NotFound { program: program.to_owned() }))
}
