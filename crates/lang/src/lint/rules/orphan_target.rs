use foldhash::HashSet;

use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule};
use crate::suggest::excerpt;

pub(super) const RULE: Rule = Rule {
    id: "orphan-target",
    severity: Severity::Warning,
    summary: "A target never runs.",
    why: "Only the default target runs, after those that it needs.",
    bad: "wash:\n    emit(text=\"Wash.\")\ndry:\n    emit(text=\"Dry.\")\ndefault: dry",
    good: "wash:\n    emit(text=\"Wash.\")\ndry: wash\n    emit(text=\"Dry.\")\ndefault: dry",
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let Some(goal) = facts.skill.goal.as_ref().filter(|_| facts.is_sound) else { return };
    let goal = excerpt(&goal.text);
    let reached: HashSet<_> = facts.order.targets.iter().collect();
    for (_, target) in facts.skill.targets.iter().enumerate().filter(|(index, _)| !reached.contains(index)) {
        let name = &target.name.text;
        let remedy = format!("Have `{goal}` need it, as in `{goal}: {name}`, or remove it.");
        report.add(target.name.span, format!("`{name}` never runs, because `{goal}` does not need it"), remedy);
    }
}
