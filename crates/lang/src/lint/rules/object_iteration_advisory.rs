use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::facts::{Facts, Place};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::suggest::excerpt;
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "object-iteration-advisory",
    severity: Severity::Info,
    summary: "A loop runs over a tool's whole result.",
    why: "Many tools wrap their list in an object, and `data_read` always does.",
    bad: example!("$ depot.stock -> STOCK", "foreach ROW in ${STOCK}:", r#"    emit(text="${ROW}")"#),
    good: example!("$ depot.stock -> STOCK", "foreach ROW in ${STOCK.rows}:", r#"    emit(text="${ROW}")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for it in facts.uses.iter().filter(|it| it.place == Place::LoopItems && it.reference.is_plain()) {
        let Some(Action::Tool(call)) = it.action() else { continue };
        let name = &it.reference.var.name;
        let (message, remedy) = match call.builtin() {
            Some(Builtin::Llm) => continue,
            Some(Builtin::DataRead) => {
                (format!("`{name}` is an object, not a list"), format!("Write `${{{name}.items}}`."))
            }
            _ => (
                format!("`{name}` is the whole result of `{}`, which may not be a list", excerpt(&call.label())),
                format!("If the list is in a field, name it, as in `${{{name}.items}}`."),
            ),
        };
        report.add(it.reference.span, message, remedy);
    }
}
