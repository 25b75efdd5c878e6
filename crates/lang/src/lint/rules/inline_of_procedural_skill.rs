use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::{Installation, child_name};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "inline-of-procedural-skill",
    severity: Severity::Error,
    summary: "`inline` names a skill that is not `# Type: data`.",
    why: "`inline` brings in text. A skill that does things is run with `execute_skill`.",
    bad: example!(r#"inline(skill="greet")"#),
    good: example!(r#"inline(skill="house-style")"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    let inlines = facts.actions().filter(|(_, action)| matches!(action, Action::Inline { .. }));
    for (name, expr) in inlines.filter_map(|(_, action)| child_name(action)) {
        if installation.child(name).is_some_and(|child| !child.skill.headers.is_data) {
            let remedy = format!(
                "Write `execute_skill(name=\"{name}\") -> R`, or give that skill `# Type: data` if it is only text."
            );
            report.add(expr.span(), format!("`{name}` is not a data skill, so it cannot be inlined"), remedy);
        }
    }
}
