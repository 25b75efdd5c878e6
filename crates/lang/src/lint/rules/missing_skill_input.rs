use foldhash::HashSet;

use crate::lint::Severity;
use crate::lint::arguments::child_inputs;
use crate::lint::facts::Facts;
use crate::lint::installation::{Installation, child_name};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "missing-skill-input",
    severity: Severity::Warning,
    summary: "`execute_skill` leaves out an input that the child requires.",
    why: "A child sees none of its parent's variables, and refuses to run without an input that has no default.",
    bad: example!(r#"execute_skill(name="greet")"#),
    good: example!(r#"execute_skill(name="greet", inputs={"WHO": "Ada"})"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for (_, action) in facts.actions() {
        let (Some((name, expr)), Some(passed)) = (child_name(action), child_inputs(action)) else { continue };
        let Some(child) = installation.child(name).filter(|_| passed.is_complete) else { continue };
        let given: HashSet<_> = passed.names.iter().map(|(input, _)| *input).collect();
        let required = child.skill.headers.inputs.iter().filter(|input| input.is_required());
        for input in required.map(|input| input.var.name.as_str()).filter(|input| !given.contains(input)) {
            let remedy = format!("Pass it, as in `inputs={{\"{input}\": \"…\"}}`.");
            report.add(expr.span(), format!("`{name}` requires the input `{input}`"), remedy);
        }
    }
}
