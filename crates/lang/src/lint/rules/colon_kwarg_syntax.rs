use crate::lint::Severity;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::ProblemKind;

pub(super) const RULE: Rule = Rule {
    id: "colon-kwarg-syntax",
    severity: Severity::Error,
    summary: "An argument is written `name:value`.",
    why: "A colon belongs in objects and in `(fallback: …)`. Arguments take `=`.",
    bad: example!(r#"$ depot.count item:"bolt" -> N"#),
    good: example!(r#"$ depot.count item="bolt" -> N"#),
    check: Check::Parser(ProblemKind::ColonArgument),
};
