//! Whether a request orders what a keyword stands for or only speaks of it, and whether it asks for more besides.

use std::ops::Range;

use crate::clause::{CLOSERS, OPENERS, Wording, is_contrast, is_joint, is_punctuation, is_stop};
use crate::literal::Match;
use crate::request::Request;
use crate::template::is_optional;
use crate::text::{Gap, Kind, Text};
use crate::words::{
    ASKED, ASKING, CHANGES, LATER, LOOK_UPS, NOW, ORDERING, PRONOUNS, QUESTIONS, STATEMENTS, TIMES, WITHIN,
};

/// Only known lead-ins may stand before the match in its clause: there is no end to the ways of not ordering a thing.
pub fn is_order(request: &Request, found: &Match) -> bool {
    let (text, span, core) = (&request.text, &found.span, request.core());
    if request.is_only(span) {
        return !asks_whether(text, span, core.end);
    }
    let (start, after) = (clause_start(text, span.start), span.end.min(core.end)..core.end);
    let is_put_off = |span: Range<usize>| LATER.is_in(text, span.clone()) || TIMES.is_in(text, span);
    if is_put_off(past_lead_ins(text, 0..start)..start) {
        return false;
    }
    let is_thing = is_thing(text, found);
    let lead = past_lead_ins(text, start..span.start)..span.start;
    let is_asked_for = is_thing && past(text, lead.clone(), &[&ASKING, &ORDERING, &OPENERS]) == lead.end;
    let is_plain = |span: Range<usize>| {
        !is_put_off(span.clone()) && !QUESTIONS.is_in(text, span.clone()) && !STATEMENTS.is_in(text, span)
    };
    // 把 puts the object before the verb.
    let is_object = matches!(text.word(lead.start), "把" | "将") && found.inputs.is_empty() && is_plain(lead.clone());
    if !(lead.is_empty() || is_asked_for || is_object) || asks_whether(text, span, core.end) {
        return false;
    }
    let rest = past(text, after.clone(), &[&NOW, &CLOSERS, &WITHIN]);
    if rest == after.end || (is_thing && past(text, rest..after.end, &[&ASKED, &NOW]) == after.end) {
        return true;
    }
    // A template says all that its skill takes, while a bare keyword is followed by its object.
    let clause_end = after.clone().find(|&at| is_stop(text, at)).unwrap_or(after.end);
    let is_reported = matches!(text.word(after.start), "了" | "过");
    found.inputs.is_empty()
        && ((is_asked_for && !lead.is_empty())
            || (is_plain(after.start..clause_end)
                && !is_put_off(after.clone())
                && !is_reported
                && !has_hour(text, after)))
}

/// The first clause, other than that of the match, that asks for something of its own.
pub fn further(request: &Request, found: &Match, others: &[Match]) -> Option<Range<usize>> {
    let (text, core) = (&request.text, request.core());
    let is_boundary =
        |&at: &usize| is_joint(text, at) && !request.is_quoted(at) && !(found.is_whole() && found.span.contains(&at));
    let mut start = core.start;
    for end in (core.start + 1..core.end).filter(is_boundary).chain([core.end]) {
        let clause = std::mem::replace(&mut start, end)..end;
        if clause.contains(&found.span.start) {
            continue;
        }
        let first = clause.start + joint_length(text, clause.start);
        let words = past_lead_ins(text, first.min(end)..end)..end;
        let verb = CHANGES.opening(text, words.clone()).or_else(|| LOOK_UPS.opening(text, words.clone()));
        // "… and fix it" goes on about the same thing.
        let is_command = verb.is_some_and(|length| !PRONOUNS.is_all(text, words.start + length..end));
        let is_for_another = || others.iter().any(|other| words.contains(&other.span.start));
        if (is_command || is_for_another()) && !request.is_negated(words.start) {
            return Some(words);
        }
    }
    None
}

/// Where the words start that are neither manners nor a way into an order.
pub fn past_lead_ins(text: &Text, span: Range<usize>) -> usize {
    past(text, span, &[&ORDERING, &OPENERS])
}

/// As in "5pm" and "17:30".
pub fn has_hour(text: &Text, mut span: Range<usize>) -> bool {
    span.any(|at| {
        let unit = text.word(at).trim_start_matches(|c: char| c.is_ascii_digit());
        let is_clock = unit.is_empty() && matches!(text.word(at + 1), "点" | "am");
        let has_minutes = unit.is_empty() && text.word(at + 1) == ":" && text.word(at.wrapping_sub(1)) == "at";
        unit.len() < text.word(at).len() && (matches!(unit, "am" | "pm") || is_clock || has_minutes)
    })
}

fn past(text: &Text, Range { mut start, end }: Range<usize>, lists: &[&Wording]) -> usize {
    loop {
        start += (start..end).take_while(|&at| is_punctuation(text.word(at))).count();
        match lists.iter().filter_map(|list| list.opening(text, start..end)).max() {
            Some(length) => start += length,
            None => return start,
        }
    }
}

/// What follows a colon is often quoted, so a colon starts no clause.
fn clause_start(text: &Text, at: usize) -> usize {
    let starts = |&at: &usize| {
        let opens_line = text.tokens.get(at).is_some_and(|token| token.gap == Gap::Line);
        let before = at.wrapping_sub(1);
        let follows_stop = is_punctuation(text.word(before)) && is_stop(text, before);
        text.word(before) != ":" && (opens_line || follows_stop || is_contrast(text, before))
    };
    (1..=at).rev().find(starts).unwrap_or(0)
}

fn joint_length(text: &Text, at: usize) -> usize {
    match text.word(at) {
        "然" | "之" | "顺" | "同" | "还" | "接" => 2,
        "并" if text.word(at + 1) == "且" => 2,
        "and" | "y" | "luego" | "después" | "también" | "并" | "並" | "再" | "&" | "but" | "pero" => 1,
        _ => 0,
    }
}

/// "Weather in {CITY}" can be asked for. "Restart" cannot, nor any word that takes a slot as its object.
fn is_thing(text: &Text, found: &Match) -> bool {
    let Range { start, end } = found.span;
    let takes_object = found.inputs.first().is_some_and(|(_, value)| {
        text.is(start, Kind::Word) && text.typed(start + 1..end).trim_start_matches(is_quote).starts_with(value)
    });
    !takes_object && !CHANGES.is_in(text, start..end)
}

fn is_quote(mark: char) -> bool {
    is_optional(mark.encode_utf8(&mut [0; 4]))
}

/// "重启nginx吗" asks, where "能重启nginx吗" and "重启nginx好吗" order.
fn asks_whether(text: &Text, span: &Range<usize>, end: usize) -> bool {
    let is_polite = || (0..span.start).any(|at| matches!(text.word(at), "能" | "可" | "帮" | "幫" | "麻"));
    matches!(text.word(end), "吗" | "嗎") && CHANGES.opening(text, span.clone()).is_some() && !is_polite()
}
