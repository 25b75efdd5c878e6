use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Caller;

pub(super) const RULE: Rule = Rule {
    id: "trigger-not-invocable",
    severity: Severity::Warning,
    summary: "The skill has a trigger that `# Invocable-By:` shuts out.",
    why: "Each run that the trigger starts is refused.",
    bad: example!(["# Status: Approved", "# Triggers: cron: @daily", "# Invocable-By: user"] r#"emit(text="Open.")"#),
    good: example!(["# Status: Approved", "# Triggers: cron: @daily", "# Invocable-By: user, trigger"] r#"emit(text="Open.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let headers = &facts.skill.headers;
    if !headers.triggers.is_empty() && !headers.admits(Caller::Trigger) {
        report.add(
            facts.header_span("Invocable-By"),
            "this leaves out the skill's own triggers",
            "Add `trigger` to it.",
        );
    }
}
