use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::{Installation, child_name};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unknown-skill-reference",
    severity: Severity::Warning,
    summary: "An op runs or inlines a skill that is not stored.",
    why: "The op fails unless that skill is written before the run. It is no error, so that two skills can be \
        written in either order.",
    bad: example!(r#"execute_skill(name="great", WHO="Ada")"#),
    good: example!(r#"execute_skill(name="greet", WHO="Ada")"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    let own_name = facts.skill.headers.name.as_ref().map(|name| name.text.as_str());
    for (name, expr) in facts.actions().filter_map(|(_, action)| child_name(action)) {
        if installation.child(name).is_none() && Some(name) != own_name {
            let remedy = format!("{}Store that skill before this one runs.", installation.near_stored(name, report));
            report.add(expr.span(), format!("there is no stored skill `{name}`"), remedy);
        }
    }
}
