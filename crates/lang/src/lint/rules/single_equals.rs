use crate::lint::Severity;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::ProblemKind;

pub(super) const RULE: Rule = Rule {
    id: "single-equals",
    severity: Severity::Error,
    summary: "A condition has `=` where it needs `==`.",
    why: "`=` gives a value to a variable or an argument, and never compares.",
    bad: example!(["# Vars: DAY"] r#"if ${DAY} = "Sunday":"#, r#"    emit(text="Closed.")"#),
    good: example!(["# Vars: DAY"] r#"if ${DAY} == "Sunday":"#, r#"    emit(text="Closed.")"#),
    check: Check::Parser(ProblemKind::SingleEquals),
};
