//! One run of a definition, with Python for its world.

use std::sync::Arc;
use std::time::Duration;

use pyo3::PyResult;
use skillfile_connectors::{Model, openai_request, openai_turn};
use skillfile_kinds::harness::Harness;
use skillfile_kinds::storage::{OwnRecords, Storage};
use skillfile_kinds::{Invocation, Library, Outside, Seeded, Shelved};
use skillfile_lang::body::{Boxed, CallReport, CodeEntry, SkillContext};
use skillfile_lang::chat::{Conversation, Turn};
use skillfile_lang::effect::Effect;
use skillfile_lang::{Failure, Map, Outcome, Value};

use crate::mailbox::Mailbox;
use crate::refusal;

/// For one turn of a built-in model client, with its retries.
const TURN_LIMIT: Duration = Duration::from_secs(300);

pub struct Execution {
    pub mailbox: Arc<Mailbox>,
    pub model: Option<Arc<Model>>,
    pub storage: Arc<dyn Storage>,
    pub seeded: Option<Seeded>,
    pub context: SkillContext,
}

impl Execution {
    /// No rule is applied: Python's harness surrounds skills of every kind.
    pub async fn run(self, skill: Arc<Shelved>, inputs: Map) -> PyResult<Value> {
        let (mut library, name) = (Library::default(), skill.definition.name.clone());
        library.add(skill).map_err(refusal)?;
        library.harness = Harness::default();
        library.storage = self.storage.clone();
        let mut invocation = Invocation::new(&self.context);
        invocation.outside = Some(&self);
        let mut reply = library.execute_with(&name, &inputs, invocation).await.reply;
        if let Some(failure) = &reply.failure {
            reply.metadata.insert("error_type".into(), failure.class.name().into());
            reply.is_report = true;
        }
        Ok(reply.to_value())
    }

    async fn ask(&self, kind: &'static str, arguments: Vec<Value>) -> Result<Value, Failure> {
        self.mailbox.ask(kind, arguments).await.map_err(Failure::op)
    }

    async fn chat(&self, conversation: &Conversation) -> Result<Turn, Failure> {
        let Some(model) = &self.model else {
            let request = openai_request(conversation.model.as_deref().unwrap_or_default(), conversation);
            let body = self.ask("chat", vec![request]).await?;
            return openai_turn(body.to_json().as_bytes())
                .ok_or_else(|| Failure::op("the model's reply has no choice"));
        };
        let turn = tokio::time::timeout(TURN_LIMIT, model.chat(conversation)).await;
        turn.map_err(|_| Failure::op(format!("the model gave no answer within {TURN_LIMIT:?}")))?.map_err(Failure::op)
    }
}

impl Outside for Execution {
    fn perform<'a>(&'a self, skill: &'a Shelved, effect: &'a Effect) -> Option<Boxed<'a, Result<Value, Failure>>> {
        Some(match effect {
            Effect::Code(call) if !matches!(call.entry, CodeEntry::Executable | CodeEntry::Native) => {
                let (entry, files) = (Value::from_serialize(&call.entry), Value::list(call.files.clone()));
                Box::pin(self.ask("code", vec![entry, files, call.input.clone()]))
            }
            Effect::Records(request) => Box::pin(async {
                let records = &skill.definition.records();
                let own = OwnRecords { storage: &*self.storage, records, user: &self.context.user_id };
                own.perform_with(request, self.seeded.as_ref()).await
            }),
            Effect::Describe { skills, tools } if tools.is_empty() => {
                Box::pin(self.ask("describe", vec![Value::list(skills.clone())]))
            }
            Effect::Chat { conversation, .. } => {
                Box::pin(async { self.chat(conversation).await.map(|turn| Value::from_serialize(&turn)) })
            }
            _ => return None,
        })
    }

    fn skill<'a>(&'a self, name: &'a str, inputs: &'a Map) -> Option<Boxed<'a, Result<Outcome, Failure>>> {
        Some(Box::pin(async move {
            let output = self.ask("skill", vec![name.into(), inputs.clone().into()]).await?;
            Ok(Outcome { outputs: Map::from_iter([("text".into(), output)]), ..Outcome::default() })
        }))
    }

    fn report(&self, call: &CallReport) {
        self.mailbox.tell("report", [Value::from_serialize(call), call.result.clone()]);
    }
}
