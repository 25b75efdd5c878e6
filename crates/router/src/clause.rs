//! Where clauses end, and which words around a request are only manners.

use std::ops::Range;
use std::sync::LazyLock;

use crate::text::{Gap, Kind, Text};

/// Fixed phrases, each as the ids of its tokens.
pub struct Wording {
    /// Sorted by their first token, and then the longest first.
    phrases: Vec<Vec<u64>>,
}

impl Wording {
    /// From phrases parted by `|`.
    pub fn new(list: &str) -> Self {
        let ids = |phrase| Text::new(phrase).tokens.iter().map(|token| token.id).collect::<Vec<_>>();
        let mut phrases: Vec<_> = list.split('|').map(ids).collect();
        phrases.sort_by_key(|phrase| (phrase.first().copied(), std::cmp::Reverse(phrase.len())));
        Self { phrases }
    }

    /// How many tokens the longest phrase that opens the span has.
    pub fn opening(&self, text: &Text, span: Range<usize>) -> Option<usize> {
        let tokens = text.tokens.get(span)?;
        let first = tokens.first()?.id;
        let from = self.phrases.partition_point(|ids| ids.first() < Some(&first));
        let likely = self.phrases.get(from..)?.iter().take_while(|ids| ids.first() == Some(&first));
        let mut likely = likely.filter(|ids| ids.len() <= tokens.len());
        likely.find(|ids| ids.iter().zip(tokens).all(|(id, token)| *id == token.id)).map(Vec::len)
    }

    pub fn is_all(&self, text: &Text, span: Range<usize>) -> bool {
        self.opening(text, span.clone()) == Some(span.len())
    }

    /// Whether a phrase is in the span, other than as part of a name such as `next-app` or `at.example.com`.
    pub fn is_in(&self, text: &Text, span: Range<usize>) -> bool {
        let is_apart = |at: usize, end: usize| text.is(at, Kind::Glyph) || !(is_glued(text, at) || is_glued(text, end));
        span.clone().any(|at| self.opening(text, at..span.end).is_some_and(|length| is_apart(at, at + length)))
    }

    pub fn closing(&self, text: &Text, span: Range<usize>) -> Option<usize> {
        let tokens = text.tokens.get(span)?;
        let last = tokens.last()?.id;
        let likely = self.phrases.iter().filter(|ids| ids.last() == Some(&last) && ids.len() <= tokens.len());
        likely
            .filter(|ids| ids.iter().rev().zip(tokens.iter().rev()).all(|(id, token)| *id == token.id))
            .map(Vec::len)
            .max()
    }
}

pub static OPENERS: LazyLock<Wording> = LazyLock::new(|| {
    Wording::new(
        "please|pls|kindly|hey|hi|hello|ok|okay|can you|could you|would you|will you|por favor|hola|oye|puedes|podrías|\
         请|請|请问|請問|请你|麻烦|麻烦你|帮我|幫我|帮忙|你好",
    )
});

pub static CLOSERS: LazyLock<Wording> = LazyLock::new(|| {
    Wording::new(
        "please|pls|thanks|thank you|many thanks|thank you very much|for me|por favor|porfa|gracias|muchas gracias|\
         谢谢|謝謝|谢谢你|好吗|可以吗|吗|嗎|呢|吧|啊|呀",
    )
});

/// The span without the politeness and punctuation at its ends. A request that is nothing else keeps its words.
pub fn core(text: &Text) -> Range<usize> {
    let mut start = 0;
    let end = without_closing(text);
    loop {
        start += (start..end).take_while(|&at| is_punctuation(text.word(at))).count();
        let next = OPENERS.opening(text, start..end).map(|length| start + length);
        match next.filter(|&next| next < end && !is_glued(text, next)) {
            Some(next) => start = next,
            None => return start..end,
        }
    }
}

/// Where the closing politeness and punctuation start, even if there is nothing before them.
pub fn closing_start(text: &Text) -> usize {
    let end = without_closing(text);
    if CLOSERS.closing(text, 0..end) == Some(end) { 0 } else { end }
}

