//! The type of an input, as in `# Vars: N:int=3`.

use std::fmt;

use serde_json::json;

use crate::suggest::{did_you_mean, excerpt};
use crate::value::{Number, Text, Value};

#[derive(Debug, Clone, PartialEq)]
pub enum InputType {
    Text,
    Int,
    Number,
    Bool,
    List,
    Object,
    Enum(Vec<Text>),
}

impl InputType {
    const PLAIN: [(&str, &str, Self); 6] = [
        ("text", "string", Self::Text),
        ("int", "integer", Self::Int),
        ("number", "number", Self::Number),
        ("bool", "boolean", Self::Bool),
        ("list", "array", Self::List),
        ("object", "object", Self::Object),
    ];

    /// JSON Schema's names are taken too. The error is a remedy.
    pub fn parse(text: &str) -> Result<Self, String> {
        if let Some(inside) = text.strip_prefix("enum").and_then(|it| it.trim().strip_prefix('(')?.strip_suffix(')')) {
            let choices: Vec<Text> = inside.split('|').map(|it| it.trim().trim_matches(['"', '\'']).into()).collect();
            return match choices.iter().any(|it| it.is_empty()) || (choices.len() == 1 && inside.contains(',')) {
                true => Err("Put `|` between the choices, as in `ENV:enum(dev|prod)`.".to_owned()),
                false => Ok(Self::Enum(choices)),
            };
        }
        let found =
            Self::PLAIN.into_iter().find(|(ours, json, _)| [ours, json].iter().any(|it| it.eq_ignore_ascii_case(text)));
        found.map(|(_, _, kind)| kind).ok_or_else(|| {
            let near = did_you_mean(text, Self::PLAIN.iter().map(|it| it.0));
            format!("{near}The types are text, int, number, bool, list, object and enum(a|b). A default follows `=`.")
        })
    }

    /// The value as this type. Text is read, since that is all a command line has. The error follows the input's name.
    pub fn convert(&self, value: &Value) -> Result<Value, String> {
        let parsed = || Value::from_json(value.as_str()?).ok();
        let is_scalar = matches!(value, Value::Text(_) | Value::Number(_) | Value::Bool(_));
        let converted = match (self, value) {
            (_, Value::Unknown(_)) | (Self::List, Value::List(_)) | (Self::Object, Value::Object(_)) => {
                Some(value.clone())
            }
            (Self::Text, _) => is_scalar.then(|| value.to_text().into()),
            (Self::Number, _) => value.to_number().map(Value::Number),
            (Self::Int, _) => value.to_number().and_then(whole).map(Value::Number),
            (Self::Bool, _) => match value.to_text().trim().to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Some(true.into()),
                "false" | "no" | "off" | "0" => Some(false.into()),
                _ => None,
            },
            (Self::List, _) => value.as_str().and_then(bracketed_list),
            (Self::Object, _) => parsed().filter(|it| it.as_object().is_some()),
            (Self::Enum(choices), _) => {
                Some(value.to_text()).filter(|it| is_scalar && choices.contains(it)).map(Value::Text)
            }
        };
        converted.ok_or_else(|| {
            let wanted = match self {
                Self::Text => "text".to_owned(),
                Self::Int => "a whole number".to_owned(),
                Self::Number => "a number".to_owned(),
                Self::Bool => "true or false".to_owned(),
                Self::List => r#"a list, such as `["a", "b"]`"#.to_owned(),
                Self::Object => r#"an object, such as `{"key": 1}`"#.to_owned(),
                Self::Enum(choices) => format!("one of {}", choices.join(", ")),
            };
            format!("takes {wanted}, not `{}`", excerpt(&value.to_text()))
        })
    }

    pub fn schema(&self) -> serde_json::Value {
        match self {
            Self::Enum(choices) => json!({ "type": "string", "enum": choices }),
            plain => json!({ "type": Self::PLAIN.iter().find(|it| it.2 == *plain).map(|it| it.1) }),
        }
    }
}

impl fmt::Display for InputType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Enum(choices) => write!(out, "enum({})", choices.join("|")),
            plain => Self::PLAIN.iter().filter(|it| it.2 == *plain).try_for_each(|it| out.write_str(it.0)),
        }
    }
}

/// JSON writers may spell 3 as `3.0`.
fn whole(number: Number) -> Option<Number> {
    match number {
        Number::Float(float) => (float.fract() == 0.0 && float.abs() < 9e15).then_some(Number::Int(float as i64)),
        exact => Some(exact),
    }
}

/// JSON, or `[a, b]`.
pub(crate) fn bracketed_list(text: &str) -> Option<Value> {
    let items = text.trim().strip_prefix('[')?.strip_suffix(']')?;
    let words = || items.split(',').map(|item| item.trim().trim_matches(['"', '\''])).filter(|item| !item.is_empty());
    Some(Value::from_json(text).unwrap_or_else(|_| Value::list(words())))
}
