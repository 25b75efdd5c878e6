//! What a slot's name says that it takes, and whether a value is such a thing.

use std::ops::Range;

use crate::clause::is_glued;
use crate::order::has_hour;
use crate::text::Text;
use crate::words::{LATER, NOW, PRONOUNS, QUALIFIERS, QUANTIFIERS, QUESTIONS, STATEMENTS, TIMES};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Name,
    /// Any words, or a time.
    Words,
}

const FREE: &str = "text title message msg note body content description summary subject comment reason task todo \
    reminder query q question search term terms topic prompt phrase sentence words caption \
    when time date day due deadline start end since until duration period delay interval schedule \
    texto título mensaje nota tarea fecha hora día 内容 标题 消息 备注 任务 问题 时间 日期";

impl Takes {
    /// `due_date` and `startTime` go by their last word.
    pub fn of(name: &str) -> Self {
        let letters = name.char_indices().zip(name.chars().skip(1));
        let hump = letters.filter(|((_, a), b)| a.is_lowercase() && b.is_uppercase()).last();
        let tail = hump.and_then(|((at, letter), _)| name.get(at + letter.len_utf8()..)).unwrap_or(name);
        let last = tail.rsplit(['_', '-']).next().unwrap_or(tail).to_lowercase();
        if FREE.split(' ').any(|word| word == last) { Self::Words } else { Self::Name }
    }

    /// Whether the value points elsewhere, or is what the request asks about.
    pub fn is_unsaid(self, text: &Text, span: Range<usize>) -> bool {
        let is_past = matches!(text.word(span.end.wrapping_sub(1)), "了" | "没" | "沒")
            || (text.word(span.end.wrapping_sub(2)), text.word(span.end.wrapping_sub(1))) == ("没", "有");
        let is_asked = matches!(text.word(span.end), "吗" | "嗎");
        PRONOUNS.is_all(text, span.clone())
            || QUESTIONS.is_all(text, span.clone())
            || text.word(span.start) == "了"
            || (is_asked && (is_past || text.word(span.end.wrapping_sub(1)) == "过"))
            || (self == Self::Name && (is_past || QUESTIONS.is_in(text, span)))
    }

    /// Whether more than a name is there: "nginx at 5pm", "accounts older than a year".
    pub fn is_exceeded(self, text: &Text, span: Range<usize>) -> bool {
        let rest = span.start + 1..span.end;
        let is_amount = text.word(span.start).starts_with(|c: char| c.is_ascii_digit());
        let is_time = || TIMES.is_in(text, span.clone()) || has_hour(text, rest.clone());
        self == Self::Name
            && (LATER.is_in(text, span.clone())
                || NOW.is_all(text, span.clone())
                || QUANTIFIERS.opening(text, span.clone()).is_some_and(|length| !is_glued(text, span.start + length))
                || QUALIFIERS.is_in(text, rest.clone())
                || (span.len() > 1 && !is_amount && is_time())
                || (STATEMENTS.is_in(text, span.clone()) && (span.len() > 1 || text.word(span.start).len() > 3)))
    }
}
