use crate::lint::Severity;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::ProblemKind;

pub(super) const RULE: Rule = Rule {
    id: "secret-dynamic-name",
    severity: Severity::Error,
    summary: "A secret's name is not spelt out.",
    why: "Whoever approves a skill must be able to see which secrets it reaches.",
    bad: example!(["# Vars: WHICH"] r#"shell(command="echo {{secret.${WHICH}}}")"#),
    good: example!(["# Requires: secret.DOOR"] r#"shell(command="echo {{secret.DOOR}}")"#),
    check: Check::Parser(ProblemKind::DynamicSecret),
};