fn without_closing(text: &Text) -> usize {
    let mut end = text.len();
    loop {
        end -= (0..end).rev().take_while(|&at| is_punctuation(text.word(at))).count();
        let next = CLOSERS.closing(text, 0..end).map(|length| end - length);
        match next.filter(|&next| next > 0 && !is_glued(text, next) && !is_bar(text, next)) {
            Some(next) => end = next,
            None => return end,
        }
    }
}

/// 吧 closes a request, but it is also the second half of "bar" and "internet café".
fn is_bar(text: &Text, at: usize) -> bool {
    text.word(at) == "吧" && matches!(text.word(at.wrapping_sub(1)), "酒" | "网" | "網" | "贴")
}

pub fn is_punctuation(word: &str) -> bool {
    matches!(word, "," | "." | "!" | "?" | ";" | ":" | "¿" | "¡" | "。" | "、" | "—" | "–")
}

/// Whether a cut before this token would split something written as one piece, such as `api.example.com` or a URL.
pub fn is_glued(text: &Text, at: usize) -> bool {
    // Full-width punctuation takes no space after it, so only what was typed in ASCII binds.
    let binds = |at: usize| text.is(at, Kind::Word) || (text.is(at, Kind::Mark) && text.typed(at..at + 1).is_ascii());
    let touches = |at: usize| text.tokens.get(at).is_some_and(|token| !token.is_spaced()) && binds(at);
    let mut piece = (at..).take(12).take_while(|&at| touches(at));
    at > 0 && binds(at - 1) && piece.any(|at| text.is(at, Kind::Word))
}

/// Whether the token is punctuation that ends a clause, or the first of a line.
pub fn is_stop(text: &Text, at: usize) -> bool {
    let word = text.word(at);
    let is_figure = |at: usize| text.word(at).starts_with(|c: char| c.is_ascii_digit());
    let is_inner = || is_glued(text, at + 1) && (!matches!(word, "," | ";") || is_figure(at + 1));
    text.tokens.get(at).is_some_and(|token| token.gap == Gap::Line) || (is_punctuation(word) && !is_inner())
}

/// Whether the token opens a clause that goes against the one before it.
pub fn is_contrast(text: &Text, at: usize) -> bool {
    match text.word(at) {
        "but" | "instead" | "pero" | "sino" | "但" | "而" => true,
        "可" => text.word(at + 1) == "是",
        "不" => matches!(text.word(at + 1), "过" | "過"),
        _ => false,
    }
}

/// Whether the token makes the request depend on something.
pub fn is_condition(text: &Text, at: usize) -> bool {
    let asks_whether = matches!(text.word(at.wrapping_sub(1)), "check" | "see" | "know" | "wonder" | "dime" | "saber");
    matches!(
        (text.word(at), text.word(at + 1)),
        ("if" | "unless" | "except" | "si" | "salvo" | "excepto", _) | ("如", "果") | ("除", "非" | "了")
    ) && !asks_whether
}

/// Whether a second clause may start at the token.
pub fn is_joint(text: &Text, at: usize) -> bool {
    let is_conjunction = matches!(
        (text.word(at), text.word(at + 1)),
        (
            "and"
                | "or"
                | "then"
                | "also"
                | "because"
                | "after"
                | "before"
                | "when"
                | "while"
                | "until"
                | "once"
                | "so",
            _
        ) | ("y" | "o" | "luego" | "después" | "también" | "porque" | "cuando" | "&" | "|" | "并" | "並" | "再", _)
            | ("然" | "之", "后" | "後")
            | ("或", _)
            | ("顺", "便")
            | ("同", "时")
            | ("还", "有")
            | ("接", "着")
    );
    let is_word = is_conjunction || is_contrast(text, at) || is_condition(text, at);
    is_stop(text, at) || (is_word && stands_alone(text, at))
}

pub fn stands_alone(text: &Text, at: usize) -> bool {
    !is_glued(text, at) && !is_glued(text, at + 1)
}
