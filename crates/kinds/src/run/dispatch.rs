//! Dispatch skills: an action and its arguments go to a script or to a connector's tool.

use skillfile_lang::body::{CodeEntry, World};
use skillfile_lang::chat::ToolSpec;
use skillfile_lang::suggest::excerpt;
use skillfile_lang::tree::InputType;
use skillfile_lang::{Failure, Map, Value};

use super::tools::{Offered, call, code, program_reply};
use super::{given, reply_of};
use crate::definition::{Definition, Dispatch, ToolRef};
use crate::harness::{Builtin, Issue, Phase, Validation, missing};
use crate::reply::Reply;

fn issue(message: String, name: &str) -> Issue {
    Builtin::DispatchParams.issue(message, format!("params.{name}"))
}

fn failure(issues: Vec<Issue>) -> Failure {
    Validation { issues }.failure(Phase::Before).unwrap_or_else(|| Failure::op("the action cannot be told"))
}

fn takes_action(tool: &ToolSpec) -> bool {
    tool.parameters.get("properties").is_some_and(|properties| properties.get("action").is_some())
}

/// The index of the function that the inputs ask for, or what is wrong with them.
fn choose(functions: &[&ToolSpec], dispatch: &Dispatch, inputs: &Map) -> Result<usize, Vec<Issue>> {
    let choices = || functions.iter().map(|it| dispatch.action_of(&it.name)).collect::<Vec<_>>().join(", ");
    let is_only = matches!(dispatch.tools.as_slice(), [ToolRef::Connector(_)]);
    let index = match given(inputs, "action") {
        _ if is_only && functions.iter().any(|it| takes_action(it)) => 0,
        None if is_only => 0,
        None => {
            return Err(vec![issue(format!("the input `action` is missing; it is one of: {}", choices()), "action")]);
        }
        Some(action) => {
            let ends = |signs: &[char]| {
                functions.iter().position(|it| {
                    it.name.strip_suffix(action.as_str()).is_some_and(|it| it.is_empty() || it.ends_with(signs))
                })
            };
            let unknown = || {
                vec![issue(format!("there is no action `{}`; there are: {}", excerpt(&action), choices()), "action")]
            };
            ends(&['.']).or_else(|| ends(&['_'])).ok_or_else(unknown)?
        }
    };
    let lacking = functions.get(index).map(|function| missing(&function.parameters, inputs)).unwrap_or_default();
    let issues: Vec<_> = lacking.iter().map(|name| issue(format!("the input `{name}` is missing"), name)).collect();
    if issues.is_empty() { Ok(index) } else { Err(issues) }
}

impl Dispatch {
    pub(crate) fn has_actions(&self) -> bool {
        !matches!(self.tools.as_slice(), [ToolRef::Executable(_)])
    }

    /// As far as the definition and its scripts' text tell. The rest is checked once the tools have been asked.
    pub(crate) fn check_statically(&self, inputs: &Map) -> Vec<Issue> {
        let only_modules = self.tools.iter().all(|tool| !matches!(tool, ToolRef::Connector(_)));
        let functions = self.functions.as_ref().filter(|all| only_modules && !all.is_empty());
        let functions: Option<Vec<_>> = functions.map(|all| all.iter().map(|(_, function)| function).collect());
        functions.and_then(|functions| choose(&functions, self, inputs).err()).unwrap_or_default()
    }

    /// The reply of a script that answers before anything else does.
    pub(super) async fn screen(&self, world: &dyn World, inputs: &Map) -> Result<Option<Reply>, Failure> {
        let Some(module) = &self.preprocess else { return Ok(None) };
        let reply =
            code(world, "preprocess", CodeEntry::Preprocess, vec![module.clone()], inputs.clone().into()).await?;
        Ok(reply.as_str().filter(|text| !text.is_empty()).map(Reply::success))
    }

    pub(super) async fn answer(&self, skill: &Definition, world: &dyn World, inputs: &Map) -> Result<Reply, Failure> {
        if let [ToolRef::Executable(path)] = self.tools.as_slice() {
            let run = || code(world, "dispatch", CodeEntry::Executable, vec![path.clone()], inputs.clone().into());
            return match self.screen(world, inputs).await? {
                Some(reply) => Ok(reply),
                None => run().await.map(program_reply),
            };
        }
        let offered = self.offered(world).await?;
        if offered.is_empty() {
            return code(world, "dispatch", CodeEntry::Dispatch, self.modules(), inputs.clone().into())
                .await
                .map(reply_of);
        }
        let tool = match choose(&offered.iter().map(|it| &it.spec).collect::<Vec<_>>(), self, inputs) {
            Err(issues) if !self.is_lenient => return Err(failure(issues)),
            chosen => chosen.ok().and_then(|index| offered.get(index)),
        };
        if let Some(reply) = self.screen(world, inputs).await? {
            return Ok(reply);
        }
        let mut arguments = tool.map_or_else(|| inputs.clone(), |tool| typed(tool, inputs));
        let Some(tool) = tool.filter(|tool| !matches!(tool.source, ToolRef::Module(_))) else {
            return code(world, "dispatch", CodeEntry::Dispatch, self.modules(), arguments.into()).await.map(reply_of);
        };
        if !takes_action(&tool.spec) {
            arguments.shift_remove("action");
        } else if offered.len() > 1 {
            return Err(Failure::op(format!("`{}` has an argument `action` of its own", tool.spec.name))
                .remedy("Give it a Dispatch skill with no other tool, which passes `action` on."));
        }
        if let Ok(Some((path, cause))) = tool.schema.misfit(&arguments) {
            return Err(failure(vec![issue(
                format!("the inputs do not fit `{}`: {cause}", tool.spec.name),
                path.trim_start_matches('.'),
            )]));
        }
        call(skill, world, "dispatch", tool, &arguments, None).await.map(Reply::report)
    }
}

/// A command line and a slot have only text.
fn typed(tool: &Offered, inputs: &Map) -> Map {
    let convert = |name: &str, value: &Value| {
        let kind = tool.spec.parameters.get("properties")?.get(name)?.get("type")?.as_str()?;
        value.as_str().and_then(|_| InputType::parse(kind).ok()?.convert(value).ok())
    };
    inputs.iter().map(|(name, value)| (name.clone(), convert(name, value).unwrap_or_else(|| value.clone()))).collect()
}
