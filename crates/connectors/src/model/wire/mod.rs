//! The four wire formats. They are read into our own values, so a turn keeps its unknown fields and its integers.

/// An object without the fields that are null.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        Value::object([$(($key, Value::from($value))),*].into_iter().filter(|(_, value)| !matches!(value, Value::Null)))
    };
}

mod anthropic;
mod gemini;
mod ollama;
mod openai;
#[cfg(test)]
mod tests;

use skillfile_config::ModelProvider;
use skillfile_lang::chat::{Call, CallResult, Conversation, Message, Turn, Vendor, declare, strict_schema};
use skillfile_lang::{Map, Text, Value};

pub(super) struct Ask<'a> {
    pub model: &'a str,
    pub conversation: &'a Conversation,
    pub purpose: Purpose,
    pub at_vendor: bool,
}

pub(super) enum Purpose {
    Turn,
    Answer { max_tokens: Option<u32>, schema: Option<Value> },
}

pub(super) struct Reply {
    pub turn: Turn,
    pub end: End,
}

/// How a turn ended. Each text is a whole message.
pub(super) enum End {
    Whole,
    CutOff(String),
    Declined(String),
    Unknown(String),
}

trait Format {
    fn request(&self, ask: &Ask<'_>, messages: Vec<Value>) -> Value;

    fn user(&self, text: &Text) -> Value {
        object! { "role": "user", "content": text.clone() }
    }

    /// A turn that no vendor made. Its calls have ids.
    fn rebuild(&self, turn: &Turn) -> Value;

    fn results(&self, results: &[CallResult]) -> Vec<Value>;

    fn reply(&self, body: &Value) -> Option<Reply>;
}

fn format_of(provider: ModelProvider) -> &'static dyn Format {
    match provider {
        ModelProvider::Ollama => &ollama::Ollama,
        ModelProvider::OpenAi => &openai::OpenAi,
        ModelProvider::Anthropic => &anthropic::Anthropic,
        ModelProvider::Gemini => &gemini::Gemini,
    }
}

pub(super) fn request(provider: ModelProvider, ask: &Ask<'_>) -> Value {
    let format = format_of(provider);
    let mut messages = Vec::new();
    // The place of the turn before, if it was rebuilt: its results need the ids that its calls were given.
    let mut rebuilt = None;
    for (place, message) in ask.conversation.messages.iter().enumerate() {
        match (message, rebuilt.take()) {
            (Message::User(text), _) => messages.push(format.user(text)),
            // Vendors refuse an empty message, even their own.
            (Message::Model(turn), _) if turn.text.is_empty() && turn.calls.is_empty() => {}
            (Message::Model(turn), _) if turn.raw != Value::Null => messages.push(turn.raw.clone()),
            (Message::Model(turn), _) => {
                let mut turn = turn.clone();
                fill_ids(place, turn.calls.iter_mut().map(|call| &mut call.id));
                messages.push(format.rebuild(&turn));
                rebuilt = Some(place);
            }
            (Message::Results(results), _) if results.is_empty() => {}
            (Message::Results(results), None) => messages.extend(format.results(results)),
            (Message::Results(results), Some(turn)) => {
                let mut results = results.clone();
                fill_ids(turn, results.iter_mut().map(|result| &mut result.id));
                messages.extend(format.results(&results));
            }
        }
    }
    format.request(ask, messages)
}

fn fill_ids<'a>(turn: usize, ids: impl Iterator<Item = &'a mut Text>) {
    ids.enumerate().filter(|(_, id)| id.is_empty()).for_each(|(index, id)| *id = format!("call_{turn}_{index}").into());
}

/// `None` for a body that states an error, or is in another format.
pub(super) fn reply(provider: ModelProvider, body: &[u8]) -> Option<Reply> {
    let body = Value::from_json(body).ok()?;
    if at(&body, "error").or_else(|| at(&body, "choices/0/error")).is_some() {
        return None;
    }
    format_of(provider).reply(&body)
}

