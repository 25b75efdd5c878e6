use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Status;

pub(super) const RULE: Rule = Rule {
    id: "draft-with-trigger",
    severity: Severity::Warning,
    summary: "A Draft has triggers.",
    why: "They do not fire until the skill is approved.",
    bad: example!(["# Status: Draft", "# Triggers: cron: 0 8 * * *"] r#"emit(text="Open.")"#),
    good: example!(["# Status: Approved", "# Triggers: cron: 0 8 * * *"] r#"emit(text="Open.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let headers = &facts.skill.headers;
    if headers.status == Status::Draft && !headers.triggers.is_empty() {
        let remedy = "When it is ready, have the operator run `skillfile approve` on it.";
        report.add(facts.header_span("Triggers"), "triggers do not fire while the skill is a Draft", remedy);
    }
}
