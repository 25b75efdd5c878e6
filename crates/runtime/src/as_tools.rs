//! Skills as tools for a model: what each takes, and whether it can change anything.

use std::collections::HashSet;
use std::sync::Arc;

use skillfile_kinds::{AgentTool, Mode, ToolRef, described};
use skillfile_lang::chat::ToolSpec;
use skillfile_lang::http::is_mutation;
use skillfile_lang::manifest::{Kind, is_fixed};
use skillfile_lang::suggest::did_you_mean;
use skillfile_lang::tree::{Action, Caller};
use skillfile_lang::{Class, Failure, Map, Skill, Text, Value};

use crate::error::Result;
use crate::{Entry, Runtime};

impl Entry {
    /// Whether it may run, and is there to be asked for by a person or an agent.
    pub fn is_offered(&self) -> bool {
        let Skill { headers, problems, .. } = &*self.current.skill;
        self.clearance.is_ok()
            && problems.is_empty()
            && !headers.is_data
            && (headers.admits(Caller::User) || headers.admits(Caller::Agent))
    }

    /// Whether it is offered to agents, and has the tag if one is given.
    pub fn is_tool(&self, tag: Option<&str>) -> bool {
        let headers = &self.current.skill.headers;
        self.is_offered()
            && headers.admits(Caller::Agent)
            && tag.is_none_or(|tag| headers.tags.iter().any(|it| it.eq_ignore_ascii_case(tag)))
    }
}

impl Runtime {
    /// The approved skills that an agent may call, by name. With a tag, only those that have it.
    pub async fn skills_as_tools(&self, tag: Option<&str>) -> Result<Vec<(Arc<Entry>, ToolSpec)>> {
        let mut tools = Vec::new();
        for entry in self.blocking(Self::skills).await? {
            if entry.is_tool(tag) {
                tools.push((entry.clone(), self.as_tool(&entry).await));
            }
        }
        Ok(tools)
    }

    /// A Dispatch skill takes what its connector's tools do, so those are asked for.
    pub async fn as_tool(&self, entry: &Entry) -> ToolSpec {
        let (skill, name) = (&entry.current.skill, entry.name.clone());
        let description = skill.headers.description.clone().unwrap_or_else(|| name.clone());
        let mut tool = ToolSpec { name, description, parameters: skill.input_schema() };
        if let Some(Mode::Dispatch(dispatch)) = entry.current.definition.as_ref().map(|definition| &definition.mode) {
            let mut functions = Vec::new();
            for listed in &dispatch.tools {
                let ToolRef::Connector(label) = listed else { continue };
                functions.extend(self.connector_tool(label).await.ok().map(|(tool, _)| tool));
            }
            if !functions.is_empty() {
                tool.parameters = dispatch.parameters(dispatch.functions().chain(&functions));
            }
        }
        tool
    }

    /// The tools that an agent has. It runs nothing, and needs no credential.
    pub async fn agent_tools(&self, entry: &Entry) -> Result<Vec<AgentTool>, Failure> {
        entry.current.program()?;
        let Some(Mode::Subagent(agent)) = entry.current.definition.as_ref().map(|definition| &definition.mode) else {
            return Ok(Vec::new());
        };
        let (skills, tools) = agent.dispatch.wanted();
        Ok(agent.catalogue(&self.describe(&skills, &tools).await?))
    }

    /// The result of an [`Effect::Describe`](skillfile_lang::effect::Effect::Describe).
    pub(crate) async fn describe(&self, skills: &[Text], tools: &[Text]) -> Result<Value, Failure> {
        let mut all = Vec::new();
        for name in skills {
            let tool = self.as_tool(&*self.skill(name)?).await;
            all.push(described(tool.description, tool.parameters, self.may_change(name, None).await));
        }
        for label in tools {
            let (tool, mutates) = self.connector_tool(label).await?;
            all.push(described(tool.description, tool.parameters, mutates));
        }
        Ok(Value::list(all))
    }

    /// Of `connector.tool`, with whether it mutates.
    async fn connector_tool(&self, label: &str) -> Result<(ToolSpec, bool), Failure> {
        let (connector, name) = label.split_once('.').unwrap_or_default();
        if !self.connector(connector)?.allows(name) {
            return Err(Failure::new(
                Class::ToolNotAllowed,
                format!("connector `{connector}` does not allow the tool `{name}`"),
            ));
        }
        let unlisted = |cause| Failure::op(format!("connector `{connector}` has not listed its tools: {cause}"));
        let tools = self.tools(connector).await.map_err(unlisted)?;
        let tool = tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let near = did_you_mean(name, tools.iter().map(|tool| tool.name.as_str()));
            Failure::op(format!("`{connector}` has no tool `{name}`. {near}").trim_end())
        })?;
        let (description, parameters) =
            (tool.description.as_deref().unwrap_or(name).into(), Value::from_serialize(&tool.input_schema));
        Ok((ToolSpec { name: label.into(), description, parameters }, tool.mutating))
    }

    /// Whether a run can change anything, its children included. What cannot be told counts as a change, and so does
    /// any command.
    pub async fn may_change(&self, name: &str, mut inputs: Option<&Map>) -> bool {
        let (mut queue, mut seen) = (vec![name.to_owned()], HashSet::new());
        while let Some(name) = queue.pop() {
            let Some(entry) = self.find(&name).filter(|_| is_fixed(&name)) else { return true };
            let (skill, manifest) = (&entry.current.skill, entry.current.skill.manifest());
            let changes = match &entry.current.definition {
                Some(definition) => definition.mutates(inputs.take()),
                None => {
                    let kinds = [Kind::Program, Kind::Script, Kind::Write, Kind::Notify, Kind::Deliver, Kind::State];
                    manifest.items.iter().any(|item| kinds.contains(&item.kind)) || has_mutating_op(skill)
                }
            };
            if changes {
                return true;
            }
            for label in manifest.subjects(Kind::Tool) {
                if self.connector_tool(label).await.map_or(true, |(_, mutates)| mutates) {
                    return true;
                }
            }
            queue.extend(
                manifest
                    .subjects(Kind::Skill)
                    .into_iter()
                    .map(str::to_owned)
                    .filter(|child| seen.insert(child.clone())),
            );
            inputs = None;
        }
        false
    }
}

fn has_mutating_op(skill: &Skill) -> bool {
    let mut found = false;
    skill.each_op(&mut |_, op| {
        found |= op.as_call().is_some_and(|call| match &call.action {
            _ if call.approved.is_some() => true,
            Action::Http(http) => http.fixed_method().is_none_or(|method| is_mutation(&method)),
            Action::Tool(tool) => tool.builtin().is_some_and(|builtin| builtin.mutates()),
            _ => false,
        });
    });
    found
}
