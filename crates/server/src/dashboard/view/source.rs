//! A skill's text, in colour, with every invisible character spelt out.

use std::collections::HashMap;

use maud::{Markup, html};
use skillfile_lang::{Skill, visible};

/// `marked` are the lines that something on the page points to.
pub(in crate::dashboard) fn listing(skill: &Skill, marked: &[usize]) -> Markup {
    // From the parser, so that a line inside a string is never dressed up as a header or an op.
    let line_of = |offset| skill.position(offset).line;
    let mut openers: HashMap<usize, &str> =
        skill.headers.lines.iter().map(|it| (line_of(it.span.start), "key")).collect();
    let names = skill.targets.iter().map(|target| &target.name).chain(&skill.goal);
    openers.extend(names.map(|name| (line_of(name.span.start), "target")));
    skill.each_op(&mut |_, op| {
        let first = line_of(op.span.start);
        openers.extend((first..=line_of(op.span.end)).map(|line| (line, if line == first { "op" } else { "more" })));
    });
    html! {
        .source {
            @for (number, text) in (1..).zip(skill.text.trim_end_matches('\n').split('\n')) {
                .line.marked[marked.contains(&number)] id={ "L" (number) } {
                    span.number aria-hidden="true" { (number) }
                    code { (line(text, openers.get(&number).copied())) }
                }
            }
        }
    }
}

fn line(text: &str, opener: Option<&str>) -> Markup {
    let indent = text.len() - text.trim_start().len();
    let end = match opener {
        Some("op") => text[indent..].find(['(', ' ']).map_or(text.len(), |at| indent + at),
        Some("key" | "target") => text.find(':').map_or(0, |at| at + 1),
        _ => 0,
    };
    html! {
        span class=[opener] { (exact(&text[..end])) }
        @for (class, piece) in pieces(&text[end..], matches!(opener, Some("op" | "more"))) {
            span class=[class] { (exact(piece)) }
        }
    }
}

/// References, secrets and, in an op, what is in quotes.
fn pieces(text: &str, has_strings: bool) -> Vec<(Option<&'static str>, &str)> {
    let (mut pieces, mut rest, mut is_quoted) = (Vec::new(), text, false);
    while !rest.is_empty() {
        let through = |close: &str| rest.find(close).map_or(rest.len(), |at| at + close.len());
        let plain = is_quoted.then_some("string");
        let (class, length) = if rest.starts_with("${") {
            (Some("reference"), through("}"))
        } else if rest.starts_with("{{secret.") {
            (Some("secret"), through("}}"))
        } else if has_strings && rest.starts_with('"') {
            is_quoted = !is_quoted;
            (Some("string"), 1)
        } else {
            let mut letters = rest.char_indices().skip(if rest.starts_with('\\') { 2 } else { 1 });
            (plain, letters.find(|(_, letter)| "${\"\\".contains(*letter)).map_or(rest.len(), |(at, _)| at))
        };
        let (piece, after) = rest.split_at(length);
        pieces.push((class, piece));
        rest = after;
    }
    pieces
}

/// As [`visible::exact`], with what it spells out marked.
pub(in crate::dashboard) fn exact(text: &str) -> Markup {
    let shown = visible::exact(text);
    html! {
        @if shown == text { (text) } @else {
            @for letter in text.split_inclusive(|_| true) {
                @let shown = visible::exact(letter);
                @if shown == letter { (letter) } @else { mark { (shown) } }
            }
        }
    }
}

/// Links into the listing on the same page.
pub(in crate::dashboard) fn line_links(lines: &[usize]) -> Markup {
    html! {
        @if !lines.is_empty() {
            span.lines.muted {
                (if lines.len() == 1 { "line" } else { "lines" })
                @for (index, line) in lines.iter().enumerate() {
                    (if index == 0 { " " } else { ", " }) a href={ "#L" (line) } { (line) }
                }
            }
        }
    }
}
