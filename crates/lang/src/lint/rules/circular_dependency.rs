use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::{Report, listed};
use crate::lint::rule::{Check, Rule};

pub(super) const RULE: Rule = Rule {
    id: "circular-dependency",
    severity: Severity::Error,
    summary: "Targets need each other.",
    why: "Each would have to run before the other.",
    bad: "wash: dry\n    emit(text=\"Wash.\")\ndry: wash\n    emit(text=\"Dry.\")\ndefault: dry",
    good: "wash:\n    emit(text=\"Wash.\")\ndry: wash\n    emit(text=\"Dry.\")\ndefault: dry",
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for (need, cycle) in &facts.order.cycles {
        let names = cycle.iter().map(|&index| facts.skill.targets[index].name.text.as_str());
        let message = format!("needing `{}` here closes a cycle through {}", need.text, listed(names));
        report.add(need.span, message, "Remove one of these dependencies, or move the shared ops to a new target.");
    }
}
