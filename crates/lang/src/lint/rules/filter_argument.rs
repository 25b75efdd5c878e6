use crate::filter::FILTERS;
use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "filter-argument",
    severity: Severity::Warning,
    summary: "A filter lacks its argument, or has one that it does not take.",
    why: "A missing argument counts as empty text, so `|head` gives nothing and `|contains` matches any text. An \
        extra one is ignored.",
    bad: example!(["# Vars: LOG"] r#"emit(text="${LOG|head}")"#),
    good: example!(["# Vars: LOG"] r#"emit(text="${LOG|head:"5"}")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for call in facts.filters() {
        let Some(info) = FILTERS.iter().find(|info| Some(info.filter) == call.filter) else { continue };
        let name = info.name;
        match (info.argument, &call.argument) {
            (Some(example), None) => {
                let remedy = format!("Write it as in `|{name}:\"{example}\"`, which gives {}.", info.summary);
                report.add(call.name.span, format!("the filter `{name}` needs an argument"), remedy);
            }
            (None, Some(extra)) => report.add(
                extra.span,
                format!("the filter `{name}` takes no argument"),
                format!("Write `|{name}` alone."),
            ),
            _ => {}
        }
    }
}
