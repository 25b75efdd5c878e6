use crate::lint::Severity;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::ProblemKind;

pub(super) const RULE: Rule = Rule {
    id: "malformed-op-grammar",
    severity: Severity::Error,
    summary: "An op lacks a part or has one that it does not take.",
    why: "A misspelt argument or an unclosed string would otherwise change what the op does.",
    bad: example!(r#"emit(txt="Open.")"#),
    good: example!(r#"emit(text="Open.")"#),
    check: Check::Parser(ProblemKind::MalformedOp),
};
