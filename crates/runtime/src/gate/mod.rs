//! The one gate. An effect gets through only if its skill is approved, the operator allows it and, if it is a
//! mutation, the author said so. Only then are its secrets filled in, and they are scrubbed from what comes back.

pub(crate) mod answer;
mod arguments;
mod builtins;
mod defined;
mod http;
mod messages;
mod perform;
mod sandbox;
mod secrets;

use std::sync::Arc;

use serde_json::value::RawValue;
use skillfile_config::{Config, Settings};
use skillfile_connectors::fetch::Fetch;
use skillfile_effects::command::Family;
use skillfile_effects::files::Files;
use skillfile_effects::scrub::Scrubber;
use skillfile_lang::builtin::is_destructive_binary;
use skillfile_lang::effect::{Effect, Site};
use skillfile_lang::http::{Request, is_mutation};
use skillfile_lang::suggest::{did_you_mean, excerpt};
use skillfile_lang::tree::OutputKind;
use skillfile_lang::{Builtin, Class, Failure, Text, Value};

use crate::Runtime;
use crate::connectors::{Client, Connector};
use crate::journal::RunRow;

pub(crate) struct Gate {
    files: Files,
    scrubber: Scrubber,
}

/// Whether a run may have effects at all, and if not, why.
#[derive(Debug, Clone)]
pub(crate) struct Permit(pub(crate) Result<(), String>);

/// An effect that has passed the gate. Nothing else can be performed, and only this module can make one.
pub(crate) struct Cleared<'a> {
    act: Act<'a>,
    pub(crate) risk: Risk,
    /// If it is cut off, a resumed run may do it again.
    pub(crate) is_repeatable: bool,
}

/// The run that an effect belongs to, and the place in it.
#[derive(Clone, Copy)]
pub(crate) struct Actor<'a> {
    pub(crate) run: &'a Arc<RunRow>,
    pub(crate) family: &'a Family,
    pub(crate) site: &'a Site<'a>,
}

/// What an effect may have changed when it is cut off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Risk {
    /// It only reads, or its tool says that repeating it is harmless.
    None,
    /// A command or a tool that nothing marks as a mutation, nor as repeatable.
    Unknown,
    /// It writes to our own store, at most once for its key.
    OwnWrite,
    /// It changes the world, or its author says that it may.
    Mutation,
}

