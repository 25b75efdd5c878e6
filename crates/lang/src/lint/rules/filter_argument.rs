use crate::filter::{FILTERS, Filter};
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
            (_, Some(test))
                if info.filter == Filter::Where && test.texts().next().is_some_and(|text| text.contains("==")) =>
            {
                report.add(
                    test.span,
                    "the second `=` counts as part of the value",
                    "Write one `=`, and no quotes around the value.",
                );
            }
            (_, Some(test))
                if info.filter == Filter::Where
                    && is_compound(&test.texts().map(|it| it.as_str()).collect::<String>()) =>
            {
                report.add(
                    test.span,
                    "all after the first test counts as part of its value",
                    r#"Chain them, as in `|where:"state=open"|where:"qty>0"`."#,
                );
            }
            (None, Some(extra)) if info.filter != Filter::Sort => {
                let of_field = matches!(info.filter, Filter::Sum | Filter::Min | Filter::Max | Filter::Unique);
                let remedy = if of_field {
                    format!(r#"For a field, write `|pluck:"field"|{name}`."#)
                } else {
                    format!("Write `|{name}` alone.")
                };
                report.add(extra.span, format!("the filter `{name}` takes no argument"), remedy);
            }
            _ => {}
        }
    }
}

fn is_compound(test: &str) -> bool {
    [" and ", " or ", ",", "&&", "||"]
        .iter()
        .filter_map(|joint| test.split_once(joint))
        .any(|(_, rest)| rest.contains(['=', '<', '>']))
}
