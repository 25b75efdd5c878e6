//! From what a caller gives to the values of a skill's inputs.

use crate::failure::{Class, Failure};
use crate::suggest::{did_you_mean, excerpt};
use crate::tree::{Input, Skill};
use crate::value::{Map, Value};

/// The caller's value for each declared input. A name that is not declared is an error, and so is a required
/// input that is left out.
pub fn given_values(skill: &Skill, given: &Map) -> Result<Vec<Option<Value>>, Failure> {
    let inputs = &skill.headers.inputs;
    let names = || inputs.iter().map(|input| input.var.name.as_str());
    let values: Vec<_> = inputs.iter().map(|input| Some(adapt(input, given.get(&input.var.name)?))).collect();
    if values.iter().flatten().count() < given.len() {
        let unknown = given.keys().find(|key| !names().any(|name| *key == name)).map_or("", |key| key.as_str());
        let declared = match names().collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => "This skill takes no inputs.".to_owned(),
            list => format!("The inputs are {list}."),
        };
        let message = format!("there is no input `{}`. {}{declared}", excerpt(unknown), did_you_mean(unknown, names()));
        return Err(Failure::new(Class::InvalidInput, message));
    }
    let lacking = inputs.iter().zip(&values).filter(|(it, value)| value.is_none() && it.is_required());
    match lacking.map(|(input, _)| input.var.name.as_str()).collect::<Vec<_>>() {
        none if none.is_empty() => Ok(values),
        names => Err(Failure::new(Class::InvalidInput, format!("missing required input: {}", names.join(", ")))
            .remedy("Give a value for each, or a default in `# Vars:`.")),
    }
}

/// What a lookup of `# Requires: user-var:…` contributes.
pub fn stored_value(input: &Input, found: Value) -> Option<Value> {
    match found {
        Value::Null => None,
        Value::Unknown(_) if input.default.is_some() => None,
        found => Some(adapt(input, &found)),
    }
}

pub fn or_default(input: &Input, value: Option<Value>) -> Result<Value, Failure> {
    value.or_else(|| input.default.clone()).ok_or_else(|| {
        let tag = input.stored.as_ref().map(|it| format!("{}:{}", it.namespace, it.key)).unwrap_or_default();
        let message = format!("`{}` was not given, and the data store has no record tagged `{tag}`", input.var.name);
        Failure::new(Class::InvalidInput, message).remedy("Give it as an input, store it, or add `(fallback: value)`.")
    })
}

/// Text stays text, unless the default shows that a list is wanted and the text is one: JSON, or `[a, b]`.
fn adapt(input: &Input, value: &Value) -> Value {
    let text = value.as_str().filter(|_| matches!(input.default, Some(Value::List(_))));
    let Some(items) = text.and_then(|text| text.trim().strip_prefix('[')?.strip_suffix(']')) else {
        return value.clone();
    };
    let words = || items.split(',').map(|item| item.trim().trim_matches(['"', '\''])).filter(|item| !item.is_empty());
    value.to_list().map_or_else(|| Value::list(words()), Value::List)
}
