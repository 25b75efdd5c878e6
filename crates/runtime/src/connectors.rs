//! The configured connectors and the model, with the operator's rules for each.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};
use skillfile_config::{Config, ConnectorConfig, Service};
use skillfile_connectors::fetch::Fetcher;
use skillfile_connectors::{ConnectorError, McpClient, Model, Tool, ToolResult};
use skillfile_lang::Value;
use skillfile_lang::body::Boxed;
use skillfile_lang::builtin::is_mutating_name;
use skillfile_packs::{Dns, Monitoring};

use crate::Runtime;
use crate::error::Result;

/// How long lint and discovery wait for a connector. They go on without one that hangs.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Connectors {
    pub(crate) servers: BTreeMap<String, Connector>,
    pub(crate) model: Option<Model>,
    pub(crate) agent_model: Option<Model>,
    pub(crate) embeddings: Option<Model>,
    pub(crate) fetcher: Fetcher,
}

pub(crate) struct Connector {
    pub(crate) client: Client,
    pub(crate) rules: ConnectorConfig,
}

/// A connector whose tools are functions of this program.
pub trait Toolbox: Send + Sync {
    fn tools(&self) -> Arc<[Tool]>;
    /// The inner error is the tool's own.
    fn call<'a>(&'a self, tool: &'a str, arguments: Value) -> Boxed<'a, Result<Result<Value, String>, ConnectorError>>;
}

pub type Toolboxes = BTreeMap<String, Arc<dyn Toolbox>>;

pub(crate) enum Client {
    Embedded(Arc<dyn Toolbox>),
    Mcp(McpClient),
    Dns(Dns),
    Monitoring(Monitoring),
}

impl Client {
    pub(crate) async fn tools(&self) -> Result<Arc<[Tool]>, ConnectorError> {
        match self {
            Self::Mcp(client) => client.tools().await,
            Self::Embedded(toolbox) => Ok(toolbox.tools()),
            Self::Dns(dns) => Ok(dns.tools()),
            Self::Monitoring(monitoring) => Ok(monitoring.tools()),
        }
    }

    pub(crate) async fn call(
        &self,
        tool: &str,
        arguments: &RawValue,
        identity: Option<&str>,
    ) -> Result<ToolResult, ConnectorError> {
        let parsed = || serde_json::from_str(arguments.get()).map_err(|it| ConnectorError::unsent(it.to_string()));
        // Boxed, or every effect's future would be as large as a TLS connection.
        let result = match self {
            Self::Mcp(client) => return client.call(tool, arguments, identity).await,
            Self::Embedded(toolbox) => {
                let arguments =
                    Value::from_json(arguments.get()).map_err(|it| ConnectorError::unsent(it.to_string()))?;
                let (is_error, value) =
                    toolbox.call(tool, arguments).await?.map_or_else(|it| (true, it.into()), |it| (false, it));
                // Wrapped as the Python SDK of MCP does it, so that a result is never taken for a wrapper.
                let structured = RawValue::from_string(Value::object([("result", value.clone())]).to_json()).ok();
                return Ok(ToolResult { is_error, structured, texts: vec![value.to_json()], other: Vec::new() });
            }
            Self::Dns(dns) => dns.call(tool, &parsed()?).boxed().await?,
            Self::Monitoring(monitoring) => monitoring.call(tool, &parsed()?).boxed().await?,
        };
        Ok(ToolResult { is_error: false, structured: None, texts: vec![result.to_string()], other: Vec::new() })
    }

    async fn shutdown(&self) {
        if let Self::Mcp(client) = self {
            client.shutdown().await;
        }
    }
}

impl Connectors {
    pub(crate) fn new(config: &Config, toolboxes: &Toolboxes) -> Self {
        let connect = |(name, rules): (&String, &ConnectorConfig)| {
            let client = match rules.service.clone() {
                Service::Mcp(transport) => Client::Mcp(McpClient::new(name, transport, &config.settings.child_env)),
                Service::Dns(config) => Client::Dns(Dns::new(config)),
                Service::Monitoring(config) => Client::Monitoring(Monitoring::new(config)),
                Service::Embedded => Client::Embedded(toolboxes.get(name)?.clone()),
            };
            Some((name.clone(), Connector { client, rules: rules.clone() }))
        };
        Self {
            servers: config.wiring.connectors.iter().filter_map(connect).collect(),
            model: config.wiring.model.clone().map(Model::new),
            agent_model: config.wiring.agent_model.clone().map(Model::new),
            embeddings: config.wiring.embeddings.clone().map(Model::new),
            fetcher: Fetcher::new(config.settings.http_allowlist.clone()),
        }
    }

