use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::{Installation, child_name};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Status;

pub(super) const RULE: Rule = Rule {
    id: "disabled-skill-reference",
    severity: Severity::Error,
    summary: "An op runs or inlines a Disabled skill.",
    why: "A Disabled skill is refused, whoever calls it.",
    bad: example!(r#"execute_skill(name="retired")"#),
    good: example!(r#"execute_skill(name="greet", WHO="Ada")"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for (name, expr) in facts.actions().filter_map(|(_, action)| child_name(action)) {
        if installation.child(name).is_some_and(|child| child.status == Status::Disabled) {
            report.add(
                expr.span(),
                format!("the skill `{name}` is Disabled"),
                "Use another skill, or have that one approved again.",
            );
        }
    }
}
