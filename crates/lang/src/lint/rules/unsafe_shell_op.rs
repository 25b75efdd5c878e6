use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unsafe-shell-op",
    severity: Severity::Warning,
    summary: "A command runs through bash, with `unsafe=true`.",
    why: "A script can start any program, so the allowlist no longer says what the skill does. Whoever approves it \
        must read the script.",
    bad: example!(r#"shell(command="echo ready", unsafe=true, approved="status line")"#),
    good: example!(r#"shell(command="echo ready")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for script in facts.scripts() {
        let remedy = "If it needs no pipe, redirection or glob, drop `unsafe=true`. Filters such as `|head:\"5\"` can \
            replace many pipes.";
        report.add(script.span, "this script runs in bash, where it can start any program", remedy);
    }
}
