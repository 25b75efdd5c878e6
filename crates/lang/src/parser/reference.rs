//! `${VAR.field|filter:"argument"}` and `{{secret.NAME}}`.

use super::cursor::starts_name;
use super::template::{Escapes, empty_template};
use super::{Parsed, Parser, problem, room_for_one, syntax};
use crate::filter::Filter;
use crate::span::Span;
use crate::tree::{FilterCall, Name, Part, ProblemKind, Ref, Template};
use crate::value::Text;

impl Parser<'_> {
    pub(super) fn secret(&mut self) -> Parsed<Option<Name>> {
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
    pub(super) fn dollar(&mut self, out: &mut Template) -> Parsed<bool> {
        if self.in_script && (self.sees("$$(") || self.sees("$${")) {
            out.push_text(Span::new(self.at + 1, self.at + 3).of(self.text));
            self.at += 3;
            return Ok(true);
        }
        let closer = match self.rest().strip_prefix("${") {
            Some(inside) if inside.starts_with(starts_name) => '}',
            Some(_) if self.look(|parser| parser.is_reference('}')) => '}',
            None if self.sees("$(") && self.look(|parser| parser.is_reference(')')) => ')',
            _ => return Ok(false),
        };
        out.parts.push(Part::Ref(Box::new(self.reference(closer)?)));
        Ok(true)
    }

    /// Whether `$(` or `${ ` is more than text. It reads no filter's argument, which may hold further references:
    /// going back over those would take exponential time.
    fn is_reference(&mut self, closer: char) -> bool {
        let Some((name, path)) = self.variable() else { return false };
        while self.eat("|") && self.filter_name().is_some() {
            if self.sees(":") {
                return self.is_ours(closer, &name, &path);
            }
        }
        self.peek() == Some(closer) && self.is_ours(closer, &name, &path)
    }

    /// In a script, `$(word)` is a command unless the skill has such a variable.
    fn is_ours(&mut self, closer: char, name: &Name, path: &[Text]) -> bool {
        let may_be_command = self.in_script && closer == ')';
        self.guessed |= may_be_command;
        !may_be_command || is_of_target(path) || self.known.bound.contains(&name.text)
    }

    /// The opening bracket, the name and the fields.
    fn variable(&mut self) -> Option<(Name, Vec<Text>)> {
        self.at += 2;
        self.skip_spaces();
        let name = self.hyphenated_name()?;
        let mut path = Vec::new();
        while self.eat(".") {
            let field = self.take_while(|letter| !letter.is_whitespace() && !".|{}()[]\"'\\".contains(letter));
            path.push(Some(field.text).filter(|field| !field.is_empty())?);
        }
        self.skip_spaces();
        Some((name, path))
    }

    fn filter_name(&mut self) -> Option<Name> {
        self.skip_spaces();
        self.name().inspect(|_| self.skip_spaces())
    }

    fn reference(&mut self, closer: char) -> Parsed<Ref> {
        let start = self.at;
        let Some((name, path)) = self.variable() else { return self.bad_reference(start) };
        let mut filters = if self.sees("|") { room_for_one() } else { Vec::new() };
        while self.eat("|") {
            let Some(name) = self.filter_name() else { return self.bad_reference(start) };
            let argument =
                if self.eat(":") { Some(self.nested(|parser| parser.filter_argument(closer))?) } else { None };
            filters.push(FilterCall { filter: Filter::named(&name.text), name, argument });
            self.skip_spaces();
        }
        if self.peek() != Some(closer) {
            return self.bad_reference(start);
        }
        self.at += 1;
        let output_slot = is_of_target(&path).then(|| self.slot(&format!("{}.output", name.text)));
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
        let mut template = empty_template();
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
            Some('+' | '-' | '*' | '/') => super::NO_OPERATORS,
            _ => r#"Write `${NAME}`, `${NAME.field}` or `${NAME|filter:"argument"}`."#,
        };
        syntax(Span::new(start, self.here().end), "this reference is malformed or not closed", remedy)
    }
}

fn is_of_target(path: &[Text]) -> bool {
    path.first().is_some_and(|field| field == "output")
}
