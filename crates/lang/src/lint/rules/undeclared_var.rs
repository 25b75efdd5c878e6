use crate::lint::Severity;
use crate::lint::facts::{Facts, Place, State};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "undeclared-var",
    severity: Severity::Error,
    summary: "An op refers to a variable that nothing binds.",
    why: "Variables come from `# Vars:`, `# Requires:`, `$set`, `-> NAME` and `foreach`. `ERROR_CONTEXT` exists \
        only in a target's `else:` block. A reference with `|fallback:` may name anything, and so may a `# Type: \
        data` skill, which sees the variables of the skill that inlines it.",
    bad: example!(["# Vars: TOTAL"] r#"emit(text="${TOTL} in stock")"#),
    good: example!(["# Vars: TOTAL"] r#"emit(text="${TOTAL} in stock")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for it in facts.undeclared().filter(|it| it.place != Place::BodyText) {
        let var = &it.reference.var;
        let remedy = match it.place {
            Place::Script => {
                format!("{} For bash's own variable, write `$${{{}}}`.", facts.mend_variable(var, report), var.name)
            }
            _ => facts.mend_variable(var, report),
        };
        report.add(var.span, format!("there is no variable `{}`", var.name), remedy);
    }
    for it in facts.uses.iter().filter(|it| matches!(it.state, State::Unbound) && it.needs_a_value()) {
        let var = &it.reference.var;
        if var.name == "ERROR_CONTEXT" {
            let remedy = "Move this into an `else:` block, which follows a target's ops and is not indented.";
            report.add(var.span, "`ERROR_CONTEXT` exists only while a target's error is handled", remedy);
        }
    }
}
