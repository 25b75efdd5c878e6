use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "skill-name-collision",
    severity: Severity::Info,
    summary: "A different skill of this name is already stored.",
    why: "`skill_write` refuses to replace it unless it is told to.",
    bad: example!(["# Skill: greet"] r#"emit(text="Good day.")"#),
    good: example!(["# Skill: greet-formally"] r#"emit(text="Good day.")"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    let Some(name) = &facts.skill.headers.name else { return };
    if installation.environment.stored(&name.text).is_some_and(|stored| stored.skill.text != facts.skill.text) {
        let remedy = "Choose another name, or pass `overwrite=true` to `skill_write` to replace it.";
        report.add(name.span, format!("a skill `{}` is already stored, with other text", name.text), remedy);
    }
}
