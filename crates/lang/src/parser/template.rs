//! Text with references: strings in their three kinds of quotes, bare words and body text.

use super::cursor::continues_name;
use super::{Parsed, Parser, malformed, room_for_one};
use crate::span::Span;
use crate::tree::{Part, Template};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Escapes {
    None,
    /// `\n`, `\t`, `\"` and `\\`. Any other backslash stays.
    Basic,
    /// Inside a list or an object: all of JSON's.
    Json,
}

impl Parser<'_> {
    /// Adds to `out` until `stop` accepts the rest, or the line ends. No letter or digit can stop it.
    pub(super) fn scan(
        &mut self,
        out: &mut Template,
        escapes: Escapes,
        mut stop: impl FnMut(&str) -> bool,
    ) -> Parsed<()> {
        let mut plain = self.at;
        while let Some(letter) = self.peek() {
            if letter == '\n' || stop(self.rest()) {
                break;
            }
            if matches!(letter, '$' | '{' | '\\') {
                if plain < self.at {
                    out.push_text(self.since(plain).of(self.text));
                }
                let special = match letter {
                    '$' => self.dollar(out)?,
                    '{' => self.secret()?.map(|name| out.parts.push(Part::Secret(name))).is_some(),
                    _ => self.escape(out, escapes),
                };
                plain = self.at;
                if special {
                    continue;
                }
            }
            self.at += letter.len_utf8();
            self.skip_while(|letter| letter.is_ascii_alphanumeric());
        }
        out.push_text(self.since(plain).of(self.text));
        Ok(())
    }

    /// All of `span`, which lies on one line, without escapes.
    pub(super) fn raw_template(&mut self, span: Span) -> Parsed<Template> {
        let mut template = Template { parts: Vec::new(), span };
        self.within(span, |parser| parser.scan(&mut template, Escapes::None, |_| false))?;
        Ok(template)
    }

    /// A string, if one starts here.
    pub(super) fn string(&mut self, escapes: Escapes) -> Parsed<Option<Template>> {
        let start = self.at;
        if !matches!(self.peek(), Some('"' | '\'')) {
            return Ok(None);
        }
        let mut template = empty_template();
        if self.eat(r#"""""#) {
            self.triple_quoted(&mut template, start)?;
        } else if self.eat("\"") {
            self.scan(&mut template, escapes, closing_quote())?;
            self.close("\"", start)?;
        } else {
            self.eat("'");
            self.scan(&mut template, Escapes::None, |rest| rest.starts_with('\''))?;
            self.close("'", start)?;
        }
        template.span = self.since(start);
        Ok(Some(template))
    }

    pub(super) fn close(&mut self, quote: &str, start: usize) -> Parsed<()> {
        if self.eat(quote) {
            return Ok(());
        }
        let remedy = format!(r#"Close it with `{quote}`. Text over several lines goes between `"""` and `"""`."#);
        malformed(self.since(start), "this string does not end on its line", remedy)
    }

    /// The common indentation goes, and so do a blank first and last line.
    fn triple_quoted(&mut self, out: &mut Template, start: usize) -> Parsed<()> {
        let Some(length) = triple_quote_length(self.rest()) else {
            return malformed(self.since(start), "this string never ends", r#"Close it with `"""`."#);
        };
        let body = Span::new(self.at, self.at + length);
        let mut offset = body.start;
        let mut lines = Vec::new();
        for line in body.of(self.text).split('\n') {
            lines.push((offset, line));
            offset += line.len() + 1;
        }
        let mut margin = 0;
        if lines.len() > 1 {
            lines.pop_if(|(_, line)| line.trim().is_empty());
            if lines.first().is_some_and(|(_, line)| line.trim().is_empty()) {
                lines.remove(0);
            }
            margin = lines.iter().filter(|(_, it)| !it.trim().is_empty()).map(|(_, it)| indent(it)).min().unwrap_or(0);
        }
        for (number, (offset, line)) in lines.into_iter().enumerate() {
            out.push_text(if number == 0 { "" } else { "\n" });
            let kept = Span::new(offset + indent(line).min(margin), offset + line.len());
            self.within(kept, |parser| parser.scan(out, Escapes::Basic, |_| false))?;
        }
        self.at = body.end + 3;
        Ok(())
    }

    fn escape(&mut self, out: &mut Template, escapes: Escapes) -> bool {
        let rest = self.rest();
        let lengths: &[usize] = match (escapes, rest.as_bytes().get(1)) {
            (Escapes::Basic, Some(b'n' | b't' | b'"' | b'\\')) => &[2],
            // One letter, `\u00e9`, or a surrogate pair.
            (Escapes::Json, _) => &[2, 6, 12],
            _ => &[],
        };
        let decode = |&length: &usize| {
            let text: String = serde_json::from_str(&format!("\"{}\"", rest.get(..length)?)).ok()?;
            Some((length, text))
        };
        let Some((length, text)) = lengths.iter().find_map(decode) else { return false };
        out.push_text(&text);
        self.at += length;
        true
    }
}

pub(super) fn empty_template() -> Template {
    Template { parts: room_for_one(), span: Span::default() }
}

/// Finds the quote that ends a string. A pair around a word, as in `"say "hi" now"`, is part of the text.
fn closing_quote() -> impl FnMut(&str) -> bool {
    let mut in_pair = false;
    move |rest| {
        let Some(after) = rest.strip_prefix('"') else { return false };
        let closes = !in_pair && !after.starts_with(|letter| continues_name(letter) || letter == '$');
        in_pair = !in_pair && !closes;
        closes
    }
}

/// The bytes before the closing `"""`. Of a longer run of quotes, the last three close.
pub(super) fn triple_quote_length(rest: &str) -> Option<usize> {
    let bytes = rest.as_bytes();
    let mut at = 0;
    while !bytes.get(at..)?.starts_with(br#"""""#) || bytes.get(at + 3) == Some(&b'"') {
        at += if bytes.get(at) == Some(&b'\\') { 2 } else { 1 };
    }
    Some(at)
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}
