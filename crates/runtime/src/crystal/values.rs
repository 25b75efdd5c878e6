//! Spells an argument as an input, a reference to a result, or a constant, and flags what is in doubt.

use skillfile_lang::{Text, Value};

use super::names::{Likeness, Name, is_small, noun};
use super::results::{self, Source};
use super::script::Writer;
use super::slots::{self, Slot};
use super::text::shown;
use super::words::{folded, recasing};

impl<'a> Writer<'a> {
    /// `is_spelt_out` keeps an object from being looked for as a whole.
    pub(super) fn value(&mut self, name: &str, value: &Value, is_spelt_out: bool) -> String {
        let argument = Name::new(name, noun(self.tool()));
        let searched = if is_spelt_out { &[] } else { self.earlier() };
        let (sources, by_chance): (Vec<_>, Vec<_>) = results::sources(self.request, searched, &argument, value)
            .into_iter()
            .partition(|it| it.is_credible(value));
        let quoted = |reference: String| {
            if value.as_str().is_some() { format!("\"${{{reference}}}\"") } else { format!("${{{reference}}}") }
        };
        if let Some(reference) = self.requested(name, value, &sources) {
            return quoted(reference);
        }
        // Names have spoken against the input of this very value, if there is one.
        let is_refused = self.slots.iter().any(|slot| {
            !slot.fills.is_empty() && is_small(value) && folded(&slot.value.to_text()) == folded(&value.to_text())
        });
        let text = value.as_str().filter(|_| !is_refused);
        if let Some((template, true)) = text.and_then(|text| self.compose(text, false)) {
            return format!("\"{template}\"");
        }
        if let Some((best, others)) = sources.split_first() {
            self.question(name, value, best, others);
            return quoted(self.reference(name, value, best));
        }
        match value {
            Value::Object(object) => {
                let field = |(name, value): (&Text, &Value)| {
                    format!("{}: {}", Value::from(name.clone()).to_json(), self.value(name, value, false))
                };
                format!("{{{}}}", object.fields().iter().map(field).collect::<Vec<_>>().join(", "))
            }
            Value::List(list) => format!(
                "[{}]",
                list.items().iter().map(|it| self.value(name, it, false)).collect::<Vec<_>>().join(", ")
            ),
            _ if is_refused || !by_chance.is_empty() => {
                let place = by_chance.first().map_or_else(|| "The request".to_owned(), |it| self.place(it));
                self.fix(
                    name,
                    value,
                    &format!("{place} has the same value under another name, which is taken for chance."),
                )
            }
            _ => self.constant(name, value),
        }
    }

    fn place(&self, source: &Source<'_>) -> String {
        self.spelt(source.call, &source.path.keys())
    }

    /// A reference for a value that the request has: its input, unless a result has it under a better name.
    fn requested(&mut self, name: &str, value: &Value, sources: &[Source<'a>]) -> Option<String> {
        let (call, tool, was) = (self.call, self.tool(), shown(value));
        let (slot, doubt, filter) = self.slots.iter().find_map(|slot| {
            let fill = slot.fills.iter().find(|it| it.call == call && it.field == name && it.value == value)?;
            Some((slot.clone(), fill.doubt.clone(), recasing(&slot.value.to_text(), &value.to_text())?))
        })?;
        let Slot { name: input, fills, .. } = &slot;
        // Asked for a name, a tool may give an id that is the same only for some names.
        let is_looked_up = |source: &&Source<'a>| {
            let mut given = fills.iter().filter(|it| it.call == source.call).peekable();
            source.likeness >= Likeness::Related
                && given.peek().is_some()
                && given.all(|it| Name::new(it.field, "").likeness(&source.name) != Likeness::Same)
        };
        if let Some(source) = sources.iter().find(is_looked_up) {
            let place = self.place(source);
            self.flag(format!("{name}={was} of {tool} is both the input {input} and {place}. The skill takes {place}, whose name fits better."));
            return Some(self.reference(name, value, source));
        }
        if let Some(doubt) = doubt {
            self.flag(format!("{name} of {tool} is the input {input}, but {doubt}."));
        }
        if let Some(rival) = sources.iter().find(|it| !it.is_echo && !it.is_in_list()) {
            let place = self.place(rival);
            self.flag(format!(
                "{name}={was} of {tool} is both the input {input} and {place}. The skill takes the input."
            ));
        }
        Some(format!("{input}{filter}"))
    }

    /// Flags a link that only the equal values speak for.
    fn question(&mut self, name: &str, value: &Value, best: &Source<'_>, others: &[Source<'_>]) {
        let (tool, was, place) = (self.tool(), shown(value), self.place(best));
        let rivals: Vec<_> = others.iter().filter(|it| !it.is_echo).take(3).map(|it| self.place(it)).collect();
        let is_identifier = !is_small(value) && (best.name.is_generic() || best.path.steps.is_empty());
        if !rivals.is_empty() {
            let rivals = rivals.join(" or ");
            self.flag(format!("{name}={was} of {tool} is taken from {place}, but may have come from {rivals}."));
        } else if best.likeness < Likeness::Related && !best.is_mentioned && !is_identifier {
            self.flag(format!(
                "{name}={was} of {tool} is taken from {place}, though only the equal value links the two."
            ));
        }
    }

    /// The model chose or composed it.
    fn constant(&mut self, name: &str, value: &Value) -> String {
        let composed = value.as_str().and_then(|text| self.compose(text, true));
        let Some((template, _)) = composed.filter(|(template, _)| template.contains("${")) else {
            return self.fix(name, value, "It is neither in the request nor in a result.");
        };
        let (tool, was) = (self.tool(), shown(value));
        self.flag(format!(
            "{name}={was} of {tool} was composed by the model. The words around its values are now fixed."
        ));
        format!("\"{template}\"")
    }

    fn fix(&mut self, name: &str, value: &Value, reason: &str) -> String {
        let (tool, was) = (self.tool(), shown(value));
        let literal = match value.as_str() {
            Some(text) => super::text::escaped(text).map(|text| format!("\"{text}\"")),
            None => Some(value.to_json()),
        };
        if let Some(literal) = literal {
            self.flag(format!("The model chose {name}={was} of {tool}, and it is now fixed. {reason}"));
            return literal;
        }
        let input = slots::free_name(name, |it| {
            self.slots.iter().any(|slot| slot.name == it) || self.unspellable.contains_key(it)
        });
        self.flag(format!("{name}={was} of {tool} was composed by the model, and cannot be written in a script. It is now the input {input}."));
        self.unspellable.insert(input.as_str().into(), value.clone());
        format!("\"${{{input}}}\"")
    }
}
