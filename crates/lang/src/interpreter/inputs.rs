//! From what a caller gives to the values of a skill's inputs.

use crate::failure::{Class, Failure};
use crate::suggest::{did_you_mean, excerpt};
use crate::tree::{Input, Skill, bracketed_list};
use crate::value::{Map, Value};

/// The caller's value for each declared input. A name that is not declared is an error, and so is a required
/// input that is left out.
pub fn given_values(skill: &Skill, given: &Map) -> Result<Vec<Option<Value>>, Failure> {
    let inputs = &skill.headers.inputs;

    let values = inputs.iter().map(|input| given.get(&input.var.name).map(|value| adapt(input, value)).transpose());
    let values = values.collect::<Result<Vec<_>, _>>()?;
    if values.iter().flatten().count() < given.len() {
        reject_unknown(inputs, given)?;
    }
    let lacking = inputs.iter().zip(&values).filter(|(it, value)| value.is_none() && it.is_required());
    match lacking.map(|(input, _)| input.var.name.as_str()).collect::<Vec<_>>() {
        none if none.is_empty() => Ok(values),
        names => Err(Failure::new(Class::InvalidInput, format!("missing required input: {}", names.join(", ")))
            .remedy("Give a value for each, or a default in `# Vars:`.")),
    }
}

fn reject_unknown(inputs: &[Input], given: &Map) -> Result<(), Failure> {
    let names = || inputs.iter().map(|input| input.var.name.as_str());
    let Some(unknown) = given.keys().find(|key| !names().any(|name| *key == name)) else { return Ok(()) };
    let declared = match names().collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => "This skill takes no inputs.".to_owned(),
        list => format!("The inputs are {list}."),
    };
    let message = format!("there is no input `{}`. {}{declared}", excerpt(unknown), did_you_mean(unknown, names()));
    Err(Failure::new(Class::InvalidInput, message))
}

/// For a body, which checks the rest itself. A value that cannot be read as its type is left for that check.
pub(super) fn typed_values(skill: &Skill, given: &Map, takes_any: bool) -> Result<Map, Failure> {
    let (inputs, mut typed) = (&skill.headers.inputs, given.clone());
    if !takes_any {
        reject_unknown(inputs, given)?;
    }
    for input in inputs {
        if let Some(value) = typed.get_mut(&input.var.name) {
            *value = adapt(input, value).unwrap_or_else(|_| value.clone());
        }
    }
    Ok(typed)
}

/// What a lookup of `# Requires: user-var:…` contributes.
pub fn stored_value(input: &Input, found: Value) -> Result<Option<Value>, Failure> {
    match found {
        Value::Null => Ok(None),
        Value::Unknown(_) if input.default.is_some() => Ok(None),
        found => adapt(input, &found).map(Some),
    }
}

pub fn or_default(input: &Input, value: Option<Value>) -> Result<Value, Failure> {
    value.or_else(|| input.default.clone()).ok_or_else(|| {
        let tag = input.stored.as_ref().map(|it| format!("{}:{}", it.namespace, it.key)).unwrap_or_default();
        let message = format!("`{}` was not given, and the data store has no record tagged `{tag}`", input.var.name);
        Failure::new(Class::InvalidInput, message).remedy("Give it as an input, store it, or add `(fallback: value)`.")
    })
}

/// Without a type, text stays text, unless the default shows that a list is wanted and the text is one.
fn adapt(input: &Input, value: &Value) -> Result<Value, Failure> {
    let wrong = |cause| Failure::new(Class::InvalidInput, format!("the input `{}` {cause}", input.var.name));
    match &input.kind {
        Some(kind) => kind.convert(value).map_err(wrong),
        None => {
            let text = value.as_str().filter(|_| matches!(input.default, Some(Value::List(_))));
            Ok(text.and_then(bracketed_list).unwrap_or_else(|| value.clone()))
        }
    }
}