enum Act<'a> {
    Command(Vec<String>),
    FileRead {
        path: &'a Text,
        base64: bool,
        fence: &'a Option<Text>,
    },
    FileWrite {
        path: &'a Text,
        content: &'a Text,
        fence: &'a Option<Text>,
    },
    Builtin(Builtin, Value),
    Tool {
        client: &'a Client,
        connector: &'a str,
        tool: &'a str,
        arguments: Box<RawValue>,
    },
    Notify {
        agent: &'a str,
        message: &'a str,
        options: &'a Value,
    },
    Deliver {
        agent: &'a str,
        kind: OutputKind,
        content: &'a str,
    },
    Lookup {
        namespace: &'a Text,
        key: &'a Text,
    },
    Http(&'a Request, Box<Fetch>),
    /// One that only a definition has.
    Defined(&'a Effect, Vec<(String, String)>),
    /// State and confirmations are in the journal, where the run itself deals with them.
    OfTheRun,
}

impl Gate {
    pub(crate) fn new(config: &Config) -> Self {
        let files = Files::new(&config.settings.fs_allowlist, &crate::home::protected_paths(config));
        Self { files, scrubber: secrets::scrubber(config) }
    }
}

impl Runtime {
    pub(crate) async fn admit<'a>(
        &'a self,
        permit: &Permit,
        site: &Site<'_>,
        effect: &'a Effect,
    ) -> Result<Cleared<'a>, Failure> {
        let settings = self.settings();
        if let (Err(reason), false) = (&permit.0, matches!(effect, Effect::Check { .. })) {
            let class = if settings.secured_mode { Class::SecuredModeEffect } else { Class::ApprovalRejected };
            return Err(Failure::new(
                class,
                format!("`{}` is an effect, and this source may have none: {reason}", effect.label()),
            )
            .remedy("Store the skill and have a person run `skillfile approve NAME`. A mechanical run previews it."));
        }
        self.check_allowlists(effect)?;
        self.check_declared(site, effect)?;
        let secrets = secrets::Resolver::new(settings, &site.skill.program.skill().headers.secrets);
        let unmarked = if site.may_mutate { Risk::Mutation } else { Risk::Unknown };
        let mut is_idempotent = false;
        let (act, risk) = match effect {
            Effect::Command { argv } => {
                // With `(retry:)`, the author says that a plain command may run twice.
                let risk = if site.is_retried && !site.may_mutate { Risk::None } else { unmarked };
                (Act::Command(argv.iter().map(|word| secrets.open(word)).collect::<Result<_, _>>()?), risk)
            }
            Effect::Http(request) => {
                let risk = if is_mutation(request.method) { Risk::Mutation } else { Risk::None };
                (Act::Http(request, Box::new(self.prepare_http(request, secrets)?)), risk)
            }
            Effect::Confirm { .. } | Effect::StateLoad { .. } | Effect::StateSave { .. } => (Act::OfTheRun, Risk::None),
            Effect::Script { script } => {
                (Act::Command(vec!["bash".to_owned(), "-c".to_owned(), secrets.open_script(script)?]), Risk::Mutation)
            }
            Effect::FileRead { path, base64, fence } => (Act::FileRead { path, base64: *base64, fence }, Risk::None),
            Effect::FileWrite { path, content, fence } => (Act::FileWrite { path, content, fence }, Risk::Mutation),
            Effect::Notify { agent, message, options } => (Act::Notify { agent, message, options }, Risk::None),
            Effect::Deliver { agent, kind, content } => (Act::Deliver { agent, kind: *kind, content }, Risk::None),
            Effect::Lookup { namespace, key } => (Act::Lookup { namespace, key }, Risk::None),
            Effect::Records(_)
            | Effect::Resource { .. }
            | Effect::Describe { .. }
            | Effect::Chat { .. }
            | Effect::Check { .. }
            | Effect::Code(_) => {
                let has_script = matches!(effect, Effect::Code(call) if !call.files.is_empty());
                let names = site.skill.program.skill().headers.secrets.iter().filter(|_| has_script);
                let variables = names.map(|name| Ok((name.text.to_string(), secrets.value(&name.text)?.to_owned())));
                (
                    Act::Defined(effect, variables.collect::<Result<_, Failure>>()?),
                    if site.may_mutate { Risk::Mutation } else { Risk::None },
                )
            }
            Effect::Builtin { tool, arguments } => {
                let risk = match tool {
                    Builtin::DataWrite => Risk::OwnWrite,
                    Builtin::SkillWrite => Risk::Mutation,
                    _ => Risk::None,
                };
                (Act::Builtin(*tool, builtins::arguments(*tool, arguments, settings)?), risk)
            }
            Effect::Tool { connector, tool: name, arguments } => {
                let server = self.connector(connector)?;
                let tools = server.client.tools().await.map_err(Failure::op)?;
                let tool = tools.iter().find(|tool| *name == tool.name);
                let mutates = server.mutates(name, tool);
                self.check_drift(site, effect, tool, mutates)?;
                require_declared(mutates, site, effect)?;
                let arguments = arguments::typed(arguments, tool.map(|tool| &tool.input_schema), &secrets)?;
                let arguments = serde_json::value::to_raw_value(&arguments).map_err(Failure::op)?;
                is_idempotent = tool.is_some_and(|tool| tool.idempotent == Some(true));
                let risk = match tool {
                    _ if mutates => Risk::Mutation,
                    Some(tool) if tool.read_only == Some(true) || is_idempotent => Risk::None,
                    _ => unmarked,
                };
                (Act::Tool { client: &server.client, connector, tool: name, arguments }, risk)
            }
        };
        Ok(Cleared { act, risk, is_repeatable: is_idempotent || matches!(risk, Risk::None | Risk::OwnWrite) })
    }

    /// The operator's lists, as far as they can be checked without touching anything. A path is checked as it is opened.
    pub(crate) fn check_allowlists(&self, effect: &Effect) -> Result<(), Failure> {
        let settings = self.settings();
        if matches!(effect, Effect::Script { .. }) && !settings.unsafe_shell {
            return Err(Failure::new(Class::UnsafeShellDisabled, "`unsafe=true` is turned off here")
                .remedy("Use `shell(argv=[…])`, or ask the operator for SKILLSCRIPT_ENABLE_UNSAFE_SHELL=true."));
        }
        if let Some(binary) = binary(effect) {
            return check_binary(settings, &binary);
        }
        match effect {
            Effect::Tool { connector, tool, .. } if !self.connector(connector)?.allows(tool) => Err(Failure::new(
                Class::ToolNotAllowed,
                format!("connector `{connector}` does not allow the tool `{tool}`"),
            )
            .remedy("Ask the operator to add it to `allowed_tools` in connectors.json.")),
            _ => Ok(()),
        }
    }

    /// Why a file op on this path would be refused, if it would.
    pub fn path_refusal(&self, path: &str) -> Option<String> {
        self.gate().files.check(path).err().map(|refusal| refusal.to_string())
    }

    /// The mutation gate, as far as it can be told without asking a connector.
    pub(crate) fn check_declared(&self, site: &Site<'_>, effect: &Effect) -> Result<(), Failure> {
        let mutates = match effect {
            Effect::FileWrite { .. } | Effect::Script { .. } => true,
            Effect::Http(request) => is_mutation(request.method),
            Effect::Builtin { tool, .. } => tool.mutates(),
            Effect::Tool { connector, tool, .. } => {
                self.connector(connector).is_ok_and(|server| server.mutates(tool, None))
            }
            _ => binary(effect).is_some_and(|binary| is_destructive_binary(&binary)),
        };
        require_declared(mutates, site, effect)
    }

    pub(crate) fn connector(&self, name: &str) -> Result<&Connector, Failure> {
        let servers = &self.connectors().servers;
        servers.get(name).ok_or_else(|| {
            let near = did_you_mean(name, servers.keys().map(String::as_str));
            Failure::new(Class::ConnectorNotFound, format!("there is no connector `{name}`")).remedy(format!(
                "{near}A tool is called as `$ connector.tool`, and connectors are set up in connectors.json."
            ))
        })
    }
}

