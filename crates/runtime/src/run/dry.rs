//! The host of a mechanical run. It has no way to perform anything, and says what would happen instead.

use std::time::{Duration, Instant};

use skillfile_lang::effect::{Deadline, Effect, Host, Loaded, Progress, Site};
use skillfile_lang::filter::shell_quote;
use skillfile_lang::{Failure, Value};

use super::check_deadline;
use crate::{Runtime, to_json};

pub(super) struct Dry<'a> {
    pub(super) runtime: &'a Runtime,
    pub(super) started: Instant,
}

impl Host for Dry<'_> {
    async fn perform(&self, site: &Site<'_>, effect: &Effect) -> Result<Value, Failure> {
        self.runtime.check_declared(site, effect)?;
        let label =
            if effect.op_kind() == "state" { "[STATE]".to_owned() } else { format!("[result of {}]", effect.label()) };
        Ok(Value::Unknown(label.into()))
    }

    async fn load(&self, _site: &Site<'_>, name: &str) -> Result<Loaded, Failure> {
        self.runtime.child(name, true).map(|(loaded, _)| loaded)
    }

    async fn checkpoint(&self, _at: Progress<'_>, deadline: Option<Deadline>) -> Result<(), Failure> {
        tokio::task::yield_now().await;
        check_deadline(self.started, deadline)
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    fn narrate(&self, effect: &Effect) -> Option<String> {
        let action = match effect {
            Effect::Command { argv } => {
                let word = |word: String| {
                    if word.is_empty() || word.contains([' ', '\'', '"']) { shell_quote(&word) } else { word }
                };
                format!("run: {}", argv.iter().map(|it| word(it.to_string())).collect::<Vec<_>>().join(" "))
            }
            Effect::Script { script } => format!("run in bash: {script}"),
            Effect::FileRead { path, .. } => format!("read {path}"),
            Effect::FileWrite { path, content, .. } => format!("write {} bytes to {path}", content.len()),
            Effect::Builtin { arguments, .. } | Effect::Tool { arguments, .. } => {
                format!("call {} with {}", effect.label(), to_json(arguments))
            }
            Effect::Notify { agent, message, .. } => format!("notify {agent}: {message}"),
            Effect::Http(request) => {
                let body = request.json.as_ref().map(to_json).or_else(|| request.body.as_ref().map(to_json));
                let refusal = self.runtime.url_refusal(&request.url.to_string()).filter(|it| !it.contains("unknown"));
                let (body, refusal) = (body.map(|it| format!(" with {it}")), refusal.map(|it| format!(" (but {it})")));
                format!(
                    "send {} {}{}{}",
                    request.method,
                    request.url,
                    body.unwrap_or_default(),
                    refusal.unwrap_or_default()
                )
            }
            Effect::Confirm { message } => format!("wait for a person to confirm: {message}"),
            Effect::StateSave { values, .. } => format!("keep for the next run: {}", values.to_json()),
            Effect::Records(request) => {
                format!("{} a record: {}", Value::from_serialize(&request.action).to_text(), to_json(&request.values))
            }
            Effect::Code(call) => format!(
                "run {} with {}",
                if call.files.is_empty() { "the native skill".to_owned() } else { call.files.join(", ") },
                call.input.to_json()
            ),
            Effect::Chat { conversation, .. } => {
                let tools: Vec<_> = conversation.tools.iter().map(|tool| tool.name.as_str()).collect();
                format!("ask the model, with the tools: {}", tools.join(", "))
            }
            Effect::Resource { .. }
            | Effect::Describe { .. }
            | Effect::Check { .. }
            | Effect::Deliver { .. }
            | Effect::Lookup { .. }
            | Effect::StateLoad { .. } => return None,
        };
        let refusal = self.runtime.check_allowlists(effect).err().map(|it| format!(" (but {it})")).unwrap_or_default();
        Some(format!("Would {action}{refusal}"))
    }
}
