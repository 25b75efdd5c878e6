//! Moving through the text. The position is always on a character boundary.

use super::Parser;
use crate::span::Span;
use crate::tree::Name;

pub(super) fn starts_name(letter: char) -> bool {
    letter.is_alphabetic() || letter == '_'
}

pub(super) fn continues_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn is_space(letter: char) -> bool {
    letter != '\n' && letter.is_whitespace()
}

impl<'a> Parser<'a> {
    pub(super) fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub(super) fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub(super) fn sees(&self, token: &str) -> bool {
        self.rest().starts_with(token)
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.sees(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub(super) fn sees_word(&self, word: &str) -> bool {
        self.rest().strip_prefix(word).is_some_and(|after| !after.starts_with(continues_name))
    }

    /// Also takes the spaces after the word.
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let found = self.sees_word(word) && self.eat(word);
        if found {
            self.skip_spaces();
        }
        found
    }

    pub(super) fn take_while(&mut self, accept: impl Fn(char) -> bool) -> Name {
        let (start, rest) = (self.at, self.rest());
        let text = &rest[..rest.find(|letter| !accept(letter)).unwrap_or(rest.len())];
        self.at += text.len();
        Name { text: text.into(), span: self.since(start) }
    }

    pub(super) fn name(&mut self) -> Option<Name> {
        self.rest().starts_with(starts_name).then(|| self.take_while(continues_name))
    }

    /// The name of a target, an argument or an input, which may hold hyphens.
    pub(super) fn hyphenated_name(&mut self) -> Option<Name> {
        self.rest().starts_with(starts_name).then(|| self.take_while(|letter| continues_name(letter) || letter == '-'))
    }

    pub(super) fn skip_spaces(&mut self) {
        let rest = self.rest();
        self.at += rest.len() - rest.trim_start_matches(is_space).len();
    }

    /// Inside brackets: spaces, line ends and `# ` comments.
    pub(super) fn skip_blank(&mut self) {
        loop {
            self.skip_spaces();
            if self.sees("# ") {
                self.at = self.line_end();
            }
            if !self.eat("\n") {
                return;
            }
        }
    }

    pub(super) fn line_end(&self) -> usize {
        self.rest().find('\n').map_or(self.text.len(), |length| self.at + length)
    }

    /// What is left of this line, without trailing spaces.
    pub(super) fn rest_of_line(&self) -> Span {
        Span::new(self.at, self.at + Span::new(self.at, self.line_end()).of(self.text).trim_end().len())
    }

    pub(super) fn next_line(&mut self) {
        self.at = (self.line_end() + 1).min(self.text.len());
    }

    /// Whether only spaces and perhaps a comment are left on this line.
    pub(super) fn at_line_end(&self) -> bool {
        matches!(self.rest().trim_start_matches(is_space).chars().next(), None | Some('\n' | '#'))
    }

    pub(super) fn since(&self, start: usize) -> Span {
        Span::new(start, self.at)
    }

    /// The next character, or an empty span at the end of a line.
    pub(super) fn here(&self) -> Span {
        Span::new(self.at, self.at + self.peek().filter(|&letter| letter != '\n').map_or(0, char::len_utf8))
    }

    /// Parses `span` as if nothing followed it, and stops at its end.
    pub(super) fn within<T>(&mut self, span: Span, parse: impl FnOnce(&mut Self) -> T) -> T {
        let whole = self.text;
        (self.text, self.at) = (whole.get(..span.end).unwrap_or(whole), span.start);
        let result = parse(self);
        (self.text, self.at) = (whole, span.end);
        result
    }

    /// Tries `parse`, and goes back if it finds nothing.
    pub(super) fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        let result = parse(self);
        if result.is_none() {
            self.at = start;
        }
        result
    }

    /// Looks ahead without moving.
    pub(super) fn look<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.at;
        let result = parse(self);
        self.at = start;
        result
    }
}
