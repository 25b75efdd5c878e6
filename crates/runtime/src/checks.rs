//! Lint against this installation.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use skillfile_config::{Service, Transport};
use skillfile_connectors::Tool;
use skillfile_lang::lint::{self, ConnectorFacts, Environment, Finding, ModelFacts, StoredSkill, ToolFacts};
use skillfile_lang::tree::Action;
use skillfile_lang::{Builtin, Skill, Text};

use tokio::time::timeout;

use crate::Runtime;

struct Installation<'a> {
    runtime: &'a Runtime,
    connectors: Vec<ConnectorFacts>,
    /// In the order of `connectors`.
    tools: Vec<Option<Arc<[Tool]>>>,
    model: Option<ModelFacts>,
}

impl Runtime {
    /// Every rule. It asks those connectors that the skill calls for their tools, and the model's provider for its
    /// models if the skill names one.
    pub async fn lint(&self, skill: &Skill) -> Vec<Finding> {
        self.lint_within(skill, Duration::MAX).await
    }

    pub(crate) async fn lint_within(&self, skill: &Skill, patience: Duration) -> Vec<Finding> {
        let (mut called, mut names_a_model) = (BTreeSet::new(), false);
        skill.each_op(&mut |_, op| {
            if let Some(Action::Tool(call)) = op.as_call().map(|call| &call.action) {
                names_a_model |=
                    call.builtin() == Some(Builtin::Llm) && call.arguments.iter().any(|it| it.name.text == "model");
                called.extend(call.builtin().is_none().then(|| call.connector_name()));
            }
        });
        let listed = skill.body.as_ref().map(|_| skill.manifest()).unwrap_or_default();
        called.extend(listed.tools().into_iter().map(|(connector, _)| connector));
        let servers = &self.connectors().servers;
        let called = &called;
        let ask = servers.iter().map(|(name, server)| async move {
            if called.contains(name.as_str()) { timeout(patience, server.probe()).await.ok()?.ok() } else { None }
        });
        let models = async { if names_a_model { timeout(patience, self.models()).await.ok()?.ok() } else { None } };
        let (tools, available) = tokio::join!(futures_util::future::join_all(ask), models);

        let tool_facts = |tool: &Tool| ToolFacts { name: tool.name.clone(), input_schema: tool.input_schema.clone() };
        let facts = servers.iter().zip(&tools).map(|((name, server), tools)| ConnectorFacts {
            name: name.clone(),
            allowed_tools: server.rules.allowed_tools.clone(),
            tools: tools.as_ref().map(|tools| tools.iter().map(tool_facts).collect()),
        });
        let model =
            self.config().wiring.model.as_ref().map(|it| ModelFacts { default: it.default_model.clone(), available });
        lint::check(skill, &Installation { runtime: self, connectors: facts.collect(), tools, model })
    }

    /// What `# Requires:` can ask for, as `kind.feature`.
    pub fn capabilities(&self) -> Vec<String> {
        let wiring = &self.config().wiring;
        let over_http = wiring.connectors.values().any(|it| matches!(it.service, Service::Mcp(Transport::Http { .. })));
        let offered = [
            ("skill_store", "writes versioning audit_trail atomic_status_transitions", true),
            ("data_store", "writes tag_filter rerank", true),
            ("local_model", "max_tokens timeout", wiring.model.is_some()),
            ("mcp_connector", "identity_propagation", over_http),
        ];
        let present = offered.into_iter().filter(|(_, _, is_present)| *is_present);
        present
            .flat_map(|(kind, features, _)| features.split(' ').map(move |it| format!("{kind}.supports_{it}")))
            .collect()
    }
}

impl Environment for Installation<'_> {
    fn stored(&self, name: &str) -> Option<StoredSkill> {
        self.runtime
            .find(name)
            .map(|entry| StoredSkill { skill: entry.current.skill.clone(), status: entry.current.status() })
    }

    fn stored_names(&self) -> Vec<Text> {
        self.runtime.skill_names().into_iter().map(Text::from).collect()
    }

    fn connectors(&self) -> &[ConnectorFacts] {
        &self.connectors
    }

    fn mutates(&self, connector: &str, tool: &str) -> bool {
        let mut servers = self.runtime.connectors().servers.iter().zip(&self.tools);
        match servers.find(|((name, _), _)| *name == connector) {
            Some(((_, server), tools)) => {
                server.mutates(tool, tools.iter().flat_map(|it| it.iter()).find(|it| it.name == tool))
            }
            None => skillfile_lang::builtin::is_mutating_name(tool),
        }
    }

    fn model(&self) -> Option<&ModelFacts> {
        self.model.as_ref()
    }

    fn shell_allowlist(&self) -> &[String] {
        &self.runtime.settings().shell_allowlist
    }

    fn url_refusal(&self, url: &str) -> Option<String> {
        self.runtime.url_refusal(url)
    }

    fn allows_unsafe_shell(&self) -> bool {
        self.runtime.settings().unsafe_shell
    }

    fn capabilities(&self) -> Vec<String> {
        self.runtime.capabilities()
    }

    fn has_agent_connector(&self) -> bool {
        !self.runtime.config().wiring.agents.is_empty()
    }
}
