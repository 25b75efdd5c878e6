//! The installation that the reference page's examples assume.

use std::cell::Cell;
use std::sync::Arc;

use serde_json::json;

use crate::builtin::is_mutating_name;
use crate::lint::{ConnectorFacts, Environment, ModelFacts, StoredSkill, ToolFacts};
use crate::tree::Skill;
use crate::value::Text;

pub const STORED: [(&str, &str); 3] = [
    (
        "greet",
        "# Skill: greet\n# Vars: WHO\n# Returns: GREETING\nmain:\n    $set GREETING = \"Hi ${WHO}\"\ndefault: main",
    ),
    ("house-style", "# Type: data\nKeep it short."),
    ("retired", "# Status: Disabled\nGone since ${NOW}."),
];

pub struct Fake {
    pub connectors: Vec<ConnectorFacts>,
    pub model: Option<ModelFacts>,
    /// The operator's word on every tool.
    pub mutating: Option<bool>,
    pub store_reads: Cell<usize>,
    allowlist: Vec<String>,
}

impl Fake {
    pub fn new() -> Self {
        let tool = |name: &str, input_schema| ToolFacts { name: name.to_owned(), input_schema };
        let count = json!({"properties": {"item": {}, "shelf": {}, "key": {}}, "required": ["item"]});
        let open = json!({"properties": {}, "additionalProperties": true});
        let tools = vec![tool("count", count), tool("stock", json!(true)), tool("delete_row", open)];
        Self {
            connectors: vec![
                ConnectorFacts { name: "depot".to_owned(), allowed_tools: None, tools: Some(tools) },
                ConnectorFacts {
                    name: "mail".to_owned(),
                    allowed_tools: Some(vec!["search".to_owned()]),
                    tools: Some(vec![tool("search", json!({})), tool("send", json!({"required": ["body"]}))]),
                },
            ],
            model: Some(ModelFacts { default: "tiny".to_owned(), available: Some(vec!["small:latest".to_owned()]) }),
            mutating: None,
            store_reads: Cell::new(0),
            allowlist: vec!["echo".to_owned()],
        }
    }
}

impl Environment for Fake {
    fn stored(&self, name: &str) -> Option<StoredSkill> {
        self.store_reads.set(self.store_reads.get() + 1);
        let skill = Arc::new(Skill::parse(STORED.iter().find(|(stored, _)| *stored == name)?.1));
        Some(StoredSkill { status: skill.headers.status, skill })
    }

    fn stored_names(&self) -> Vec<Text> {
        self.store_reads.set(self.store_reads.get() + 1);
        STORED.iter().map(|(name, _)| Text::from(*name)).collect()
    }

    fn connectors(&self) -> &[ConnectorFacts] {
        &self.connectors
    }

    fn mutates(&self, _: &str, tool: &str) -> bool {
        self.mutating.unwrap_or_else(|| is_mutating_name(tool))
    }

    fn model(&self) -> Option<&ModelFacts> {
        self.model.as_ref()
    }

    fn shell_allowlist(&self) -> &[String] {
        &self.allowlist
    }

    fn url_refusal(&self, url: &str) -> Option<String> {
        (!url.starts_with("https://api.example.com/")).then(|| "the host is not on the HTTP allowlist".to_owned())
    }

    fn allows_unsafe_shell(&self) -> bool {
        false
    }

    fn capabilities(&self) -> Vec<String> {
        vec!["data_store.supports_writes".to_owned()]
    }

    fn has_agent_connector(&self) -> bool {
        false
    }
}
