//! Slots whose values would have nowhere to go.

use skillfile_lang::lint::Severity;
use skillfile_lang::suggest::did_you_mean;
use skillfile_lang::{Text, Value};

use super::{Definition, Mode, Note};

/// Each takes a search for its line.
const MOST_NOTES: usize = 20;

impl Definition {
    /// An error for each slot that names none of its inputs, where those are known.
    pub(super) fn stray_slots(&self) -> Vec<Note> {
        let is_known = match &self.mode {
            Mode::Crud(_) => true,
            Mode::Dispatch(_) => self.declared_parameters.as_ref().is_some_and(|schema| {
                schema.get("additionalProperties").is_none_or(|more| *more == Value::from(false))
            }),
            _ => false,
        };
        let Some(inputs) = self.parameters().get("properties").and_then(Value::as_object).filter(|_| is_known) else {
            return Vec::new();
        };
        let names = || inputs.keys().map(Text::as_str);
        let mut notes = Vec::new();
        for template in self.keywords.iter().chain(&self.examples) {
            let is_stray = |slot: &&str| *slot != "action" && !names().any(|name| name.eq_ignore_ascii_case(slot));
            for slot in skillfile_router::slots(template).into_iter().filter(is_stray).take(MOST_NOTES - notes.len()) {
                let line = self.bundle.source.text.lines().position(|line| line.contains(template.as_str()));
                let (near, all) = (did_you_mean(slot, names()), names().collect::<Vec<_>>().join(", "));
                let message = format!("the slot `{{{slot}}}` in `{template}` names no input. {near}It takes: {all}.");
                notes.push(Note { line: line.map_or(1, |index| index + 1), severity: Severity::Error, message });
            }
        }
        notes
    }
}
