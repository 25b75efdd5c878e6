//! How a command ends.

use std::fmt::Display;

use skillfile_lang::Failure;

use crate::output;

pub type Result<T = Exit> = std::result::Result<T, Error>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exit(pub i32);

impl Exit {
    pub const SUCCESS: Self = Self(0);
    pub const FAILURE: Self = Self(1);
    pub const UNEXPECTED: Self = Self(2);
    pub const USAGE: Self = Self(64);
    pub const MISSING: Self = Self(66);
    /// The run has not ended: it waits for a person.
    pub const WAITING: Self = Self(75);

    pub fn success_if(condition: bool) -> Self {
        if condition { Self::SUCCESS } else { Self::FAILURE }
    }

    /// What a shell reports of a process that this signal has killed.
    pub fn signalled(signal: i32) -> Self {
        Self(128 + signal)
    }

    pub fn because(self, cause: impl Display) -> Error {
        Error { exit: self, cause: cause.to_string(), remedy: String::new() }
    }
}

#[derive(Debug)]
pub struct Error {
    exit: Exit,
    cause: String,
    remedy: String,
}

impl Error {
    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: remedy.into(), ..self }
    }

    pub fn about(self, subject: &str) -> Self {
        Self { cause: format!("{subject}: {}", self.cause), ..self }
    }

    /// Skillscript's `execute`, `compile` and `lint` give 1 for a missing skill, where the others give 66.
    pub fn into_failure(self) -> Self {
        Self { exit: Exit::FAILURE, ..self }
    }

    pub fn report(self) -> Exit {
        output::complain("error", &self.cause, &[("help", &self.remedy)]);
        self.exit
    }
}

impl From<skillfile_runtime::Error> for Error {
    fn from(error: skillfile_runtime::Error) -> Self {
        use skillfile_runtime::Error::{Lint, NotFound, Refused, Storage};
        let exit = match error {
            NotFound(_) => Exit::MISSING,
            Refused(_) | Lint(_) => Exit::FAILURE,
            Storage(_) => Exit::UNEXPECTED,
        };
        exit.because(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Exit::FAILURE.because(failure.message).remedy(failure.remediation)
    }
}
