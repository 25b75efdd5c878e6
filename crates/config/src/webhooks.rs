//! Webhooks: the `hooks` of the config file, which come in, and the `agent_connector`, which goes out.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use secrecy::{SecretSlice, SecretString};

use crate::connector;
use crate::context::Context;
use crate::json::{Node, Object, Scope, is_comment};
use crate::syntax::{http_url, is_variable_name};

/// How a sender signs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    GitHub,
    Standard,
    Stripe,
    Slack,
}

const SCHEMES: &[(&str, Scheme)] =
    &[("github", Scheme::GitHub), ("standard", Scheme::Standard), ("stripe", Scheme::Stripe), ("slack", Scheme::Slack)];

#[derive(Debug, Clone)]
pub struct Hook {
    pub scheme: Scheme,
    /// The keys of the HMAC. There are two while one replaces the other.
    pub keys: Vec<SecretSlice<u8>>,
}

/// Where messages for agents go.
#[derive(Debug, Clone, Default)]
pub struct AgentRoutes {
    /// For every agent that is not named.
    pub default: Option<Route>,
    pub by_agent: BTreeMap<String, Route>,
}

#[derive(Debug, Clone)]
pub enum Route {
    Inbox,
    Webhook(Receiver),
}

#[derive(Debug, Clone)]
pub struct Receiver {
    pub url: SecretString,
    pub format: MessageFormat,
    pub key: Option<SecretSlice<u8>>,
    pub headers: BTreeMap<String, SecretString>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MessageFormat {
    Json,
    Slack,
}

impl AgentRoutes {
    /// `agent@session` goes where `agent` does, unless it is named itself.
    pub fn to(&self, address: &str) -> Option<&Route> {
        let agent = address.split('@').next().unwrap_or(address);
        self.by_agent.get(address).or(self.by_agent.get(agent)).or(self.default.as_ref())
    }

    pub fn is_empty(&self) -> bool {
        self.default.is_none() && self.by_agent.is_empty()
    }
}

/// By the name of the event, in lower case.
pub(crate) fn hooks(node: Option<&Node>, context: &Context) -> BTreeMap<String, Hook> {
    let (all, mut hooks) = (node.and_then(Node::object), BTreeMap::new());
    for (name, node) in all.iter().flat_map(Object::entries).filter(|(name, _)| !is_comment(name)) {
        if name.is_empty() || !name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b)) {
            node.report("is part of a URL, so it takes only letters, digits, `-`, `_` and `.`");
        }
        if hook(node, context).is_some_and(|hook| hooks.insert(name.to_lowercase(), hook).is_some()) {
            node.report("is given twice; the names of events ignore case");
        }
    }
    hooks
}

fn hook(node: &Node, context: &Context) -> Option<Hook> {
    let hook = node.object()?;
    let scheme = hook.require("scheme").and_then(|it| it.choice(&Scope::new(), SCHEMES));
    let secrets = [hook.require("secret"), hook.get("previousSecret")];
    hook.reject_unknown();
    let scheme = scheme?;
    Some(Hook { scheme, keys: secrets.into_iter().flatten().filter_map(|it| key(it, scheme, context)).collect() })
}

fn key(node: &Node, scheme: Scheme, context: &Context) -> Option<SecretSlice<u8>> {
    node.parsed(&Scope::new(), |secret| {
        // Taken as it stands, it would be a secret that anybody can guess.
        let is_reference =
            secret.strip_prefix('$').is_some_and(is_variable_name) || secret.contains("${") || secret.starts_with("{{");
        if is_reference {
            return Err("looks like a variable; write that as `${NAME}`, in upper case".to_owned());
        }
        context.credentials.borrow_mut().add_guess(&node.path, secret);
        if scheme != Scheme::Standard {
            return Ok(secret.as_bytes().to_vec().into());
        }
        let decoded = STANDARD_NO_PAD.decode(secret.trim_start_matches("whsec_").trim_end_matches('='));
        let complaint = "must be base64, as Standard Webhooks has it; `openssl rand -base64 32` makes such a secret";
        decoded.ok().filter(|key| !key.is_empty()).map(Into::into).ok_or_else(|| complaint.to_owned())
    })
}

/// The `config` of an `agent_connector` of type `webhook`.
pub(crate) fn agent_routes(slot: &Node, config: Option<&Object>, context: &Context) -> Option<AgentRoutes> {
    let config = config.filter(|config| config.get("url").is_some() || config.get("agents").is_some());
    let config = slot.check(config.ok_or_else(|| "needs `config.url`, or `config.agents`".to_owned()))?;
    let route = |node: &Node| {
        if node.is_string() {
            return node.choice(&Scope::new(), &[("inbox", ())]).map(|()| Route::Inbox);
        }
        let own = node.object()?;
        let route = receiver(&own, context);
        own.reject_unknown();
        route
    };
    let agents = config.get("agents").and_then(Node::object);
    let named = agents.iter().flat_map(Object::entries).filter(|(name, _)| !is_comment(name));
    Some(AgentRoutes {
        by_agent: named.filter_map(|(name, node)| Some((name.to_owned(), route(node)?))).collect(),
        default: config.get("url").and_then(|_| receiver(config, context)),
    })
}

fn receiver(config: &Object, context: &Context) -> Option<Route> {
    let formats = [("json", MessageFormat::Json), ("slack", MessageFormat::Slack)];
    let format = config.get("format").map_or(Some(MessageFormat::Json), |it| it.choice(&Scope::new(), &formats));
    // Slack checks no signature: its URL is the secret.
    let secret = if format == Some(MessageFormat::Json) { config.require("secret") } else { config.get("secret") };
    let key = secret.and_then(|secret| key(secret, Scheme::Standard, context));
    let headers = connector::conceal("agent_connector", connector::headers(config, &Scope::new()), context);
    let url = config.require("url")?.parsed(&Scope::new(), http_url)?;
    context.credentials.borrow_mut().add("agent_connector.url", &url);
    Some(Route::Webhook(Receiver { url: url.into(), format: format?, key, headers }))
}
