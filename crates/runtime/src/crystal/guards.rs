//! An agent may have made a change only because of what it had read. The skill stops where it reads something else.

use skillfile_lang::Value;
use skillfile_lang::body::{CallReport, CallStatus, Callee};

use super::arguments::leaves;
use super::detours::{is_change, may_change, stated_error};
use super::results::{self, Path};
use super::script::Writer;
use super::slots::named_at;
use super::text::escaped;

/// Fields that are read to decide something.
const STATES: [&str; 3] = ["state", "status", "health"];

/// What was so in the run.
struct Premise {
    place: String,
    /// The condition under which it is not so.
    broken: String,
    /// What the place must be, in words.
    expected: String,
}

impl Writer<'_> {
    /// `message` is a template.
    pub(super) fn stop_if(&mut self, condition: &str, message: &str) {
        if self.guarded.iter().all(|it| it != condition) {
            self.guarded.push(condition.to_owned());
            self.line(&format!("if {condition}:"));
            self.line(&format!("    fail(message=\"Stopped: {message}\")"));
        }
    }

    pub(super) fn keep_conditions(&mut self, call: &CallReport) {
        let (tool, later) = (&call.tool, &self.calls[self.call + 1..]);
        let found_fault = call.status == CallStatus::Warning || stated_error(call).is_some();
        let change = later.iter().find(|it| may_change(it)).filter(|_| !is_change(call));
        let is_unused = !self.reads(&format!("RESULT_{}", self.call + 1));
        let premises = change.map_or_else(Vec::new, |_| self.premises(call, is_unused || found_fault));
        match change.map(|it| &it.tool) {
            Some(change) if !premises.is_empty() => {
                let all: Vec<_> = premises.iter().map(|it| format!("{} is {}", it.place, it.expected)).collect();
                self.flag(format!(
                    "The agent may have called {change} only because of what {tool} gave. The skill stops unless {}, and checks nothing else.",
                    all.join(" and ")
                ));
            }
            Some(change) if is_unused => self.flag(format!(
                "No op uses what {tool} gave, so the agent may have read it to decide on {change}. The skill goes on whatever it finds."
            )),
            _ if found_fault && !later.is_empty() => self.flag(format!(
                "The agent went on after {tool} had found something wrong. The skill goes on whatever it finds."
            )),
            _ => {}
        }
        for Premise { place, broken, expected } in premises {
            let what = place.split_once('.').map_or("the result", |(_, field)| field);
            let found = format!("${{{place}|fallback:\"empty\"}}");
            self.stop_if(
                &broken,
                &format!("{what} of {tool} is {found}, and this skill goes on only if it is {expected}"),
            );
        }
    }

    /// Those that the request names. Of a call that was made only `to_decide`, also those that look like its verdict.
    fn premises(&self, call: &CallReport, to_decide: bool) -> Vec<Premise> {
        // A script gets a skill's output as text, whatever the agent was shown.
        if call.callee == Callee::Skill && call.result.as_str().is_none() {
            return Vec::new();
        }
        let given = leaves(&call.arguments);
        let mut fields = results::fields(&call.result);
        fields.retain(|(_, value)| given.iter().all(|it| it.1 != *value));
        let named: Vec<_> = fields.iter().filter_map(|(path, value)| self.named(path, value)).collect();
        if !named.is_empty() || !to_decide {
            return named;
        }
        fields.iter().filter(|it| it.0.steps.len() < 2).filter_map(|(path, value)| self.verdict(path, value)).collect()
    }

    fn equal(&self, path: &Path<'_>, expected: String) -> Premise {
        let place = self.spelt(self.call, &path.keys());
        Premise { broken: format!("${{{place}}} != \"{expected}\""), place, expected }
    }

    fn named(&self, path: &Path<'_>, value: &Value) -> Option<Premise> {
        let (name, text) = (path.name(self.tool()), value.to_text());
        let is_input = || self.slots.iter().any(|slot| slot.fills.is_empty() && slot.value.to_text() == text);
        let expected = match value {
            Value::Bool(_) => name.is_in(self.request).then(|| text.to_string()),
            _ if is_input() => self.compose(&text, false).map(|(template, _)| template),
            _ => named_at(self.request, &self.slots, &name, value).and_then(|_| escaped(&text)),
        };
        Some(self.equal(path, expected?))
    }

    fn verdict(&self, path: &Path<'_>, value: &Value) -> Option<Premise> {
        let (keys, text) = (path.keys(), value.to_text());
        let (place, field) = (self.spelt(self.call, &keys), keys.last().map(|it| it.to_lowercase()));
        let is_state = field.as_deref().is_some_and(|it| STATES.contains(&it)) && results::is_scalar(value);
        let is_none_counted = matches!(field.as_deref(), Some("count" | "total")) && text == "0";
        let (broken, expected) = match value {
            // A list that is missing, as after an error, is not an empty one.
            Value::List(_) if value.is_blank() => (format!("${{{place}}} != \"[]\""), "empty"),
            Value::List(_) => (format!("${{{place}|length}} == 0"), "not empty"),
            _ if *value == Value::Null || (value.is_blank() && field.is_none()) => (format!("${{{place}}}"), "empty"),
            _ if field.as_deref() == Some("error") && value.is_truthy() => (format!("not ${{{place}}}"), "not empty"),
            _ if is_state || is_none_counted || matches!(value, Value::Bool(_)) || text == "{}" => {
                return Some(self.equal(path, escaped(&text)?));
            }
            _ => return None,
        };
        Some(Premise { place, broken, expected: expected.to_owned() })
    }
}
