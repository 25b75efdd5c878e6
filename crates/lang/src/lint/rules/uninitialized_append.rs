use crate::lint::Severity;
use crate::lint::facts::{Append, Facts, State};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "uninitialized-append",
    severity: Severity::Error,
    summary: "`$append` comes before the variable has a value.",
    why: "The first value decides whether it adds an item to a list or joins text.",
    bad: example!(r#"$append ITEMS "bolt""#),
    good: example!("$set ITEMS = []", r#"$append ITEMS "bolt""#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let excused = facts.names_in_broken_lines();
    for Append { var, state, .. } in &facts.appends {
        let is_unset = match state {
            State::Unbound | State::Gone(_) => true,
            State::Unknown => {
                !(facts.is_bound(var.slot) || facts.skill.headers.is_data || excused.contains(var.name.as_str()))
            }
            State::Bound { .. } => false,
        };
        if is_unset {
            let (name, near) = (&var.name, report.near(&var.name, facts.bound_names()));
            let remedy = format!(
                "{near}Start it with `$set {name} = []` for a list or `$set {name} = \"\"` for text, above any loop."
            );
            report.add(var.span, format!("`{name}` has no value here to append to"), remedy);
        }
    }
}
