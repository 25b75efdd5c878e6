//! Tests of a skill: it runs on canned results, in a host that has no way to perform anything.

mod file;
mod host;
mod pattern;
mod record;

use std::path::{Path, PathBuf};

use file::Test;
pub(crate) use record::test_of_calls;
use serde::Serialize;
use skillfile_lang::effect::Loaded;
use skillfile_lang::interpreter::{self, Cause, Context};
use skillfile_lang::{Outcome, Value};

use crate::Runtime;
use crate::document::Document;
use crate::error::{Error, Result};

#[derive(Debug, Serialize)]
pub struct TestResult {
    pub name: String,
    pub passed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
}

/// `x.tests.yaml` for `x.skill.md`.
pub fn tests_path(skill_file: &Path) -> PathBuf {
    let name = skill_file.file_name().unwrap_or_default().to_string_lossy();
    let stem =
        name.strip_suffix(".skill.md").or(name.strip_suffix(".skill")).or(name.strip_suffix(".md")).unwrap_or(&name);
    skill_file.with_file_name(format!("{stem}.tests.yaml"))
}

impl Runtime {
    /// Where the tests of a stored skill are.
    pub fn tests_of(&self, name: &str) -> PathBuf {
        self.settings().skills_dir.join(format!("{name}.tests.yaml"))
    }

    /// `None` if there is no such file.
    pub fn read_tests(&self, path: &Path) -> Result<Option<String>> {
        match crate::document::read_source(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            read => {
                let text = String::from_utf8(read.map_err(|error| Error::at(path, error))?);
                text.map(Some)
                    .map_err(|_| Error::Refused(format!("{} is not UTF-8 text; save it as that", path.display())))
            }
        }
    }

    /// A child is looked for in the folder `beside`, and then in the store. Nothing needs to be approved.
    pub async fn test(&self, skill: &Document, yaml: &str, beside: Option<&Path>) -> Result<Vec<TestResult>> {
        let tests = file::parse(yaml).map_err(Error::Refused)?;
        let program = skill.program().map_err(|failure| Error::Refused(failure.message))?;
        let mut results = Vec::new();
        for test in tests {
            let name = skill.name().unwrap_or(crate::run::UNNAMED).into();
            let loaded = Loaded { name, program: program.clone(), author: test.user.as_deref().map(Into::into) };
            let host = host::Canned::new(self, &test, beside);
            let outcome = interpreter::run(&host, &loaded, &file::map(&test.inputs), &self.test_context(&test)).await;
            let failures = host.verdict(|effects, state| mismatches(&test, &outcome, effects, state));
            results.push(TestResult { name: test.name.clone(), passed: failures.is_empty(), failures });
        }
        Ok(results)
    }

    fn test_context(&self, test: &Test) -> Context {
        let now_ms = test.now.unwrap_or(file::DEFAULT_NOW).as_millisecond();
        let (kind, name) = test.trigger.as_deref().map_or(("inline", ""), |it| it.split_once(':').unwrap_or((it, "")));
        let (kind, name, event) = (kind.trim().into(), name.trim().into(), file::map(&test.event));
        let cause = Cause {
            kind,
            name,
            caller: None,
            run_id: "test".into(),
            fired_at_ms: now_ms,
            event,
            context: <_>::default(),
        };
        Context { started_ms: now_ms, cause, max_depth: self.max_depth(), max_deadline: None }
    }
}

/// What a run gives as its output, wherever that is addressed to.
fn output(outcome: &Outcome) -> Value {
    outcome.output().cloned().unwrap_or_default()
}

fn errors(outcome: &Outcome) -> Vec<String> {
    outcome.errors.iter().map(|error| format!("{}: {}", error.failure.class.name(), error.failure.message)).collect()
}

fn mismatches(test: &Test, outcome: &Outcome, effects: Value, state: Value) -> Vec<String> {
    let (expect, found) = (&test.expect, errors(outcome));
    let mut failures = Vec::new();
    if found.len() != expect.errors.len() || found.iter().zip(&expect.errors).any(|(found, part)| !found.contains(part))
    {
        let lines =
            outcome.errors.iter().map(|error| error.line.map(|line| format!(" (line {line})")).unwrap_or_default());
        let found: Vec<_> = found.into_iter().zip(lines).map(|(error, line)| error + &line).collect();
        failures.push(format!("errors: expected {:?}, but got {found:?}", expect.errors));
    }
    let checks = [
        ("output", &expect.output, output(outcome)),
        ("transcript", &expect.transcript, Value::list(outcome.transcript.clone())),
        ("returns", &expect.returns, outcome.final_vars.clone().into()),
        ("state", &expect.state, state),
        ("effects", &expect.effects, effects),
    ];
    failures.extend(checks.iter().filter_map(|(name, wanted, found)| pattern::mismatch(name, wanted.as_ref()?, found)));
    failures
}
