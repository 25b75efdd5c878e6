use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::TriggerSource;

pub(super) const RULE: Rule = Rule {
    id: "schedule-needs-input",
    severity: Severity::Warning,
    summary: "A scheduled skill has an input without a default.",
    why: "A schedule gives no inputs, so each of its runs fails.",
    bad: example!(["# Status: Approved", "# Vars: TOWN", "# Triggers: cron: @daily"] r#"emit(text="${TOWN}")"#),
    good: example!(["# Status: Approved", "# Vars: TOWN=Oslo", "# Triggers: cron: @daily"] r#"emit(text="${TOWN}")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let headers = &facts.skill.headers;
    let is_scheduled = headers.triggers.iter().any(|trigger| trigger.source == TriggerSource::Cron);
    for input in headers.inputs.iter().filter(|input| is_scheduled && input.is_required()) {
        let name = &input.var.name;
        report.add(
            input.span,
            format!("a scheduled run has no value for `{name}`"),
            format!("Give it a default: `{name}=…`."),
        );
    }
}
