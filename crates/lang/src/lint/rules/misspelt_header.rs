use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::suggest::nearest;
use crate::tree::HEADER_KEYS;

pub(super) const RULE: Rule = Rule {
    id: "misspelt-header",
    severity: Severity::Warning,
    summary: "A comment is very nearly a header.",
    why: "A `# Key: value` line with an unknown key is a comment, so it has no effect.",
    bad: example!(["# Timout: 30"] r#"emit(text="Open.")"#),
    good: example!(["# Timeout: 30"] r#"emit(text="Open.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    /// No longer key is near a header, and most comments with a colon are spared the search.
    const LONGEST_MISS: usize = 14;
    for line in facts.skill.headers.lines.iter().filter(|line| line.key.text.len() <= LONGEST_MISS) {
        if !HEADER_KEYS.iter().any(|key| line.is(key))
            && let Some(key) = nearest(&line.key.text, HEADER_KEYS)
        {
            let message = format!("`# {}:` is not a header, so this line is a comment", line.key.text);
            report.add(line.key.span, message, format!("Did you mean `# {key}:`? If it is a comment, reword it."));
        }
    }
}
