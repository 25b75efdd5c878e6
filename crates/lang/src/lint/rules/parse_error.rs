use crate::lint::Severity;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::ProblemKind;

pub(super) const RULE: Rule = Rule {
    id: "parse-error",
    severity: Severity::Error,
    summary: "A header, a target or an op does not parse.",
    why: "The parser goes on after each mistake, so one pass of lint lists them all.",
    bad: example!(["# Timeout: soon"] r#"emit(text="Open.")"#),
    good: example!(["# Timeout: 30"] r#"emit(text="Open.")"#),
    check: Check::Parser(ProblemKind::Syntax),
};
