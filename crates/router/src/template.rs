//! Keywords and examples with slots, and how a request fills them.

use std::ops::Range;

use crate::clause::{closing_start, core, is_glued, is_punctuation};
use crate::decision::Inputs;
use crate::request::Request;
use crate::slot::Takes;
use crate::text::{Kind, Text, Token};
use crate::value::{self, Value};

/// Slots are filled only in a request of at most this many tokens, since each template reads all of it.
const MOST_TOKENS: usize = 4096;

/// The names in `weather in {CITY}`, each once, in order.
pub fn slots(template: &str) -> Vec<&str> {
    let mut seen = foldhash::HashSet::default();
    split(template).0.into_iter().map(|(_, name)| name).filter(|name| seen.insert(*name)).collect()
}

/// Each slot's name with the text before it, and the text after the last. Other braces are text.
fn split(template: &str) -> (Vec<(&str, &str)>, &str) {
    let (mut parts, mut from) = (Vec::new(), 0);
    for (open, _) in template.match_indices('{') {
        let rest = template.get(open + 1..).unwrap_or_default();
        let length = rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').unwrap_or(rest.len());
        if let Some((name, after)) = rest.split_at_checked(length)
            && after.starts_with('}')
            && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        {
            parts.push((template.get(from..open).unwrap_or_default(), name));
            from = open + length + 2;
        }
    }
    (parts, template.get(from..).unwrap_or_default())
}

/// The text around the slots.
pub fn literals(template: &str) -> impl Iterator<Item = &str> {
    let (parts, last) = split(template);
    parts.into_iter().map(|(before, _)| before).chain([last])
}

/// With each slot's name in its place, as a model can read it: "weather in city".
pub fn spelled_out(template: &str) -> String {
    let (parts, last) = split(template);
    let parts = parts.into_iter().map(|(before, name)| format!("{before}{}", name.replace('_', " ").to_lowercase()));
    (parts.collect::<String>() + last).trim().to_owned()
}

/// Reads a keyword or an example, less its slots.
pub fn without_slots<'a>(template: &'a str, text: &mut Text<'a>) {
    text.read(template);
    let mut from = 0;
    let mut slots = split(template)
        .0
        .into_iter()
        .map(|(before, name)| {
            let start = from + before.len();
            from = start + name.len() + "{}".len();
            start..from
        })
        .peekable();
    if slots.peek().is_some() {
        text.tokens.retain(|token| {
            while slots.next_if(|slot| slot.end <= token.source.start).is_some() {}
            slots.peek().is_none_or(|slot| !slot.contains(&token.source.start))
        });
    }
}

pub struct Template {
    slots: Vec<(String, Takes)>,
    /// One more than there are slots. Any may be empty.
    literals: Vec<Vec<Token>>,
    /// For each of those, whether it starts and ends in one word with a slot, as in `{name}.example.com`.
    joins: Vec<[bool; 2]>,
    /// The characters outside the slots.
    pub length: u32,
}

/// How a request fits a template.
pub struct Fit {
    pub inputs: Inputs,
    pub span: Range<usize>,
    pub is_negated: bool,
    /// Every value is there, can be read in only one way, and has no clause or negation hanging on it.
    pub is_strict: bool,
    pub has_loose_value: bool,
}

/// Punctuation and quotes, which a request may add or leave out.
pub fn is_optional(word: &str) -> bool {
    is_punctuation(word) || matches!(word, "\"" | "'" | "“" | "”" | "`" | "«" | "»" | "「" | "」")
}

impl Template {
    /// `None` if it has no slot.
    pub fn parse(source: &str) -> Option<Self> {
        let (parts, _) = split(source);
        let last = parts.len().checked_sub(1)? + 1;
        let tokens = |(index, literal)| {
            let text = Text::new(literal);
            let start = if index == 0 { core(&text).start } else { 0 };
            let end = if index == last { closing_start(&text) } else { text.len() };
            let mut kept: Vec<_> = (start..end).filter(|&at| !is_optional(text.word(at))).collect();
            if kept.is_empty() && index != 0 && index != last {
                kept.extend((start..end).filter(|&at| is_punctuation(text.word(at))));
            }
            kept.into_iter().filter_map(|at| text.tokens.get(at).cloned()).collect()
        };
        let is_sign = |letter: char| ".@/-_:".contains(letter);
        let joins = |(index, literal): (usize, &str)| {
            [index != 0 && literal.starts_with(is_sign), index != last && literal.ends_with(is_sign)]
        };
        Some(Self {
            slots: parts.iter().map(|(_, name)| ((*name).to_owned(), Takes::of(name))).collect(),
            literals: literals(source).enumerate().map(tokens).collect(),
            joins: literals(source).enumerate().map(joins).collect(),
            length: literals(source).map(|literal| literal.trim().chars().count() as u32).sum(),
        })
    }

