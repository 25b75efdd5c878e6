//! `choices=` and `schema=` of `$ llm`: what the model is told, and how its answer is read.

use serde_json::{Value as Json, json};
use skillfile_lang::answer::{choose, unfenced};
use skillfile_lang::suggest::{excerpt, shortened};
use skillfile_lang::{Class, Failure, Value};

/// Providers constrain only objects, so any other answer travels in this field of one.
const WRAPPER: &str = "answer";

pub(crate) enum Form {
    Choices(Vec<Value>),
    Schema { schema: Json, validator: Box<jsonschema::Validator> },
}

impl Form {
    /// `None` if the call asks for free text.
    pub(crate) fn of(arguments: &Value) -> Result<Option<Self>, Failure> {
        let wrong = |message: String| Failure::new(Class::InvalidInput, message);
        if let Some(choices) = arguments.get("choices") {
            let list = choices.to_list().filter(|list| !list.items().is_empty());
            let list = list.ok_or_else(|| {
                wrong(format!("`choices=` takes a list of answers, not `{}`", excerpt(&choices.to_text())))
            })?;
            return Ok(Some(Self::Choices(list.items().to_vec())));
        }
        let Some(schema) = arguments.get("schema") else { return Ok(None) };
        let unusable = |cause: String| wrong(format!("`schema=` is not a JSON Schema: {}", shortened(&cause, 300)));
        let schema: Json = serde_json::from_str(&schema.to_text()).map_err(|error| unusable(error.to_string()))?;
        let validator = Box::new(jsonschema::validator_for(&schema).map_err(|error| unusable(error.to_string()))?);
        Ok(Some(Self::Schema { schema, validator }))
    }

    /// For the provider.
    pub(super) fn constraint(&self) -> Json {
        let mut inner = match self {
            Self::Schema { schema, .. } if schema["type"] == "object" => return schema.clone(),
            Self::Schema { schema, .. } => schema.clone(),
            Self::Choices(choices) => {
                json!({ "type": "string", "enum": choices.iter().map(Value::to_text).collect::<Vec<_>>() })
            }
        };
        let definitions = inner.as_object_mut().and_then(|fields| fields.remove("$defs"));
        let mut outer = json!({ "type": "object", "properties": { WRAPPER: inner }, "required": [WRAPPER], "additionalProperties": false });
        definitions.into_iter().for_each(|definitions| outer["$defs"] = definitions);
        outer
    }

    /// A model that is only constrained does not know what the fields are for, and some servers constrain nothing.
    pub(super) fn prompt(&self, prompt: &str) -> String {
        format!("{prompt}\n\nAnswer with nothing but JSON that fits this schema: {}", self.constraint())
    }

    /// It forgives a code fence, quotes, a full stop and case, and never picks a choice out of a sentence.
    pub(crate) fn read(&self, answer: &str) -> Result<Value, Failure> {
        let text = unfenced(answer);
        let parsed = Value::from_json(text).ok();
        let only_field =
            parsed.as_ref().and_then(Value::as_object).filter(|it| it.len() == 1).and_then(|it| it.values().next());
        let misfit = |wanted: String| {
            Failure::op(format!("the model answered `{}`, which {wanted}", shortened(answer.trim(), 200)))
                .remedy("Add `(retry: 2)` or a `(fallback:)`, or allow more `maxTokens=`.")
        };
        match self {
            Self::Choices(choices) => {
                let said = only_field.map_or_else(|| text.into(), Value::to_text);
                let listed = || choices.iter().map(Value::to_text).collect::<Vec<_>>().join(", ");
                choose(choices, &said).ok_or_else(|| misfit(format!("is none of: {}", listed())))
            }
            Self::Schema { schema, validator } => {
                let unwrapped = parsed.as_ref().and_then(|it| it.get(WRAPPER)).filter(|_| schema["type"] != "object");
                let as_text = (schema["type"] == "string").then(|| text.into());
                let value = unwrapped
                    .cloned()
                    .or(parsed.clone())
                    .or(as_text)
                    .ok_or_else(|| misfit("is not JSON".to_owned()))?;
                let value = conformed(value, schema);
                let json = serde_json::from_str(&value.to_json()).map_err(|error| misfit(error.to_string()))?;
                let fault =
                    validator.validate(&json).err().map(|error| format!("{error} at `{}`", error.instance_path()));
                fault.map_or(Ok(value), |fault| {
                    Err(misfit(format!("does not fit the schema: {}", shortened(&fault, 300))))
                })
            }
        }
    }
}

