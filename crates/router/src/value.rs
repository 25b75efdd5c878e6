//! Cuts a slot's value out of the request.

use std::ops::Range;
use std::sync::LazyLock;

use crate::clause::{Wording, is_glued, is_joint, is_punctuation, is_stop, stands_alone};
use crate::negation::negator;
use crate::request::Request;
use crate::text::{Kind, Text};

pub struct Value<'a> {
    pub span: Range<usize>,
    pub text: &'a str,
    /// No other clause and no negation stood where the value does.
    pub is_clean: bool,
}

/// How a request gets to its point. A slot that opens a template has no word of its own to start after.
static LEAD_INS: LazyLock<Wording> = LazyLock::new(|| {
    Wording::new(
        "what is|what's|whats|how is|how's|show me|show|tell me|give me|get me|check|i want|i need|the|dime|\
         muéstrame|请|帮我|给我|告诉我|我想|我要|知道|查询|查看|查查|查|看看|看|问|一下",
    )
});

/// Times that may follow a name or an address and are no part of it.
static NOW: LazyLock<Wording> = LazyLock::new(|| Wording::new("now|right now|today|ahora|hoy|今天|现在"));
static LATER: LazyLock<Wording> = LazyLock::new(|| Wording::new("tomorrow|tonight|later|mañana|明天|后天|今晚"));

/// The value among these tokens: their last clause for a slot that opens its template, else their first.
pub fn cut<'a>(
    request: &Request<'a>,
    Range { mut start, mut end }: Range<usize>,
    is_leading: bool,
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
        if joint > start && !is_name(text, start, joint, end) {
            end = joint;
        }
    }
    for (times, is_at_once) in [(&NOW, true), (&LATER, false)] {
        if let Some(length) = times.closing(text, start..end)
            && is_name_or_address(text, start..end - length)
            && !is_glued(text, end - length)
        {
            end -= length;
            is_clean &= is_at_once;
        }
    }
    is_clean &= !(is_address(text, start) && piece_end(request, start).is_some_and(|piece| piece < end));
    if end > start && (text.word(end), text.word(end + 1)) == (":", ":") {
        end += 2; // As in `2001:db8::`.
    }
    let inner = if request.quotes().contains(&(start..end)) { start + 1..end - 1 } else { start..end };
    let typed = text.typed(inner);
    (!typed.is_empty()).then_some(Value { span: start..end, text: typed, is_clean })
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

/// "Trinidad and Tobago" and "Paris, France" are kept whole, though not trusted.
fn is_name(text: &Text, start: usize, joint: usize, end: usize) -> bool {
    matches!(text.word(joint), "," | "and" | "y" | "&") && (start..end).all(|at| at == joint || is_title(text, at))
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
