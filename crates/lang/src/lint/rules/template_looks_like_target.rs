use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule};

pub(super) const RULE: Rule = Rule {
    id: "template-looks-like-target",
    severity: Severity::Warning,
    summary: "A line of body text looks like a target.",
    why: "`word:` starts a target only if an indented line follows. Otherwise it is output as it stands.",
    bad: "Notes:\nOpen since ${NOW}.",
    good: "Notes: open since ${NOW}.",
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for label in &facts.skill.bare_labels {
        let remedy = "For a target, indent its ops under it. For text, go on after the colon on the same line.";
        report.add(label.span, format!("`{}:` has nothing indented under it, so it is body text", label.text), remedy);
    }
}
