//! Values: strings, bare words, lists and objects.

use super::template::{Escapes, empty_template};
use super::{Parsed, Parser, malformed, room_for_one};
use crate::span::Span;
use crate::tree::{Expr, Part, Template};
use crate::value::Value;

/// Where a value stands, which decides what ends a bare one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// Of `name(…)`: up to a comma or the closing parenthesis.
    Argument,
    /// Of `$ tool`: up to a space.
    ToolArgument,
    /// Up to the closing parenthesis.
    Fallback,
    /// Of a list or an object.
    Item,
}

impl Parser<'_> {
    pub(super) fn expr(&mut self, place: Place) -> Parsed<Expr> {
        if let Some(expr) = self.delimited(if place == Place::Item { Escapes::Json } else { Escapes::Basic })? {
            return Ok(expr);
        }
        let mut parentheses = 0_usize;
        let template = self.bare(|rest| {
            let next = rest.chars().next().unwrap_or_default();
            let ends = match place {
                Place::ToolArgument => {
                    rest.strip_prefix(',').unwrap_or(rest).chars().next().is_none_or(char::is_whitespace)
                }
                Place::Item => matches!(next, ',' | '[' | ']' | '}' | '"'),
                Place::Argument => parentheses == 0 && matches!(next, ',' | ')'),
                Place::Fallback => parentheses == 0 && next == ')',
            };
            parentheses = (parentheses + usize::from(next == '(')).saturating_sub(usize::from(next == ')'));
            ends
        })?;
        if template.parts.is_empty() {
            return malformed(self.here(), "a value is missing here", r#"Write one; empty text is `""`."#);
        }
        Ok(Expr::Bare(template))
    }

    /// A string, a list or an object, if one starts here.
    pub(super) fn delimited(&mut self, escapes: Escapes) -> Parsed<Option<Expr>> {
        let start = self.at;
        if self.eat("[") {
            let items = self.sequence(start, "]", |parser| parser.expr(Place::Item))?;
            Ok(Some(Expr::List(items, self.since(start))))
        } else if !self.sees("{{") && self.eat("{") {
            let fields = self.sequence(start, "}", Self::field)?;
            Ok(Some(Expr::Object(fields, self.since(start))))
        } else {
            Ok(self.string(escapes)?.map(Expr::Quoted))
        }
    }

    /// Items with commas between them, over any number of lines, after the bracket at `opened`.
    pub(super) fn sequence<T>(
        &mut self,
        opened: usize,
        closer: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let not_closed = || {
            let remedy =
                format!("Add `{closer}`. To go on in the next line, put a comma and indent that line further.");
            malformed(Span::new(opened, opened + 1), "this bracket is not closed", remedy)
        };
        self.nested(|parser| {
            let mut items = room_for_one();
            loop {
                parser.skip_blank();
                if parser.eat(closer) {
                    return Ok(items);
                }
                if parser.at_end_of_op() {
                    return not_closed();
                }
                items.push(item(parser)?);
                let item_end = parser.at;
                parser.skip_blank();
                if parser.eat(",") || parser.sees(closer) {
                    continue;
                }
                if parser.at_end_of_op() || parser.since(item_end).of(parser.text).contains('\n') {
                    return not_closed();
                }
                let remedy = r#"Put commas between the items. A quote inside a string is written `\"`."#;
                return malformed(parser.here(), format!("expected `,` or `{closer}`"), remedy);
            }
        })
    }

    /// After [`Self::skip_blank`], which leaves a line end only where the op does not go on.
    fn at_end_of_op(&self) -> bool {
        matches!(self.peek(), None | Some('\n'))
    }

    fn field(&mut self) -> Parsed<(Template, Expr)> {
        let key = match self.string(Escapes::Json)? {
            Some(key) => Some(key),
            None => self.hyphenated_name().map(|name| Template { parts: vec![Part::Text(name.text)], span: name.span }),
        };
        self.skip_spaces();
        let Some(key) = key.filter(|_| self.eat(":")) else {
            return malformed(self.here(), "expected a key and a colon", r#"An object is written `{"key": "value"}`."#);
        };
        self.skip_blank();
        Ok((key, self.expr(Place::Item)?))
    }

    /// Unquoted text up to `stop`, without trailing spaces.
    pub(super) fn bare(&mut self, stop: impl FnMut(&str) -> bool) -> Parsed<Template> {
        let start = self.at;
        let mut template = empty_template();
        self.scan(&mut template, Escapes::None, stop)?;
        if let Some(Part::Text(last)) = template.parts.pop_if(|part| matches!(part, Part::Text(_))) {
            template.push_text(last.trim_end());
        }
        template.span = Span::new(start, start + self.since(start).of(self.text).trim_end().len());
        Ok(template)
    }

    /// The value that ends a `$set` or an `$append`. Unquoted, it runs to the end of the line.
    pub(super) fn line_value(&mut self) -> Parsed<Expr> {
        let line = self.rest_of_line();
        match self.delimited(Escapes::Basic)? {
            Some(expr) if self.at_line_end() => return Ok(expr),
            // Like `[warning] disk is full`.
            Some(Expr::List(..)) if self.at <= line.end => {}
            Some(expr) => return Ok(expr),
            None => {}
        }
        // Only after a reference or a constant is `#` surely not part of the text.
        let before_comment = |parser: &mut Self| {
            let template = parser.bare(|rest| rest.starts_with(" #")).ok()?;
            let is_constant = template.as_fixed().is_some_and(|word| Value::infer(word.into()).as_str().is_none());
            (template.as_ref().is_some() || (is_constant && parser.sees(" # "))).then_some(template)
        };
        self.at = line.start;
        Ok(Expr::Bare(match self.attempt(before_comment) {
            Some(template) => template,
            None => self.raw_template(line)?,
        }))
    }
}
