use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::span::Span;

pub(super) const RULE: Rule = Rule {
    id: "open-question",
    severity: Severity::Warning,
    summary: "A `# REVIEW:` comment is still there.",
    why: "`skillfile crystallize` leaves one wherever it could not tell where a value came from.",
    bad: example!("# REVIEW: The model chose this greeting.", r#"emit(text="Hello.")"#),
    good: example!(r#"emit(text="Hello.")"#),
    check: Check::Text(check),
};

const MARK: &str = "# REVIEW:";

fn check(facts: &Facts, report: &mut Report) {
    let text = &facts.skill.text;
    for (start, _) in text.match_indices(MARK).filter(|(start, _)| text[..*start].trim_end_matches(' ').ends_with('\n'))
    {
        let line = text[start..].lines().next().unwrap_or_default();
        let remedy = "Check that this holds for every request, and then remove the comment.";
        report.add(Span::new(start, start + MARK.len()), line[MARK.len()..].trim(), remedy);
    }
}
