//! Tools and schemas in the form that each vendor takes.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::ToolSpec;
use super::schema::{
    DEFINITIONS, change_children, change_each, has_type, if_changed, items, join, remove, self_contained,
};
use crate::value::{Map, Text, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vendor {
    OpenAi,
    Anthropic,
    Gemini,
    Mcp,
}

/// One tool; for Gemini, one function declaration.
///
/// MCP takes all of JSON Schema. A model may be shown a looser schema, so arguments are to be checked against the tool's own.
pub fn declare(tool: &ToolSpec, vendor: Vendor) -> Value {
    let schema_field = match vendor {
        Vendor::OpenAi => "parameters",
        Vendor::Anthropic => "input_schema",
        Vendor::Gemini => "parametersJsonSchema",
        Vendor::Mcp => "inputSchema",
    };
    let declared = Value::object([
        ("name", tool.name.clone().into()),
        ("description", tool.description.clone().into()),
        (schema_field, parameters(&tool.parameters, vendor)),
    ]);
    match vendor {
        Vendor::OpenAi => Value::object([("type", "function".into()), ("function", declared)]),
        _ => declared,
    }
}

fn parameters(given: &Value, vendor: Vendor) -> Value {
    let given = if vendor == Vendor::Mcp { given.clone() } else { self_contained(given) };
    let mut schema = given.as_object().map(Cow::Borrowed).unwrap_or_default();
    if vendor != Vendor::Mcp {
        flatten(&mut schema);
    }
    if schema.get("type").and_then(Value::as_str) != Some("object") {
        schema.to_mut().shift_insert(0, "type".into(), "object".into());
    }
    // Ollama and older MCP clients take only an object as a property's schema.
    let mut spell_out = |property: &Value| match property {
        Value::Object(_) => None,
        Value::Bool(false) => Some(Value::object([("not", Map::default().into())])),
        _ => Some(Map::default().into()),
    };
    let properties = match schema.get("properties") {
        Some(properties @ Value::Object(_)) => change_each(properties, &mut spell_out),
        _ => Some(Map::default().into()),
    };
    if let Some(properties) = properties {
        schema.to_mut().insert("properties".into(), properties);
    }
    if_changed(schema).unwrap_or(given)
}

/// Takes out the keywords that OpenAI or Anthropic refuse at the top, and keeps the properties that they hold.
fn flatten(schema: &mut Cow<'_, Map>) {
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let Some(branches) = remove(schema, keyword) else { continue };
        let branches = items(Some(&branches)).iter().filter_map(Value::as_object).map(|branch| {
            let mut branch = Cow::Borrowed(branch);
            flatten(&mut branch);
            branch
        });
        if keyword == "allOf" {
            branches.for_each(|mut branch| {
                // It would forbid the properties of the other branches.
                remove(&mut branch, "additionalProperties");
                join(schema.to_mut(), &branch);
            });
        } else {
            let may_be_object = |branch: &Cow<'_, Map>| !branch.contains_key("type") || has_type(branch, "object");
            join_alternatives(schema.to_mut(), &branches.filter(may_be_object).collect::<Vec<_>>());
        }
    }
    for keyword in ["enum", "const", "not"] {
        remove(schema, keyword);
    }
}

/// Offers the properties of every branch, requires what all require, and puts the rest into words.
fn join_alternatives(schema: &mut Map, branches: &[Cow<'_, Map>]) {
    let mut forms = IndexMap::<&Text, Vec<Value>>::new();
    for (name, form) in branches.iter().filter_map(|branch| branch.get("properties")?.as_object()).flatten() {
        let known = forms.entry(name).or_default();
        if !known.contains(form) {
            known.push(form.clone());
        }
    }
    let properties = forms.into_iter().map(|(name, forms)| match forms.as_slice() {
        [only] => (name.clone(), only.clone()),
        _ => (name.clone(), Value::object([("anyOf", Value::list(forms))])),
    });
    let mut joined = Map::from_iter([("properties".into(), Value::object(properties))]);

    let required: Vec<&[Value]> = branches.iter().map(|branch| items(branch.get("required"))).collect();
    let mut always = required.first().copied().unwrap_or_default().to_vec();
    always.retain(|name| required.iter().all(|names| names.contains(name)));
    if required.len() > 1 && required.iter().all(|names| names.len() > always.len()) {
        let spell = |names: &&[Value]| names.iter().map(Value::to_text).collect::<Vec<_>>().join(", ");
        let sets = required.iter().map(spell).collect::<Vec<_>>().join(") or (");
        let before = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        schema.insert("description".into(), format!("{before} Give ({sets}).").trim_start().into());
    }
    if !always.is_empty() {
        joined.insert("required".into(), Value::list(always));
    }
    join(schema, &joined);
}

/// The schema of an answer as constrained decoding takes it. It may differ either way, so the answer is to be checked.
///
/// OpenAI and Anthropic want objects closed, no `oneOf` and a bare `$ref`. OpenAI also wants every property required.
pub fn strict_schema(schema: &Value, vendor: Vendor) -> Value {
    let Some(fields) = schema.as_object().filter(|_| matches!(vendor, Vendor::OpenAi | Vendor::Anthropic)) else {
        return schema.clone();
    };
    let mut strict = Cow::Borrowed(fields);
    change_children(&mut strict, &mut |child| Some(strict_schema(child, vendor)));
    let mut strict = strict.into_owned();
    if let Some(branches) = strict.shift_remove("oneOf") {
        strict.entry("anyOf".into()).or_insert(branches);
    }
    let names = strict.get("properties").and_then(Value::as_object).map(|all| Value::list(all.keys().cloned()));
    if names.is_some() || has_type(&strict, "object") {
        strict.entry("additionalProperties".into()).or_insert(false.into());
        strict.extend(names.filter(|_| vendor == Vendor::OpenAi).map(|names| ("required".into(), names)));
    } else if strict.contains_key("$ref") {
        strict.retain(|keyword, _| keyword == "$ref" || DEFINITIONS.contains(&keyword.as_str()));
    }
    strict.into()
}
