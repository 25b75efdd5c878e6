//! Spells texts and references as a script has them.

use std::ops::Range;

use skillfile_lang::body::Callee;
use skillfile_lang::suggest::shortened;
use skillfile_lang::{Text, Value};

use super::results;
use super::script::Writer;
use super::words::{occurrences, overlap, recasing};

/// Without its quotes. `None` if the language would read a part of it as a reference or a secret.
pub(super) fn escaped(text: &str) -> Option<String> {
    let is_plain = skillfile_lang::manifest::is_fixed(text)
        && !text.ends_with('$')
        && !text.contains(|it: char| it.is_control() && it != '\n' && it != '\t');
    is_plain.then(|| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t"))
}

pub(super) fn shown(value: &Value) -> String {
    shortened(&value.to_json(), 120)
}

pub(super) fn joined(start: &str, keys: &[Text]) -> String {
    keys.iter().fold(start.to_owned(), |reference, key| reference + "." + key)
}

impl Writer<'_> {
    /// The text with references in place of the values that are known, and whether that leaves no question: nothing
    /// but signs is left besides, and no value is that of two inputs.
    pub(super) fn compose(&self, text: &str, with_results: bool) -> Option<(String, bool)> {
        let mut known: Vec<_> = self.slots.iter().map(|slot| (slot.name.clone(), slot.value.to_text())).collect();
        for (index, call) in self.earlier().iter().enumerate().rev().filter(|_| with_results) {
            let fields = results::fields(&call.result).into_iter();
            let texts = fields.filter(|(_, value)| results::is_scalar(value) && value.to_text().len() > 2);
            known.extend(texts.map(|(path, value)| (self.spelt(index, &path.keys()), value.to_text())));
        }
        known.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        let (mut places, mut is_sure) = (Vec::<(Range<usize>, String)>::new(), true);
        for (reference, value) in &known {
            for place in occurrences(text, value) {
                let Some(filter) = recasing(value, &text[place.clone()]) else { continue };
                is_sure &= places.iter().all(|(other, _)| *other != place);
                if places.iter().all(|(other, _)| !overlap(other, &place)) {
                    places.push((place, format!("${{{reference}{filter}}}")));
                }
            }
        }
        places.sort_by_key(|(place, _)| place.start);
        is_sure &= !places.is_empty();
        let (mut template, mut done) = (String::new(), 0);
        for (place, reference) in places.into_iter().chain([(text.len()..text.len(), String::new())]) {
            is_sure &= !text[done..place.start].contains(char::is_alphanumeric);
            template.extend([escaped(&text[done..place.start])?, reference]);
            done = place.end;
        }
        Some((template, is_sure))
    }

    /// A place in the result of a call.
    pub(super) fn spelt(&self, call: usize, keys: &[Text]) -> String {
        let (result, made) = (format!("RESULT_{}", call + 1), self.calls[call]);
        if made.callee != Callee::Skill {
            return joined(&result, keys);
        }
        match (made.result.get("output"), keys) {
            (Some(_), [first, rest @ ..]) if first == "output" => joined(&(result + ".outputs.text"), rest),
            (Some(_), _) => joined(&(result + ".final_vars"), keys),
            (None, _) => joined(&(result + ".outputs.text"), keys),
        }
    }
}
