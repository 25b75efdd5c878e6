use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::credentials::Credentials;
use crate::error::{Problems, did_you_mean, nearest};
use crate::paths::{self, Base};
use crate::syntax::{Parsed, is_variable_name};
use crate::variables::{self, Variables};

/// What reading any one setting needs, and what it leaves behind.
pub(crate) struct Context {
    pub home: PathBuf,
    pub user_home: Option<PathBuf>,
    pub variables: Variables,
    pub problems: Problems,
    pub credentials: RefCell<Credentials>,
}

impl Context {
    pub fn path(&self, path: impl AsRef<Path>, base: Base<'_>) -> Parsed<PathBuf> {
        paths::resolve(path.as_ref(), base, self.user_home.as_deref())
    }

    pub fn path_in_file(&self, path: &str) -> Parsed<PathBuf> {
        self.path(path, Base::Home(&self.home))
    }

    /// Replaces each `${NAME}`, looking in `scope` first. Only upper-case names are references, so a
    /// script's own `${name}` passes through.
    pub fn expand(&self, text: &str, scope: &BTreeMap<String, String>) -> Parsed<String> {
        let is_reference = |name: &str| is_variable_name(name) && !name.bytes().any(|b| b.is_ascii_lowercase());
        let mut pieces = text.split("${");
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        let mut unset = Vec::new();
        for piece in pieces {
            match piece.split_once('}').filter(|(name, _)| is_reference(name)) {
                None => expanded.extend(["${", piece]),
                Some((name, rest)) => match scope.get(name).map(String::as_str).or_else(|| self.lookup(name)) {
                    Some(value) => {
                        self.credentials.borrow_mut().consider(name, name, value);
                        expanded.extend([value, rest]);
                    }
                    None => unset.push(self.describe_unset(name)),
                },
            }
        }
        if unset.is_empty() { Ok(expanded) } else { Err(format!("uses {}", unset.join(" and "))) }
    }

    fn lookup(&self, name: &str) -> Option<&str> {
        if name == variables::HOME { self.home.to_str() } else { self.variables.get(name) }
    }

    fn describe_unset(&self, name: &str) -> String {
        let set = self.variables.names().filter(|other| self.variables.get(other).is_some());
        format!("`${{{name}}}`, which has no value in the environment or .env{}", did_you_mean(nearest(name, set)))
    }
}
