//! JSON in and out. Reading is `jiter`'s, which hands over a number's digits, so no integer is rounded.

use jiter::{Jiter, JiterError, LinePosition, Peek};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::collections::{COLLECTION_WEIGHT, ITEM_WEIGHT};
use super::{List, Map, Number, Text, Value};
use crate::limits;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct JsonError(String);

enum Fault {
    Syntax(JiterError),
    TooDeep,
    TooLarge,
    OutOfRange,
}

impl From<JiterError> for Fault {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

impl Value {
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self, JsonError> {
        Self::from_json_within(json.as_ref(), limits::VALUE_NESTING, limits::VALUE_BYTES)
    }

    /// What we wrote ourselves may wrap several values that are each at the limits.
    fn from_own_json(json: &[u8]) -> Result<Self, JsonError> {
        Self::from_json_within(json, 2 * limits::VALUE_NESTING, usize::MAX)
    }

    fn from_json_within(json: &[u8], room: usize, mut weight: usize) -> Result<Self, JsonError> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let mut reader = Jiter::new(json);
        let mut whole = || {
            let first = reader.peek()?;
            let value = read(&mut reader, first, room, &mut weight)?;
            reader.finish()?;
            Ok(value)
        };
        whole().map_err(|fault| {
            let (cause, index) = match fault {
                Fault::Syntax(error) => (error.error_type.to_string(), error.index),
                Fault::TooDeep => (format!("nested over {} deep", limits::VALUE_NESTING), reader.current_index()),
                Fault::TooLarge => {
                    (format!("over the limit of {} MiB once parsed", limits::VALUE_BYTES >> 20), reader.current_index())
                }
                Fault::OutOfRange => ("number out of range".to_owned(), reader.current_index()),
            };
            JsonError(format!("{cause} at {}", LinePosition::find(json, index)))
        })
    }

    pub fn to_json(&self) -> String {
        let mut json = Vec::with_capacity(self.weight().min(limits::VALUE_BYTES) + 16);
        // Writing to memory cannot fail, and every key is text.
        serde_json::to_writer(&mut json, self).ok().and_then(|()| String::from_utf8(json).ok()).unwrap_or_default()
    }

    /// Any serializable thing as a value.
    pub fn from_serialize(thing: &impl Serialize) -> Self {
        let json = serde_json::to_vec(thing).unwrap_or_default();
        Self::from_own_json(&json).unwrap_or_default()
    }
}

/// `room` is how much deeper it may nest, and `weight` how much more its structure may weigh.
fn read(reader: &mut Jiter<'_>, next: Peek, room: usize, weight: &mut usize) -> Result<Value, Fault> {
    let own = ITEM_WEIGHT + if matches!(next, Peek::Array | Peek::Object) { COLLECTION_WEIGHT } else { 0 };
    *weight = weight.checked_sub(own).ok_or(Fault::TooLarge)?;
    Ok(match next {
        Peek::Null => reader.known_null().map(|()| Value::Null)?,
        Peek::True | Peek::False => Value::Bool(reader.known_bool(next)?),
        Peek::String => reader.known_str()?.into(),
        Peek::Array | Peek::Object if room == 0 => return Err(Fault::TooDeep),
        Peek::Array => {
            let mut items = Vec::new();
            let mut item = reader.known_array()?;
            while let Some(next) = item {
                items.push(read(reader, next, room - 1, weight)?);
                item = reader.array_step()?;
            }
            Value::List(List::new(items).into())
        }
        Peek::Object => {
            let mut key = reader.known_object()?.map(Text::from);
            let mut fields = Map::with_capacity_and_hasher(if key.is_some() { 7 } else { 0 }, <_>::default());
            while let Some(name) = key {
                let next = reader.peek()?;
                fields.insert(name, read(reader, next, room - 1, weight)?);
                key = reader.next_key()?.map(Text::from);
            }
            fields.into()
        }
        _ => {
            let digits = std::str::from_utf8(reader.known_number_bytes(next)?).ok();
            Value::Number(digits.and_then(Number::parse).ok_or(Fault::OutOfRange)?)
        }
    })
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(Number::Int(int)) => serializer.serialize_i64(*int),
            Self::Number(number) => {
                RawValue::from_string(number.to_string()).map_err(S::Error::custom)?.serialize(serializer)
            }
            Self::Text(text) | Self::Unknown(text) => serializer.serialize_str(text),
            Self::List(list) => serializer.collect_seq(list.items()),
            Self::Object(object) => serializer.collect_map(object.fields()),
        }
    }
}

/// Works with `serde_json` only.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        Self::from_own_json(raw.get().as_bytes()).map_err(serde::de::Error::custom)
    }
}
