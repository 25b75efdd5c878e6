use crate::lint::Severity;
use crate::lint::arguments::argument;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "missing-required-connector-arg",
    severity: Severity::Warning,
    summary: "A call lacks an argument that the tool's schema requires.",
    why: "The tool will most likely refuse the call.",
    bad: example!("$ depot.count -> N"),
    good: example!(r#"$ depot.count item="bolt" -> N"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for call in facts.tool_calls() {
        let Some(required) = installation.tool(call).and_then(|tool| tool.input_schema["required"].as_array()) else {
            continue;
        };
        for name in required.iter().filter_map(|name| name.as_str()).filter(|name| argument(call, name).is_none()) {
            report.add(
                call.tool.span,
                format!("`{}` requires `{name}=`", call.label()),
                format!("Add `{name}=…` to the call."),
            );
        }
    }
}
