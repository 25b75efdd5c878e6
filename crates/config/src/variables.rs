use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::dotenv::{self, Assignment};
use crate::error::Problems;
use crate::text_file::TextFile;

pub(crate) const PREFIX: &str = "SKILLSCRIPT_";
pub(crate) const SECRET_PREFIX: &str = "SKILLSCRIPT_SECRET_";
pub(crate) const HOME: &str = "SKILLSCRIPT_HOME";

/// The process environment laid over `<home>/.env`. An empty value counts as unset.
pub(crate) struct Variables {
    process: BTreeMap<String, String>,
    dotenv: BTreeMap<String, Assignment>,
    dotenv_path: PathBuf,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Environment,
    Dotenv(&'a Path, usize),
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Environment => f.write_str("environment"),
            Self::Dotenv(path, line) => write!(f, "{}:{line}", path.display()),
        }
    }
}

impl Variables {
    pub fn read(process: BTreeMap<String, String>, home: &Path, problems: &Problems) -> Self {
        let dotenv_path = home.join(".env");
        let file = TextFile::read(dotenv_path.clone(), false, problems);
        let dotenv = file.map(|file| dotenv::parse(&file, problems)).unwrap_or_default();
        Self { process, dotenv, dotenv_path }
    }

    pub fn without_dotenv(process: BTreeMap<String, String>) -> Self {
        Self { process, dotenv: BTreeMap::new(), dotenv_path: PathBuf::new() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.assignments(name).next().map(|(value, _)| value)
    }

    /// Each value given to `name`, the one that wins first.
    pub fn assignments(&self, name: &str) -> impl Iterator<Item = (&str, Origin<'_>)> + use<'_> {
        let process = self.process.get(name).map(|value| (value.as_str(), Origin::Environment));
        let dotenv = self.dotenv.get(name).map(|set| (set.value.as_str(), Origin::Dotenv(&self.dotenv_path, set.line)));
        process.into_iter().chain(dotenv).filter(|(value, _)| !value.is_empty())
    }

    /// Every name once, empty ones included.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let dotenv_only = self.dotenv.keys().filter(|name| !self.process.contains_key(*name));
        self.process.keys().chain(dotenv_only).map(String::as_str)
    }
}
