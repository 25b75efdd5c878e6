use serde_json::json;
use skillfile_lang::Skill;
use skillfile_lang::lint::{self, Finding, Severity};
use skillfile_runtime::Runtime;

use crate::exit::{Error, Exit, Result};
use crate::output::{self, Stream, words};
use crate::reference::{Found, Reference};
use crate::signals::interruptible;

pub const HELP: &str = "\
It exits with 1 if there is an error. Of a stored skill with an edit that waits, it checks the edit. Without a skill,
it checks all, and the definitions' files that give no name.

Examples:
  skillfile lint ./report.skill.md
  skillfile lint ./report.skill.md --fix
  skillfile lint report --json
  skillfile lint --skills ./skills";

#[derive(clap::Args)]
pub struct Lint {
    /// The name of a stored skill, or the path of its file [default: all stored skills]
    #[arg(value_name = "SKILL")]
    given: Option<std::path::PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// First apply the safe fixes, and save the skill
    #[arg(long, requires = "given")]
    fix: bool,
    /// Print each finding with its line (the default)
    #[arg(long = "human")]
    _human: bool,
}

impl Lint {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let Some(reference) = &self.given.clone().map(Reference::new) else { return self.run_on_all(runtime).await };
        if std::path::Path::new(&reference.text()).is_dir() && runtime.find(&reference.text()).is_none() {
            return Err(Exit::USAGE
                .because("this is a folder")
                .remedy(format!("Check all in it with `skillfile lint --skills {}`.", reference.text())));
        }
        let mut found = reference.find(runtime).map_err(Error::into_failure)?;
        let may_fix = self.fix && found.newest().definition.is_none();
        if let Some((text, mut rules)) =
            may_fix.then(|| lint::fixed(&found.newest().source)).filter(|(_, rules)| !rules.is_empty())
        {
            found.rewrite(runtime, &reference.text(), text)?;
            let count = words::count(rules.len(), "finding");
            rules.sort_unstable();
            rules.dedup();
            output::note(&format!("fixed {count}: {}", rules.join(", ")));
            found = reference.find(runtime)?;
        }
        let (skill, origin) = (&found.newest().skill, found.origin(&reference.text()));
        let findings = interruptible(runtime.lint(skill)).await?;
        if !self.json {
            show_findings(Stream::Out, &findings, skill, &origin)?;
        }
        self.sum_up(&origin, &findings, json!(findings))
    }

    async fn run_on_all(&self, runtime: &Runtime) -> Result {
        let (entries, mut all, mut listed) = (runtime.skills()?, Vec::new(), Vec::new());
        for entry in &entries {
            let (skill, origin) = (&entry.newest().skill, Found::Stored(entry.clone()).origin(&entry.name));
            let findings = interruptible(runtime.lint(skill)).await?;
            if !self.json {
                show_findings(Stream::Out, &findings, skill, &origin)?;
            }
            listed.extend(findings.iter().map(|finding| with_file(finding, &origin)));
            all.extend(findings);
        }
        for problem in runtime.stray_definitions() {
            if !self.json {
                output::say(format!("{}: {problem}", problem.severity.as_str()))?;
            }
            let finding = Finding::at_line("definition", problem.severity, problem.line, problem.message);
            listed.push(with_file(&finding, &problem.path.display().to_string()));
            all.push(finding);
        }
        self.sum_up(&words::count(entries.len(), "skill"), &all, listed.into())
    }

    fn sum_up(&self, subject: &str, findings: &[Finding], listed: serde_json::Value) -> Result {
        let [errors, warnings, notes] = Severity::counts(findings);
        if self.json {
            output::print_json(
                &json!({ "findings": listed, "errorCount": errors, "warningCount": warnings, "infoCount": notes }),
            )?;
        } else {
            let counts = [(errors, "error"), (warnings, "warning"), (notes, "note")].into_iter();
            let counts: Vec<_> = counts.filter(|it| it.0 > 0).map(|(count, noun)| words::count(count, noun)).collect();
            let verdict = if counts.is_empty() { "no findings".to_owned() } else { counts.join(", ") };
            let fixable = findings.iter().filter(|finding| finding.fix.is_some()).count();
            let hint = if fixable > 0 { format!("; `--fix` mends {fixable}") } else { String::new() };
            output::say(format!("{subject}: {verdict}{hint}"))?;
        }
        Ok(Exit::success_if(errors == 0))
    }
}

fn with_file(finding: &Finding, file: &str) -> serde_json::Value {
    let mut listed = json!(finding);
    listed["file"] = file.into();
    listed
}

pub fn show_findings(stream: Stream, findings: &[Finding], skill: &Skill, origin: &str) -> Result<()> {
    stream.write(&lint::render(findings, skill, origin, stream.has_colour()))
}

/// The findings, unless the author has something to mend first: then that is shown, and the skill is not `done`.
pub async fn require_sound(runtime: &Runtime, skill: &Skill, origin: &str, done: &str) -> Result<Vec<Finding>> {
    let findings = interruptible(runtime.lint(skill)).await?;
    refuse_unsound(&findings, skill, origin, done).map(|()| findings)
}

pub fn refuse_unsound(findings: &[Finding], skill: &Skill, origin: &str, done: &str) -> Result<()> {
    let errors: Vec<_> = findings.iter().filter(|finding| finding.blocks_storing()).cloned().collect();
    if errors.is_empty() {
        return Ok(());
    }
    show_findings(Stream::Err, &errors, skill, origin)?;
    Err(Exit::FAILURE
        .because(format!("`{origin}` was not {done}: it has {}", words::count(errors.len(), "lint error"))))
}
