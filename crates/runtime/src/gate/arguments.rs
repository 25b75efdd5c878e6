//! The types of a tool's arguments. What the author quoted is text. For a bare value the tool's schema decides; where
//! that says nothing, text becomes a number only if it prints back the same.

use serde_json::Value as Schema;
use skillfile_lang::effect::{Argument, Arguments};
use skillfile_lang::{Failure, Map, Value};

use super::secrets::Resolver;

/// Schemas can refer to themselves.
const INDIRECTIONS: usize = 4;

pub(super) fn typed(arguments: &Arguments, schema: Option<&Schema>, secrets: &Resolver<'_>) -> Result<Value, Failure> {
    let root = schema.unwrap_or(&Schema::Null);
    let typer = Typer { root, secrets };
    typer.object(arguments, &typer.alternatives([root]))
}

/// With no tool to have a say in its types.
pub(super) fn exact(argument: &Argument, secrets: &Resolver<'_>) -> Result<Value, Failure> {
    Typer { root: &Schema::Null, secrets }.value(argument, &[])
}

struct Typer<'a> {
    root: &'a Schema,
    secrets: &'a Resolver<'a>,
}

impl<'a> Typer<'a> {
    /// These schemas, and all that they lead to by `$ref`, `anyOf`, `oneOf` and `allOf`.
    fn alternatives(&self, schemas: impl IntoIterator<Item = &'a Schema>) -> Vec<&'a Schema> {
        let mut all: Vec<_> = schemas.into_iter().collect();
        let mut done = 0;
        for _ in 0..INDIRECTIONS {
            for schema in all[std::mem::replace(&mut done, all.len())..].iter().copied().take(64).collect::<Vec<_>>() {
                all.extend(schema["$ref"].as_str().and_then(|it| self.root.pointer(it.strip_prefix('#')?)));
                all.extend(["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten());
            }
        }
        all
    }

    fn object(&self, fields: &Arguments, schemas: &[&'a Schema]) -> Result<Value, Failure> {
        let typed = fields.iter().map(|(name, argument)| {
            let of_field =
                |schema: &&'a Schema| schema["properties"].get(name.as_str()).or(schema.get("additionalProperties"));
            Ok((name.clone(), self.value(argument, &self.alternatives(schemas.iter().filter_map(of_field)))?))
        });
        typed.collect::<Result<Map, Failure>>().map(Value::from)
    }

    fn value(&self, argument: &Argument, schemas: &[&'a Schema]) -> Result<Value, Failure> {
        match argument {
            Argument::Text(sealed) => self.secrets.open(sealed).map(Value::from),
            Argument::Loose(value) => Ok(convert(value, schemas)),
            Argument::Exact(value) => Ok(value.clone()),
            Argument::Object(fields) => self.object(fields, schemas),
            Argument::List(items) => {
                let schemas = self.alternatives(schemas.iter().filter_map(|schema| schema.get("items")));
                items.iter().map(|item| self.value(item, &schemas)).collect::<Result<Vec<_>, _>>().map(Value::list)
            }
        }
    }
}

fn convert(value: &Value, schemas: &[&Schema]) -> Value {
    let named =
        schemas.iter().flat_map(|it| it["type"].as_array().map_or(std::slice::from_ref(&it["type"]), Vec::as_slice));
    let listed =
        schemas.iter().filter_map(|schema| schema["enum"].as_array()).flatten().filter(|choice| choice.is_string());
    let types: Vec<&str> = named.filter_map(Schema::as_str).chain(listed.map(|_| "string")).collect();
    let fits = |value: &Value| {
        let names: &[&str] = match value {
            Value::Null => &["null"],
            Value::Bool(_) => &["boolean"],
            Value::Number(_) => &["integer", "number"],
            Value::Text(_) | Value::Unknown(_) => &["string"],
            Value::List(_) => &["array"],
            Value::Object(_) => &["object"],
        };
        types.is_empty() || names.iter().any(|name| types.contains(name))
    };
    let natural = match value {
        Value::Text(text) if text.starts_with(['{', '[']) => Value::from_json(text).unwrap_or_else(|_| value.clone()),
        Value::Text(text) => Value::infer(text.clone()),
        other => other.clone(),
    };
    if fits(&natural) {
        return natural;
    }
    // If nothing fits, the tool says what it wanted.
    let readings =
        [Some(value.to_text().into()), value.to_number().map(Value::Number), value.to_list().map(Value::List)];
    readings.into_iter().flatten().find(fits).unwrap_or(natural)
}
