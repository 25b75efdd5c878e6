//! The tools that a Dispatch skill or an agent lists, and one call of one.

use std::sync::Arc;

use skillfile_lang::body::{Callee, CodeCall, CodeEntry, Step, World};
use skillfile_lang::budget::Budget;
use skillfile_lang::chat::ToolSpec;
use skillfile_lang::effect::{Argument, Effect};
use skillfile_lang::suggest::shortened;
use skillfile_lang::{Failure, Map, Text, Value};

use crate::context::clock;
use crate::definition::{Definition, Dispatch, ToolRef, functions_of};
use crate::harness::Schema;
use crate::reply::{Reply, ReplyStatus};

/// A question shows no more of a call's arguments, and a call with more is refused.
const QUESTION_LETTERS: usize = 20_000;

pub(super) struct Offered {
    /// Its name is a function's, a skill's or `connector.tool`.
    pub(super) spec: ToolSpec,
    pub(super) source: ToolRef,
    /// It may change something, so it is never called beside another.
    pub(super) mutates: bool,
    pub(super) schema: Schema,
}

impl Offered {
    fn new(spec: ToolSpec, source: &ToolRef, mutates: bool) -> Self {
        Self { schema: Schema::new(spec.parameters.clone()), spec, source: source.clone(), mutates }
    }

    pub(super) fn callee(&self) -> Callee {
        match self.source {
            ToolRef::Connector(_) => Callee::Connector { mutates: self.mutates },
            ToolRef::Skill(_) => Callee::Skill,
            _ => Callee::Other,
        }
    }
}

pub(super) async fn code(
    world: &dyn World,
    key: &str,
    entry: CodeEntry,
    files: Vec<Text>,
    input: Value,
) -> Result<Value, Failure> {
    let may_mutate = entry != CodeEntry::Describe;
    world.perform(Step { key, may_mutate }, &Effect::Code(CodeCall { entry, files, input })).await
}

impl Dispatch {
    /// The skills and the connectors' tools that it lists.
    pub fn wanted(&self) -> (Vec<Text>, Vec<Text>) {
        let (mut skills, mut tools) = (Vec::new(), Vec::new());
        for tool in &self.tools {
            match tool {
                ToolRef::Skill(name) => skills.push(name.clone()),
                ToolRef::Connector(label) => tools.push(label.clone()),
                _ => {}
            }
        }
        (skills, tools)
    }

    /// In the order in which they are listed.
    pub(super) async fn offered(&self, world: &dyn World) -> Result<Vec<Offered>, Failure> {
        let ((skills, tools), mut described, mut asked) = (self.wanted(), Value::Null, Vec::new());
        if skills.len() + tools.len() > 0 {
            described = world.perform(Step::at("tools"), &Effect::Describe { skills, tools }).await?;
        }
        for (index, path) in self.modules().into_iter().enumerate().filter(|_| self.functions.is_none()) {
            let functions =
                code(world, &format!("tools.{index}"), CodeEntry::Describe, vec![path.clone()], Value::Null).await?;
            asked.extend(functions_of(&functions).into_iter().flatten().map(|function| (path.clone(), function)));
        }
        Ok(self.assemble(&described, Some(self.functions.as_deref().unwrap_or(&asked))))
    }

    /// Without `functions`, a module stands for all of its own.
    pub(super) fn assemble(&self, described: &Value, functions: Option<&[(Text, ToolSpec)]>) -> Vec<Offered> {
        let (mut offered, mut places) = (Vec::new(), [0, self.wanted().0.len()]);
        let plain = |name: &str, description: &str| ToolSpec {
            name: name.into(),
            description: description.into(),
            parameters: Value::object([("type", "object".into())]),
        };
        for source in &self.tools {
            match (source, functions) {
                (ToolRef::Clock, _) => {
                    offered.push(Offered::new(plain("get_current_time", "The user's date and time."), source, false))
                }
                (ToolRef::Module(path), Some(all)) => {
                    offered.extend(
                        all.iter().filter(|(own, _)| own == path).map(|(_, it)| Offered::new(it.clone(), source, true)),
                    );
                }
                (ToolRef::Executable(path) | ToolRef::Module(path), _) => {
                    let name = path.rsplit('/').next().unwrap_or_default();
                    offered.push(Offered::new(plain(name.split('.').next().unwrap_or(name), path), source, true));
                }
                (ToolRef::Skill(name) | ToolRef::Connector(name), _) => {
                    let place = &mut places[usize::from(matches!(source, ToolRef::Connector(_)))];
                    let field = |key| described.get(&place.to_string())?.get(key);
                    let mut spec = plain(name, field("description").and_then(Value::as_str).unwrap_or(name));
                    spec.parameters =
                        field("parameters").filter(|it| it.as_object().is_some()).cloned().unwrap_or(spec.parameters);
                    offered.push(Offered::new(spec, source, field("mutates").is_none_or(Value::is_truthy)));
                    *place += 1;
                }
            }
        }
        offered
    }
}

/// Its arguments have been checked.
pub(super) async fn call(
    skill: &Definition,
    world: &dyn World,
    key: &str,
    tool: &Offered,
    arguments: &Map,
    budget: Option<&Arc<Budget>>,
) -> Result<Value, Failure> {
    let input = || Value::from(arguments.clone());
    match &tool.source {
        ToolRef::Clock => Ok(clock(world.context(), world.started_ms())),
        ToolRef::Module(path) => {
            code(world, key, CodeEntry::Function(tool.spec.name.clone()), vec![path.clone()], input()).await
        }
        ToolRef::Executable(path) => {
            let output = code(world, key, CodeEntry::Executable, vec![path.clone()], input()).await?;
            match program_reply(output.clone()) {
                Reply { status: ReplyStatus::Success, .. } => Ok(output),
                failed => Err(Failure::op(failed.text)),
            }
        }
        ToolRef::Skill(name) => {
            let outcome = world.skill(key, name, arguments, budget).await?;
            let output = outcome.output().cloned().unwrap_or_default();
            let fields = || std::iter::once(("output".into(), output.clone())).chain(outcome.final_vars.clone());
            Ok(if outcome.final_vars.is_empty() { output.clone() } else { Value::object(fields()) })
        }
        ToolRef::Connector(label) => {
            if tool.mutates && !skill.autonomous {
                let whole = format!("`{}` wants to call {label} with {}", skill.name, input().to_json());
                if shortened(&whole, QUESTION_LETTERS) != whole {
                    return Err(Failure::op("the arguments are too long for a person to check"));
                }
                world.perform(Step::at(&format!("{key}.confirm")), &Effect::Confirm { message: whole.into() }).await?;
            }
            let (connector, name) = label.split_once('.').unwrap_or_default();
            let arguments =
                arguments.iter().map(|(name, value)| (name.clone(), Argument::Exact(value.clone()))).collect();
            let effect = Effect::Tool { connector: connector.into(), tool: name.into(), arguments };
            world.perform(Step { key, may_mutate: tool.mutates }, &effect).await
        }
    }
}

/// An object with a `reply` is one, and succeeds unless its `status` says otherwise. Any other JSON is a report.
pub(super) fn program_reply(output: Value) -> Reply {
    match (output.get("reply"), output.get("status").and_then(Value::as_str)) {
        (Some(_), None) => Reply { status: ReplyStatus::Success, ..Reply::from_value(&output) },
        (Some(_), Some(_)) => Reply::from_value(&output),
        (None, Some("error" | "failed")) => Reply::failed(output.to_text()),
        (None, _) => Reply::report(output),
    }
}
