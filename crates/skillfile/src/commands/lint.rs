use serde_json::json;
use skillfile_lang::Skill;
use skillfile_lang::lint::{self, Finding, Severity};
use skillfile_runtime::Runtime;

use crate::exit::{Error, Exit, Result};
use crate::output::{self, Stream, words};
use crate::reference::Reference;
use crate::signals::interruptible;

pub const HELP: &str = "\
It exits with 1 if there is an error. Of a stored skill with an edit that waits, it checks the edit.

Examples:
  skillfile lint ./report.skill.md
  skillfile lint ./report.skill.md --fix
  skillfile lint report --json";

#[derive(clap::Args)]
pub struct Lint {
    #[command(flatten)]
    skill: Reference,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// First apply the safe fixes, and save the skill
    #[arg(long)]
    fix: bool,
    /// Print each finding with its line (the default)
    #[arg(long = "human")]
    _human: bool,
}

impl Lint {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let mut found = self.skill.find(runtime).map_err(Error::into_failure)?;
        if let Some((text, mut rules)) =
            self.fix.then(|| lint::fixed(&found.newest().source)).filter(|(_, rules)| !rules.is_empty())
        {
            found.rewrite(runtime, &self.skill.text(), text)?;
            let count = words::count(rules.len(), "finding");
            rules.sort_unstable();
            rules.dedup();
            output::note(&format!("fixed {count}: {}", rules.join(", ")));
            found = self.skill.find(runtime)?;
        }
        let skill = &found.newest().skill;
        let findings = interruptible(runtime.lint(skill)).await?;
        let [errors, warnings, notes] = Severity::counts(&findings);
        if self.json {
            output::print_json(
                &json!({ "findings": findings, "errorCount": errors, "warningCount": warnings, "infoCount": notes }),
            )?;
        } else {
            let origin = self.skill.text();
            show_findings(Stream::Out, &findings, skill, &origin)?;
            let counts = [(errors, "error"), (warnings, "warning"), (notes, "note")].into_iter();
            let counts: Vec<_> = counts.filter(|it| it.0 > 0).map(|(count, noun)| words::count(count, noun)).collect();
            let verdict = if counts.is_empty() { "no findings".to_owned() } else { counts.join(", ") };
            let fixable = findings.iter().filter(|finding| finding.fix.is_some()).count();
            let hint = if fixable > 0 { format!("; `--fix` mends {fixable}") } else { String::new() };
            output::say(format!("{origin}: {verdict}{hint}"))?;
        }
        Ok(Exit::success_if(errors == 0))
    }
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
