use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "space-separated-vars",
    severity: Severity::Warning,
    summary: "`# Vars:` has names with spaces between them.",
    why: "They make one input, whose name no reference can spell.",
    bad: example!(["# Vars: TOWN ZONE"] r#"emit(text="Open.")"#),
    good: example!(["# Vars: TOWN, ZONE"] r#"emit(text="Open.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for var in facts.skill.headers.inputs.iter().map(|input| &input.var) {
        if var.name.contains(char::is_whitespace) {
            let remedy =
                format!("Put commas between them: `{}`.", var.name.split_whitespace().collect::<Vec<_>>().join(", "));
            report.add(var.span, format!("`{}` declares one input, not several", var.name), remedy);
        }
    }
}
