use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "state-shadowed",
    severity: Severity::Error,
    summary: "A skill that keeps state has a variable of its own named `STATE`.",
    why: "It hides what was kept, so every run would take itself for the first and overwrite that.",
    bad: example!(["# Vars: STATE=open"] "$set LAST = ${STATE} scope=skill-local"),
    good: example!(["# Vars: STAGE=open"] "$set LAST = ${STAGE} scope=skill-local"),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let Some(kept) = facts.ops.iter().find_map(|op| op.keeps()) else { return };
    if !facts.skill.has_state_variable() && !facts.skill.headers.is_data {
        let message = format!("`{}` is kept, but the skill's own variable `STATE` hides it from later runs", kept.name);
        report.add(kept.span, message, "Give that variable another name.");
    }
}
