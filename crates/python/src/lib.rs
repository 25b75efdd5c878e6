//! The native half of the Python package. Whatever waits is a [`job::Job`], which Python polls on its own thread, so no
//! other thread ever calls into the interpreter.

mod catalogue;
mod convert;
mod definition;
mod execution;
mod home;
mod job;
mod mailbox;
mod services;
mod storage;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;

pyo3::create_exception!(skillfile, SkillfileError, PyException, "Skillfile refused a request, or could not serve it.");

fn refusal(cause: impl ToString) -> PyErr {
    SkillfileError::new_err(cause.to_string())
}

/// Taking the GIL back can cost a whole switch interval, so it is kept for work that takes microseconds.
fn release_if<T: Send>(py: Python<'_>, is_long: bool, work: impl FnOnce() -> T + Send) -> T {
    if is_long { py.detach(work) } else { work() }
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        SkillfileError,
        catalogue::Catalogue,
        definition::{Definition, builtin_rules, inherit, read_keys},
        home::Home,
        job::{Bell, Job},
        services::{Model, Pack, clock},
        storage::{Seeded, Store},
    };

    #[pymodule_export]
    const VERSION: &str = skillfile::VERSION;

    #[pymodule_export]
    const RUNNER: &str = skillfile_kinds::code::RUNNER;

    /// Runs the `skillfile` command, and ends the process.
    #[pyfunction]
    fn run_command_line(py: Python<'_>, arguments: Vec<std::ffi::OsString>) {
        py.detach::<(), _>(|| skillfile::run_command_line(arguments));
    }

    /// One short line, with nothing in it that steers a terminal.
    #[pyfunction]
    fn printable(text: &str, letters: usize) -> String {
        skillfile_lang::visible::line(&skillfile_lang::suggest::shortened(text, letters))
    }
}
