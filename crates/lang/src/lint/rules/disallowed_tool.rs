use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "disallowed-tool",
    severity: Severity::Error,
    summary: "A tool is not in its connector's `allowed_tools`.",
    why: "The gate refuses the call.",
    bad: example!(r#"$ mail.send to="ops" -> SENT"#),
    good: example!(r#"$ mail.search query="ops" -> FOUND"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for call in facts.tool_calls() {
        let Some(connector) = installation.connector(call).filter(|it| !it.allows(&call.tool.text)) else { continue };
        let choices =
            report.choices(&call.tool.text, "Allowed:", connector.allowed_tools.iter().flatten().map(String::as_str));
        let remedy = format!("{choices} The operator can add it to `allowed_tools` in `connectors.json`.");
        report.add(call.tool.span, format!("`{}` may not be called on `{}`", call.tool.text, connector.name), remedy);
    }
}
