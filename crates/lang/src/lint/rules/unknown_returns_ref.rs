use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unknown-returns-ref",
    severity: Severity::Error,
    summary: "`# Returns:` lists a variable that nothing binds.",
    why: "The caller would never receive it.",
    bad: example!(["# Returns: SUM"] "$set TOTAL = 3"),
    good: example!(["# Returns: TOTAL"] "$set TOTAL = 3"),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let excused = facts.names_in_broken_lines();
    for (var, _) in &facts.returns {
        if !facts.is_declared(var.slot) && !excused.contains(var.name.as_str()) {
            let remedy = format!(
                "{}Bind it with `$set {1} = …` or `-> {1}`, or take it off the list.",
                report.near(&var.name, facts.bound_names()),
                var.name
            );
            report.add(var.span, format!("`{}` is returned, but nothing binds it", var.name), remedy);
        }
    }
}
