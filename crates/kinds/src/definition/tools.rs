//! `tools:`, `dispatch:` and `pre_process:`.

use std::sync::Arc;

use skillfile_lang::chat::ToolSpec;
use skillfile_lang::suggest::excerpt;
use skillfile_lang::{Text, Value};

use super::modes::{dispatches, is_agent};
use super::read::{Reader, merged};
use super::{Attachment, Dispatch, ToolRef, literal};
use crate::source::{Node, Source};

/// Above what any vendor takes in one request.
const TOOLS: usize = 512;
const CLOCK: &str = "get_current_time";

/// `tools` defaults to `dispatch`.
fn entries(root: &Node) -> &[Node] {
    let listed = root.get("tools").map(Node::items).filter(|tools| !tools.is_empty());
    let is_name = |node: &&Node| !matches!(node.to_value(), Value::Bool(_));
    listed.or_else(|| root.get("dispatch").filter(is_name).map(Node::items)).unwrap_or_default()
}

/// The files that an entry may mean, the likeliest first. None is outside the skill's folder.
fn candidates(entry: &str) -> Vec<Text> {
    let path = entry.strip_prefix("./").unwrap_or(entry);
    if path.split('/').any(|part| matches!(part, "" | "." | "..")) || path.contains(char::is_control) {
        Vec::new()
    } else if entry.contains('/') {
        vec![path.into()]
    } else {
        vec![format!("scripts/{path}.py").into(), format!("scripts/{path}").into(), path.into()]
    }
}

/// For each script that the definition may name, the paths that it may have.
pub(crate) fn named_files(source: &Source, parents: &[Arc<Source>]) -> Vec<Vec<Text>> {
    let root = merged(source, parents);
    if !is_agent(&root) && !dispatches(&root) {
        return Vec::new();
    }
    entries(&root)
        .iter()
        .take(TOOLS)
        .chain(root.get("pre_process"))
        .filter_map(Node::scalar)
        .map(|it| candidates(it))
        .collect()
}

/// Of skillify's `DEFINITIONS`, which have OpenAI's shape.
pub(crate) fn functions_of(definitions: &Value) -> Option<Vec<ToolSpec>> {
    let read = |definition: &Value| {
        let function = definition.get("function").unwrap_or(definition);
        let description = function.get("description").map(Value::to_text).unwrap_or_default();
        let parameters =
            function.get("parameters").cloned().unwrap_or_else(|| Value::object([("type", "object".into())]));
        Some(ToolSpec { name: function.get("name")?.as_str()?.into(), description, parameters })
    };
    definitions.to_list()?.items().iter().map(read).collect()
}

impl Reader<'_> {
    pub(super) fn dispatch(&mut self, files: &[Attachment], is_agent: bool) -> Dispatch {
        let find =
            |entry: &str| candidates(entry).into_iter().find_map(|path| files.iter().find(|file| file.path == path));
        let mut dispatch = Dispatch { functions: Some(Vec::new()), ..Dispatch::default() };
        if entries(self.root).len() > TOOLS {
            self.error(self.line_of_tools(), format!("it lists over {TOOLS} tools"));
            return dispatch;
        }
        for node in entries(self.root) {
            let Some(entry) = self.scalar("tools", node) else { continue };
            let tool = match find(&entry) {
                Some(file) if is_module(file) => ToolRef::Module(file.path.clone()),
                Some(file) => ToolRef::Executable(file.path.clone()),
                None => match self.without_file(&entry, node.line, is_agent) {
                    Some(tool) => tool,
                    None => continue,
                },
            };
            if dispatch.tools.contains(&tool) {
                continue;
            }
            if let (ToolRef::Module(path), Some(file)) = (&tool, find(&entry)) {
                let text = file.text.as_deref().unwrap_or_default();
                let own = literal::assigned(text, "DEFINITIONS").as_ref().and_then(functions_of);
                dispatch.functions = dispatch.functions.take().zip(own).map(|(mut all, own)| {
                    all.extend(own.into_iter().map(|function| (path.clone(), function)));
                    all
                });
                if dispatch.preprocess.is_none() && text.contains("PREPROCESS") {
                    dispatch.preprocess = Some(path.clone());
                }
            }
            dispatch.tools.push(tool);
        }
        if let Some(node) = self.root.get("pre_process") {
            dispatch.preprocess = node.scalar().and_then(|entry| find(entry)).map(|file| file.path.clone());
            if dispatch.preprocess.is_none() {
                self.error(node.line, "`pre_process` names no script in the skill's own `scripts` folder");
            }
        }
        let executables = dispatch.tools.iter().filter(|tool| matches!(tool, ToolRef::Executable(_))).count();
        if !is_agent && executables > 0 && dispatch.tools.len() > 1 {
            self.error(self.line_of_tools(), "a skill that dispatches to an executable has no other tool");
        } else if !is_agent && entries(self.root).is_empty() {
            self.error(
                self.line_of_tools(),
                "`dispatch` names nothing: give it a script, an executable or `connector.tool`",
            );
        }
        dispatch
    }

    fn without_file(&mut self, entry: &Text, line: usize, is_agent: bool) -> Option<ToolRef> {
        let shown = excerpt(entry);
        match entry.strip_prefix("skill:") {
            Some(name) if is_agent => return Some(ToolRef::Skill(name.into())),
            _ if entry == CLOCK => return Some(ToolRef::Clock),
            _ if entry.contains('*') => {
                self.error(line, format!("`{shown}` is no tool: list each one, as `connector.tool`"))
            }
            _ if entry.contains('/') => {
                self.error(line, format!("there is no file `{shown}` inside the skill's folder"))
            }
            _ if entry.contains('.') => return Some(ToolRef::Connector(entry.clone())),
            _ if is_agent => return Some(ToolRef::Skill(entry.clone())),
            // The skill is still listed and routed, as it is before its script has been written.
            _ => {
                self.warn(
                    line,
                    format!("there is no `scripts/{shown}.py` beside the definition, so the skill cannot run"),
                );
                return Some(ToolRef::Module(format!("scripts/{entry}.py").into()));
            }
        }
        None
    }

    fn line_of_tools(&self) -> usize {
        self.root.get("tools").or(self.root.get("dispatch")).map_or(1, |node| node.line)
    }
}

/// A Python file with a `#!` line and none of skillify's exports is a program like any other.
fn is_module(file: &Attachment) -> bool {
    let is_program = |text: &Text| text.starts_with("#!") && !text.contains("EXECUTORS") && !text.contains("DISPATCH");
    file.path.ends_with(".py") && !file.text.as_ref().is_some_and(is_program)
}
