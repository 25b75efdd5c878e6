use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Argument;

pub(super) const RULE: Rule = Rule {
    id: "unknown-connector-arg",
    severity: Severity::Warning,
    summary: "A call has an argument that the tool's schema does not list.",
    why: "The tool may refuse the call, or ignore the argument without a word.",
    bad: example!(r#"$ depot.count item="bolt" shelve=4 -> N"#),
    good: example!(r#"$ depot.count item="bolt" shelf=4 -> N"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for call in facts.tool_calls() {
        let Some(schema) = installation.tool(call).map(|tool| &tool.input_schema) else { continue };
        let is_open = schema["additionalProperties"] == true
            || schema["additionalProperties"].is_object()
            || schema["patternProperties"].is_object();
        let Some(properties) = schema["properties"].as_object().filter(|_| !is_open) else { continue };
        for Argument { name, .. } in call.arguments.iter().filter(|it| !properties.contains_key(it.name.text.as_str()))
        {
            let remedy = report.choices(&name.text, "Its arguments:", properties.keys().map(String::as_str));
            report.add(name.span, format!("`{}` has no argument `{}`", call.label(), name.text), remedy);
        }
    }
}