/// The program that a `shell` op starts. A secret in its name stays a marker, which no allowlist has.
pub(crate) fn binary(effect: &Effect) -> Option<String> {
    match effect {
        Effect::Command { argv } => argv.first().map(ToString::to_string),
        Effect::Script { .. } => Some("bash".to_owned()),
        _ => None,
    }
}

fn check_binary(settings: &Settings, binary: &str) -> Result<(), Failure> {
    if settings.shell_allowlist.iter().any(|allowed| allowed == binary) {
        return Ok(());
    }
    let allowed = match settings.shell_allowlist.join(", ") {
        none if none.is_empty() => "No program is allowed so far.".to_owned(),
        list => format!("Allowed so far: {list}."),
    };
    Err(Failure::new(
        Class::BinaryNotAllowed,
        format!("the program `{}` is not on the shell allowlist", excerpt(binary)),
    )
    .remedy(format!("The operator adds it to SKILLSCRIPT_SHELL_ALLOWLIST. {allowed}")))
}

fn require_declared(mutates: bool, site: &Site<'_>, effect: &Effect) -> Result<(), Failure> {
    if !mutates || site.may_mutate {
        return Ok(());
    }
    let message = format!("this `{}` changes something, and the skill does not say that it may", effect.label());
    Err(Failure::new(Class::UnconfirmedMutation, message)
        .remedy(r#"Add `approved="reason"` to the op, or `# Autonomous: true` to the skill."#))
}
