//! Writes the script: an op for each call, whose arguments refer to where they came from.

use std::fmt::Write;

use skillfile_kinds::routing::fills;
use skillfile_lang::body::{CallReport, CallStatus, Callee};
use skillfile_lang::suggest::shortened;
use skillfile_lang::{Map, Text, Value};

use super::results::{self, Path};
use super::slots::{self, Slot, occurrences};
use crate::RunRecord;

pub(super) struct Script {
    pub(super) source: String,
    pub(super) inputs: Map,
    pub(super) example: String,
    pub(super) flags: Vec<String>,
}

struct Writer<'a> {
    slots: Vec<Slot>,
    /// Inputs for values that no literal can spell.
    unspellable: Map,
    /// The calls so far.
    earlier: &'a [&'a CallReport],
    tool: &'a str,
    ops: String,
    items: usize,
    flags: Vec<String>,
}

pub(super) fn write(name: &str, record: &RunRecord, request: &str, calls: &[&CallReport]) -> Script {
    let request = request.split_whitespace().collect::<Vec<_>>().join(" ");
    let slots = slots::find(&request, calls);
    let example = slots::example(&request, &slots);
    let mut writer = Writer {
        slots,
        unspellable: Map::default(),
        earlier: &[],
        tool: "",
        ops: String::new(),
        items: 0,
        flags: Vec::new(),
    };
    writer.check_example(&request, &example);
    for (index, call) in calls.iter().enumerate() {
        (writer.earlier, writer.tool) = (&calls[..index], &call.tool);
        writer.op(call);
    }
    // What came before the first change only prepared it.
    let first = calls.iter().position(|call| call.callee == Callee::Connector { mutates: true }).unwrap_or(0);
    for (index, call) in calls.iter().enumerate().skip(first) {
        let output = if call.callee == Callee::Skill { ".outputs.text" } else { "" };
        writer.line(&format!("emit(text=\"${{RESULT_{}{output}}}\")", index + 1));
    }

    let default = |slot: &Slot| if slot.is_suffix { format!("={}", slot.value.to_json()) } else { String::new() };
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
        writer.ops
    );
    let inputs =
        writer.slots.into_iter().map(|slot| (slot.name.into(), slot.value)).chain(writer.unspellable).collect();
    Script { source, inputs, example: example.into(), flags: writer.flags }
}

