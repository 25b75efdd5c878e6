use crate::lint::Severity;
use crate::lint::facts::{Append, Facts, Origin, State};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "foreach-local-accumulator-target",
    severity: Severity::Error,
    summary: "`$append` builds a value that its loop throws away.",
    why: "A variable first bound inside a loop is gone after each iteration. That is fine only if the iteration \
        itself reads it.",
    bad: example!("foreach ITEM in [bolt, nut]:", "    $set SEEN = []", "    $append SEEN ${ITEM}"),
    good: example!("$set SEEN = []", "foreach ITEM in [bolt, nut]:", "    $append SEEN ${ITEM}"),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    // An inlined skill can read the variable, and a host can have bound it.
    if !facts.is_sound || facts.inlines() || facts.skill.headers.is_data {
        return;
    }
    for Append { var, state, .. } in &facts.appends {
        if matches!(state, State::Bound { origin: Origin::Set(_), ends_with_loop: true })
            && !facts.variables[var.slot].is_read_in_its_loop
        {
            let message = format!("`{}` starts anew in each iteration and is dropped unread", var.name);
            report.add(var.span, message, format!("Move `$set {} = …` above the `foreach`.", var.name));
        }
    }
}