    /// Tokens that any request it fits must hold side by side.
    pub fn anchor(&self) -> &[Token] {
        let runs = self
            .literals
            .iter()
            .flat_map(|literal| literal.chunk_by(|a, b| b.source.start <= a.source.end + usize::from(b.is_spaced())));
        runs.max_by_key(|run| run.iter().map(|token| token.source.len()).sum::<usize>()).unwrap_or_default()
    }

    /// The first place where all its words stand in order, passing over negated ones if there is another.
    pub fn fit(&self, request: &Request) -> Option<Fit> {
        let first = self.fit_from(request, 0, &self.literals)?;
        if !first.is_negated {
            return Some(first);
        }
        let plain = (first.span.start..request.text.len())
            .skip_while(|&at| !request.is_negated(at))
            .find(|&at| !request.is_negated(at));
        plain.and_then(|from| self.fit_from(request, from, &self.literals)).or(Some(first))
    }

    /// The values for a request that was worded otherwise, going by the word on each side of a slot.
    pub fn align(&self, request: &Request) -> Option<Fit> {
        let mut literals = self.literals.clone();
        let width = |token: Option<&Token>| if token.is_some_and(|token| token.kind == Kind::Glyph) { 2 } else { 1 };
        let first = literals.first_mut()?;
        first.drain(..first.len().saturating_sub(width(first.last())));
        let last = literals.last_mut()?;
        last.truncate(width(last.first()));
        self.fit_from(request, 0, &literals).map(|fit| Fit { is_strict: false, ..fit })
    }

    fn fit_from(&self, request: &Request, from: usize, literals: &[Vec<Token>]) -> Option<Fit> {
        if request.text.len() > MOST_TOKENS || literals.iter().all(Vec::is_empty) {
            return None;
        }
        let core = request.core();
        let (head, rest) = literals.split_first()?;
        let mut before = if head.is_empty() { from..from } else { find(request, head, self.joins[0], from..core.end)? };
        let mut fit = Fit {
            inputs: Vec::new(),
            span: before.clone(),
            is_negated: request.is_negated(before.start),
            is_strict: true,
            has_loose_value: false,
        };
        for (index, ((name, takes), literal)) in self.slots.iter().zip(rest).enumerate() {
            let is_last = index + 1 == rest.len();
            let start = if before.is_empty() { before.end.max(core.start) } else { before.end };
            let after = match literal.is_empty() {
                false => find(request, literal, self.joins[index + 1], start + 1..request.text.len())?,
                true if is_last => core.end..core.end,
                true => value::piece_end(request, start).map(|end| end..end)?,
            };
            let is_leading = index == 0 && head.is_empty();
            let Value { span, text, is_clean, is_loose } = value::cut(request, start..after.start, is_leading, *takes)?;
            fit.has_loose_value |= is_loose;
            if is_leading {
                fit.span.start = span.start;
                fit.is_negated = request.is_negated(span.start) || request.is_negated(after.start);
            }
            // "Remind me to look at mail at five" can be split at either "at".
            let is_ambiguous = !is_last
                && rest.iter().filter(|other| same(other, literal)).count() == 1
                && !literal.is_empty()
                && find(request, literal, self.joins[index + 1], after.end..core.end).is_some();
            fit.is_strict &= is_clean && !is_ambiguous;
            match fit.inputs.iter().find(|(known, _)| known == name) {
                Some((_, known)) => fit.is_strict &= known == text,
                None => fit.inputs.push((name.clone(), text.to_owned())),
            }
            before = after;
        }
        fit.span.end = before.end;
        Some(fit)
    }
}

fn same(a: &[Token], b: &[Token]) -> bool {
    a.iter().map(|token| token.id).eq(b.iter().map(|token| token.id))
}

/// The first place in `within` where the literal starts, outside quotes and not as part of a host name or the like.
fn find(request: &Request, literal: &[Token], joins: [bool; 2], within: Range<usize>) -> Option<Range<usize>> {
    let text = &request.text;
    let (first, last) = literal.first().zip(literal.last())?;
    let end_from = |start: usize| {
        literal.iter().try_fold(start, |from, wanted| {
            let is_wanted = |at: usize| text.tokens.get(at).is_some_and(|token| token.id == wanted.id);
            let at = (from..from + 4).find(|&at| is_wanted(at) || !is_optional(text.word(at)))?;
            is_wanted(at).then_some(at + 1)
        })
    };
    within.filter(|&at| text.tokens.get(at).is_some_and(|token| token.id == first.id)).find_map(|start| {
        let end = end_from(start)?;
        let splits = (first.kind == Kind::Word && is_glued(text, start) && !joins[0])
            || (last.kind == Kind::Word && is_glued(text, end) && !joins[1]);
        (!splits && !request.is_quoted(start)).then_some(start..end)
    })
}