/// Without its quotes. `None` if the language would read a part of it as a reference or a secret.
fn escaped(text: &str) -> Option<String> {
    let is_plain = skillfile_lang::manifest::is_fixed(text)
        && !text.ends_with('$')
        && !text.contains(|it: char| it.is_control() && it != '\n' && it != '\t');
    is_plain.then(|| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t"))
}

fn shown(value: &Value) -> String {
    shortened(&value.to_json(), 120)
}

impl Writer<'_> {
    fn line(&mut self, line: &str) {
        self.ops.extend(["    ", line, "\n"]);
    }

    fn flag(&mut self, flag: String) {
        self.line(&format!("# REVIEW: {}", flag.replace(char::is_control, " ")));
        self.flags.push(flag);
    }

    fn check_example(&mut self, request: &str, example: &str) {
        let filled = fills(example, request);
        let is_filled = |slot: &Slot| {
            filled.as_ref().is_some_and(|all| {
                all.get(slot.name.as_str()).is_some_and(|it| it.to_text() == request[slot.place.clone()])
            })
        };
        if filled.is_none() || !self.slots.iter().filter(|slot| !slot.is_suffix).all(is_filled) {
            self.flag("The router cannot read the request back from the example. Reword it, or add others.".to_owned());
        }
        for slot in self.slots.clone().iter().filter(|slot| slot.is_repeated) {
            self.flag(format!(
                "The request has {} more than once, and only the first is the input {}.",
                shown(&slot.value),
                slot.name
            ));
        }
    }

    fn op(&mut self, call: &CallReport) {
        let (number, fields) = (self.earlier.len() + 1, call.arguments.as_object().cloned().unwrap_or_default());
        let given = fields.iter().filter(|(_, value)| **value != Value::Null);
        if let Some(before) = self.earlier.last().filter(|before| before.status == CallStatus::Warning) {
            self.flag(format!(
                "The agent went on after {} had found something wrong. The skill goes on whatever it finds.",
                before.tool
            ));
        }
        let op = if call.callee == Callee::Skill {
            let inputs =
                self.value("inputs", &Value::object(given.map(|(name, value)| (name.clone(), value.clone()))), true);
            format!("execute_skill(name=\"{}\", inputs={inputs})", call.tool)
        } else {
            let mut op = format!("$ {}", call.tool);
            given.for_each(|(name, value)| _ = write!(op, " {name}={}", self.value(name, value, false)));
            op + if call.callee == (Callee::Connector { mutates: true }) {
                " approved=\"as in the agent's run\""
            } else {
                ""
            }
        };
        self.line(&format!("{op} -> RESULT_{number}"));
    }

    /// `is_spelt_out` keeps an object from being looked for as a whole.
    fn value(&mut self, name: &str, value: &Value, is_spelt_out: bool) -> String {
        let quoted = |reference: String| {
            if value.as_str().is_some() { format!("\"${{{reference}}}\"") } else { format!("${{{reference}}}") }
        };
        let is_scalar = matches!(value, Value::Text(_) | Value::Number(_));
        let slot =
            self.slots.iter().find(|slot| is_scalar && slot.value.to_text().eq_ignore_ascii_case(&value.to_text()));
        if let Some(slot) = slot {
            return quoted(slot.name.clone());
        }
        let of_slots = value.as_str().and_then(|text| self.compose(text, false)).filter(|(_, is_whole)| *is_whole);
        if let Some((template, _)) = of_slots {
            return format!("\"{template}\"");
        }
        if let Some(reference) = (!is_spelt_out).then(|| self.reference(name, value)).flatten() {
            return quoted(reference);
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
            _ => self.constant(name, value),
        }
    }

    /// The model chose or composed it.
    fn constant(&mut self, name: &str, value: &Value) -> String {
        let (tool, was) = (self.tool, shown(value));
        let Some(text) = value.as_str() else {
            self.flag(format!("{name}={was} of {tool} is neither in the request nor in a result. The model chose it, and it is now fixed."));
            return value.to_json();
        };
        let Some((template, _)) = self.compose(text, true) else {
            let input = slots::free_name(name, |it| {
                self.slots.iter().any(|slot| slot.name == it) || self.unspellable.contains_key(it)
            });
            self.flag(format!("{name}={was} of {tool} was composed by the model, and cannot be written in a script. It is now the input {input}."));
            self.unspellable.insert(input.as_str().into(), value.clone());
            return format!("\"${{{input}}}\"");
        };
        self.flag(match template.contains("${") {
            true => format!("{name}={was} of {tool} was composed by the model. The words around its values are now fixed."),
            false => format!("{name}={was} of {tool} is neither in the request nor in a result. The model chose it, and it is now fixed."),
        });
        format!("\"{template}\"")
    }

    /// The text with references in place of the values that are known, and whether nothing but signs is left besides.
    fn compose(&self, text: &str, with_results: bool) -> Option<(String, bool)> {
        let mut known: Vec<_> = self.slots.iter().map(|slot| (slot.name.clone(), slot.value.to_text())).collect();
        for (index, call) in self.earlier.iter().enumerate().rev().filter(|_| with_results) {
            let fields = call.result.as_object().into_iter().flatten().filter(|(field, _)| results::is_plain(field));
            let fields = fields.map(|(field, value)| (vec![field.clone()], value)).chain([(Vec::new(), &call.result)]);
            let texts = fields
                .filter(|(_, value)| matches!(value, Value::Text(_) | Value::Number(_)) && value.to_text().len() > 2);
            known.extend(texts.map(|(steps, value)| (self.spelt(index, &steps), value.to_text())));
        }
        let mut places = Vec::<(std::ops::Range<usize>, &str)>::new();
        for (reference, value) in &known {
            for place in occurrences(text, value).into_iter().filter(|place| text[place.clone()] == **value) {
                if places.iter().all(|(other, _)| other.end <= place.start || place.end <= other.start) {
                    places.push((place, reference));
                }
            }
        }
        places.sort_by_key(|(place, _)| place.start);
        let (mut template, mut done, mut is_whole) = (String::new(), 0, !places.is_empty());
        for (place, reference) in places.into_iter().chain([(text.len()..text.len(), "")]) {
            is_whole &= !text[done..place.start].contains(char::is_alphanumeric);
            template += &escaped(&text[done..place.start])?;
            template.extend((!reference.is_empty()).then(|| format!("${{{reference}}}")));
            done = place.end;
        }
        Some((template, is_whole))
    }

    fn spelt(&self, call: usize, steps: &[Text]) -> String {
        let mut steps: Vec<&str> = steps.iter().map(Text::as_str).collect();
        if self.earlier[call].callee == Callee::Skill {
            match (self.earlier[call].result.get("output"), steps.first()) {
                (Some(_), Some(&"output")) => drop(steps.splice(..1, ["outputs", "text"])),
                (Some(_), _) => steps.insert(0, "final_vars"),
                (None, _) => drop(steps.splice(..0, ["outputs", "text"])),
            }
        }
        steps.iter().fold(format!("RESULT_{}", call + 1), |reference, step| reference + "." + step)
    }

    /// To the latest result that has the value.
    fn reference(&mut self, name: &str, value: &Value) -> Option<String> {
        let found = self
            .earlier
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(index, call)| Some((index, results::find(&call.result, name, value)?)));
        let (call, Path { steps, choice }) = found.min_by_key(|(_, path)| path.choice.is_some())?;
        let Some((depth, items, index)) = choice else { return Some(self.spelt(call, &steps)) };
        let (list, tool) = (self.spelt(call, &steps[..depth]), self.tool);
        let Some(filter) = self.selector(items, index) else {
            let count = items.len();
            self.flag(format!("{name} of {tool} is from item {} of the {count} in {list}. The model chose that one; the skill takes whichever is there.", index + 1));
            return Some(self.spelt(call, &steps));
        };
        self.flag(format!(
            "{name} of {tool} is from an item of {list} that the model chose. The skill takes the first with {}.",
            filter.replace(['$', '{', '}'], "")
        ));
        self.items += 1;
        self.line(&format!("$set ITEM_{} = ${{{list}|where:\"{filter}\"|first}}", self.items));
        Some(steps[depth + 1..].iter().fold(format!("ITEM_{}", self.items), |reference, step| reference + "." + step))
    }

    /// `field=value` that the request gives, and that holds for this item alone.
    fn selector(&self, items: &[Value], index: usize) -> Option<String> {
        results::telling_fields(items, index).find_map(|(field, value)| {
            let (template, _) = self.compose(&value.to_text(), false).filter(|(_, is_whole)| *is_whole)?;
            Some(format!("{field}={template}"))
        })
    }
}
