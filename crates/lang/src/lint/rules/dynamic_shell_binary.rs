use crate::lint::Severity;
use crate::lint::facts::{Facts, Place};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "dynamic-shell-binary",
    severity: Severity::Warning,
    summary: "A variable decides which program runs.",
    why: "Neither lint nor whoever approves the skill can tell which it is: it may be any on the allowlist. A \
        value is never split, so a whole command in a variable names no program.",
    bad: example!(["# Vars: PROGRAM"] r#"shell(command="${PROGRAM} ready")"#),
    good: example!(r#"shell(command="echo ready")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for reference in facts.uses.iter().filter(|it| it.place == Place::Binary).map(|it| it.reference) {
        let remedy = "Write the program's name out. To choose among programs, use `if`.";
        report.add(reference.span, format!("`{}` decides which program runs", reference.var.name), remedy);
    }
}
