//! Values: JSON that is shared rather than copied, with exact integers.

mod collections;
mod json;
mod number;

use std::sync::Arc;

pub(crate) use collections::ITEM_WEIGHT;
pub use collections::{List, Map, Object};
pub use json::JsonError;
pub use number::Number;

/// Short texts are stored inline and long ones shared.
pub type Text = ecow::EcoString;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Text),
    List(Arc<List>),
    Object(Arc<Object>),
    /// What a dry run binds in place of an effect's result. It has every field and passes every filter.
    Unknown(Text),
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::List(Arc::new(List::new(items.into_iter().map(Into::into).collect())))
    }

    pub fn object<K: Into<Text>>(fields: impl IntoIterator<Item = (K, Value)>) -> Self {
        fields.into_iter().map(|(key, value)| (key.into(), value)).collect::<Map>().into()
    }

    /// What unquoted text means: a number, `true`, `false` or `null` if it prints back the same, otherwise text.
    pub fn infer(text: Text) -> Self {
        match text.as_str() {
            "true" => Self::Bool(true),
            "false" => Self::Bool(false),
            "null" => Self::Null,
            other => match Number::parse(other) {
                Some(number) if number.to_string() == other => Self::Number(number),
                _ => Self::Text(text),
            },
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<&Map> {
        match self {
            Self::Object(object) => Some(object.fields()),
            _ => None,
        }
    }

    /// The number that this is, or that this text spells.
    pub fn to_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(number.clone()),
            Self::Text(text) => Number::parse(text.trim()),
            _ => None,
        }
    }

    /// The list that this is, or that this text holds as JSON, as commands and models return lists.
    pub fn to_list(&self) -> Option<Arc<List>> {
        match self {
            Self::List(list) => Some(list.clone()),
            Self::Text(text) if text.trim_start().starts_with('[') => Self::from_json(text).ok()?.to_list(),
            _ => None,
        }
    }

    /// Text as it is, anything else as JSON.
    pub fn to_text(&self) -> Text {
        match self {
            Self::Text(text) | Self::Unknown(text) => text.clone(),
            Self::Number(number) => ecow::eco_format!("{number}"),
            other => other.to_json().into(),
        }
    }

    /// A field of an object, or an item of a list by its index.
    pub fn get(&self, key: &str) -> Option<&Value> {
        match self {
            Self::Object(object) => object.fields().get(key),
            Self::List(list) => list.items().get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// Inputs are text, so the texts `false` and `0` are false like the values they spell.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(value) => *value,
            Self::Number(number) => number.to_f64() != 0.0,
            Self::Text(text) => !matches!(text.as_str(), "" | "false" | "0"),
            Self::List(list) => !list.items().is_empty(),
            Self::Object(_) | Self::Unknown(_) => true,
        }
    }

    /// Whether a fallback takes this value's place.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Text(text) => text.trim_start().is_empty(),
            Self::List(list) => list.items().is_empty(),
            _ => false,
        }
    }

    /// About the bytes that this value would take if none of it were shared, known without a walk.
    pub fn weight(&self) -> usize {
        match self {
            Self::Text(text) | Self::Unknown(text) | Self::Number(Number::Big(text)) => text.len() + 2,
            Self::List(list) => list.size.weight,
            Self::Object(object) => object.size.weight,
            _ => 4,
        }
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.size.depth,
            Self::Object(object) => object.size.depth,
            _ => 0,
        }
    }

    /// The kind of value, for a message.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::Text(_) | Self::Unknown(_) => "text",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
        }
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Number(Number::Int(value))
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        i64::try_from(count).unwrap_or(i64::MAX).into()
    }
}

impl From<Map> for Value {
    fn from(fields: Map) -> Self {
        Self::Object(Arc::new(Object::new(fields)))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
