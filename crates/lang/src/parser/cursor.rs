//! Moving through the text. The position is always on a character boundary.
//!
//! The smallest moves are always inlined, so that a token is compared as a constant and not by a call.

use super::Parser;
use crate::span::Span;
use crate::tree::Name;

pub(super) fn starts_name(letter: char) -> bool {
    letter.is_alphabetic() || letter == '_'
}

pub(crate) fn continues_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn is_space(letter: char) -> bool {
    letter != '\n' && letter.is_whitespace()
}

/// What a line is indented with. Only spaces are right; the others count so that they can be reported.
pub(super) const MARGIN: [char; 3] = [' ', '\t', '\u{a0}'];

/// The width of a line's margin as an editor shows it.
pub(super) fn depth(line: &str) -> usize {
    let spaces = leading_spaces(line.as_bytes());
    let others = line[spaces..].chars().take_while(|letter| MARGIN.contains(letter));
    spaces + others.map(|letter| if letter == '\t' { 4 } else { 1 }).sum::<usize>()
}

fn leading_spaces(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| byte == b' ').count()
}

impl<'a> Parser<'a> {
    pub(super) fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// Cheaper than [`Self::rest`], which checks for a character boundary.
    fn bytes(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn peek(&self) -> Option<char> {
        match *self.bytes().first()? {
            byte if byte.is_ascii() => Some(byte.into()),
            _ => self.rest().chars().next(),
        }
    }

    #[inline(always)]
    pub(super) fn sees(&self, token: &str) -> bool {
        self.bytes().starts_with(token.as_bytes())
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.sees(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    #[inline(always)]
    pub(super) fn sees_word(&self, word: &str) -> bool {
        self.sees(word) && !self.rest()[word.len()..].starts_with(continues_name)
    }

    /// Also takes the spaces after the word.
    #[inline(always)]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let found = self.sees_word(word) && self.eat(word);
        if found {
            self.skip_spaces();
        }
        found
    }

    pub(super) fn take_while(&mut self, accept: impl Fn(char) -> bool) -> Name {
        let start = self.at;
        self.skip_while(accept);
        Name { text: self.since(start).of(self.text).into(), span: self.since(start) }
    }

    pub(super) fn skip_while(&mut self, accept: impl Fn(char) -> bool) {
        self.at = self.end_of_run(accept);
    }

    /// Where the first character is that `accept` refuses. Nearly all are ASCII, and need no decoding.
    fn end_of_run(&self, accept: impl Fn(char) -> bool) -> usize {
        let bytes = self.bytes();
        let ascii = bytes.iter().take_while(|&&byte| byte.is_ascii() && accept(byte.into())).count();
        match bytes.get(ascii) {
            Some(byte) if !byte.is_ascii() => self.text.len() - self.rest()[ascii..].trim_start_matches(accept).len(),
            _ => self.at + ascii,
        }
    }

    pub(super) fn name(&mut self) -> Option<Name> {
        self.peek().is_some_and(starts_name).then(|| self.take_while(continues_name))
    }

    /// The name of a target, an argument or an input, which may hold hyphens.
    pub(super) fn hyphenated_name(&mut self) -> Option<Name> {
        self.peek().is_some_and(starts_name).then(|| self.take_while(|letter| continues_name(letter) || letter == '-'))
    }

    #[inline(always)]
    pub(super) fn skip_spaces(&mut self) {
        self.at += leading_spaces(self.bytes());
        if self.peek().is_some_and(is_space) {
            self.skip_while(is_space);
        }
    }

    /// Inside brackets: spaces, `# ` comments, and line ends if the op goes on after them.
    pub(super) fn skip_blank(&mut self) {
        if self.bytes().first().is_some_and(|&byte| byte.is_ascii_graphic() && byte != b'#') {
            return;
        }
        self.skip_spaces();
        if self.sees("# ") || self.sees("#\n") {
            self.at = self.line_end();
        }
        if self.sees("\n") {
            self.attempt(Self::continuation);
        }
    }

    /// Moves to the text of the next line that counts, if that is deeper than the op or closes a bracket.
    /// An op that fails is passed over by the same rule, so no later line is read twice.
    pub(super) fn continuation(&mut self) -> Option<()> {
        loop {
            self.next_line();
            let is_deeper = depth(self.rest()) > self.op_depth;
            self.skip_spaces();
            let is_comment = self.sees("# ") || self.sees("#\n");
            if !is_comment && self.peek()? != '\n' {
                return (is_deeper || self.rest().starts_with([')', ']', '}'])).then_some(());
            }
        }
    }

    pub(super) fn line_end(&self) -> usize {
        memchr::memchr(b'\n', self.bytes()).map_or(self.text.len(), |length| self.at + length)
    }

    /// What is left of this line, without trailing spaces.
    pub(super) fn rest_of_line(&self) -> Span {
        Span::new(self.at, self.at + Span::new(self.at, self.line_end()).of(self.text).trim_end().len())
    }

    pub(super) fn next_line(&mut self) {
        if !self.eat("\n") {
            self.at = (self.line_end() + 1).min(self.text.len());
        }
    }

    /// Whether only spaces and perhaps a comment are left on this line.
    pub(super) fn at_line_end(&self) -> bool {
        matches!(self.text.as_bytes().get(self.end_of_run(is_space)), None | Some(b'\n' | b'#'))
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
