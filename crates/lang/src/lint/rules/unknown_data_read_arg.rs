use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::arguments::report_unknown;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unknown-data-read-arg",
    severity: Severity::Warning,
    summary: "`data_read` is given an argument that it does not take.",
    why: "The call fails rather than return records that were not filtered as the author meant.",
    bad: example!(r#"$ data_read query="tide" top=5 -> FOUND"#),
    good: example!(r#"$ data_read query="tide" limit=5 -> FOUND"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    report_unknown(facts, Builtin::DataRead, report);
}
