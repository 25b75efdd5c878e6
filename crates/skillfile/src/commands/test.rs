//! `test`

use std::path::{Path, PathBuf};

use serde_json::json;
use skillfile_runtime::{Runtime, TestResult, tests_path};

use crate::exit::{Exit, Result};
use crate::output::{self, GREEN, RED, Stream, visible, words};
use crate::reference::{Found, References};

pub const HELP: &str = "\
A skill's tests are in NAME.tests.yaml beside it. Each gives inputs and a canned result for every effect, and says
what it expects; nothing real is touched. Without a skill, it tests all stored ones that have tests.

Examples:
  skillfile test report
  skillfile test ./examples
  skillfile test --record RUN      Add a test that repeats a recorded run";

#[derive(clap::Args)]
pub struct Test {
    #[command(flatten)]
    skills: References,
    /// Make a test from this run, and add it to its skill's tests or to those of the skill given
    #[arg(long, value_name = "RUN")]
    record: Option<String>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

fn file_of(runtime: &Runtime, origin: &str, found: &Found) -> PathBuf {
    match found {
        Found::Stored(entry) => runtime.tests_of(&entry.name),
        Found::File(_) => tests_path(Path::new(origin)),
    }
}

impl Test {
    pub async fn run(self, runtime: &Runtime) -> Result {
        if let Some(run) = &self.record {
            return self.record(runtime, run).await;
        }
        let mut all: Vec<(String, TestResult)> = Vec::new();
        for (origin, found) in self.skills.find(runtime)? {
            let path = file_of(runtime, &origin, &found);
            let Some(yaml) = runtime.read_tests(&path)? else {
                if self.skills.names(&origin) {
                    return Err(Exit::MISSING.because(format!("there is no {}", path.display())).remedy(NO_TESTS));
                }
                continue;
            };
            let beside = path.parent().filter(|_| matches!(found, Found::File(_)));
            let broken = |error: skillfile_runtime::Error| {
                vec![TestResult { name: path.display().to_string(), passed: false, failures: vec![error.to_string()] }]
            };
            let results = runtime.test(found.newest(), &yaml, beside).await.unwrap_or_else(broken);
            all.extend(results.into_iter().map(|result| (origin.clone(), result)));
        }
        if all.is_empty() {
            return Err(Exit::MISSING.because("none of these skills has tests").remedy(NO_TESTS));
        }
        let failed = all.iter().filter(|(_, result)| !result.passed).count();
        if self.json {
            let tests = all.iter().map(
                |(skill, it)| json!({ "skill": skill, "name": it.name, "passed": it.passed, "failures": it.failures }),
            );
            output::print_json(
                &json!({ "passed": all.len() - failed, "failed": failed, "tests": tests.collect::<Vec<_>>() }),
            )?;
        } else {
            all.iter().try_for_each(|(skill, result)| show(skill, result))?;
            output::say(format!("{}, {failed} failed", words::count(all.len(), "test")))?;
        }
        Ok(Exit::success_if(failed == 0))
    }

    async fn record(&self, runtime: &Runtime, run: &str) -> Result {
        let path = match self.skills.is_given().then(|| self.skills.find(runtime)).transpose()?.as_deref() {
            Some([(origin, found)]) => file_of(runtime, origin, found),
            Some(_) => return Err(Exit::USAGE.because("--record takes one skill at most")),
            None => match runtime.find(&runtime.run_record(run)?.skill_name) {
                Some(entry) => runtime.tests_of(&entry.name),
                None => {
                    return Err(Exit::USAGE
                        .because("that run's skill is not stored")
                        .remedy("Name its file: `skillfile test FILE --record RUN`."));
                }
            },
        };
        let name = runtime.record_test(run, &path).await?;
        output::say(format!(
            "Added the test `{name}` to {}. It holds what the run read, so look before you share it.",
            path.display()
        ))?;
        Ok(Exit::SUCCESS)
    }
}

const NO_TESTS: &str =
    "Write them as docs/language.md shows, or make one from a run with `skillfile test --record RUN`.";

fn show(skill: &str, result: &TestResult) -> Result<()> {
    let verdict = if result.passed { Stream::Out.paint(GREEN, "ok  ") } else { Stream::Out.paint(RED, "FAIL") };
    let failures = result
        .failures
        .iter()
        .map(|failure| format!("       {}\n", visible::lines(failure).replace('\n', "\n       ")));
    Stream::Out.write(&format!(
        "{verdict}   {}\n{}",
        visible::line(&format!("{skill}: {}", result.name)),
        failures.collect::<String>()
    ))
}
