use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "unused-augmenting-header",
    severity: Severity::Warning,
    summary: "`# Event-type:` is set, but no output goes to an agent.",
    why: "It labels deliveries to agents and has no other effect.",
    bad: example!(["# Event-type: restock"] r#"emit(text="Restocked.")"#),
    good: example!(["# Event-type: restock", "# Output: agent: clerk"] r#"emit(text="Restocked.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let notifies = || facts.actions().any(|(_, action)| matches!(action, Action::Notify { .. }));
    if facts.skill.headers.event_type.is_some() && facts.agent_outputs().next().is_none() && !notifies() {
        let remedy =
            "Add `# Output: agent: NAME`, or remove this line. To run on an event, write `# Triggers: event: NAME`.";
        report.add(facts.header_span("Event-type"), "nothing is delivered with this event type", remedy);
    }
}
