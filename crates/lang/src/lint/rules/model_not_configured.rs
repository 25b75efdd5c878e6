use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::arguments::calls_of;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "model-not-configured",
    severity: Severity::Warning,
    summary: "`llm` is called, but the installation has no model.",
    why: "The call fails until the operator configures one. The example assumes an installation without one.",
    bad: example!(r#"$ llm prompt="Greet Ada." -> GREETING"#),
    good: example!(r#"$set GREETING = "Hello, Ada.""#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    if let Some(call) = calls_of(facts, Builtin::Llm).next().filter(|_| installation.environment.model().is_none()) {
        let remedy = "The operator sets `substrate.local_model` in `connectors.json`.";
        report.add(call.tool.span, "no model is configured for `llm`", remedy);
    }
}
