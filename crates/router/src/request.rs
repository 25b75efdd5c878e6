//! One request, with what is worked out about it on first use.

use std::cell::OnceCell;
use std::ops::Range;

use crate::clause::{self, is_condition, is_contrast, is_stop, stands_alone};
use crate::negation::{Negation, Polarity, negator};
use crate::template::is_optional;
use crate::text::{Kind, Text};

const LONGEST_EXCERPT: usize = 80;

pub struct Request<'a> {
    pub text: Text<'a>,
    negation: OnceCell<Negation>,
    core: OnceCell<Range<usize>>,
    quotes: OnceCell<Vec<Range<usize>>>,
}

impl<'a> Request<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { text: Text::new(source), negation: OnceCell::new(), core: OnceCell::new(), quotes: OnceCell::new() }
    }

    pub fn negation(&self) -> &Negation {
        self.negation.get_or_init(|| Negation::of(&self.text))
    }

    pub fn is_negated(&self, at: usize) -> bool {
        self.negation().at(at) != Polarity::Plain
    }

    /// Whether it says not to do something, or opens with what it is not about.
    pub fn is_refusal(&self) -> bool {
        self.negation().refuses()
            || (self.is_negated(self.core().start + 1) && negator(&self.text, self.core().start).is_some())
    }

    /// Whether nothing but manners stands outside the span.
    pub fn is_only(&self, span: &Range<usize>) -> bool {
        let core = self.core();
        (core.start..span.start).chain(span.end..core.end).all(|at| is_optional(self.text.word(at)))
    }

    /// The span as it was typed, on one line and short enough for a message.
    pub fn excerpt(&self, span: &Range<usize>) -> String {
        let typed = self.text.typed(span.clone()).chars().take(LONGEST_EXCERPT);
        typed.map(|c| if c.is_control() { ' ' } else { c }).collect()
    }

    /// The tokens between the opening and the closing politeness.
    pub fn core(&self) -> Range<usize> {
        self.core.get_or_init(|| clause::core(&self.text)).clone()
    }

    /// Each quotation, with its quotes.
    pub fn quotes(&self) -> &[Range<usize>] {
        self.quotes.get_or_init(|| quotations(&self.text))
    }

    /// Whether the token comes after an opening quote, up to and with the closing one.
    pub fn is_quoted(&self, at: usize) -> bool {
        let quotes = self.quotes();
        quotes.get(quotes.partition_point(|quote| quote.end <= at)).is_some_and(|quote| quote.start < at)
    }

    /// Whether the words outside a match put a condition on it, take it back or only ask about it.
    pub fn is_hedged(&self, span: &Range<usize>) -> bool {
        let text = &self.text;
        let mut outside = (0..span.start).chain(span.end..text.len());
        let mut own_clause = (0..span.start).rev().take_while(|&at| !is_stop(text, at) && !is_contrast(text, at));
        outside.any(|at| is_condition(text, at) && stands_alone(text, at))
            || (span.end..text.len()).any(|at| takes_back(text, at) && !self.is_quoted(at))
            || own_clause.any(|at| doubts(text, at))
    }
}

/// "…, but not now", "never mind", "…就不用了".
fn takes_back(text: &Text, at: usize) -> bool {
    let opens_clause = || is_stop(text, at.saturating_sub(1)) || is_contrast(text, at.saturating_sub(1));
    match (text.word(at), text.word(at + 1)) {
        ("never", "mind") | ("nevermind", _) | ("算", "了") | ("not", "now" | "yet") | ("no", "") => true,
        _ => negator(text, at).is_some_and(|negator| negator.effect == Polarity::Refused || opens_clause()),
    }
}

/// "I didn't say …", "should I …", "why did you …".
fn doubts(text: &Text, at: usize) -> bool {
    negator(text, at).is_some()
        || matches!(
            (text.word(at), text.word(at + 1)),
            ("didnt" | "wont" | "wouldnt" | "cant" | "cannot" | "doesnt" | "why" | "whether" | "debería", _)
                | ("should" | "did", "i" | "we" | "you")
                | ("how", "to" | "do" | "can" | "would")
                | ("por", "qué")
                | ("为", "什")
                | ("是", "否")
        )
}

fn quotations(text: &Text) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut open: Option<(usize, &str)> = None;
    // An apostrophe has a letter against its outer side, and a quote has none.
    let touches = |word: usize, later: usize| {
        text.is(word, Kind::Word) && text.tokens.get(later).is_some_and(|it| !it.is_spaced())
    };
    for at in (0..text.len()).filter(|&at| text.is(at, Kind::Mark)) {
        match (open, text.word(at)) {
            (Some((start, closer)), mark) if mark == closer && !touches(at + 1, at + 1) => {
                found.push(start..at + 1);
                open = None;
            }
            (None, mark) if !touches(at.wrapping_sub(1), at) => {
                let pairs = [("\"", "\""), ("'", "'"), ("`", "`"), ("“", "”"), ("«", "»"), ("「", "」"), ("《", "》")];
                open = pairs.into_iter().find(|(opener, _)| *opener == mark).map(|(_, closer)| (at, closer));
            }
            _ => {}
        }
    }
    found
}
