//! The skills that are tools of their own, because they have the operator's tag.

use serde_json::{Value as Json, json};
use skillfile_lang::chat::{ToolSpec, Vendor, declare, legal_names};
use skillfile_lang::{Text, Value};
use skillfile_runtime::{Door, Error, Request, Result, Runtime, Subject};

use super::running::ran;
use super::{Answer, Nature, TOOLS};

/// The built-in tools come first, so they keep their names.
fn tool_names<'a>(skills: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Text> {
    legal_names(TOOLS.iter().map(|tool| -> &str { tool.name }).chain(skills)).into_iter().skip(TOOLS.len())
}

pub(in crate::mcp) async fn descriptions(runtime: &Runtime, tag: &str) -> Result<Vec<Json>> {
    let skills = runtime.skills_as_tools(Some(tag)).await?;
    let names: Vec<_> = tool_names(skills.iter().map(|(entry, _)| entry.name.as_str())).collect();
    let mut tools = Vec::new();
    for ((entry, tool), name) in skills.into_iter().zip(names) {
        let nature = if runtime.may_change(&entry.name, None).await { Nature::Acts } else { Nature::Observes };
        let mut tool = json!(declare(&ToolSpec { name, ..tool }, Vendor::Mcp));
        (tool["title"], tool["annotations"]) = (json!(entry.name), nature.annotations());
        tools.push(tool);
    }
    Ok(tools)
}

/// The skill behind a name that no built-in tool has.
pub(super) async fn skill(runtime: &Runtime, tool: &str) -> Result<Option<Text>> {
    let Some(tag) = runtime.settings().mcp_tool_tag.as_deref() else { return Ok(None) };
    // A legal name is kept, so most calls need no look at the other skills.
    if runtime.find(tool).is_some_and(|entry| entry.is_tool(Some(tag))) && legal_names([tool]) == [tool] {
        return Ok(Some(tool.into()));
    }
    let mut skills = runtime.blocking(Runtime::skills).await?;
    skills.retain(|entry| entry.is_tool(Some(tag)));
    let index = tool_names(skills.iter().map(|entry| entry.name.as_str())).position(|name| name == tool);
    Ok(index.and_then(|index| skills.get(index)).map(|entry| entry.name.clone()))
}

pub(super) async fn call(runtime: &Runtime, skill: &str, arguments: Option<&Value>, caller: Option<String>) -> Answer {
    let inputs = match arguments {
        None | Some(Value::Null) => <_>::default(),
        Some(Value::Object(object)) => object.fields().clone(),
        Some(other) => return Error::Refused(format!("`{skill}` takes an object, not {}", other.kind())).into(),
    };
    let subject = Subject::Stored(skill.to_owned());
    ran(runtime.execute(Request { subject, inputs, door: Door::Mcp, caller, mechanical: false }).await, false)
}
