//! `NAME.tests.yaml`, which is a list of tests. `help` has it under `testing`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use skillfile_lang::{Class, Map, Value, limits};

pub(super) type Fields = serde_json::Map<String, Json>;

/// The start of 2027, so that a test passes or fails on every day alike.
pub(super) const DEFAULT_NOW: Timestamp = Timestamp::constant(1_798_761_600, 0);

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Test {
    pub(super) name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) now: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) user: Option<String>,
    /// `cron`, or `event: NAME`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) trigger: Option<String>,
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub(super) inputs: Fields,
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub(super) event: Fields,
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub(super) state: Fields,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) effects: Vec<CannedEffect>,
    #[serde(default)]
    pub(super) expect: Expectations,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CannedEffect {
    pub(super) op: String,
    /// A pattern for the request.
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub(super) with: Fields,
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub(super) result: Json,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) class: Option<Class>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) uncertain: bool,
    /// It is not tried again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) permanent: bool,
    /// A number, or `any`.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub(super) times: Json,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Expectations {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) output: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) transcript: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) returns: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) state: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) effects: Option<Json>,
    /// A part of each error's class and message.
    pub(super) errors: Vec<String>,
}

impl CannedEffect {
    /// `None` is any number of times.
    pub(super) fn count(&self) -> Option<u64> {
        if self.times.is_null() { Some(1) } else { self.times.as_u64() }
    }
}

pub(super) fn parse(yaml: &str) -> Result<Vec<Test>, String> {
    if yaml.len() > limits::SOURCE_BYTES {
        return Err(format!("the tests are over the limit of {} MiB", limits::SOURCE_BYTES >> 20));
    }
    // Otherwise `no` and `on`, which a model or a tool may well answer, would be booleans.
    let options = serde_saphyr::options! { strict_booleans: true };
    let unreadable =
        |error| format!("the tests cannot be read; they are a list, each starting with `- name:`. {error}");
    let tests: Vec<Test> = serde_saphyr::from_str_with_options(yaml, options).map_err(unreadable)?;
    for (test, canned) in tests.iter().flat_map(|test| test.effects.iter().map(move |canned| (test, canned))) {
        let fault = match canned {
            _ if canned.count().is_none() && canned.times != "any" => "`times` is a number or `any`",
            CannedEffect { error: Some(_), result, .. } if !result.is_null() => {
                "it has a `result` or an `error`, not both"
            }
            CannedEffect { error: None, class, uncertain, permanent, .. }
                if class.is_some() || *uncertain || *permanent =>
            {
                "`class`, `uncertain` and `permanent` need an `error`"
            }
            _ => continue,
        };
        return Err(format!("in the test `{}`, at `{}`: {fault}", test.name, canned.op));
    }
    if tests.is_empty() { Err("there are no tests in it".to_owned()) } else { Ok(tests) }
}

pub(super) fn map(fields: &Fields) -> Map {
    fields.iter().map(|(name, value)| (name.into(), Value::from_serialize(value))).collect()
}

pub(super) fn json(value: &Value) -> Json {
    serde_json::from_str(&value.to_json()).unwrap_or_default()
}

pub(super) fn fields(map: &Map) -> Fields {
    map.iter().map(|(name, value)| (name.to_string(), json(value))).collect()
}
