use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::facts::{Append, Facts};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "append-structured-to-string",
    severity: Severity::Info,
    summary: "A whole result is appended to text.",
    why: "A list or an object becomes its JSON text there, which is rarely what a reader should see.",
    bad: example!(r#"$set NOTE = """#, "$ depot.stock -> STOCK", "$append NOTE ${STOCK}"),
    good: example!(r#"$set NOTE = """#, "$ depot.stock -> STOCK", "$append NOTE ${STOCK.summary}"),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for Append { var, state, value } in &facts.appends {
        let Some(value) = value.filter(|value| value.reference.is_plain() && state.literal().is_some()) else {
            continue;
        };
        let may_be_structured = value.action().is_some_and(|action| match action {
            Action::Tool(call) => call.builtin() != Some(Builtin::Llm),
            other => matches!(other, Action::JsonParse(_) | Action::ExecuteSkill { .. }),
        });
        if may_be_structured {
            let name = &value.reference.var.name;
            let remedy =
                format!("Append a field, as in `${{{name}.field}}`, or write `${{{name}|json}}` if you mean JSON.");
            report.add(
                value.reference.span,
                format!("`{name}` may be a list or an object, and `{}` is text", var.name),
                remedy,
            );
        }
    }
}
