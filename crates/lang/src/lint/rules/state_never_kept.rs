use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::STATE;

pub(super) const RULE: Rule = Rule {
    id: "state-never-kept",
    severity: Severity::Warning,
    summary: "`${STATE.NAME}` reads a variable that the skill never keeps.",
    why: "Only `$set NAME = … scope=skill-local` puts it there, so every run would take itself for the first.",
    bad: example!(r#"$set RUNS = ${STATE.RUNS|fallback:"0"|add:"1"}"#),
    good: example!(r#"$set RUNS = ${STATE.RUNS|fallback:"0"|add:"1"} scope=skill-local"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let mut reads = facts.uses.iter().map(|it| it.reference).filter(|it| it.var.slot == STATE).peekable();
    if reads.peek().is_none() || !facts.skill.has_state_variable() {
        return;
    }
    let kept: std::collections::BTreeSet<&str> =
        facts.ops.iter().filter_map(|op| Some(op.keeps()?.name.as_str())).collect();
    for reference in reads {
        let name = reference.path.first().map_or("NAME", |name| name.as_str());
        if if reference.path.is_empty() { kept.is_empty() } else { !kept.contains(name) } {
            let remedy =
                format!("{}Write `$set {name} = … scope=skill-local`.", report.near(name, kept.iter().copied()));
            report.add(
                reference.span,
                format!("nothing keeps `{}` between runs", facts.source(reference.span)),
                remedy,
            );
        }
    }
}
