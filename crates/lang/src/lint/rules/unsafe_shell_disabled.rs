use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unsafe-shell-disabled",
    severity: Severity::Error,
    summary: "`unsafe=true` is used, but the operator has not enabled it.",
    why: "The gate refuses the op, and `(fallback:)` does not catch a refusal.",
    bad: example!(r#"shell(command="echo ready", unsafe=true, approved="status line")"#),
    good: example!(r#"shell(command="echo ready")"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for script in facts.scripts().filter(|_| !installation.environment.allows_unsafe_shell()) {
        let remedy = "Drop `unsafe=true` and run one program an op, or ask the operator to set \
            `SKILLSCRIPT_ENABLE_UNSAFE_SHELL=true`.";
        report.add(script.span, "this needs `unsafe=true`, which is not enabled here", remedy);
    }
}
