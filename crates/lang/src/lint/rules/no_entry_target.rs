use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "no-entry-target",
    severity: Severity::Error,
    summary: "`default:` names no target.",
    why: "A run starts from that target, so nothing would run.",
    bad: "main:\n    emit(text=\"Open.\")\ndefault: mian",
    good: example!(r#"emit(text="Open.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let skill = facts.skill;
    let is_empty = skill.targets.is_empty() && skill.template.is_none();
    if let Some(goal) = skill.goal.as_ref().filter(|goal| !is_empty && !facts.target_names.contains(goal.text.as_str()))
    {
        report.add(
            goal.span,
            format!("`default:` names `{}`, which is not a target", goal.text),
            facts.mend_target(goal, report),
        );
    }
}
