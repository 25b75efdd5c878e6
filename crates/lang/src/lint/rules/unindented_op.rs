use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::{Report, target_at};
use crate::lint::rule::{Check, Rule, example};
use crate::span::Span;
use crate::suggest::excerpt;

pub(super) const RULE: Rule = Rule {
    id: "unindented-op",
    severity: Severity::Warning,
    summary: "A line of body text looks like an op.",
    why: "Ops are indented under a target. A line at the margin is output as it stands, and does not run.",
    bad: "main:\n    $set N = 3\nemit(text=\"${N} in stock\")\ndefault: main",
    good: example!("$set N = 3", r#"emit(text="${N} in stock")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let Some(body) = facts.skill.template.as_ref().map(|template| template.span) else { return };
    let (mut start, mut is_fenced) = (body.start, false);
    for line in facts.source(body).split('\n') {
        let span = Span::new(start, start + line.trim_end().len());
        start += line.len() + 1;
        is_fenced ^= line.starts_with("```");
        if !is_fenced && looks_like_op(line.trim_start()) && target_at(facts.skill, span).is_none() {
            let remedy = "Indent it under a target such as `main:`, and end the skill with `default: main`.";
            report.add(span, format!("`{}` is body text, so it does not run", excerpt(line.trim())), remedy);
        }
    }
}

/// `$set …`, `$append …`, `$ tool name=…`, `$ tool … -> NAME` or `op(name=…`.
fn looks_like_op(line: &str) -> bool {
    let after_name = |text: &str, follower: char| {
        let rest = text.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
        (rest.len() < text.len() && rest.starts_with(follower)).then(|| text.len() - rest.len() + 1)
    };
    let starts_with_argument = |text: &str| after_name(text, '=').is_some();
    match line.split_once(' ') {
        Some(("$set" | "$append", _)) => true,
        Some(("$", call)) => call.contains(" -> ") || call.split(' ').nth(1).is_some_and(starts_with_argument),
        _ => after_name(line, '(').is_some_and(|at| starts_with_argument(&line[at..])),
    }
}