impl Ask<'_> {
    fn instructions(&self) -> Option<Text> {
        unless_empty(&self.conversation.instructions)
    }

    fn tools(&self, vendor: Vendor) -> Option<Value> {
        list_unless_empty(self.conversation.tools.iter().map(|tool| declare(tool, vendor)))
    }

    fn max_tokens(&self) -> Option<i64> {
        let Purpose::Answer { max_tokens, .. } = self.purpose else { return None };
        max_tokens.map(i64::from)
    }

    fn schema(&self) -> Option<&Value> {
        let Purpose::Answer { schema, .. } = &self.purpose else { return None };
        schema.as_ref()
    }

    fn strict_schema(&self, vendor: Vendor) -> Option<Value> {
        Some(strict_schema(self.schema()?, vendor))
    }

    /// For the formats in which instructions are a message.
    fn after_instructions(&self, messages: Vec<Value>) -> Value {
        let system = self.instructions().map(|text| object! { "role": "system", "content": text });
        Value::list(system.into_iter().chain(messages))
    }
}

impl End {
    pub fn fault(self) -> Option<String> {
        match self {
            Self::Whole => None,
            Self::CutOff(fault) | Self::Declined(fault) | Self::Unknown(fault) => Some(fault),
        }
    }

    fn cut_off(reason: &str) -> Self {
        Self::CutOff(format!("the answer was cut off at a token limit ({reason})"))
    }

    fn declined(reason: &str, explanation: &str) -> Self {
        Self::Declined(explained("the provider declined to answer", reason, explanation))
    }

    fn unknown(reason: &str, explanation: &str) -> Self {
        Self::Unknown(explained("the answer did not end normally", reason, explanation))
    }
}

fn explained(what: &str, reason: &str, explanation: &str) -> String {
    format!("{what} ({reason}){}{explanation}", if explanation.is_empty() { "" } else { ": " })
}

/// What is at a path such as `choices/0/message`, unless it is null.
fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('/').try_fold(value, Value::get).filter(|found| !matches!(found, Value::Null))
}

fn text_at<'a>(value: &'a Value, path: &str) -> &'a str {
    at(value, path).and_then(Value::as_str).unwrap_or_default()
}

fn items_at<'a>(value: &'a Value, path: &str) -> &'a [Value] {
    match at(value, path) {
        Some(Value::List(list)) => list.items(),
        _ => &[],
    }
}

/// The sum of the counts that are there.
fn tokens(value: &Value, paths: &[&str]) -> u64 {
    paths.iter().filter_map(|path| at(value, path)?.to_number()).map(|count| count.to_f64()).sum::<f64>() as u64
}

/// The text of the blocks of type `text`.
fn text_of_blocks(blocks: &[Value]) -> Text {
    blocks.iter().filter(|block| text_at(block, "type") == "text").map(|block| text_at(block, "text")).collect()
}

fn call(id: &str, name: &str, arguments: Option<&Value>) -> Call {
    let arguments = match arguments {
        Some(object @ Value::Object(_)) => object.clone(),
        other => match other.map(Value::to_text).unwrap_or_default().trim() {
            "" | "null" => Map::default().into(),
            text => Value::from_json(text).ok().filter(|it| it.as_object().is_some()).unwrap_or_else(|| text.into()),
        },
    };
    Call { id: id.into(), name: name.into(), arguments }
}

/// For the formats that take nothing but an object.
fn arguments_object(call: &Call) -> Value {
    if call.arguments.as_object().is_some() { call.arguments.clone() } else { Map::default().into() }
}

/// For the formats that have no flag for a failed call.
fn marked_content(result: &CallResult) -> Text {
    if result.is_error { format!("Error: {}", result.content).into() } else { result.content.clone() }
}

/// Some compatible servers leave the role out of a reply, and none takes a message without one.
fn with_role(message: &Value, role: &str) -> Value {
    match message.as_object() {
        Some(fields) if at(message, "role").is_none() => {
            Value::object(fields.clone().into_iter().chain([("role".into(), role.into())]))
        }
        _ => message.clone(),
    }
}

fn unless_empty(text: &Text) -> Option<Text> {
    (!text.is_empty()).then(|| text.clone())
}

fn list_unless_empty(items: impl ExactSizeIterator<Item = Value>) -> Option<Value> {
    (items.len() > 0).then(|| Value::list(items))
}
