use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Status;

pub(super) const RULE: Rule = Rule {
    id: "status-disabled",
    severity: Severity::Error,
    summary: "The skill is Disabled.",
    why: "A Disabled skill neither runs nor compiles.",
    bad: example!(["# Status: Disabled"] r#"emit(text="Open.")"#),
    good: example!(["# Status: Draft"] r#"emit(text="Open.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    if facts.skill.headers.status == Status::Disabled {
        let remedy = "To use it again, set `# Status: Draft` and have it approved.";
        report.add(facts.header_span("Status"), "this skill is Disabled", remedy);
    }
}
