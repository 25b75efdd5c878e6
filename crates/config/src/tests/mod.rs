mod connectors;
mod credentials;
mod documents;
mod files;
mod packs;
mod settings;
mod substrate;

use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use tempfile::TempDir;

use crate::{Config, ConfigError, Overrides};

const CONFIG: &str = "skillscript.config.json";
const CONNECTORS: &str = "connectors.json";

/// A scratch home, with the environment and flags to load it with.
struct Home {
    dir: TempDir,
    env: Vec<(String, String)>,
    flags: Overrides,
}

impl Home {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let path = dir.path().to_str().unwrap().to_owned();
        Self { dir, env: Vec::new(), flags: Overrides::default() }
            .var("HOME", "/users/me")
            .var("SKILLSCRIPT_HOME", &path)
    }

    fn var(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(name)
    }

    fn try_load(&self) -> Result<Config, ConfigError> {
        Config::load_with(&self.flags, self.env.clone())
    }

    #[track_caller]
    fn load(&self) -> Config {
        self.try_load().unwrap()
    }

    /// The problems as the operator reads them, with paths relative to the home.
    #[track_caller]
    fn problems(&self) -> Vec<String> {
        let home = format!("{}/", self.dir.path().display());
        self.try_load().unwrap_err().problems.iter().map(|problem| problem.to_string().replace(&home, "")).collect()
    }
}

fn exposed<'a>(secrets: impl IntoIterator<Item = (&'a String, &'a SecretString)>) -> Vec<(&'a str, &'a str)> {
    secrets.into_iter().map(|(name, value)| (name.as_str(), value.expose_secret())).collect()
}
