//! A JSON Schema, compiled when it is first needed.

use std::sync::OnceLock;

use skillfile_lang::suggest::shortened;
use skillfile_lang::value::Number;
use skillfile_lang::{Map, Value};

#[derive(Debug)]
pub(crate) struct Schema {
    pub(crate) value: Value,
    validator: OnceLock<Result<jsonschema::Validator, String>>,
}

/// The field's path, which starts with a dot unless it is empty, and what is wrong with it.
pub(crate) type Misfit = (String, String);

fn json(value: &impl serde::Serialize) -> serde_json::Value {
    serde_json::to_value(value).unwrap_or_default()
}

impl Schema {
    pub(crate) fn new(value: Value) -> Self {
        Self { value, validator: OnceLock::new() }
    }

    fn validator(&self) -> Result<&jsonschema::Validator, &str> {
        let compile =
            || jsonschema::validator_for(&json(&self.value)).map_err(|error| shortened(&error.to_string(), 300));
        self.validator.get_or_init(compile).as_ref().map_err(String::as_str)
    }

    /// Why it is no schema.
    pub(crate) fn fault(&self) -> Option<&str> {
        self.validator().err()
    }

    /// The first one. The error is the schema's own fault.
    pub(crate) fn misfit(&self, fields: &Map) -> Result<Option<Misfit>, &str> {
        if plainly_fits(&self.value, fields) {
            return Ok(None);
        }
        Ok(self
            .validator()?
            .validate(&json(fields))
            .err()
            .map(|error| (error.instance_path().to_string().replace('/', "."), shortened(&error.to_string(), 300))))
    }
}

/// Most schemas only name flat fields, and compiling the first costs more than a whole run.
fn plainly_fits(schema: &Value, fields: &Map) -> bool {
    let field_fits = |(name, schema): (&skillfile_lang::Text, &Value)| {
        let Some(value) = fields.get(name) else { return true };
        schema.as_object().is_some_and(|keys| {
            keys.iter().all(|(key, wanted)| match (key.as_str(), wanted, value) {
                ("description" | "title" | "default", ..) => true,
                ("enum", Value::List(choices), _) => choices.items().contains(value),
                ("type", Value::Text(kind), Value::Text(_)) => kind == "string",
                ("type", Value::Text(kind), Value::Bool(_)) => kind == "boolean",
                ("type", Value::Text(kind), Value::Number(Number::Int(_))) => kind == "integer" || kind == "number",
                _ => false,
            })
        })
    };
    schema.as_object().is_some_and(|keys| {
        keys.iter().all(|(key, wanted)| match (key.as_str(), wanted) {
            ("description" | "title", _) => true,
            ("type", kind) => kind.as_str() == Some("object"),
            ("required", Value::List(names)) => {
                names.items().iter().all(|it| it.as_str().is_some_and(|it| fields.contains_key(it)))
            }
            ("properties", Value::Object(properties)) => properties.fields().iter().all(field_fits),
            ("additionalProperties", _) => {
                fields.keys().all(|name| schema.get("properties").and_then(|it| it.get(name)).is_some())
            }
            _ => false,
        })
    })
}
