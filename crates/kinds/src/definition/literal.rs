//! Reads a constant out of a Python module's text, so that listing a skill runs none of its code.

use skillfile_lang::value::Number;
use skillfile_lang::{Map, Value};

const NESTING: usize = 32;
/// Of other constants that one refers to.
const REFERENCES: usize = 200;

/// `None` unless the name is assigned once, to a literal, and is not changed afterwards.
pub(super) fn assigned(module: &str, name: &str) -> Option<Value> {
    Literal { module, rest: "", references: 0 }.constant(name, NESTING)
}

struct Literal<'a> {
    module: &'a str,
    rest: &'a str,
    references: usize,
}

impl Literal<'_> {
    fn constant(&mut self, name: &str, room: usize) -> Option<Value> {
        self.references = Some(self.references + 1).filter(|count| *count <= REFERENCES)?;
        let module = self.module;
        let mut statements = module.match_indices(name).filter_map(|(at, _)| {
            let (before, after) =
                (module[..at].rsplit('\n').next()?, module[at + name.len()..].trim_start_matches(' '));
            let starts_statement = before.trim().is_empty() && after.starts_with(['=', ':', '+', '.', '[', '|']);
            starts_statement.then_some((before.is_empty(), after))
        });
        let ((true, statement), None) = (statements.next()?, statements.next()) else { return None };
        let value = statement.starts_with(['=', ':']).then(|| statement.split_once('='))??.1;
        let outer = std::mem::replace(&mut self.rest, value);
        let value = self.value(room)?;
        let end = std::mem::replace(&mut self.rest, outer).trim_start_matches([' ', '\t', '\r']);
        (end.is_empty() || end.starts_with(['\n', '#'])).then_some(value)
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start();
        while let Some(comment) = self.rest.strip_prefix('#') {
            self.rest = comment.split_once('\n').map_or("", |(_, next)| next.trim_start());
        }
    }

    fn eat(&mut self, sign: char) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    /// Gives whether there was a comma.
    fn each(&mut self, end: char, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<bool> {
        let mut has_comma = false;
        while !self.eat(end) {
            item(self)?;
            if !self.eat(',') {
                return self.eat(end).then_some(has_comma);
            }
            has_comma = true;
        }
        Some(has_comma)
    }

    fn value(&mut self, room: usize) -> Option<Value> {
        let room = room.checked_sub(1)?;
        if self.eat('{') {
            let mut fields = Map::default();
            self.each('}', |it| {
                let key = it.value(room).filter(|_| it.eat(':'))?;
                it.value(room).map(|value| _ = fields.insert(key.to_text(), value))
            })?;
            return Some(fields.into());
        }
        if let Some((_, end)) = [('[', ']'), ('(', ')')].into_iter().find(|(start, _)| self.eat(*start)) {
            let mut items = Vec::new();
            let has_comma = self.each(end, |it| it.value(room).map(|item| items.push(item)))?;
            return if end == ')' && !has_comma && items.len() == 1 { items.pop() } else { Some(Value::list(items)) };
        }
        if self.rest.starts_with(['"', '\'']) {
            return self.strings().map(Value::from);
        }
        let length = self.rest.find(|it: char| !it.is_alphanumeric() && !"_.-".contains(it)).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest;
        match word {
            "" => None,
            "True" | "False" => Some((word == "True").into()),
            "None" => Some(Value::Null),
            _ => Number::parse(word).map(Value::Number).or_else(|| self.constant(word, room)),
        }
    }

    /// Adjacent strings are one.
    fn strings(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            let Some(quote) = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|it| self.rest.starts_with(it)) else {
                return Some(text);
            };
            let mut letters = self.rest[quote.len()..].chars();
            while !letters.as_str().starts_with(quote) {
                match letters.next()? {
                    '\\' => match letters.next()? {
                        'n' => text.push('\n'),
                        't' => text.push('\t'),
                        '\n' => {}
                        'u' => text.push(char::from_u32(
                            u32::from_str_radix(&letters.by_ref().take(4).collect::<String>(), 16).ok()?,
                        )?),
                        same @ ('\\' | '"' | '\'') => text.push(same),
                        _ => return None,
                    },
                    letter => text.push(letter),
                }
            }
            let end = &letters.as_str()[quote.len()..];
            self.rest = end;
            self.skip_blanks();
            if !self.rest.starts_with(['"', '\'']) {
                self.rest = end;
            }
        }
    }
}
