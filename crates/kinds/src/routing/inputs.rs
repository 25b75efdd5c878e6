//! The inputs that a request gives a skill.

use skillfile_lang::{Map, Text, Value};
use skillfile_router::Doubts;

use super::actions::action;
use super::{Method, Routed};
use crate::context::Language;
use crate::definition::{Definition, Mode, Records};
use crate::harness::missing;

/// What becomes of a routed request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Plan {
    Run,
    /// It is returned as the candidate, for this reason.
    Hold(String),
}

/// Turns the slots into the skill's inputs, and notes those that are missing. `definition` is `None` for a script.
pub fn plan(routed: &mut Routed, text: &str, schema: &Value, definition: Option<&Definition>) {
    let mode = definition.map(|definition| &definition.mode);
    let slots = name_inputs(routed, schema, definition);
    weigh_doubts(routed, mode);
    fill_inputs(routed, text, schema, definition, &slots);
    if definition.is_some_and(|definition| definition.mutates(Some(&routed.inputs))) {
        routed.weigh_as_change();
    }
}

/// Gives each slot's value to the input of its name, and returns the slots.
fn name_inputs(routed: &mut Routed, schema: &Value, definition: Option<&Definition>) -> Map {
    let (names, slots) = (schema.get("properties").and_then(Value::as_object), std::mem::take(&mut routed.inputs));
    // The other kinds take no values, so their slots only stand for any words.
    let takes_values = definition.is_none_or(|definition| matches!(definition.mode, Mode::Crud(_)));
    for (slot, value) in &slots {
        let declared = names.and_then(|names| {
            names.get_key_value(slot).map(|it| it.0).or_else(|| names.keys().find(|it| it.eq_ignore_ascii_case(slot)))
        });
        match declared.or(definition.is_some_and(Definition::is_open).then_some(slot)) {
            Some(name) => _ = routed.inputs.insert(name.clone(), value.clone()),
            None if takes_values => {
                routed.misfit =
                    Some(format!("has no input for its slot `{{{slot}}}`, so \"{}\" would be lost", value.to_text()));
            }
            None => {}
        }
    }
    slots
}

fn weigh_doubts(routed: &mut Routed, mode: Option<&Mode>) {
    match mode {
        // An agent reads the whole request for itself.
        Some(Mode::Subagent(_)) => routed.doubts = Doubts::default(),
        // A record's fields are free text.
        Some(Mode::Crud(_)) => routed.doubts.has_loose_value = false,
        _ => {}
    }
    if routed.doubts.has_loose_value {
        routed.doubt("A value seems to be more than a name; quote it if it is one.");
    }
    routed.unserved = routed.doubts.unserved.take();
    if let Some(word) = routed.doubts.replaced.take() {
        routed.misfit = Some(format!("is for \"{word}\", and the request says something else"));
    }
}

fn fill_inputs(routed: &mut Routed, text: &str, schema: &Value, definition: Option<&Definition>, slots: &Map) {
    let inputs = &mut routed.inputs;
    match definition.map(|definition| &definition.mode) {
        Some(Mode::Rule(_)) => _ = inputs.insert("text".into(), text.into()),
        Some(Mode::Subagent(_)) => _ = inputs.insert("task".into(), text.into()),
        Some(Mode::Crud(records)) => {
            let told = definition.filter(|_| !inputs.contains_key("action"));
            if let Some(action) = told.and_then(|it| action(it, text, slots, routed.doubts.is_mention)) {
                inputs.insert_before(0, "action".into(), action.into());
            }
            return routed.missing = missing_of_records(records, inputs);
        }
        Some(Mode::Dispatch(dispatch)) => {
            let only = schema
                .get("properties")
                .and_then(|it| it.get("action")?.get("enum")?.to_list())
                .filter(|it| it.items().len() == 1);
            inputs.extend(
                only.filter(|_| !inputs.contains_key("action")).map(|only| ("action".into(), only.items()[0].clone())),
            );
            routed.missing = dispatch
                .check_statically(inputs)
                .iter()
                .map(|it| it.path.trim_start_matches("params.").into())
                .collect();
        }
        _ => {}
    }
    let more = missing(schema, inputs).into_iter().filter(|name| !routed.missing.contains(name)).collect::<Vec<_>>();
    routed.missing.extend(more);
}

fn missing_of_records(records: &Records, inputs: &Map) -> Vec<Text> {
    match inputs.get("action").and_then(Value::as_str) {
        _ if records.request(inputs, Language::English).is_ok() => Vec::new(),
        Some("update") => records.fields.iter().filter(|field| !inputs.contains_key(*field)).cloned().collect(),
        Some("create" | "delete") => records.fields.iter().take(1).cloned().collect(),
        _ => vec!["action".into()],
    }
}

impl Routed {
    /// Whether it matters if the skill can change things.
    pub fn is_unsure(&self) -> bool {
        self.is_guess || self.doubts.is_mention || self.unserved.is_some()
    }

    /// For a skill that can change things, all but a plain order of that one change is a guess.
    pub fn weigh_as_change(&mut self) {
        if self.is_unsure() {
            self.doubt("It is not a plain order for just that.");
        }
    }

    fn doubt(&mut self, reason: &str) {
        if !std::mem::replace(&mut self.is_guess, true) {
            self.reason = format!("{} {reason}", self.reason);
        }
    }

    /// Gives up a skill that could serve only part of the request, or another one.
    pub fn abstain_if_unfit(&mut self) {
        if self.misfit.take().is_some() || self.unserved.take().is_some() {
            let skill = self.skill.take().unwrap_or_default();
            self.reason = format!("`{skill}` is nearest, but does not serve the whole request.");
            (self.method, self.score, self.is_guess, self.unserved) = (Method::None, 0.0, false, None);
            (self.inputs, self.missing) = Default::default();
        }
    }

    /// Nothing runs with an input missing or for another request, and nothing that `mutates` runs on a guess.
    pub fn decide(&self, mutates: impl FnOnce() -> bool) -> Plan {
        if let Some((skill, misfit)) = self.skill.as_ref().zip(self.misfit.as_ref()) {
            return Plan::Hold(format!("`{skill}` {misfit}."));
        }
        match &self.skill {
            None => Plan::Hold(self.reason.clone()),
            Some(skill) if !self.missing.is_empty() => {
                Plan::Hold(format!("`{skill}` also needs: {}.", self.missing.join(", ")))
            }
            Some(skill) if self.is_unsure() && mutates() => Plan::Hold(match &self.unserved {
                Some(rest) => format!("`{skill}` would leave \"{rest}\" undone. Ask for one thing at a time."),
                None => format!("`{skill}` can change things, and it is only a guess."),
            }),
            Some(_) => Plan::Run,
        }
    }
}

impl Definition {
    /// Whether a run with these inputs can change anything by itself. The tools and skills that it lists are not looked at.
    /// Only a routed request has `inputs`, so `mutates: false` on a script counts for nothing else.
    pub fn mutates(&self, inputs: Option<&Map>) -> bool {
        match &self.mode {
            Mode::Crud(_) => inputs.and_then(|it| it.get("action")?.as_str()) != Some("query"),
            Mode::Native { mutates } => *mutates,
            Mode::Dispatch(dispatch) if dispatch.scripts_only_read && inputs.is_some() => false,
            _ => !self.bundle.files.is_empty(),
        }
    }
}
