use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

use crate::span::Span;

pub(super) const RULE: Rule = Rule {
    id: "missing-default-target",
    severity: Severity::Error,
    summary: "The skill has targets but no `default:` line.",
    why: "Without it, what runs would depend on the order of the targets.",
    bad: "main:\n    emit(text=\"Open.\")",
    good: example!(r#"emit(text="Open.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let skill = facts.skill;
    let tried = || skill.problems.iter().any(|problem| facts.source(problem.span).starts_with("default"));
    if let Some(last) = skill.targets.last().filter(|_| skill.goal.is_none() && !tried()) {
        let remedy = format!("End the skill with the line `default: {}`, not indented.", last.name.text);
        report.add(last.name.span, "no `default:` line says which target to run", remedy);
        if skill.targets.len() == 1 && skill.problems.is_empty() {
            let end = facts.source(last.span).trim_end().len() + last.span.start;
            let line_end = if end == skill.text.len() { "\n" } else { "" };
            report.fix(Span::new(end, end), format!("\n\ndefault: {}{line_end}", last.name.text));
        }
    }
}
