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

/// No longer key is near a header.
const LONGEST_MISS: usize = 14;

fn check(facts: &Facts, report: &mut Report) {
    for line in facts.skill.headers.lines.iter().filter(|line| line.key.text.len() <= LONGEST_MISS) {
        let written = &line.key.text;
        let candidates =
            HEADER_KEYS.into_iter().filter(|key| ends(key).iter().zip(ends(written)).any(|(a, b)| *a == b));
        if !HEADER_KEYS.iter().any(|key| line.is(key))
            && let Some(key) = nearest(written, candidates)
        {
            let message = format!("`# {written}:` is not a header, so this line is a comment");
            report.add(line.key.span, message, format!("Did you mean `# {key}:`? If it is a comment, reword it."));
        }
    }
}

/// A misspelling keeps the first letter or the last, which spares most comments the search.
fn ends(word: &str) -> [Option<u8>; 2] {
    [word.as_bytes().first(), word.as_bytes().last()].map(|letter| letter.map(u8::to_ascii_lowercase))
}
