use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::suggest::excerpt;
use crate::tree::TriggerSource;

pub(super) const RULE: Rule = Rule {
    id: "invalid-cron",
    severity: Severity::Error,
    summary: "A cron trigger is malformed or can never fire.",
    why: "The skill would wait for a time that never comes.",
    bad: example!(["# Status: Approved", "# Triggers: cron: 61 8 * * *"] r#"emit(text="Open.")"#),
    good: example!(["# Status: Approved", "# Triggers: cron: 0 8 * * MON-FRI"] r#"emit(text="Open.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for trigger in facts.skill.headers.triggers.iter().filter(|trigger| trigger.source == TriggerSource::Cron) {
        if report.has_room()
            && let Err(reason) = crate::cron::check(&trigger.name.text)
        {
            let remedy =
                "Write minute, hour, day of month, month and day of week, as in `0 8 * * MON-FRI`, or `@daily`.";
            report.add(
                trigger.name.span,
                format!("`{}` is not a schedule: {reason}", excerpt(&trigger.name.text)),
                remedy,
            );
        }
    }
}
