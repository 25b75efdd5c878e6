use crate::filter::FILTERS;
use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unknown-filter",
    severity: Severity::Error,
    summary: "A reference uses a filter that does not exist.",
    why: "The set of filters is closed. Any other transformation is a tool's job.",
    bad: example!(["# Vars: NOTE"] r#"emit(text="${NOTE|trimm}")"#),
    good: example!(["# Vars: NOTE"] r#"emit(text="${NOTE|trim}")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for name in facts.filters().filter(|call| call.filter.is_none()).map(|call| &call.name) {
        let remedy = report.choices(&name.text, "The filters are", FILTERS.iter().map(|info| info.name));
        report.add(name.span, format!("there is no filter `{}`", name.text), remedy);
    }
}
