use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unknown-template-reference",
    severity: Severity::Warning,
    summary: "`# Templates:` names a skill that is not stored.",
    why: "The agent that receives the output would be pointed to nothing.",
    bad: example!(["# Output: agent: clerk", "# Templates: house-styel"] r#"emit(text="Restocked.")"#),
    good: example!(["# Output: agent: clerk", "# Templates: house-style"] r#"emit(text="Restocked.")"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for name in &facts.skill.headers.templates {
        if report.has_room() && installation.environment.stored(&name.text).is_none() {
            let remedy =
                format!("{}Store that skill, or take it off the list.", installation.near_stored(&name.text, report));
            report.add(name.span, format!("there is no stored skill `{}`", name.text), remedy);
        }
    }
}
