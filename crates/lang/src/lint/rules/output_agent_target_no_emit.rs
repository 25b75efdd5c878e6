use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "output-agent-target-no-emit",
    severity: Severity::Warning,
    summary: "Output goes to an agent, but the skill emits nothing.",
    why: "The agent gets the body text or the emitted lines, and there are neither.",
    bad: example!(["# Output: agent: clerk"] r#"$set NOTE = "Restocked.""#),
    good: example!(["# Output: agent: clerk"] r#"emit(text="Restocked.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let is_silent =
        || facts.is_sound && facts.skill.template.is_none() && facts.first_emit().is_none() && !facts.inlines();
    if let Some(output) = facts.agent_outputs().next().filter(|_| is_silent()) {
        report.add(output.span, "the skill has no text to deliver here", "Add `emit(text=\"…\")` or body text.");
    }
}
