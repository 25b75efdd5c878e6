//! What lint may know about the installation that a skill is meant for.

use std::sync::Arc;

use crate::tree::{Skill, Status};
use crate::value::Text;

pub trait Environment {
    fn stored(&self, name: &str) -> Option<StoredSkill>;
    /// May be slow, so it is for suggestions only.
    fn stored_names(&self) -> Vec<Text>;
    fn connectors(&self) -> &[ConnectorFacts];
    /// Whether the gate takes a call of this tool for a mutation.
    fn mutates(&self, connector: &str, tool: &str) -> bool;
    fn model(&self) -> Option<&ModelFacts>;
    fn shell_allowlist(&self) -> &[String];
    /// Why a request to this URL, which is given as written, is sure to be refused.
    fn url_refusal(&self, url: &str) -> Option<String>;
    fn allows_unsafe_shell(&self) -> bool;
    /// What `# Requires:` can ask for here, such as `data_store.supports_writes`.
    fn capabilities(&self) -> Vec<String>;
    fn has_agent_connector(&self) -> bool;
}

pub struct StoredSkill {
    pub skill: Arc<Skill>,
    pub status: Status,
}

pub struct ConnectorFacts {
    pub name: String,
    /// `None` allows every tool.
    pub allowed_tools: Option<Vec<String>>,
    /// `None` if the connector was not asked or did not answer.
    pub tools: Option<Vec<ToolFacts>>,
}

pub struct ToolFacts {
    pub name: String,
    pub input_schema: serde_json::Value,
}

pub struct ModelFacts {
    pub default: String,
    /// `None` if the provider was not asked or did not answer.
    pub available: Option<Vec<String>>,
}
