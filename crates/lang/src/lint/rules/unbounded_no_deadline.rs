use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "unbounded-no-deadline",
    severity: Severity::Info,
    summary: "An outside call has no time limit of the skill's own.",
    why: "If it hangs, the run waits for the operator's limit, which is five minutes an op by default.",
    bad: example!("$ depot.stock -> STOCK"),
    good: example!("$ depot.stock timeout=10 -> STOCK"),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    if facts.skill.headers.timeout.is_some() || facts.skill.headers.deadline.is_some() {
        return;
    }
    let can_hang = |action: &Action| match action {
        Action::Tool(call) => matches!(call.builtin(), None | Some(Builtin::Llm)),
        other => matches!(other, Action::Shell(_) | Action::Http(_)),
    };
    if let Some((span, _)) = facts.calls.iter().find(|(_, call)| call.timeout.is_none() && can_hang(&call.action)) {
        let remedy = "Add `timeout=30` to the op, `# Timeout: 30` for every op, or `# Deadline: 60` for the whole run.";
        report.add(*span, "only the operator's limit ends this call if it hangs", remedy);
    }
}
