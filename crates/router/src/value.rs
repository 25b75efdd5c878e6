//! Cuts a slot's value out of the request.

use std::ops::Range;
use std::sync::LazyLock;

use crate::clause::{Wording, is_glued, is_joint, is_punctuation, is_stop, stands_alone};
use crate::negation::negator;
use crate::request::Request;
use crate::slot::Takes;
use crate::text::{Kind, Text};
use crate::words::{CHANGES, LATER, LOOK_UPS, NOW, QUESTIONS, STATEMENTS, SUBJECTS};

/// An item of a list has at most this many tokens.
const LONGEST_ITEM: usize = 4;

pub struct Value<'a> {
    pub span: Range<usize>,
    pub text: &'a str,
    /// No other clause and no negation stood where the value does.
    pub is_clean: bool,
    /// It is more than the name that its slot takes.
    pub is_loose: bool,
}

/// How a request gets to its point. A slot that opens a template has no word of its own to start after.
static LEAD_INS: LazyLock<Wording> = LazyLock::new(|| {
    Wording::new(
        "what is|what's|whats|how is|how's|show me|show|tell me|give me|get me|check|i want|i need|the|dime|\
         muéstrame|请|帮我|给我|告诉我|我想|我要|知道|查询|查看|查查|查|看看|看|问|一下",
    )
});

/// The value among these tokens: their last clause for a slot that opens its template, else their first.
pub fn cut<'a>(
    request: &Request<'a>,
    Range { mut start, mut end }: Range<usize>,
    is_leading: bool,
    takes: Takes,
) -> Option<Value<'a>> {
    let text = &request.text;
    let is_attached = |at: usize| text.tokens.get(at).is_some_and(|token| !token.is_spaced());
    start += (start..end)
        .take_while(|&at| is_punctuation(text.word(at)))
        .take_while(|_| is_attached(start) || !is_glued(text, start + 1))
        .count();
    end -= (start..end).rev().take_while(|&at| is_punctuation(text.word(at))).count();
    let breaks = |at: &usize| !request.is_quoted(*at) && is_break(text, *at);
    let mut is_clean = true;
    if is_leading {
        if let Some(joint) = (start..end).rev().find(|at| breaks(at) && negator(text, *at).is_none()) {
            is_clean = is_stop(text, joint);
            start = joint + 1;
        }
        while let Some(length) = LEAD_INS.opening(text, start..end).filter(|length| !is_glued(text, start + length)) {
            start += length;
        }
        is_clean &= !(start..end).any(|at| breaks(&at));
    } else if let Some(joint) = (start..end).find(breaks) {
        is_clean = false;
        if joint > start {
            end = list_end(text, (joint..end).filter(breaks), end);
        }
    }
    if (text.word(start), text.word(start + 1)) == ("一", "下") {
        start += 2; // It softens the verb before it.
    }
    for (times, is_at_once) in [(&NOW, true), (&LATER, false)].into_iter().filter(|_| takes == Takes::Name) {
        if let Some(length) = times.opening(text, start..end).filter(|_| is_leading && text.is(start, Kind::Glyph)) {
            start += length + usize::from(text.word(start + length) == "的");
            is_clean &= is_at_once;
        }
        if let Some(length) = times.closing(text, start..end)
            && start < end - length
            && !is_glued(text, end - length)
            && (is_name_or_address(text, start..end - length) || (is_at_once && end == request.core().end))
        {
            end -= length;
            end -= (start..end).rev().take_while(|&at| is_punctuation(text.word(at))).count();
            is_clean &= is_at_once;
        }
    }
    is_clean &= !(is_address(text, start) && piece_end(request, start).is_some_and(|piece| piece < end));
    if end > start && (text.word(end), text.word(end + 1)) == (":", ":") {
        end += 2; // As in `2001:db8::`.
    }
    let is_quoted = request.quotes().contains(&(start..end));
    let typed = text.typed(if is_quoted { start + 1..end - 1 } else { start..end });
    if typed.is_empty() {
        return None;
    }
    is_clean &= is_quoted || !takes.is_unsaid(text, start..end);
    Some(Value { span: start..end, text: typed, is_clean, is_loose: !is_quoted && takes.is_exceeded(text, start..end) })
}

/// Where the word, host name or quoted value that starts here ends.
pub fn piece_end(request: &Request, start: usize) -> Option<usize> {
    let text = &request.text;
    (start + 1..text.len()).find(|&at| text.tokens.get(at).is_some_and(|it| it.is_spaced()) && !request.is_quoted(at))
}

fn is_break(text: &Text, at: usize) -> bool {
    let is_abbreviation = text.word(at) == "."
        && matches!(text.word(at.wrapping_sub(1)), "st" | "dr" | "mr" | "mrs" | "ms" | "mt" | "sr" | "sra");
    let is_aside = (text.word(at) == "-" && stands_alone(text, at)) || (text.word(at) == "(" && !is_glued(text, at));
    (is_joint(text, at) && !is_abbreviation) || is_aside || negator(text, at).is_some()
}

/// The first joint that does more than list another item. "Salt and pepper" is kept whole, though not trusted.
fn list_end(text: &Text, joints: impl Iterator<Item = usize>, end: usize) -> usize {
    let mut joints = joints.peekable();
    while let Some(joint) = joints.next() {
        let item = joint + 1..joints.peek().copied().unwrap_or(end);
        let lists = matches!(text.word(joint), "," | "、" | "and" | "or" | "y" | "o" | "&");
        let openers = [&CHANGES, &LOOK_UPS, &SUBJECTS, &QUESTIONS, &STATEMENTS, &NOW, &LATER];
        let is_clause = openers.iter().any(|words| words.opening(text, item.clone()).is_some());
        if !lists || is_clause || item.is_empty() || item.len() > LONGEST_ITEM {
            return joint;
        }
    }
    end
}

fn is_title(text: &Text, at: usize) -> bool {
    text.typed(at..at + 1).starts_with(char::is_uppercase)
}

fn is_name_or_address(text: &Text, mut span: Range<usize>) -> bool {
    !span.is_empty() && (is_address(text, span.start) || span.all(|at| is_title(text, at) || text.is(at, Kind::Glyph)))
}

/// Whether an IP address or a host name of three or more labels starts here.
fn is_address(text: &Text, at: usize) -> bool {
    [at + 1, at + 3].into_iter().all(|dot| text.word(dot) == "." && is_glued(text, dot) && is_glued(text, dot + 1))
}
