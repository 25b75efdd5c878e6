use crate::lint::Severity;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::ProblemKind;

pub(super) const RULE: Rule = Rule {
    id: "indentation",
    severity: Severity::Error,
    summary: "A block is indented with tabs, unevenly or not at all.",
    why: "Indentation decides which ops a condition or a loop governs, so it has to read the same to a person as \
        to the parser.",
    bad: example!(r#"emit(text="One.")"#, r#"  emit(text="Two.")"#),
    good: example!(r#"emit(text="One.")"#, r#"emit(text="Two.")"#),
    check: Check::Parser(ProblemKind::Indentation),
};
