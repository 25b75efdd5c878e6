//! Skills that are written in Rust.

use skillfile_lang::body::{Boxed, SkillContext};
use skillfile_lang::{Map, Text, Value};

use crate::bundle::Bundle;
use crate::definition::Definition;
use crate::reply::Reply;
use crate::source::Source;

pub trait NativeSkill: Send + Sync {
    /// It is asked for once, when the skill is registered.
    fn profile(&self) -> Profile;
    /// The inputs fit the profile's `parameters`.
    fn run<'a>(&'a self, inputs: &'a Map, context: &'a SkillContext) -> Boxed<'a, Reply>;
}

/// What lists, routes and validates a native skill.
#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct Profile {
    pub name: Text,
    pub description: Text,
    pub triggers: Vec<Text>,
    pub examples: Vec<Text>,
    /// The JSON Schema of its inputs, or null for any.
    pub parameters: Value,
    /// That of its reply's `data`, or null.
    pub output_schema: Value,
    /// Then it is never run on a guess, nor a second time after a crash.
    pub mutates: bool,
}

impl Profile {
    pub fn definition(&self) -> Definition {
        let mut keys = Value::from_serialize(self).as_object().cloned().unwrap_or_default();
        keys.insert("type".into(), "native".into());
        Definition::new(Bundle::alone(Source::parse(Value::from(keys).to_json())))
    }
}
