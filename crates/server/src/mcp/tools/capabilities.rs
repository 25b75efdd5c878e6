//! What is set up and allowed here, so that an agent writes skills that can run.

use futures_util::future::join_all;
use serde_json::{Value as Json, json};
use skillfile_config::{Route, SkillStoreKind};
use skillfile_lang::Builtin;
use skillfile_runtime::{Runtime, VERSION};

use super::parameters::{Kind, optional};
use super::{Call, Nature, Outcome, Tool, answer};
use crate::Mode;

const SECTIONS: &[&str] = &[
    "runtimeVersion",
    "runtimeMode",
    "triggersFilePath",
    "supervisor",
    "skillStores",
    "dataStores",
    "localModels",
    "mcpConnectors",
    "mcpConnectorClasses",
    "agentConnectors",
    "securedApproval",
    "shellExecution",
    "fsExecution",
    "httpExecution",
    "secrets",
    "webhooks",
];

pub(super) const CAPABILITIES: Tool = Tool {
    name: "runtime_capabilities",
    title: "See what is allowed here",
    description: "The connectors with their tools, the model, the names of the secrets, and the programs, paths and hosts that \
        skills may use.",
    nature: Nature::Reads,
    parameters: &[
        optional("include", Kind::ListOf(&Kind::OneOf(SECTIONS)), "Only these sections."),
        optional("tool", Kind::Text, "`connector.tool`: adds that tool's schema as `toolSchema`."),
    ],
    run: |call| Box::pin(capabilities(call)),
};

async fn capabilities(Call { runtime, mode, arguments, .. }: Call<'_>) -> Outcome {
    let included = arguments.texts("include");
    let wanted = SECTIONS.iter().filter(|name| included.is_empty() || included.iter().any(|it| it == *name));
    let sections = join_all(wanted.map(|&name| async move { (name, section(runtime, mode, name).await) })).await;
    let mut result: Json = sections.into_iter().collect();
    if let Some(asked) = arguments.text("tool") {
        let (connector, tool) =
            asked.split_once('.').map_or((None, asked), |(connector, tool)| (Some(connector), tool));
        let connectors =
            runtime.config().wiring.connectors.keys().filter(|name| connector.is_none_or(|it| it == *name));
        result["toolSchema"] =
            json!(join_all(connectors.map(|name| runtime.tool(name, tool))).await.into_iter().flatten().next());
    }
    answer(&result)
}

async fn section(runtime: &Runtime, mode: Mode, name: &str) -> Json {
    let (settings, wiring) = (runtime.settings(), &runtime.config().wiring);
    match name {
        "runtimeVersion" => VERSION.into(),
        "runtimeMode" => if mode == Mode::Serve { "serve" } else { "dashboard" }.into(),
        "skillStores" => {
            let kind = match wiring.skill_store {
                SkillStoreKind::Filesystem => "filesystem",
                SkillStoreKind::Sqlite(_) => "sqlite",
                SkillStoreKind::Fleet => "postgres",
            };
            json!([part(runtime, "primary", "skill_store", kind, Ok(json!({})))])
        }
        "dataStores" => json!([part(
            runtime,
            "primary",
            "data_store",
            "sqlite",
            Ok(json!({ "supported_modes": ["fts", "rerank"] }))
        )]),
        "localModels" => match &wiring.model {
            Some(model) => {
                let facts = |models| json!({ "default_model": model.default_model, "models_available": models });
                let provider = format!("{:?}", model.provider).to_lowercase();
                json!([part(runtime, "default", "local_model", &provider, runtime.models().await.map(facts))])
            }
            None => json!([]),
        },
        "mcpConnectors" => connectors(runtime).await,
        "mcpConnectorClasses" => json!(["RemoteMcpConnector", "HttpMcpConnector"]),
        "agentConnectors" if wiring.agents.is_empty() => json!([]),
        "agentConnectors" => {
            let kind = |route: &Route| if matches!(route, Route::Inbox) { "inbox" } else { "webhook" };
            let agents: Json =
                wiring.agents.by_agent.iter().map(|(agent, route)| (agent.as_str(), kind(route))).collect();
            let facts = json!({ "agents": agents, "other_agents": wiring.agents.default.as_ref().map(kind) });
            json!([part(runtime, "primary", "agent_connector", "outbox", Ok(facts))])
        }
        "supervisor" => json!(
            settings.supervisor_skill.as_ref().map(|it| json!({ "skill": it, "agent": settings.supervisor_agent }))
        ),
        "httpExecution" => {
            let bound: Vec<_> = settings.bound_secrets.iter().map(|(name, host)| format!("{name}={host}")).collect();
            json!({ "allowlist": settings.http_allowlist.iter().map(ToString::to_string).collect::<Vec<_>>(), "bound_secrets": bound })
        }
        "webhooks" => settings.hooks.keys().map(String::as_str).collect(),
        "securedApproval" => json!({
            "enabled": settings.secured_mode,
            "public_key_present": runtime.keys().can_verify(),
            "force_always_draft": settings.force_always_draft,
        }),
        "shellExecution" => {
            json!({ "mode": "structural-spawn", "unsafe_enabled": settings.unsafe_shell, "allowlist": settings.shell_allowlist })
        }
        "fsExecution" => {
            json!({ "allowlist": settings.fs_allowlist.iter().map(|it| it.to_string_lossy()).collect::<Vec<_>>() })
        }
        "secrets" => settings.secrets.keys().map(String::as_str).collect(),
        // Triggers are in the database.
        _ => Json::Null,
    }
}

async fn connectors(runtime: &Runtime) -> Json {
    let wiring = &runtime.config().wiring;
    let configured = wiring.connectors.iter().map(|(name, connector)| async move {
        let class = connector.service.class();
        let tools = runtime
            .tools(name)
            .await
            .map(|tools| json!({ "tools_available": tools.iter().map(|it| &it.name).collect::<Vec<_>>() }));
        let mut described = part(runtime, name, "mcp_connector", class, tools);
        described["allowed_tools"] = json!(connector.allowed_tools);
        described
    });
    let built_in = Builtin::ALL.into_iter().filter(|tool| *tool != Builtin::Llm || wiring.model.is_some()).map(|tool| {
        json!({ "name": tool.name(), "implementation": "built-in", "arguments": tool.arguments(), "allowed_tools": null })
    });
    join_all(configured).await.into_iter().chain(built_in).collect()
}

/// A store, a model or a connector, as Skillscript describes one.
fn part(runtime: &Runtime, name: &str, kind: &str, implementation: &str, manifest: Result<Json, String>) -> Json {
    let capabilities = runtime.capabilities();
    let features = capabilities.iter().filter_map(|it| Some((it.strip_prefix(kind)?.strip_prefix('.')?, true)));
    let mut part = json!({
        "name": name, "implementation": implementation, "connector_type": kind,
        "features": features.collect::<Json>(), "manifest": null,
    });
    match manifest {
        Ok(manifest) => part["manifest"] = json!({ "manifest": manifest }),
        Err(cause) => part["manifest_error"] = cause.into(),
    }
    part
}
