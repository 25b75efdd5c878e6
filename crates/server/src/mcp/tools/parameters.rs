//! A tool's parameters, from which both its schema and the check of its arguments follow.

use serde_json::{Value as Json, json};
use skillfile_lang::suggest::{did_you_mean, excerpt};
use skillfile_lang::{Map, Value};

pub(super) struct Parameter {
    name: &'static str,
    kind: Kind,
    required: bool,
    description: &'static str,
}

pub(super) enum Kind {
    Text,
    Flag,
    /// From 0 up.
    Integer,
    OneOf(&'static [&'static str]),
    ListOf(&'static Kind),
    /// An object with any fields.
    Values,
    Object(&'static [Parameter]),
}

pub(super) const STATUS: Kind = Kind::OneOf(&["Draft", "Approved", "Disabled"]);
pub(super) const TRIGGER_SOURCE: Kind = Kind::OneOf(&["cron", "event"]);
pub(super) const TEXTS: Kind = Kind::ListOf(&Kind::Text);

pub(super) const fn required(name: &'static str, kind: Kind, description: &'static str) -> Parameter {
    Parameter { name, kind, required: true, description }
}

pub(super) const fn optional(name: &'static str, kind: Kind, description: &'static str) -> Parameter {
    Parameter { name, kind, required: false, description }
}

pub(super) fn schema(parameters: &[Parameter]) -> Json {
    let property = |parameter: &Parameter| {
        let mut schema = parameter.kind.schema();
        if !parameter.description.is_empty() {
            schema["description"] = parameter.description.into();
        }
        (parameter.name, schema)
    };
    let mut schema = json!({ "type": "object", "properties": parameters.iter().map(property).collect::<Json>() });
    if parameters.iter().any(|parameter| parameter.required) {
        schema["required"] = parameters.iter().filter(|it| it.required).map(|it| it.name).collect();
    }
    schema
}

impl Kind {
    fn schema(&self) -> Json {
        match self {
            Self::Text => json!({ "type": "string" }),
            Self::Flag => json!({ "type": "boolean" }),
            Self::Integer => json!({ "type": "integer", "minimum": 0 }),
            Self::OneOf(choices) => json!({ "type": "string", "enum": choices }),
            Self::ListOf(item) => json!({ "type": "array", "items": item.schema() }),
            Self::Values => json!({ "type": "object", "additionalProperties": true }),
            Self::Object(fields) => schema(fields),
        }
    }

    fn check(&self, name: &str, value: &Value) -> Result<(), String> {
        let wanted = match (self, value) {
            (Self::Text, Value::Text(_)) | (Self::Flag, Value::Bool(_)) | (Self::Values, Value::Object(_)) => {
                return Ok(());
            }
            (Self::Integer, Value::Number(number)) if number.to_f64() >= 0.0 => return Ok(()),
            (Self::OneOf(choices), Value::Text(text)) if choices.contains(&text.as_str()) => return Ok(()),
            (Self::ListOf(item), Value::List(list)) => {
                return list.items().iter().try_for_each(|it| item.check(name, it));
            }
            (Self::Object(fields), _) => return Arguments::check(name, fields, Some(value)).map(drop),
            (Self::Text, _) => "a string".to_owned(),
            (Self::Flag, _) => "true or false".to_owned(),
            (Self::Integer, _) => "a number from 0 up".to_owned(),
            (Self::OneOf(choices), _) => format!("one of {}", choices.join(", ")),
            (Self::ListOf(_), _) => "a list".to_owned(),
            (Self::Values, _) => "an object".to_owned(),
        };
        Err(format!("`{name}` takes {wanted}, not {}", excerpt(&value.to_json())))
    }
}

/// Arguments that fit their parameters. Null counts as left out.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'a>(Option<&'a Map>);

impl<'a> Arguments<'a> {
    pub(super) fn check(owner: &str, parameters: &[Parameter], given: Option<&'a Value>) -> Result<Self, String> {
        let arguments = match given {
            None | Some(Value::Null) => Self(None),
            Some(Value::Object(object)) => Self(Some(object.fields())),
            Some(other) => return Err(format!("`{owner}` takes an object, not {}", other.kind())),
        };
        let names = || parameters.iter().map(|parameter| parameter.name);
        if let Some(unknown) = arguments.0.into_iter().flat_map(Map::keys).find(|key| !names().any(|name| *key == name))
        {
            let (near, all) = (did_you_mean(unknown, names()), names().collect::<Vec<_>>().join(", "));
            return Err(format!("`{owner}` has no argument `{}`. {near}It takes: {all}.", excerpt(unknown)));
        }
        for parameter in parameters {
            match arguments.get(parameter.name) {
                Some(value) => parameter.kind.check(parameter.name, value)?,
                None if parameter.required => return Err(format!("`{owner}` needs `{}`", parameter.name)),
                None => {}
            }
        }
        Ok(arguments)
    }

    fn get(self, name: &str) -> Option<&'a Value> {
        self.0?.get(name).filter(|value| !matches!(value, Value::Null))
    }

    /// Empty text counts as left out, as clients send it for a field that nobody filled in.
    pub(super) fn text(self, name: &str) -> Option<&'a str> {
        self.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    /// Of a required parameter.
    pub(super) fn given(self, name: &str) -> &'a str {
        self.text(name).unwrap_or_default()
    }

    pub(super) fn flag(self, name: &str) -> bool {
        self.get(name).is_some_and(Value::is_truthy)
    }

    pub(super) fn integer(self, name: &str) -> Option<i64> {
        Some(self.get(name)?.to_number()?.to_f64() as i64)
    }

    pub(super) fn limit(self, name: &str, default: u32) -> u32 {
        self.integer(name).map_or(default, |limit| u32::try_from(limit).unwrap_or(u32::MAX))
    }

    pub(super) fn texts(self, name: &str) -> Vec<String> {
        let list = self.get(name).and_then(Value::to_list);
        list.iter().flat_map(|list| list.items()).map(|item| item.to_text().into()).collect()
    }

    pub(super) fn values(self, name: &str) -> Map {
        self.object(name).0.cloned().unwrap_or_default()
    }

    pub(super) fn object(self, name: &str) -> Self {
        Self(self.get(name).and_then(Value::as_object))
    }
}
