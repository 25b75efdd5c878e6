use crate::builtin::Builtin;
use crate::filter::Filter;
use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "remote-result-needs-parse",
    severity: Severity::Info,
    summary: "`|length` is taken of a tool's whole result.",
    why: "If the tool answers in prose, that counts characters and not items. If it answers with an object, the op \
        fails.",
    bad: example!("$ depot.stock -> STOCK", r#"emit(text="${STOCK|length} rows")"#),
    good: example!("$ depot.stock -> STOCK", r#"emit(text="${STOCK.rows|length} rows")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for it in &facts.uses {
        let counts = it.reference.filters.first().is_some_and(|call| call.filter == Some(Filter::Length));
        if counts
            && it.reference.path.is_empty()
            && matches!(it.action(), Some(Action::Tool(call)) if call.builtin() != Some(Builtin::Llm))
        {
            let name = &it.reference.var.name;
            let remedy = format!("If the list is in a field, name it, as in `${{{name}.items|length}}`.");
            report.add(
                it.reference.span,
                format!("this counts items only if the tool's result `{name}` is a list"),
                remedy,
            );
        }
    }
}
