//! The home directory, and private files in it.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use skillfile_config::{CONNECTORS_TEMPLATE, Config, ENV_TEMPLATE, RecordStoreKind, SkillStoreKind};

use crate::Runtime;
use crate::document::Document;
use crate::error::{Error, Result};

const STARTERS: [(&str, &str); 3] = [
    ("hello-world", include_str!("../../../examples/hello-world.skill.md")),
    ("data-store-roundtrip", include_str!("../../../examples/data-store-roundtrip.skill.md")),
    ("skill-store-roundtrip", include_str!("../../../examples/skill-store-roundtrip.skill.md")),
];

const STICKY: u32 = 0o1000;

/// Makes the home if it is missing, and closes it to other users if it is open.
pub(crate) fn prepare(config: &Config) -> Result<()> {
    let home = &config.settings.home;
    match fs::metadata(home).map(|found| (found.is_dir(), found.permissions().mode())) {
        Ok((false, _)) => Err(Error::at(home, "SKILLSCRIPT_HOME must be a directory")),
        // A sticky directory is everybody's, and one that we do not own is its owner's to share.
        Ok((true, mode)) if mode & 0o077 != 0 && mode & STICKY == 0 => {
            let _ = fs::set_permissions(home, Permissions::from_mode(0o700));
            Ok(())
        }
        Ok(_) => Ok(()),
        Err(_) => [home, &config.settings.skills_dir]
            .into_iter()
            .try_for_each(|directory| create_private_dir(directory).map_err(|error| Error::at(directory, error))),
    }
}

/// What no file op may reach, whatever the allowlist says. Much of it can be moved or linked out of the home.
pub(crate) fn protected_paths(config: &Config) -> Vec<PathBuf> {
    let settings = &config.settings;
    let mut paths = vec![
        settings.home.clone(),
        settings.home.join(".env"),
        settings.skills_dir.clone(),
        settings.trace_dir.clone(),
        settings.triggers_file.clone(),
        settings.connectors_file.clone(),
        settings.config_file.clone(),
        settings.approval_key_file.clone(),
        settings.approval_public_key_file.clone(),
        data_path(config).to_owned(),
        journal_path(config),
        records_path(config),
        // A process's environment and memory hold its secrets.
        PathBuf::from("/proc/self"),
    ];
    if let SkillStoreKind::Sqlite(path) = &config.wiring.skill_store {
        paths.push(path.clone());
    }
    paths
}

pub(crate) fn data_path(config: &Config) -> &Path {
    config.wiring.data_db.as_ref().unwrap_or(&config.settings.data_db)
}

pub(crate) fn records_path(config: &Config) -> PathBuf {
    match &config.wiring.record_store {
        RecordStoreKind::Sqlite(Some(path)) => path.clone(),
        _ => config.settings.home.join("skill_data.db"),
    }
}

pub(crate) fn journal_path(config: &Config) -> PathBuf {
    config.settings.home.join("skillfile.db")
}

pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Readers see the old content or the new, and the new is on disk when this returns. A new file is private, and one
/// that is replaced keeps its mode.
pub(crate) fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    create_private_dir(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(content)?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(directory)?.sync_all()
}

impl Runtime {
    /// Adds what a new home starts with, and replaces nothing. It returns what it added.
    pub fn init(&self) -> Result<Vec<String>> {
        let settings = self.settings();
        let mut added = Vec::new();
        create_private_dir(&settings.skills_dir).map_err(|error| Error::at(&settings.skills_dir, error))?;
        let example = settings.home.join(".env.example");
        for (path, template) in [(&settings.connectors_file, CONNECTORS_TEMPLATE), (&example, ENV_TEMPLATE)] {
            if fs::symlink_metadata(path).is_err() {
                write_atomically(path, template.as_bytes()).map_err(|error| Error::at(path, error))?;
                added.push(path.display().to_string());
            }
        }
        if settings.secured_mode && self.keys().create_if_missing()? {
            added.push(settings.approval_key_file.display().to_string());
        }
        for (name, source) in STARTERS {
            if self.install(name, &Document::new(source))? {
                added.push(format!("skill {name}"));
            }
        }
        Ok(added)
    }
}
