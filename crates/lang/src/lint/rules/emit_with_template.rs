use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule};
use crate::tree::OutputKind;

pub(super) const RULE: Rule = Rule {
    id: "emit-with-template",
    severity: Severity::Info,
    summary: "The skill has both body text and `emit`.",
    why: "The body text is then the output, and emitted lines go only to the transcript.",
    bad: "${N} in stock.\nmain:\n    $set N = 3\n    emit(text=\"Order more.\")\ndefault: main",
    good: "${N} in stock. Order more.\nmain:\n    $set N = 3\ndefault: main",
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let outputs = &facts.skill.headers.outputs;
    let has_output = outputs.is_empty() || outputs.iter().any(|output| output.kind != OutputKind::None);
    if facts.skill.template.is_some()
        && has_output
        && let Some(emit) = facts.first_emit()
    {
        let remedy = "To have it in the output, `$set` a variable and use that in the body text.";
        report.add(emit.span, "this goes only to the transcript, because the body text is the output", remedy);
    }
}
