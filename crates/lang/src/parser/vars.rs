//! `# Vars:` and `# Requires:`, which declare a skill's inputs.

use super::cursor::{continues_name, starts_name};
use super::template::Escapes;
use super::{Parsed, Parser, syntax};
use crate::span::Span;
use crate::tree::{Expr, Input, InputType, Name, StoredVar};
use crate::value::Value;

impl Parser<'_> {
    pub(super) fn vars(&mut self) {
        loop {
            self.skip_while(|letter| letter == ',' || letter.is_whitespace());
            if self.rest().is_empty() || self.gave_up() {
                return;
            }
            let start = self.at;
            let name = self.take_while(|letter| !"=,:".contains(letter));
            let kind = self.eat(":").then(|| self.input_type()).transpose();
            let kind = self.recover(kind).flatten();
            let default = self.eat("=").then(|| self.default_value()).transpose();
            let span = self.trimmed(self.since(start)).span;
            let default = self.recover(default).unwrap_or(Some(Value::Null));
            let added = self.add_input(self.trimmed(name.span), kind, default, None, span);
            self.recover(added);
        }
    }

    fn input_type(&mut self) -> Parsed<InputType> {
        let start = self.at;
        self.skip_while(|letter| !"=,(".contains(letter));
        if self.sees("(") {
            self.skip_while(|letter| letter != ')');
            self.skip_while(|letter| !"=,".contains(letter));
        }
        let written = self.trimmed(self.since(start));
        InputType::parse(&written.text)
            .or_else(|remedy| syntax(written.span, format!("`{}` is not a type", written.text), remedy))
    }

    /// Quotes and brackets keep their commas.
    fn default_value(&mut self) -> Parsed<Value> {
        self.skip_spaces();
        let (start, text) = (self.at, self.rest());
        let is_apostrophe = text.strip_prefix('\'').is_some_and(|after| !after.contains('\''));
        let delimited = match if is_apostrophe { Ok(None) } else { self.delimited(Escapes::Basic) } {
            // It would swallow the inputs after it.
            Err(unclosed) if self.rest().is_empty() && text.contains(',') => return Err(unclosed),
            // Like `{name}`, which is text.
            other => other.ok().flatten(),
        };
        let end = self.at;
        self.skip_spaces();
        let is_whole = delimited.is_some() && matches!(self.peek(), None | Some(','));
        if let Some(list @ Expr::List(..)) = delimited.as_ref().filter(|_| is_whole) {
            return Ok(self.literal(list, false));
        }
        let mut open = if delimited.is_some() { 0 } else { open_brackets(0, Span::new(start, end).of(self.text)) };
        let is_prose = text.starts_with(char::is_alphabetic)
            && !matches!(text.split(',').next().map(str::trim_end), Some("true" | "false"));
        loop {
            open = open_brackets(open, &self.take_while(|letter| letter != ',').text);
            if self.rest().is_empty() || is_whole || (open == 0 && self.starts_next_var(is_prose)) {
                return Ok(self.unquoted(self.trimmed(self.since(start))).text.into());
            }
            self.eat(",");
        }
    }

    /// At a comma in an unquoted default. `A=x, B=y` plainly has two variables. In `A=x, WORD` the word is one
    /// if the skill uses it or it looks like one; otherwise it is text, as in `TOWN=Bath, Somerset`.
    fn starts_next_var(&mut self, is_prose: bool) -> bool {
        self.look(|parser| {
            parser.eat(",");
            parser.skip_spaces();
            let Some(name) = parser.hyphenated_name() else { return parser.rest().is_empty() };
            parser.skip_spaces();
            if parser.sees("=") || (parser.sees(":") && !parser.sees("://")) {
                return true;
            }
            if !parser.rest().is_empty() && !parser.sees(",") {
                return false;
            }
            parser.guessed = true;
            let shouts =
                name.text.len() > 3 && name.text.chars().all(|it| it.is_uppercase() || "_0123456789".contains(it));
            shouts || !is_prose || parser.known.referenced.contains(&name.text)
        })
    }

    /// A default holds no references. Like any input, a list's own items are text.
    fn literal(&self, expr: &Expr, in_object: bool) -> Value {
        let text = |template: &crate::tree::Template| match template.as_fixed() {
            Some(text) => text.into(),
            None => self.unquoted(self.trimmed(template.span)).text,
        };
        match expr {
            Expr::Bare(template) if in_object => Value::infer(text(template)),
            Expr::Bare(template) | Expr::Quoted(template) => text(template).into(),
            Expr::List(items, _) => Value::list(items.iter().map(|item| self.literal(item, in_object))),
            Expr::Object(fields, _) => {
                Value::object(fields.iter().map(|(key, it)| (text(key), self.literal(it, true))))
            }
        }
    }

    pub(super) fn requires(&mut self) -> Parsed<()> {
        let whole = self.rest_of_line();
        let wrong = |span| {
            let remedy = "Write `secret.NAME`, `user-var:key -> NAME (fallback: value)`, `system-var:key -> NAME`, or \
                a capability such as `data_store.supports_writes`.";
            syntax(span, "this is nothing that a skill can require", remedy)
        };
        if let Some(namespace) = ["user-var:", "system-var:"].into_iter().find(|namespace| self.eat(namespace)) {
            self.skip_spaces();
            let end = ["->", "→"].into_iter().find_map(|arrow| Some((self.rest().find(arrow)?, arrow)));
            let Some((length, arrow)) = end else { return wrong(whole) };
            let key = self.trimmed(Span::new(self.at, self.at + length)).text;
            self.at += length + arrow.len();
            self.skip_spaces();
            let Some(name) = self.hyphenated_name().filter(|_| !key.is_empty()) else { return wrong(whole) };
            self.skip_spaces();
            let default = self.fallback()?.map(|fallback| self.literal(&fallback, false));
            if !self.at_line_end() {
                return wrong(self.rest_of_line());
            }
            let stored = StoredVar { namespace: namespace.trim_end_matches(':').into(), key };
            return self.add_input(name, None, default, Some(stored), whole);
        }
        while !self.at_line_end() {
            let token = self.take_while(|letter| letter != ',' && !letter.is_whitespace());
            match token.text.split_once('.') {
                Some(("secret", name)) if is_name(name) => {
                    self.skill.headers.secrets.push(Name { text: name.into(), span: token.span });
                }
                Some((kind, feature)) if is_name(kind) && is_name(feature) => {
                    self.skill.headers.capabilities.push(token)
                }
                _ => return wrong(whole),
            }
            self.skip_while(|letter| letter == ',' || letter.is_whitespace());
        }
        Ok(())
    }

    /// A name may come once from `# Vars:` and once from `# Requires:`, whose fallback then wins.
    fn add_input(
        &mut self,
        name: Name,
        kind: Option<InputType>,
        default: Option<Value>,
        stored: Option<StoredVar>,
        span: Span,
    ) -> Parsed<()> {
        // Names with spaces between them are left to lint, which explains the missing commas.
        if name.text.is_empty() || !name.text.split_whitespace().all(|word| is_name(&word.replace('-', "_"))) {
            let remedy = "Write `# Vars: REQUIRED, OPTIONAL=default`. A name has letters, digits and `_`.";
            return syntax(span, format!("`{}` is not a variable's name", name.text), remedy);
        }
        let var = self.declare(name);
        let inputs = &mut self.skill.headers.inputs;
        let place = *self.inputs.entry(var.slot).or_insert(inputs.len());
        match inputs.get_mut(place) {
            None => inputs.push(Input { var, kind, default, stored, span }),
            Some(earlier) if earlier.stored.is_some() == stored.is_some() => {
                return syntax(var.span, format!("`{}` is declared twice", var.name), "Keep one declaration.");
            }
            Some(earlier) if stored.is_some() => {
                (earlier.stored, earlier.default) = (stored, default.or(earlier.default.take()))
            }
            Some(earlier) => (earlier.kind, earlier.default) = (kind, earlier.default.take().or(default)),
        }
        if let Some(Input { var, kind: Some(kind), default: Some(default), .. }) =
            inputs.get_mut(place).filter(|it| it.default != Some(Value::Null))
        {
            // A list's items are text unless the list is declared as one, and written as JSON.
            let as_json = span
                .of(self.text)
                .split_once('=')
                .filter(|_| *kind == InputType::List)
                .and_then(|it| Value::from_json(it.1).ok());
            let wrong = |cause| {
                syntax(
                    span,
                    format!("the default of `{}` does not fit: it {cause}", var.name),
                    "Mend the default, or the type.",
                )
            };
            *default = kind.convert(as_json.as_ref().unwrap_or(default)).or_else(wrong)?;
        }
        Ok(())
    }
}

/// How many brackets are open after `text`, if `before` were.
fn open_brackets(before: usize, text: &str) -> usize {
    text.chars().fold(before, |open, letter| match letter {
        '(' | '[' | '{' => open + 1,
        ')' | ']' | '}' => open.saturating_sub(1),
        _ => open,
    })
}

fn is_name(text: &str) -> bool {
    text.starts_with(starts_name) && text.chars().all(continues_name)
}
