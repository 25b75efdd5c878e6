use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule};
use crate::span::Span;

pub(super) const RULE: Rule = Rule {
    id: "yaml-front-matter",
    severity: Severity::Warning,
    summary: "The file starts with YAML front matter.",
    why: "Headers are `# Key: value` lines. Anything between `---` lines is body text, and becomes the output.",
    bad: "---\nname: greet\n---\nHello at ${NOW}.",
    good: "# Description: Use for a greeting.\n\nHello at ${NOW}.",
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let Some(body) = facts.skill.template.as_ref().map(|template| template.span) else { return };
    let mut lines = facts.source(body).lines();
    if lines.next() == Some("---")
        && lines.next().is_some_and(|line| line.contains(": "))
        && lines.any(|it| it == "---")
    {
        let remedy = "Remove it, and write headers such as `# Skill: NAME` and `# Description: …`.";
        report.add(
            Span::new(body.start, body.start + 3),
            "this front matter is body text, so it is the output",
            remedy,
        );
    }
}
