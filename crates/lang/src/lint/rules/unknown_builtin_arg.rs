use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::arguments::report_unknown;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unknown-builtin-arg",
    severity: Severity::Error,
    summary: "`data_write`, `skill_read` or `skill_write` is given an argument that it does not take.",
    why: "The call fails rather than ignore it.",
    bad: example!(r#"$ data_write content="Low tide." tag=["sea"] approved="tide log""#),
    good: example!(r#"$ data_write content="Low tide." tags=["sea"] approved="tide log""#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for builtin in [Builtin::DataWrite, Builtin::SkillRead, Builtin::SkillWrite] {
        report_unknown(facts, builtin, report);
    }
}
