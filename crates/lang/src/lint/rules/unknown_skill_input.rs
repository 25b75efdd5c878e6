use crate::lint::arguments::child_inputs;
use crate::lint::facts::Facts;
use crate::lint::installation::{Installation, child_name};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::lint::{Severity, StoredSkill};

pub(super) const RULE: Rule = Rule {
    id: "unknown-skill-input",
    severity: Severity::Warning,
    summary: "`execute_skill` passes an input that the child does not declare.",
    why: "The child refuses to run, so that a misspelt name cannot silently leave a default in place.",
    bad: example!(r#"execute_skill(name="greet", inputs={"WHO": "Ada", "TONE": "warm"})"#),
    good: example!(r#"execute_skill(name="greet", inputs={"WHO": "Ada"})"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for (_, action) in facts.actions() {
        let (Some((name, _)), Some(passed)) = (child_name(action), child_inputs(action)) else { continue };
        let is_closed = |child: &&StoredSkill| child.skill.body.as_ref().is_none_or(|body| !body.takes_any_input());
        let Some(child) = installation.child(name).filter(is_closed) else { continue };
        let declared = || child.skill.headers.inputs.iter().map(|input| input.var.name.as_str());
        for (input, span) in passed.names.into_iter().filter(|(input, _)| !declared().any(|it| it == *input)) {
            let remedy = report.choices(input, "Its inputs:", declared());
            report.add(span, format!("`{name}` has no input `{input}`, so it refuses to run"), remedy);
        }
    }
}
