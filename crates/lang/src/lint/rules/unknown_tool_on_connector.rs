use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unknown-tool-on-connector",
    severity: Severity::Error,
    summary: "A built-in tool is called as a connector with a tool that it does not have.",
    why: "Each built-in tool does one thing and is called by its name alone.",
    bad: example!(r#"$ llm.summarize prompt="Sum up the day." -> SUMMARY"#),
    good: example!(r#"$ llm prompt="Sum up the day." -> SUMMARY"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    for call in facts.tool_calls().filter(|call| call.builtin().is_none() && installation.connector(call).is_none()) {
        if let Some(builtin) = call.connector.as_ref().and_then(|name| Builtin::named(&name.text)) {
            let (name, required) = (builtin.name(), builtin.required().join("=\"…\" "));
            report.add(
                call.tool.span,
                format!("`{name}` has no tool `{}`", call.tool.text),
                format!("Write `$ {name} {required}=\"…\"`."),
            );
        }
    }
}