/// Mends the case of an enum's word, and drops the null that a strict provider gives for a field that may be left out.
fn conformed(value: Value, schema: &Json) -> Value {
    match &value {
        Value::Text(text) => {
            let words: Vec<Value> =
                schema["enum"].as_array().into_iter().flatten().filter_map(Json::as_str).map(Value::from).collect();
            choose(&words, text).unwrap_or(value)
        }
        Value::List(list) => Value::list(list.items().iter().map(|item| conformed(item.clone(), &schema["items"]))),
        Value::Object(object) => {
            let is_optional = |name: &str| {
                let is_required = schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
                !is_required && schema["properties"][name]["type"].as_str().is_some_and(|kind| kind != "null")
            };
            let fields = object.fields().iter().filter(|(name, field)| **field != Value::Null || !is_optional(name));
            Value::object(
                fields.map(|(name, field)| {
                    (name.clone(), conformed(field.clone(), &schema["properties"][name.as_str()]))
                }),
            )
        }
        _ => value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(arguments: &str, answer: &str) -> Option<String> {
        let form = Form::of(&Value::from_json(arguments).unwrap()).unwrap().unwrap();
        form.read(answer).ok().map(|value| value.to_json())
    }

    #[test]
    fn a_choice_is_read_through_its_dressing_and_never_guessed() {
        let choices = r#"{"choices": ["urgent", "not urgent", 5]}"#;
        for answer in [
            "Urgent.",
            " **URGENT** ",
            "\"urgent\"",
            "```\nurgent\n```",
            "```json\n{\"answer\": \"Urgent\"}\n```",
            "<think>no</think>urgent",
        ] {
            assert_eq!(read(choices, answer).as_deref(), Some(r#""urgent""#), "{answer}");
        }
        assert_eq!(read(choices, "Not urgent!").as_deref(), Some(r#""not urgent""#));
        assert_eq!(read(choices, r#"{"answer": "5"}"#).as_deref(), Some("5"));
        for answer in ["", "It is not urgent", "urgent or not urgent", "urgent?", "-5", ".5"] {
            assert_eq!(read(choices, answer), None, "{answer}");
        }
        assert_eq!(read(r#"{"choices": ["urgent", "normal"]}"#, "not urgent"), None);
        assert_eq!(read(r#"{"choices": ["a", "A"]}"#, "A").as_deref(), Some(r#""A""#));
        assert_eq!(read(r#"{"choices": ["a", "A"]}"#, "a."), None);
    }

    #[test]
    fn json_must_fit_its_schema() {
        let ticket = r#"{"schema": {"type": "object", "required": ["level"],
            "properties": {"level": {"enum": ["low", "high"]}, "id": {"type": "integer"}, "note": {"type": "string"}}}}"#;
        let answer = "Here it is:\n```json\n{\"level\": \"High\", \"id\": 9007199254740993, \"note\": null}\n```";
        assert_eq!(read(ticket, answer).as_deref(), Some(r#"{"level":"high","id":9007199254740993}"#));
        for answer in [r#"{"level": "mid"}"#, r#"{"id": 1}"#, r#"{"level": "low", "id": "1"}"#, "low"] {
            assert_eq!(read(ticket, answer), None, "{answer}");
        }
        let list = r#"{"schema": {"type": "array", "items": {"type": "number"}}}"#;
        assert_eq!(
            [read(list, r#"{"answer": [1]}"#), read(list, "[1]")],
            [Some("[1]".to_owned()), Some("[1]".to_owned())]
        );
    }

    #[test]
    fn a_schema_cannot_fetch_or_read_anything() {
        let arguments = Value::from_json(r#"{"schema": {"$ref": "file:///nowhere.json"}}"#).unwrap();
        assert!(Form::of(&arguments).is_err_and(|failure| failure.class == Class::InvalidInput));
    }
}
