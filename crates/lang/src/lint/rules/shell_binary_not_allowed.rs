use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::span::Span;
use crate::tree::{Action, Shell};

pub(super) const RULE: Rule = Rule {
    id: "shell-binary-not-allowed",
    severity: Severity::Error,
    summary: "A program is not on the shell allowlist.",
    why: "The gate refuses the op, and `(fallback:)` does not catch a refusal. Under `unsafe=true` the program is \
        `bash`.",
    bad: example!(r#"shell(command="uname -s")"#),
    good: example!(r#"shell(command="echo Linux")"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    let allowed = || installation.environment.shell_allowlist().iter().map(String::as_str);
    for (_, action) in facts.actions() {
        let Action::Shell(shell) = action else { continue };
        let Some(binary) = shell.binary().filter(|binary| !allowed().any(|name| name == *binary)) else { continue };
        let span = match shell {
            Shell::Command(words) | Shell::Argv(words) => words.first().map(|word| word.span).unwrap_or_default(),
            Shell::Script(script) => script.span,
        };
        // The words of `command=` share the span of their string.
        let start = facts.source(span).find(binary).filter(|_| !matches!(shell, Shell::Script(_)));
        let span = start.map_or(span, |at| Span::new(span.start + at, span.start + at + binary.len()));
        let choices = report.choices(binary, "Allowed now:", allowed());
        let remedy = format!("{choices} The operator can add `{binary}` to `SKILLSCRIPT_SHELL_ALLOWLIST`.");
        report.add(span, format!("`{binary}` is not on the shell allowlist"), remedy);
    }
}
