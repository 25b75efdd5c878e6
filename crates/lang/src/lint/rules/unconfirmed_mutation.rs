use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::{Action, OutputKind};

pub(super) const RULE: Rule = Rule {
    id: "unconfirmed-mutation",
    severity: Severity::Warning,
    summary: "An op changes something without `approved=` or `# Autonomous: true`.",
    why: "The gate refuses it. Mutations are file, data and skill writes, bash scripts, HTTP methods other than GET and HEAD, destructive programs such \
        as `rm`, and the tools that their name, their annotations or the operator mark as such.",
    bad: example!("$ depot.delete_row id=4"),
    good: example!(r#"$ depot.delete_row id=4 approved="the row is a duplicate""#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    let headers = &facts.skill.headers;
    if headers.autonomous {
        return;
    }
    for (span, call) in facts.calls.iter().filter(|(_, call)| call.approved.is_none()) {
        let connector_tool = match &call.action {
            Action::Tool(tool) => installation.connector(tool).map(|connector| (connector, tool)),
            _ => None,
        };
        let mutates = connector_tool.map_or_else(
            || call.action.looks_mutating(),
            |(connector, tool)| installation.environment.mutates(&connector.name, &tool.tool.text),
        );
        if mutates {
            let name = match &call.action {
                Action::Tool(tool) => tool.label(),
                Action::Shell(shell) => shell.binary().unwrap_or("shell").to_owned(),
                Action::Http(http) => http.fixed_method().unwrap_or_else(|| "http".to_owned()),
                _ => "file_write".to_owned(),
            };
            let remedy = "Add `approved=\"the reason\"` to the op, or `# Autonomous: true` for the whole skill.";
            report.add(*span, format!("`{name}` counts as a mutation and is not confirmed, so it is refused"), remedy);
        }
    }
    for output in headers.outputs.iter().filter(|output| output.kind == OutputKind::File) {
        let remedy = "Add `# Autonomous: true`, or write the file with `file_write(…, approved=\"the reason\")`.";
        report.add(output.span, "writing the output to a file is not confirmed, so it is refused", remedy);
    }
}
