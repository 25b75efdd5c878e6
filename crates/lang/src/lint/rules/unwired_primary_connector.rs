use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::{Report, listed};
use crate::lint::rule::{Check, Rule, example};
use crate::manifest::PRIMARY_CONNECTOR;

pub(super) const RULE: Rule = Rule {
    id: "unwired-primary-connector",
    severity: Severity::Error,
    summary: "A call names no connector, and its tool is not built in.",
    why: "Such a call goes to the connector named `primary`, and there is none.",
    bad: example!("$ stock -> STOCK"),
    good: example!("$ depot.stock -> STOCK"),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for call in facts.tool_calls().filter(|call| call.connector.is_none() && call.builtin().is_none()) {
        if installation.connector(call).is_some() {
            continue;
        }
        let tool = &call.tool.text;
        let remedy = match installation.environment.connectors().iter().find(|connector| connector.tool(tool).is_some())
        {
            Some(connector) => format!("Write `$ {}.{tool}`.", connector.name),
            None => format!(
                "{}Write `$ CONNECTOR.TOOL`. Configured: {}.",
                report.near(tool, Builtin::ALL.map(Builtin::name).into_iter().chain(["json_parse", "execute_skill"])),
                listed(installation.connector_names()),
            ),
        };
        report.add(
            call.tool.span,
            format!("`{tool}` is not built in, and there is no `{PRIMARY_CONNECTOR}` connector"),
            remedy,
        );
    }
}
