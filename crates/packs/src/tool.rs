//! A tool's declaration, from which come both its schema and the check of its arguments.

use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

use crate::{PackError, Result, Tool};

pub(crate) struct Declaration<T> {
    pub(crate) action: T,
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) access: Access,
    pub(crate) required: &'static [Parameter],
    pub(crate) optional: &'static [Parameter],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Reads,
    Adds,
    Overwrites,
}

/// Its name, its kind and its description.
pub(crate) struct Parameter(pub(crate) &'static str, pub(crate) Kind, pub(crate) &'static str);

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Text,
    /// The tool reads the word itself, and says why another is refused.
    OneOf(&'static [&'static str]),
    Integer(u32, u32),
    Flag,
}

/// Each is declared and of its kind, and the required ones are there.
pub(crate) struct Arguments(Map<String, Json>);

impl Arguments {
    /// Of a required argument.
    pub(crate) fn text(&self, name: &str) -> &str {
        self.optional(name).unwrap_or_default()
    }

    pub(crate) fn optional(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub(crate) fn integer<N: TryFrom<u64>>(&self, name: &str) -> Option<N> {
        self.0.get(name)?.as_u64()?.try_into().ok()
    }

    pub(crate) fn flag(&self, name: &str) -> Option<bool> {
        self.0.get(name)?.as_bool()
    }
}

pub(crate) fn list<T>(declarations: &[Declaration<T>]) -> Arc<[Tool]> {
    let tool = |it: &Declaration<T>| {
        let properties: Json = it.required.iter().chain(it.optional).map(|it| (it.0, it.schema())).collect();
        let required: Json = it.required.iter().map(|it| it.0).collect();
        Tool {
            name: it.name.to_owned(),
            description: Some(it.description.to_owned()),
            input_schema: json!({
                "type": "object", "properties": properties, "required": required, "additionalProperties": false,
            }),
            read_only: Some(it.access == Access::Reads),
            destructive: Some(it.access == Access::Overwrites),
            idempotent: Some(it.access != Access::Adds),
        }
    };
    declarations.iter().map(tool).collect()
}

/// What a call asks for. An argument that is null counts as absent.
pub(crate) fn read<T: Copy>(declarations: &[Declaration<T>], tool: &str, given: &Json) -> Result<(T, Arguments)> {
    let declared = declarations.iter().find(|it| it.name == tool).ok_or_else(|| {
        let names = quoted(declarations.iter().map(|it| it.name));
        PackError::unsent(format!("there is no tool `{tool}`; the tools are {names}"))
    })?;
    if !given.is_object() && !given.is_null() {
        return Err(PackError::unsent("the arguments must be a JSON object"));
    }
    let parameters = || declared.required.iter().chain(declared.optional);
    let mut arguments = Map::new();
    for (name, value) in given.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let parameter = parameters().find(|it| it.0 == name).ok_or_else(|| {
            let names = quoted(parameters().map(|it| it.0));
            PackError::unsent(format!("`{tool}` has no argument `{name}`; it takes {names}"))
        })?;
        arguments.insert(name.clone(), parameter.accept(value)?);
    }
    match quoted(declared.required.iter().map(|it| it.0).filter(|name| !arguments.contains_key(*name))).as_str() {
        "" => Ok((declared.action, Arguments(arguments))),
        absent => Err(PackError::unsent(format!("`{tool}` needs {absent}"))),
    }
}

impl Parameter {
    fn schema(&self) -> Json {
        let Self(_, kind, description) = self;
        match kind {
            Kind::Text => json!({ "type": "string", "description": description }),
            Kind::OneOf(words) => json!({ "type": "string", "enum": words, "description": description }),
            Kind::Integer(min, max) => {
                json!({ "type": "integer", "minimum": min, "maximum": max, "description": description })
            }
            Kind::Flag => json!({ "type": "boolean", "description": description }),
        }
    }

    fn accept(&self, value: &Json) -> Result<Json> {
        let (accepted, expected) = match self.1 {
            Kind::Text | Kind::OneOf(_) => {
                (value.as_str().filter(|text| !text.trim().is_empty()).map(Json::from), "text that is not empty".into())
            }
            // Models write 10 as `10.0` or `"10"` too.
            Kind::Integer(min, max) => {
                let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
                let fits = |number: &f64| number.fract() == 0.0 && (f64::from(min)..=f64::from(max)).contains(number);
                (number.filter(fits).map(|it| (it as u32).into()), format!("a whole number from {min} to {max}"))
            }
            Kind::Flag => (value.as_bool().map(Json::from), "true or false".into()),
        };
        accepted.ok_or_else(|| PackError::unsent(format!("`{}` must be {expected}", self.0)))
    }
}

fn quoted<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
