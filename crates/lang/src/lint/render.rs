//! Findings for a terminal.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet, normalize_untrusted_str};

use super::{Finding, Severity};
use crate::tree::Skill;

/// How many characters of a line are shown before a span, of it, and after it.
const SHOWN: usize = 100;

/// Each finding with its line, followed by an empty line. `origin` is the skill's path or name.
pub fn render(findings: &[Finding], skill: &Skill, origin: &str, color: bool) -> String {
    let renderer = if color { Renderer::styled() } else { Renderer::plain() };
    let origin = printable(origin);
    let mut out = String::new();
    for finding in findings {
        let level = match finding.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Info => Level::INFO,
        };
        let [before, marked, after] = excerpt(&skill.text, finding).map(printable);
        let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
        // The library counts the column in the excerpt, which may be cut or have its tabs widened.
        let [counted, actual] =
            [before.chars().count() + 1, finding.column].map(|column| format!("{origin}:{}:{column}", finding.line));
        let group = level
            .primary_title(printable(&finding.message))
            .id(finding.rule)
            .element(Snippet::source(before + &marked + &after).path(&origin).line_start(finding.line).annotation(mark))
            .elements((!finding.remediation.is_empty()).then(|| Level::HELP.message(printable(&finding.remediation))));
        out.push_str(&renderer.render(&[group]).replacen(&counted, &actual, 1));
        out.push_str("\n\n");
    }
    out
}

/// The finding's first line: the text before the span, the span, and the text after it.
fn excerpt<'a>(text: &'a str, finding: &Finding) -> [&'a str; 3] {
    fn shown(letters: impl Iterator<Item = char>) -> usize {
        letters.take(SHOWN).take_while(|&letter| letter != '\n').map(char::len_utf8).sum()
    }
    let (before, rest) = text.split_at_checked(finding.span.start).unwrap_or_default();
    let (marked, after) = rest.split_at(shown(finding.span.of(text).chars()));
    [&before[before.len() - shown(before.chars().rev())..], marked, &after[..shown(after.chars())]]
}

/// The library makes tabs, ASCII controls and direction marks visible, but leaves line feeds and the C1 controls.
fn printable(text: &str) -> String {
    normalize_untrusted_str(text).replace('\n', " ").replace(char::is_control, "\u{fffd}")
}
