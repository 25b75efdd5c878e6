use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::suggest::excerpt;

pub(super) const RULE: Rule = Rule {
    id: "output-agent-target-no-connector",
    severity: Severity::Warning,
    summary: "Output goes to an agent, but no agent connector is configured.",
    why: "The delivery is skipped. The text is still in the run's result.",
    bad: example!(["# Output: agent: clerk"] r#"emit(text="Restocked.")"#),
    good: example!(["# Output: text"] r#"emit(text="Restocked.")"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for output in facts.agent_outputs().filter(|_| !installation.environment.has_agent_connector()) {
        let message =
            format!("no agent connector is configured, so `{}` is not delivered", excerpt(facts.source(output.span)));
        report.add(output.span, message, "The operator sets `substrate.agent_connector` in connectors.json.");
    }
}
