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
        let remedy = match name.text.as_str() {
            "count" | "len" | "size" => "Write `|length`.".to_owned(),
            "map" | "get" => r#"Write `|pluck:"field"`."#.to_owned(),
            "filter" | "select" => r#"Write `|where:"field=value"`."#.to_owned(),
            "default" | "or" => r#"Write `|fallback:"value"`."#.to_owned(),
            "plus" | "minus" | "sub" | "subtract" | "inc" => r#"Write `|add:"1"`, or `|add:"-1"`."#.to_owned(),
            "reverse" => r#"For falling order, write `|sort:"-"` or `|sort:"-field"`."#.to_owned(),
            other => {
                let names = FILTERS.each_ref().map(|info| info.name);
                format!("{}The filters are {}.", report.near(other, names), names.join(", "))
            }
        };
        report.add(name.span, format!("there is no filter `{}`", name.text), remedy);
    }
}
