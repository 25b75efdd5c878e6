//! Text with references: strings in their three kinds of quotes, bare words and body text.

use super::cursor::{continues_name, starts_name};
use super::{Parsed, Parser, malformed, problem, syntax};
use crate::filter::Filter;
use crate::span::Span;
use crate::tree::{FilterCall, Name, Part, ProblemKind, Ref, Template};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Escapes {
    None,
    /// `\n`, `\t`, `\"` and `\\`. Any other backslash stays.
    Basic,
    /// Inside a list or an object: all of JSON's.
    Json,
}

impl Parser<'_> {
    /// Adds to `out` until `stop` accepts the rest, or the line ends.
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
                out.push_text(self.since(plain).of(self.text));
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
        let mut template = Template::default();
        if self.eat(r#"""""#) {
            self.triple_quoted(&mut template, start)?;
        } else if self.eat("\"") {
            self.scan(&mut template, escapes, closing_quote())?;
            self.close("\"", start)?;
        } else if self.eat("'") {
            self.scan(&mut template, Escapes::None, |rest| rest.starts_with('\''))?;
            self.close("'", start)?;
        } else {
            return Ok(None);
        }
        template.span = self.since(start);
        Ok(Some(template))
    }

    fn close(&mut self, quote: &str, start: usize) -> Parsed<()> {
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

    fn secret(&mut self) -> Parsed<Option<Name>> {
        let start = self.at;
        let opens = |parser: &mut Self| {
            parser.eat("{{").then(|| parser.skip_spaces())?;
            parser.eat("secret.").then_some(())
        };
        if self.attempt(opens).is_none() {
            return Ok(None);
        }
        let name = self.name();
        self.skip_spaces();
        if let Some(name) = name.filter(|_| self.eat("}}")) {
            return Ok(Some(Name { text: name.text, span: self.since(start) }));
        }
        let remedy =
            "Write the name out, as in `{{secret.API_KEY}}`, and declare it with `# Requires: secret.API_KEY`.";
        Err(problem(
            ProblemKind::DynamicSecret,
            Span::new(start, self.here().end),
            "a secret needs a fixed name",
            remedy,
        ))
    }

    /// Whether this `$` started a reference or an escape.
    fn dollar(&mut self, out: &mut Template) -> Parsed<bool> {
        if self.in_script && (self.sees("$$(") || self.sees("$${")) {
            out.push_text(Span::new(self.at + 1, self.at + 3).of(self.text));
            self.at += 3;
            return Ok(true);
        }
        let reference = match self.rest().strip_prefix("${") {
            Some(inside) if inside.starts_with(starts_name) => Some(self.reference('}')?),
            Some(_) => self.attempt(|parser| parser.reference('}').ok()),
            None if self.sees("$(") => {
                self.attempt(|parser| parser.reference(')').ok().filter(|it| parser.is_ours(it)))
            }
            None => None,
        };
        Ok(reference.map(|reference| out.parts.push(Part::Ref(Box::new(reference)))).is_some())
    }

    /// In a script, `$(word)` is a command unless the skill has such a variable.
    fn is_ours(&mut self, reference: &Ref) -> bool {
        self.guessed |= self.in_script;
        !self.in_script || reference.output_slot.is_some() || self.known.bound.contains(&reference.var.name)
    }

    pub(super) fn reference(&mut self, closer: char) -> Parsed<Ref> {
        let start = self.at;
        self.at += 2;
        self.skip_spaces();
        let Some(name) = self.hyphenated_name() else { return self.bad_reference(start) };
        let mut path = Vec::new();
        while self.eat(".") {
            let field = self.take_while(|letter| !letter.is_whitespace() && !".|{}()[]\"'\\".contains(letter));
            if field.text.is_empty() {
                return self.bad_reference(start);
            }
            path.push(field.text);
        }
        let mut filters = Vec::new();
        self.skip_spaces();
        while self.eat("|") {
            self.skip_spaces();
            let Some(name) = self.name() else { return self.bad_reference(start) };
            self.skip_spaces();
            let argument =
                if self.eat(":") { Some(self.nested(|parser| parser.filter_argument(closer))?) } else { None };
            filters.push(FilterCall { filter: Filter::named(&name.text), name, argument });
            self.skip_spaces();
        }
        if self.peek() != Some(closer) {
            return self.bad_reference(start);
        }
        self.at += 1;
        let of_target = path.first().is_some_and(|field| field == "output");
        let output_slot = of_target.then(|| self.slot(&format!("{}.output", name.text)));
        Ok(Ref {
            var: self.var(name),
            path,
            output_slot,
            filters,
            parenthesized: closer == ')',
            span: self.since(start),
        })
    }

    /// `"x"`, `\"x\"` as written inside a string, `'x'` or a bare word.
    fn filter_argument(&mut self, closer: char) -> Parsed<Template> {
        self.skip_spaces();
        let start = self.at;
        let mut template = Template::default();
        match [r#"\""#, "\"", "'"].into_iter().find(|quote| self.eat(quote)) {
            Some(quote) => {
                let escapes = if quote == "'" { Escapes::None } else { Escapes::Basic };
                self.scan(&mut template, escapes, |rest| rest.starts_with(quote))?;
                self.close(quote, start)?;
            }
            None => self.scan(&mut template, Escapes::None, |rest| rest.starts_with(['|', ' ', '"', closer]))?,
        }
        template.span = self.since(start);
        Ok(template)
    }

    fn bad_reference<T>(&self, start: usize) -> Parsed<T> {
        let remedy = match self.peek() {
            _ if self.in_script => "For bash's own `${…}`, write `$${…}`.",
            Some('[') => "An item is reached with a dot, as in `${LIST.0}`.",
            Some('(') => r#"A filter takes its argument after a colon, as in `${TEXT|head:"5"}`."#,
            Some(':' | '?') => r#"For a default, write `${NAME|fallback:"x"}`."#,
            Some('+' | '-' | '*' | '/') => "There is no arithmetic: have a tool compute the value.",
            _ => r#"Write `${NAME}`, `${NAME.field}` or `${NAME|filter:"argument"}`."#,
        };
        syntax(Span::new(start, self.here().end), "this reference is malformed or not closed", remedy)
    }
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

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}
