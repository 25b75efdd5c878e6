use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::arguments::report_unknown;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unknown-llm-arg",
    severity: Severity::Warning,
    summary: "`llm` is given an argument that it does not take.",
    why: "The call fails rather than ignore it. A provider's own options are not passed through.",
    bad: example!(r#"$ llm prompt="Name a colour." max_tokens=5 -> ANSWER"#),
    good: example!(r#"$ llm prompt="Name a colour." maxTokens=5 -> ANSWER"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    report_unknown(facts, Builtin::Llm, report);
}
