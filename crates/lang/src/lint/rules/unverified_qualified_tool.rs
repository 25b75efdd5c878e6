use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unverified-qualified-tool",
    severity: Severity::Info,
    summary: "A connector does not list the tool, or could not be asked.",
    why: "A server's tools can change, so only the call will tell whether it has this one.",
    bad: example!("$ depot.stocks -> STOCK"),
    good: example!("$ depot.stock -> STOCK"),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for call in facts.tool_calls() {
        let tool = &call.tool.text;
        let Some(connector) = installation.connector(call).filter(|it| it.allows(tool) && it.tool(tool).is_none())
        else {
            continue;
        };
        let (message, remedy) = match &connector.tools {
            Some(tools) => {
                let names = tools.iter().map(|it| it.name.as_str()).filter(|name| connector.allows(name));
                (format!("`{}` does not list a tool `{tool}`", connector.name), report.choices(tool, "It lists", names))
            }
            None => (
                format!("the tools of `{}` are not known, so `{tool}` and its arguments are unchecked", connector.name),
                "See that the connector starts; `runtime_capabilities` shows its tools.".to_owned(),
            ),
        };
        report.add(call.tool.span, message, remedy);
    }
}
