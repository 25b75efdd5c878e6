//! What a caller sends, in either version's form.

use skillfile_lang::{Map, Value};
use skillfile_runtime::sha256;

use super::{CONTENT_TYPE, fault, no_push};
use crate::mcp::Fault;

/// A task that asks for more keeps its message in memory.
const MESSAGE_BYTES: usize = 256 << 10;

pub(super) struct Message {
    id: String,
    /// The task that it answers.
    pub(super) task_id: Option<String>,
    pub(super) context_id: Option<String>,
    pub(super) text: String,
    /// The fields of its data parts.
    pub(super) inputs: Map,
    /// Of its id and content, by which it is known when it comes again.
    pub(super) digest: String,
    pub(super) waits: bool,
}

pub(super) fn invalid(message: impl Into<String>) -> Fault {
    fault(Fault::INVALID_PARAMS, message)
}

/// Null and empty text count as left out.
fn optional<'a>(object: &'a Value, name: &str) -> Result<Option<&'a str>, Fault> {
    match object.get(name) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::Text(text)) => Ok(Some(text.as_str()).filter(|text| !text.is_empty())),
        Some(other) => Err(invalid(format!("`{name}` takes a string, not {}", other.kind()))),
    }
}

pub(super) fn required<'a>(object: &'a Value, name: &str) -> Result<&'a str, Fault> {
    optional(object, name)?.ok_or_else(|| invalid(format!("`{name}` is missing")))
}

impl Message {
    pub(super) fn read(params: &Value) -> Result<Self, Fault> {
        let message = params.get("message").ok_or_else(|| invalid("`message` is missing"))?;
        if message.weight() > MESSAGE_BYTES {
            return Err(invalid(format!("the message is over the limit of {} KiB", MESSAGE_BYTES >> 10)));
        }
        let setting = |name| params.get("configuration")?.get(name);
        if ["taskPushNotificationConfig", "pushNotificationConfig"]
            .map(setting)
            .iter()
            .flatten()
            .any(|it| it.is_truthy())
        {
            return Err(no_push());
        }
        let id = required(message, "messageId")?.to_owned();
        let parts = match message.get("parts") {
            Some(Value::List(parts)) if !parts.items().is_empty() => parts.items(),
            _ => return Err(invalid("`parts` takes a list of at least one part")),
        };
        let (mut texts, mut inputs) = (Vec::new(), Map::default());
        for part in parts {
            match (part.get("text"), part.get("data")) {
                (Some(Value::Text(text)), _) => texts.push(text.as_str()),
                (_, Some(Value::Object(data))) => inputs.extend(data.fields().clone()),
                _ => return Err(fault(CONTENT_TYPE, "a part is `text`, or `data` with an object of inputs")),
            }
        }
        let text = texts.join("\n");
        let mut sorted = inputs.clone();
        sorted.sort_unstable_keys();
        Ok(Self {
            digest: sha256(Value::list([id.as_str().into(), text.as_str().into(), Value::from(sorted)]).to_json()),
            task_id: optional(message, "taskId")?.map(str::to_owned),
            context_id: optional(message, "contextId")?.map(str::to_owned),
            waits: setting("returnImmediately") != Some(&true.into()) && setting("blocking") != Some(&false.into()),
            id,
            text,
            inputs,
        })
    }

    /// A new task's id follows from the message's, so the journal knows a repeat, also after a restart.
    pub(super) fn task(&self, caller: Option<&str>) -> String {
        self.task_id.clone().unwrap_or_else(|| {
            let hash = sha256(Value::list([caller, Some(self.id.as_str())]).to_json());
            // A UUID of version 8, which is for ids of one's own making.
            format!("{}-{}-8{}-8{}-{}", &hash[..8], &hash[8..12], &hash[12..15], &hash[15..18], &hash[18..30])
        })
    }
}
