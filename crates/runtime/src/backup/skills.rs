//! The skills in a backup: each one's text, log and earlier texts, and the other files of the skills folder.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use sql::{Connection, params};

use crate::document::Document;
use crate::error::{Error, Result};
use crate::home::write_atomically;
use crate::journal::json_column;
use crate::store::{Current, Update, Version};
use crate::{Runtime, to_json, unix_ms};

const TABLES: &str = "
    CREATE TABLE skills (name TEXT PRIMARY KEY, text BLOB);
    CREATE TABLE skill_log (name TEXT NOT NULL, entry TEXT NOT NULL, text BLOB);
    CREATE INDEX skill_log_by_name ON skill_log (name);
    CREATE TABLE files (path TEXT PRIMARY KEY, mode INTEGER NOT NULL, content BLOB NOT NULL)";
/// What a store keeps in the skills folder.
const OF_THE_STORE: [&str; 5] = [".skill.md", ".versions.jsonl", ".db", ".db-wal", ".db-shm"];
const NESTING: usize = 32;

impl Runtime {
    pub(super) fn copy_skills_out(&self, backup: &Connection, path: &Path) -> Result<()> {
        let (store, root, failed) =
            (&self.catalogue().store, &self.settings().skills_dir, |error| Error::at(path, error));
        backup.execute_batch(TABLES).map_err(failed)?;
        let names: BTreeSet<_> = store.names()?.into_iter().chain(store.logged_names()?).collect();
        for name in names.iter().filter(|name| self.catalogue().definitions.native(name).is_none()) {
            let mut stored = store.read(name)?;
            // A store would keep only what can be read of such a text, so it stays a file.
            match (&stored.document, &stored.text) {
                (Some(definition), _) if !definition.intact => continue,
                (None, Some(text)) if !Document::new(text.clone()).intact => {
                    let values = params![format!("{name}.skill.md"), 0o600, stored.text.take()];
                    backup.send("INSERT INTO files VALUES (?, ?, ?)", values).map_err(failed)?;
                }
                _ => {}
            }
            backup.send("INSERT INTO skills VALUES (?, ?)", params![name, stored.text]).map_err(failed)?;
            for version in &stored.log {
                let values = params![name, to_json(version), store.text(name, &version.content_hash)?];
                backup.send("INSERT INTO skill_log VALUES (?, ?, ?)", values).map_err(failed)?;
            }
        }
        for file in files(root, 0).map_err(|error| Error::at(root, error))? {
            let read =
                fs::read(&file).and_then(|content| Ok((fs::metadata(&file)?.permissions().mode() & 0o777, content)));
            let (mode, content) = read.map_err(|error| Error::at(&file, error))?;
            let values = params![file.strip_prefix(root).unwrap_or(&file).to_string_lossy(), mode, content];
            backup.send("INSERT INTO files VALUES (?, ?, ?)", values).map_err(failed)?;
        }
        Ok(())
    }

    /// A node may keep the skills folder that the backup was made from. Anything else would be overwritten.
    pub(super) fn has_other_skills(&self, backup: &Connection, path: &Path) -> Result<bool> {
        let (store, root) = (&self.catalogue().store, &self.settings().skills_dir);
        let differs = |(file, _, content): &StoredFile| fs::read(root.join(file)).is_ok_and(|now| now != *content);
        let is_shared = self.config().wiring.skill_store == skillfile_config::SkillStoreKind::Fleet;
        Ok(!store.logged_names()?.is_empty()
            || (!is_shared && !store.names()?.is_empty())
            || stored_files(backup, path)?.iter().any(differs))
    }

    pub(super) fn copy_skills_in(&self, backup: &Connection, path: &Path) -> Result<()> {
        let (store, root, failed) =
            (&self.catalogue().store, &self.settings().skills_dir, |error| Error::at(path, error));
        for (file, mode, content) in stored_files(backup, path)? {
            let file = root.join(file);
            let written = write_atomically(&file, &content)
                .and_then(|()| fs::set_permissions(&file, fs::Permissions::from_mode(mode & 0o777)));
            written.map_err(|error| Error::at(&file, error))?;
        }
        let skills: Vec<(String, Option<Vec<u8>>)> =
            all(backup, "SELECT name, text FROM skills", [], |row| row.try_into()).map_err(failed)?;
        for (name, text) in skills {
            let entry = |row: &sql::Row<'_>| Ok((json_column(row, 0)?, row.get::<Option<_>>(1)?.unwrap_or_default()));
            let mut versions: Vec<(Version, Vec<u8>)> =
                all(backup, "SELECT entry, text FROM skill_log WHERE name = ? ORDER BY rowid", [&name], entry)
                    .map_err(failed)?;
            if !crate::catalogue::is_storable(&name)
                || versions.iter().any(|(it, _)| it.content_hash.contains(['/', '.']))
            {
                return Err(Error::at(path, "it has a skill whose name or version cannot be stored"));
            }
            let current = text.map(Document::new);
            // A text that an editor has put there gets a line, which tells a fleet's nodes that their files are no news.
            let is_logged =
                |it: &&std::sync::Arc<Document>| versions.iter().any(|(version, _)| version.content_hash == it.hash);
            if let Some(edited) = current.as_ref().filter(|it| !is_logged(it)) {
                versions.push((Version::found(&name, edited, unix_ms() / 1000), edited.source.clone().into_bytes()));
            }
            let current = current.map_or(Current::Keep, Current::Replace);
            store.restore(&name, Update { current, versions, files: Vec::new() })?;
        }
        Ok(())
    }
}

/// Its path, its mode and its content.
type StoredFile = (String, u32, Vec<u8>);

fn stored_files(backup: &Connection, path: &Path) -> Result<Vec<StoredFile>> {
    let files: Vec<StoredFile> =
        all(backup, "SELECT * FROM files", [], |row| row.try_into()).map_err(|it| Error::at(path, it))?;
    let is_inside =
        |(file, ..): &StoredFile| Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
    if files.iter().all(is_inside) {
        Ok(files)
    } else {
        Err(Error::at(path, "it has a file outside the skills folder"))
    }
}

fn all<T>(
    backup: &Connection,
    sql: &str,
    params: impl sql::Params,
    read: impl FnMut(&sql::Row<'_>) -> sql::Result<T>,
) -> sql::Result<Vec<T>> {
    backup.prepare_cached(sql)?.query_map(params, read)?.collect()
}

/// Links are followed. Hidden files, such as a `.env` or a `.git`, are left out.
fn files(folder: &Path, depth: usize) -> std::io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in (folder.is_dir() && depth < NESTING).then(|| fs::read_dir(folder)).transpose()?.into_iter().flatten() {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))?;
        match () {
            () if name.starts_with('.') || (depth == 0 && OF_THE_STORE.iter().any(|it| name.ends_with(it))) => {}
            () if path.is_file() => found.push(path),
            () => found.extend(files(&path, depth + 1)?),
        }
    }
    Ok(found)
}
