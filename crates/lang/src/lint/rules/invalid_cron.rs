use crate::cron;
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
    why: "The skill would wait for a time that never comes. The first ten such triggers are listed.",
    bad: example!(["# Status: Approved", "# Triggers: cron: 61 8 * * *"] r#"emit(text="Open.")"#),
    good: example!(["# Status: Approved", "# Triggers: cron: 0 8 * * MON-FRI"] r#"emit(text="Open.")"#),
    check: Check::Text(check),
};

/// To learn that a date never comes takes a search through many years.
const LISTED: usize = 10;

fn check(facts: &Facts, report: &mut Report) {
    let schedules = facts.skill.headers.triggers.iter().filter(|trigger| trigger.source == TriggerSource::Cron);
    let invalid = schedules.filter_map(|trigger| Some((&trigger.name, cron::check(&trigger.name.text).err()?)));
    for (name, reason) in invalid.take(LISTED) {
        let remedy = "Write minute, hour, day of month, month and day of week, as in `0 8 * * MON-FRI`, or `@daily`.";
        report.add(name.span, format!("`{}` is not a schedule: {reason}", excerpt(&name.text)), remedy);
    }
}