    pub(crate) async fn shutdown(&self) {
        futures_util::future::join_all(self.servers.values().map(|server| server.client.shutdown())).await;
    }
}

impl Connector {
    /// Says which variables it needs and lacks. It lists its tools all the same.
    pub(crate) fn missing(&self) -> Option<String> {
        match &self.client {
            Client::Dns(dns) => dns.missing(),
            Client::Mcp(_) | Client::Monitoring(_) | Client::Embedded(_) => None,
        }
    }

    pub(crate) fn allows(&self, tool: &str) -> bool {
        self.rules.allowed_tools.as_ref().is_none_or(|allowed| allowed.iter().any(|it| it == tool))
    }

    /// The operator's word is final. A server's own hints can make a tool a mutation, and never clear it.
    pub(crate) fn mutates(&self, name: &str, tool: Option<&Tool>) -> bool {
        let hinted = tool.is_some_and(|tool| tool.destructive == Some(true) || tool.read_only == Some(false));
        self.rules
            .mutating_tools
            .get(name)
            .copied()
            .or(self.rules.mutating)
            .unwrap_or_else(|| hinted || is_mutating_name(name))
    }

    pub(crate) async fn probe(&self) -> Result<Arc<[Tool]>, String> {
        probe(self.client.tools()).await
    }
}

async fn probe<T, E: ToString>(question: impl Future<Output = Result<T, E>>) -> Result<T, String> {
    let answer = tokio::time::timeout(PROBE_TIMEOUT, question).await;
    answer.map_err(|_| format!("no answer within {PROBE_TIMEOUT:?}"))?.map_err(|error| error.to_string())
}

#[derive(Debug, Serialize)]
pub struct ToolDescription {
    pub connector: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub input_schema: Json,
    /// Whether a call needs `approved=` or `# Autonomous: true`.
    pub mutating: bool,
    /// The kinds of value in its last result, with none of the data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_output_shape: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_at_ms: Option<i64>,
}

impl Runtime {
    pub(crate) fn connectors(&self) -> &Connectors {
        &self.0.connectors
    }

    /// The tools of a connector that skills may call. The error says why it did not answer.
    pub async fn tools(&self, connector: &str) -> Result<Vec<ToolDescription>, String> {
        let server = self.connectors().servers.get(connector).ok_or("it is not configured")?;
        let tools = server.probe().await.map_err(|cause| self.gate().scrub(&cause).into_owned())?;
        let describe = |tool: &Tool| ToolDescription {
            connector: connector.to_owned(),
            name: tool.name.clone(),
            description: tool.description.as_ref().map(|text| self.gate().scrub(text).into_owned()),
            input_schema: tool.input_schema.clone(),
            mutating: server.mutates(&tool.name, Some(tool)),
            observed_output_shape: None,
            observed_at_ms: None,
        };
        Ok(tools.iter().filter(|tool| server.allows(&tool.name)).map(describe).collect())
    }

    /// One tool, with what the journal has seen it return.
    pub async fn tool(&self, connector: &str, name: &str) -> Option<ToolDescription> {
        let mut tool = self.tools(connector).await.ok()?.into_iter().find(|tool| tool.name == name)?;
        let (connector, name) = (connector.to_owned(), name.to_owned());
        if let Ok(Some((at, result))) = self.blocking(move |it| it.journal()?.last_result(&connector, &name)).await {
            (tool.observed_output_shape, tool.observed_at_ms) = (Some(shape(&result)), Some(at));
        }
        Some(tool)
    }

    /// What the model's provider offers, or why that is not known.
    pub async fn models(&self) -> Result<Vec<String>, String> {
        probe(self.connectors().model.as_ref().ok_or("no model is configured")?.available()).await
    }
}

fn shape(value: &Value) -> Json {
    let kind = |value: &Value| match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::Text(_) | Value::Unknown(_) => "string",
        Value::List(_) => "array",
        Value::Object(_) => "object",
    };
    let mut shape_of_value = json!({ "kind": kind(value) });
    if let Some(fields) = value.as_object() {
        shape_of_value["keys"] = fields.iter().take(50).map(|(key, field)| (key.to_string(), kind(field))).collect();
    } else if let Some(first) = value.get("0") {
        shape_of_value["element"] = shape(first);
    }
    shape_of_value
}
