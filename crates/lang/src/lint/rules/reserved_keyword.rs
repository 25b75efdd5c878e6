use crate::lint::Severity;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::ProblemKind;

pub(super) const RULE: Rule = Rule {
    id: "reserved-keyword",
    severity: Severity::Error,
    summary: "A reserved word names a skill, a target or a variable.",
    why: "Words such as `if`, `for` and `default` belong to the language. Case counts, so `DEFAULT` is free.",
    bad: example!(r#"$set match = "yes""#),
    good: example!(r#"$set MATCH = "yes""#),
    check: Check::Parser(ProblemKind::ReservedKeyword),
};
