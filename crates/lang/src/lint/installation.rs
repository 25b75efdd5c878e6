//! An [`Environment`] as the rules ask it: each child skill is fetched once, and a call leads to its connector.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::facts::Facts;
use super::report::Report;
use super::{ConnectorFacts, Environment, StoredSkill, ToolFacts};
use crate::tree::{Action, Expr, ToolCall};
use crate::value::Text;

pub(super) struct Installation<'a> {
    pub environment: &'a dyn Environment,
    children: HashMap<&'a str, Option<StoredSkill>>,
    stored_names: OnceCell<Vec<Text>>,
}

/// The skill that an op runs or inlines, where the source spells its name out.
pub(super) fn child_name(action: &Action) -> Option<(&str, &Expr)> {
    match action {
        Action::Inline { skill } | Action::ExecuteSkill { skill, .. } => Some((skill.as_fixed()?, skill)),
        _ => None,
    }
}

impl<'a> Installation<'a> {
    pub fn new(facts: &Facts<'a>, environment: &'a dyn Environment) -> Self {
        let mut children = HashMap::default();
        for (name, _) in facts.actions().filter_map(|(_, action)| child_name(action)) {
            children.entry(name).or_insert_with(|| environment.stored(name));
        }
        Self { environment, children, stored_names: OnceCell::new() }
    }

    pub fn child(&self, name: &str) -> Option<&StoredSkill> {
        self.children.get(name)?.as_ref()
    }

    pub fn near_stored(&self, name: &str, report: &Report) -> String {
        report.near(name, self.stored_names.get_or_init(|| self.environment.stored_names()).iter().map(Text::as_str))
    }

    pub fn connector_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.environment.connectors().iter().map(|connector| connector.name.as_str())
    }

    /// `None` for a built-in tool too.
    pub fn connector(&self, call: &ToolCall) -> Option<&ConnectorFacts> {
        if call.builtin().is_some() {
            return None;
        }
        self.environment.connectors().iter().find(|connector| connector.name == call.connector_name())
    }

    /// The tool as its connector describes it, if the skill may call it.
    pub fn tool(&self, call: &ToolCall) -> Option<&ToolFacts> {
        self.connector(call).filter(|connector| connector.allows(&call.tool.text))?.tool(&call.tool.text)
    }
}

impl ConnectorFacts {
    pub fn allows(&self, tool: &str) -> bool {
        self.allowed_tools.as_ref().is_none_or(|allowed| allowed.iter().any(|name| name == tool))
    }

    pub fn tool(&self, name: &str) -> Option<&ToolFacts> {
        self.tools.iter().flatten().find(|tool| tool.name == name)
    }
}
