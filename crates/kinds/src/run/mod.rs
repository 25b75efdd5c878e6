//! What each kind does. None of it touches the world but through a [`World`].

mod agent;
mod dispatch;
mod records;
mod rule;
mod tools;

pub use agent::AgentTool;
use skillfile_lang::body::{CodeCall, CodeEntry, Step, World};
use skillfile_lang::effect::Effect;
use skillfile_lang::{Failure, Map, Text, Value};

use crate::definition::{Definition, Mode};
use crate::harness::{Harness, Phase, Subject, Validation};
use crate::reply::{Executed, Reply, ReplyStatus};

/// One item of the result of an [`Effect::Describe`].
pub fn described(description: Text, parameters: Value, mutates: bool) -> Value {
    Value::object([("description", description.into()), ("parameters", parameters), ("mutates", mutates.into())])
}

impl Definition {
    /// Validates the inputs, runs, and validates the reply.
    pub async fn execute(&self, world: &dyn World, harness: &Harness, inputs: &Map) -> Executed {
        let mut validation = Validation::default();
        let subject = Subject { skill: &self.name, inputs, reply: None, context: world.context() };
        harness.check(Some(self), subject, &mut validation).await;
        if let Some(failure) = validation.failure(Phase::Before) {
            return Executed { reply: failure.into(), validation };
        }
        let mut reply = self.answer(world, inputs).await.unwrap_or_else(Reply::from);
        if reply.status != ReplyStatus::Failed {
            harness.check(Some(self), Subject { reply: Some(&reply), ..subject }, &mut validation).await;
            reply = validation.failure(Phase::After).map_or(reply, Reply::from);
        }
        Executed { reply, validation }
    }

    async fn answer(&self, world: &dyn World, inputs: &Map) -> Result<Reply, Failure> {
        match &self.mode {
            Mode::Rule(rules) => Ok(rules.answer(&self.name, inputs, world.context())),
            Mode::Crud(records) => Box::pin(records.answer(world, inputs)).await,
            Mode::Dispatch(dispatch) => Box::pin(dispatch.answer(self, world, inputs)).await,
            Mode::Subagent(agent) => Box::pin(agent.answer(self, world, inputs)).await,
            Mode::Knowledge => self.disclose(world, given(inputs, "file")).await,
            Mode::Native { mutates } => {
                let call = Effect::Code(CodeCall {
                    entry: CodeEntry::Native,
                    files: Vec::new(),
                    input: inputs.clone().into(),
                });
                Ok(reply_of(world.perform(Step { key: "native", may_mutate: *mutates }, &call).await?))
            }
        }
    }

    async fn disclose(&self, world: &dyn World, file: Option<Text>) -> Result<Reply, Failure> {
        let file = file.filter(|file| file != "SKILL.md");
        let found = world.perform(Step::at("file"), &Effect::Resource { file: file.clone() }).await?;
        let reply = if file.is_some() {
            Reply::success(found.to_text())
        } else {
            Reply::success(self.body.clone()).with("files", found)
        };
        Ok(Reply { is_report: true, ..reply })
    }
}

/// Unless it is absent, null or empty.
fn given(inputs: &Map, name: &str) -> Option<Text> {
    inputs.get(name).filter(|value| !crate::harness::is_missing(Some(value))).map(Value::to_text)
}

/// Of what code has returned, or of what a dry run has in its place.
fn reply_of(value: Value) -> Reply {
    if matches!(value, Value::Unknown(_)) { Reply::report(value) } else { Reply::from_value(&value) }
}
