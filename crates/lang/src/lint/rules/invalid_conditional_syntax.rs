use crate::lint::Severity;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::ProblemKind;

pub(super) const RULE: Rule = Rule {
    id: "invalid-conditional-syntax",
    severity: Severity::Error,
    summary: "A condition is not one that the language has.",
    why: "Conditions compare values, test membership, and combine with `and`, `or` and `not`. Anything more is a \
        filter's or a tool's job.",
    bad: example!(["# Vars: LOG"] r#"if ${LOG} =~ "full":"#, r#"    emit(text="Disk full.")"#),
    good: example!(["# Vars: LOG"] r#"if ${LOG|contains:"full"}:"#, r#"    emit(text="Disk full.")"#),
    check: Check::Parser(ProblemKind::InvalidCondition),
};
