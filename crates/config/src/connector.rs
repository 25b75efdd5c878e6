//! One named connector of `connectors.json`.

use std::collections::BTreeMap;

use secrecy::SecretString;

use crate::context::Context;
use crate::error::nearest;
use crate::json::{Node, Object, Scope, is_comment};
use crate::syntax::{Parsed, count, header_name, http_url, text};
use crate::{ConnectorConfig, Framing, Service, Transport, packs};

pub const BUILT_IN: &[&str] =
    &["llm", "data_read", "data_write", "skill_read", "skill_write", "json_parse", "execute_skill"];
/// Keys that belong beside `config`. Inside it, they would restrict nothing.
const POLICY_KEYS: &[&str] = &["allowed_tools", "mutating"];

type ReadService = fn(&str, &Object, &Context) -> Option<Service>;
/// Each with whether it needs a `config`.
const CLASSES: &[(&str, (ReadService, bool))] = &[
    ("RemoteMcpConnector", (stdio, true)),
    ("HttpMcpConnector", (http, true)),
    ("CloudflareDns", (packs::dns, false)),
    ("Monitoring", (packs::monitoring, false)),
];

pub(crate) fn read(name: &str, node: &Node, context: &Context) -> Option<ConnectorConfig> {
    if BUILT_IN.contains(&name) {
        node.report("is the name of a built-in connector; choose another");
    }
    let belongs = match name {
        "agent_connector" | "local_model" | "skill_store" | "data_store" => Some("inside `substrate`"),
        "hooks" => Some("in skillscript.config.json"),
        _ => None,
    };
    if let Some(place) =
        belongs.filter(|_| !node.is_object() || node.object().is_some_and(|it| it.get("class").is_none()))
    {
        node.report(format_args!("belongs {place}"));
        return None;
    }
    let entry = node.object()?;
    if entry.get("class").is_none() && nearest(name, ["substrate"]).is_some() {
        node.report("is not a connector; did you mean `substrate`?");
        return None;
    }
    if name == "mcpServers" && entry.get("class").is_none() {
        node.report(r#"is an MCP client's form; write each server at the top level, as "NAME": {"class": "RemoteMcpConnector", "config": {"command": "…", "args": []}}"#);
        return None;
    }
    let class = entry.require("class").and_then(|class| class.choice(&Scope::new(), CLASSES));
    let config = match class {
        Some((_, true)) => entry.require("config").and_then(Node::object),
        _ => entry.get("config").map_or_else(|| Some(node.empty_object()), Node::object),
    };
    let service = class.zip(config).and_then(|((read_service, _), config)| {
        let service = read_service(name, &config, context);
        for key in POLICY_KEYS.iter().filter(|key| config.entries().any(|(name, _)| name == **key)) {
            config.get_even_null(key).inspect(|node| node.report("belongs beside `config`, not inside it"));
        }
        config.reject_unknown();
        service
    });
    // A null must not pass for "every tool".
    let allowed_tools =
        entry.get_even_null("allowed_tools").and_then(|tools| tools.list(|tool| tool.parsed(&Scope::new(), text)));
    let (mutating, mutating_tools) = match entry.get("mutating") {
        Some(tools) if tools.is_object() => (None, mutating_tools(tools)),
        all => (all.and_then(Node::boolean), BTreeMap::new()),
    };
    // The example entry in a Skillscript home has this key.
    entry.get("comment");
    entry.reject_unknown();
    Some(ConnectorConfig { service: service?, allowed_tools, mutating, mutating_tools })
}

fn mutating_tools(node: &Node) -> BTreeMap<String, bool> {
    let tools = node.object();
    // A tool's own name may start with `_`, so only text is a comment here.
    let entries = tools.iter().flat_map(Object::entries).filter(|(key, node)| !(is_comment(key) && node.is_string()));
    entries.filter_map(|(tool, node)| Some((tool.to_owned(), node.boolean()?))).collect()
}

fn stdio(name: &str, config: &Object, context: &Context) -> Option<Service> {
    let env = environment(config);
    let command = config.require("command").and_then(|node| node.parsed(&env, |command| program(command, context)));
    let args = config.get("args").and_then(|args| args.list(|arg| arg.string(&env))).unwrap_or_default();
    let framings = [("newline", Framing::Newline), ("lsp", Framing::Lsp)];
    let framing = config.get("framing").and_then(|framing| framing.choice(&env, &framings)).unwrap_or_default();

    let env = conceal(name, env, context);
    context.credentials.borrow_mut().consider_arguments(&format!("{name}.args"), &args);
    let args = args.into_iter().map(Into::into).collect();
    Some(Service::Mcp(Transport::Stdio { command: command?, args, env, framing }))
}

/// A bare name is looked up on `PATH` when the connector starts; anything else is a path.
fn program(command: &str, context: &Context) -> Parsed<String> {
    if command.contains('/') {
        Ok(context.path_in_file(command)?.to_string_lossy().into_owned())
    } else {
        text(command)
    }
}

fn http(name: &str, config: &Object, context: &Context) -> Option<Service> {
    let env = environment(config);
    let endpoint = config.require("endpoint").and_then(|url| url.parsed(&env, http_url));
    let headers = headers(config, &env);
    let optional = |key, parse: fn(&str) -> Parsed<String>| {
        let node = config.get(key)?;
        node.check(parse(&node.string(&env).filter(|value| !value.is_empty())?))
    };
    let identity_header = optional("identityHeader", header_name);
    let client_name = optional("clientName", text);
    let client_version = optional("clientVersion", text);
    let protocol_version = optional("protocolVersion", text);
    // Skillscript's manual shows this key. It is checked and has no effect.
    config.get("maxPoolSize").and_then(|size| size.scalar(count));

    let endpoint = endpoint?;
    context.credentials.borrow_mut().consider_url(&format!("{name}.endpoint"), &endpoint);
    let (endpoint, headers) = (endpoint.into(), conceal(name, headers, context));
    let http = Transport::Http { endpoint, headers, identity_header, client_name, client_version, protocol_version };
    Some(Service::Mcp(http))
}

/// `config.env`, whose names the rest of `config` can refer to.
fn environment(config: &Object) -> Scope {
    let env = config.get("env").and_then(Node::object);
    // `_JAVA_OPTIONS` is a variable, `_comment` is not.
    let is_variable = |key: &str| !is_comment(key) || !key.bytes().any(|b| b.is_ascii_lowercase());
    let entries = env.iter().flat_map(Object::entries).filter(|(key, _)| is_variable(key));
    entries
        .map(|(key, node)| {
            if key.is_empty() || key.contains(['=', '\0']) {
                node.report("is not a valid name for a variable");
            }
            // A value in error stays defined, so that its uses are not reported as well.
            (key.to_owned(), node.string(&Scope::new()).unwrap_or_default())
        })
        .collect()
}

pub(crate) fn headers(config: &Object, env: &Scope) -> BTreeMap<String, String> {
    let headers = config.get("headers").and_then(Node::object);
    let entries = headers.iter().flat_map(Object::entries).filter(|(key, _)| !is_comment(key));
    entries
        .filter_map(|(key, node)| {
            let (name, value) = (node.check(header_name(key)), node.string(env)?);
            if value.trim().contains(|c: char| c.is_ascii_control() && c != '\t') {
                node.report("must not hold a line break or another control character");
            }
            Some((name?, value.trim().to_owned()))
        })
        .collect()
}

/// Hides the values from `Debug`, and notes those that are credentials.
pub(crate) fn conceal(
    connector: &str,
    values: BTreeMap<String, String>,
    context: &Context,
) -> BTreeMap<String, SecretString> {
    let mut credentials = context.credentials.borrow_mut();
    for (name, value) in &values {
        credentials.consider(&format!("{connector}.{name}"), name, value);
    }
    values.into_iter().map(|(name, value)| (name, value.into())).collect()
}
