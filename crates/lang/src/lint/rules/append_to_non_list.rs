use crate::lint::Severity;
use crate::lint::facts::{Append, Facts, Origin};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::suggest::excerpt;

pub(super) const RULE: Rule = Rule {
    id: "append-to-non-list",
    severity: Severity::Error,
    summary: "`$append` is used on a number, a boolean, null or an object.",
    why: "It adds an item to a list or joins text, and fails on anything else.",
    bad: example!("$set ITEMS = 0", r#"$append ITEMS "bolt""#),
    good: example!("$set ITEMS = []", r#"$append ITEMS "bolt""#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for Append { var, state, .. } in &facts.appends {
        if let Some(Origin::Set(value)) = state.origin().filter(|_| !facts.variables[var.slot].may_grow) {
            let name = &var.name;
            let message =
                format!("`{name}` is `{}`, which is neither a list nor text", excerpt(facts.source(value.span())));
            report.add(var.span, message, format!("Start it with `$set {name} = []` or `$set {name} = \"\"`."));
        }
    }
}
