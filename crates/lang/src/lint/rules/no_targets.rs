use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule};

pub(super) const RULE: Rule = Rule {
    id: "no-targets",
    severity: Severity::Error,
    summary: "The skill has neither a target nor body text.",
    why: "There is nothing to run and nothing to output.",
    bad: "# Skill: hours",
    good: "# Skill: hours\n\nOpen since ${NOW}.",
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let skill = facts.skill;
    if skill.targets.is_empty() && skill.template.is_none() && skill.problems.is_empty() {
        let remedy = "Add a line `main:` with indented ops and end with `default: main`, or write the text to output.";
        report.add(facts.header_span("Skill"), "this skill has no target and no body text", remedy);
    }
}
