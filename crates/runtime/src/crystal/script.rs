//! Writes the script: an op for each call, whose arguments refer to where they came from.

use std::fmt::Write;

use skillfile_kinds::routing::fills;
use skillfile_lang::body::{CallReport, Callee};
use skillfile_lang::suggest::shortened;
use skillfile_lang::{Map, Value};

use super::detours::is_change;
use super::names::looks_like_value;
use super::slots::{self, Slot};
use super::text::shown;
use super::words::{self, likely_places, overlap};
use crate::RunRecord;

pub(super) struct Script {
    pub(super) source: String,
    pub(super) inputs: Map,
    pub(super) example: String,
    pub(super) flags: Vec<String>,
}

pub(super) struct Writer<'a> {
    pub(super) request: &'a str,
    pub(super) calls: &'a [&'a CallReport],
    /// The one that is being written.
    pub(super) call: usize,
    /// An earlier one that lines go after instead, so that the skill stops before it is half done.
    pub(super) checked: Option<usize>,
    pub(super) slots: Vec<Slot<'a>>,
    /// Inputs for values that no literal can spell.
    pub(super) unspellable: Map,
    /// The list and the index of each `ITEM_n`.
    pub(super) picks: Vec<(String, usize)>,
    /// The conditions that have a guard already.
    pub(super) guarded: Vec<String>,
    /// The lines of each call.
    ops: Vec<String>,
    flags: Vec<String>,
}

/// `calls` is not empty. `detours` are the flags of those that were left out.
pub(super) fn write(
    name: &str,
    record: &RunRecord,
    request: &str,
    calls: &[&CallReport],
    detours: Vec<String>,
) -> Script {
    let request = request.split_whitespace().collect::<Vec<_>>().join(" ");
    let slots = slots::find(&request, calls);
    let example = slots::example(&request, &slots);
    let mut writer = Writer {
        request: &request,
        calls,
        call: 0,
        checked: None,
        slots,
        unspellable: Map::default(),
        picks: Vec::new(),
        guarded: Vec::new(),
        ops: vec![String::new(); calls.len()],
        flags: Vec::new(),
    };
    detours.into_iter().for_each(|flag| writer.flag(flag));
    for (index, call) in calls.iter().enumerate() {
        writer.call = index;
        writer.op(call);
    }
    // Only now is it known which results the later calls use.
    for (index, call) in calls.iter().enumerate() {
        writer.call = index;
        writer.keep_conditions(call);
    }
    writer.check_example(&example);
    // What came before the first change only prepared it.
    let first = calls.iter().position(|call| is_change(call)).unwrap_or(0);
    for (index, call) in calls.iter().enumerate().skip(first) {
        let output = if call.callee == Callee::Skill { ".outputs.text" } else { "" };
        writer.line(&format!("emit(text=\"${{RESULT_{}{output}}}\")", index + 1));
    }

    let default = |slot: &Slot<'_>| if slot.is_suffix { format!("={}", slot.value.to_json()) } else { String::new() };
    let mut vars: Vec<_> =
        writer.slots.iter().map(|slot| format!("{}:{}{}", slot.name, slot.kind(), default(slot))).collect();
    vars.extend(writer.unspellable.keys().map(|name| format!("{name}:text")));
    let mut source = format!(
        "# Skill: {name}\n# Status: Draft\n# Description: {}\n",
        shortened(&example.replace("{", "<").replace("}", ">"), 300)
    );
    // Writing to a string cannot fail.
    if !vars.is_empty() {
        let _ = writeln!(source, "# Vars: {}", vars.join(", "));
    }
    let (agent, run) = (&record.skill_name, &record.trace_id);
    let _ = write!(
        source,
        "# Example: {example}\n\nmain:\n    # Made from run {run} of the agent {agent}.\n{}\ndefault: main\n",
        writer.ops.concat()
    );
    let inputs =
        writer.slots.into_iter().map(|slot| (slot.name.into(), slot.value)).chain(writer.unspellable).collect();
    Script { source, inputs, example: example.into(), flags: writer.flags }
}

impl<'a> Writer<'a> {
    pub(super) fn earlier(&self) -> &'a [&'a CallReport] {
        &self.calls[..self.call]
    }

    pub(super) fn tool(&self) -> &'a str {
        &self.calls[self.call].tool
    }

    pub(super) fn line(&mut self, line: &str) {
        self.ops[self.checked.unwrap_or(self.call)].extend(["    ", line, "\n"]);
    }

    pub(super) fn flag(&mut self, flag: String) {
        if !self.flags.contains(&flag) {
            self.line(&format!("# REVIEW: {}", flag.replace(char::is_control, " ")));
            self.flags.push(flag);
        }
    }

    /// Whether a line so far refers to the variable.
    pub(super) fn reads(&self, variable: &str) -> bool {
        let start = format!("${{{variable}");
        let mut code = self.ops.iter().flat_map(|it| it.lines()).filter(|it| !it.trim_start().starts_with('#'));
        code.any(|line| line.split(&start).skip(1).any(|rest| rest.starts_with(['}', '.', '|'])))
    }

    fn check_example(&mut self, example: &str) {
        let (request, slots) = (self.request, self.slots.clone());
        let filled = fills(example, request);
        let is_filled = |slot: &Slot<'_>| {
            filled.as_ref().is_some_and(|all| {
                all.get(slot.name.as_str()).is_some_and(|it| it.to_text() == request[slot.place.clone()])
            })
        };
        if filled.is_none() || !slots.iter().filter(|slot| !slot.is_suffix).all(is_filled) {
            self.flag("The router cannot read the request back from the example. Reword it, or add others.".to_owned());
        }
        let stays_fixed = |word: &str| {
            likely_places(request, word).iter().any(|place| slots.iter().all(|slot| !overlap(&slot.place, place)))
        };
        for Slot { name, value, place, .. } in &slots {
            let (typed, was) = (&request[place.clone()], shown(value));
            if !self.reads(name) {
                self.flag(format!("No op uses the input {name}, which was {was}."));
            } else if value.to_text() != typed {
                self.flag(format!(
                    "The model wrote {was} for \"{typed}\". The skill passes the input {name} as it is typed."
                ));
            }
            if stays_fixed(typed) {
                self.flag(format!("The request has {was} more than once. One is the input {name}, and another stays fixed in the example."));
            }
        }
        let is_input = |word: &str| slots.iter().any(|slot| request[slot.place.clone()] == *word);
        for word in words::split(request).filter(|it| looks_like_value(it) && stays_fixed(it) && !is_input(it)) {
            self.flag(format!("No call has the request's \"{word}\", so it stays fixed in the example."));
        }
    }

    fn op(&mut self, call: &CallReport) {
        let fields = call.arguments.as_object().cloned().unwrap_or_default();
        let given = fields.iter().filter(|(_, value)| **value != Value::Null);
        let op = if call.callee == Callee::Skill {
            let inputs =
                self.value("inputs", &Value::object(given.map(|(name, value)| (name.clone(), value.clone()))), true);
            format!("execute_skill(name=\"{}\", inputs={inputs})", call.tool)
        } else {
            let mut op = format!("$ {}", call.tool);
            given.for_each(|(name, value)| _ = write!(op, " {name}={}", self.value(name, value, false)));
            op + if is_change(call) { " approved=\"as in the agent's run\"" } else { "" }
        };
        self.line(&format!("{op} -> RESULT_{}", self.call + 1));
    }
}
