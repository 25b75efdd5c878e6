use std::fmt::Display;
use std::path::Path;

use skillfile_lang::lint::Finding;
use skillfile_lang::{Class, Failure};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the runtime did not do what it was asked. A run that fails is no error: its outcome says so.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A skill, a version, a run or a key.
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Refused(String),
    #[error("the skill has lint errors: {}", quote(.0))]
    Lint(Vec<Finding>),
    /// A file or a database failed.
    #[error("{0}")]
    Storage(String),
}

impl Error {
    pub(crate) fn at(path: &Path, cause: impl Display) -> Self {
        Self::of(&path.display(), cause)
    }

    pub(crate) fn of(place: &impl Display, cause: impl Display) -> Self {
        Self::Storage(format!("{place}: {cause}"))
    }
}

fn quote(findings: &[Finding]) -> String {
    let quote = |it: &Finding| format!("line {}: {} [{}] {}", it.line, it.message, it.rule, it.remediation);
    findings.iter().take(10).map(quote).collect::<Vec<_>>().join("; ")
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let class = match error {
            Error::NotFound(_) => Class::SkillNotFound,
            Error::Lint(_) => Class::Lint,
            Error::Refused(_) | Error::Storage(_) => Class::Op,
        };
        Self::new(class, error.to_string())
    }
}
