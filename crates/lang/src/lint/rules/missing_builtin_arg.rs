use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::arguments::argument;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::suggest::nearest;

pub(super) const RULE: Rule = Rule {
    id: "missing-builtin-arg",
    severity: Severity::Error,
    summary: "A built-in tool lacks an argument that it requires.",
    why: "The call cannot succeed.",
    bad: example!("$ llm maxTokens=50 -> ANSWER"),
    good: example!(r#"$ llm prompt="Name a colour." maxTokens=50 -> ANSWER"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for call in facts.tool_calls() {
        let Some(builtin) = call.builtin() else { continue };
        for name in builtin.required().iter().filter(|name| argument(call, name).is_none()) {
            let given = call.arguments.iter().map(|argument| argument.name.text.as_str());
            // `unknown-builtin-arg` has the misspelling as an error already.
            if !matches!(builtin, Builtin::Llm | Builtin::DataRead) && nearest(name, given).is_some() {
                continue;
            }
            report.add(
                call.tool.span,
                format!("`{}` needs `{name}=`", builtin.name()),
                format!("Add `{name}=\"…\"` to the call."),
            );
        }
    }
}
