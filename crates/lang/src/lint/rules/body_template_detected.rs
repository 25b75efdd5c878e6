use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule};
use crate::tree::OutputKind;

pub(super) const RULE: Rule = Rule {
    id: "body-template-detected",
    severity: Severity::Info,
    summary: "The skill has body text without a single reference.",
    why: "Text outside the targets is the skill's output. Fixed text there is often a remark that lacks its `#`.",
    bad: "Counts the stock.\nmain:\n    $set N = 3\ndefault: main",
    good: "# Counts the stock.\nmain:\n    $set N = 3\ndefault: main",
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let headers = &facts.skill.headers;
    let is_meant = headers.is_data || headers.outputs.iter().any(|output| output.kind != OutputKind::None);
    if let Some(body) = facts.skill.template.as_ref().filter(|body| !is_meant && body.as_fixed().is_some()) {
        let remedy = "If it is a remark, start its lines with `#`. If it is the output, say so with `# Output: text`.";
        report.add(body.span, "this fixed text is the skill's output", remedy);
    }
}
