use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unparsed-json-field-access",
    severity: Severity::Info,
    summary: "`json_parse` is used as a filter.",
    why: "It is an op. What follows a reference's closing brace is text, so a field has to be named inside the \
        braces.",
    bad: example!(["# Vars: RAW"] r#"emit(text="${RAW|json_parse}.name")"#),
    good: example!(["# Vars: RAW"] "$ json_parse ${RAW} -> PARSED", r#"emit(text="${PARSED.name}")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for reference in facts.uses.iter().map(|it| it.reference) {
        if reference.filters.iter().any(|call| call.name.text == "json_parse") {
            let remedy = format!(
                "Write `$ json_parse ${{{}}} -> PARSED` first, and then `${{PARSED.field}}`.",
                reference.var.name
            );
            report.add(reference.span, "`json_parse` is an op, not a filter", remedy);
        }
    }
}
