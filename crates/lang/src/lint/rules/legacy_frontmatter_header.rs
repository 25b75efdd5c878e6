use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::suggest::excerpt;

pub(super) const RULE: Rule = Rule {
    id: "legacy-frontmatter-header",
    severity: Severity::Warning,
    summary: "A header has a name that is no longer read.",
    why: "`# Delivery-context:` is now `# Event-type:`. The old line is a comment.",
    bad: example!(["# Output: agent: clerk", "# Delivery-context: restock"] r#"emit(text="Restocked.")"#),
    good: example!(["# Output: agent: clerk", "# Event-type: restock"] r#"emit(text="Restocked.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for line in facts.skill.headers.lines.iter().filter(|line| line.is("Delivery-context")) {
        let remedy = format!("Write `# Event-type: {}`.", excerpt(facts.source(line.value)));
        report.add(line.key.span, "`# Delivery-context:` is no longer read", remedy);
    }
}
