use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unknown-connector",
    severity: Severity::Error,
    summary: "A call names a connector that is not configured.",
    why: "Connectors are the operator's to add, in `connectors.json`.",
    bad: example!("$ depots.stock -> STOCK"),
    good: example!("$ depot.stock -> STOCK"),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for call in facts.tool_calls().filter(|call| installation.connector(call).is_none()) {
        if let Some(name) = call.connector.as_ref().filter(|name| Builtin::named(&name.text).is_none()) {
            let choices = report.choices(&name.text, "Configured:", installation.connector_names());
            let remedy = format!("{choices} The operator adds connectors in `connectors.json`.");
            report.add(name.span, format!("there is no connector `{}`", name.text), remedy);
        }
    }
}
