//! Carries out the effects that only definitions have: records, their own code, their files and a model's turns.

use std::any::Any;
use std::sync::Arc;

use skillfile_config::RecordStoreKind;
use skillfile_kinds::code::{self, Launch};
use skillfile_kinds::harness::{Phase, Severity, Subject, Validation};
use skillfile_kinds::storage::{McpStorage, MemoryStorage, OwnRecords, SqlStorage, Storage, Stored, ToolCaller};
use skillfile_kinds::{Definition, Folder, Reply, Shelved};
use skillfile_lang::body::{CodeCall, CodeEntry};
use skillfile_lang::effect::{Effect, Site};
use skillfile_lang::{Class, Failure, Map, Outcome, Text, Value};

use super::Actor;
use super::perform::{connector_failure, tool_value};
use crate::error::Error;
use crate::{Runtime, home};

/// The connector that keeps the records.
struct RecordKeeper<'a>(&'a Runtime, &'a str);

impl ToolCaller for RecordKeeper<'_> {
    fn call<'a>(&'a self, tool: &'a str, arguments: Value) -> Stored<'a, Value> {
        Box::pin(async move {
            let server = self.0.connector(self.1).map_err(|failure| failure.message)?;
            if !server.allows(tool) {
                return Err(format!("connector `{}` does not allow the tool `{tool}`", self.1));
            }
            let arguments = serde_json::value::to_raw_value(&arguments).map_err(|error| error.to_string())?;
            let result = server.client.call(tool, &arguments, None).await.map_err(|error| error.to_string())?;
            if result.is_error { Err(tool_value(result).to_text().into()) } else { Ok(tool_value(result)) }
        })
    }
}

impl Runtime {
    /// `secrets` are the variables that a script gets.
    pub(super) async fn perform_defined(
        &self,
        actor: Actor<'_>,
        effect: &Effect,
        secrets: Vec<(String, String)>,
    ) -> Result<Value, Failure> {
        let site = actor.site;
        let definition =
            site.skill.program.skill().body.as_deref().and_then(|body| (body as &dyn Any).downcast_ref::<Definition>());
        match (effect, definition) {
            (Effect::Check { inputs, outcome }, _) => self.apply_rules(site, inputs, outcome.as_deref()).await,
            (Effect::Records(request), Some(definition)) => {
                let (storage, records) = (self.records()?, definition.records());
                OwnRecords { storage: &*storage, records: &records, user: &site.context.user_id }.perform(request).await
            }
            (Effect::Code(call), Some(definition)) => self.run_code(actor, definition, call, secrets).await,
            (Effect::Resource { file }, _) => {
                // In a fleet, only the node that has its folder has its files.
                let (shelved, file) = (self.shelved(actor).ok(), file.clone());
                self.blocking(move |_| {
                    Folder::resource(shelved.as_ref().and_then(|it| it.resources()), file.as_deref())
                })
                .await
            }
            (Effect::Describe { skills, tools }, _) => self.describe_if_ready(skills, tools).await,
            (Effect::Chat { conversation, .. }, _) => {
                let model = self.connectors().agent_model.as_ref().ok_or_else(|| {
                    Failure::new(Class::ConnectorNotFound, "the agent has no model to ask: GEMINI_API_KEY is not set")
                        .remedy("Set it, ANTHROPIC_API_KEY or OPENAI_API_KEY, or `substrate.local_model` in connectors.json.")
                })?;
                model.chat(conversation).await.map(|turn| Value::from_serialize(&turn)).map_err(connector_failure)
            }
            _ => Err(Failure::op(format!("a script has no `{}`", effect.label()))),
        }
    }

    fn records(&self) -> Result<Arc<dyn Storage + '_>, Failure> {
        Ok(match &self.config().wiring.record_store {
            RecordStoreKind::Mcp(connector) => Arc::new(McpStorage(RecordKeeper(self, connector))),
            RecordStoreKind::Memory => {
                self.0.records_in_memory.get_or_init(|| Arc::new(MemoryStorage::default())).clone()
            }
            RecordStoreKind::Sqlite(_) => {
                let open = || SqlStorage::open(self.place(home::records_path(self.config()))).map_err(Error::Storage);
                Arc::new(self.0.records.get_or_open(open)?.clone())
            }
        })
    }

    /// Where the running definition's files are. A record does not say, so it is looked up by the name.
    fn shelved(&self, Actor { run, site, .. }: Actor<'_>) -> Result<Arc<Shelved>, Failure> {
        let own = run.source.shelved.clone().filter(|_| Arc::ptr_eq(&run.source.skill, site.skill.program.skill()));
        let stored = || self.catalogue().definitions.find(&site.skill.name)?.shelved.clone();
        own.or_else(stored)
            .ok_or_else(|| Failure::op(format!("the folder of `{}` is not in this home", site.skill.name)))
    }

    async fn run_code(
        &self,
        actor: Actor<'_>,
        definition: &Definition,
        call: &CodeCall,
        secrets: Vec<(String, String)>,
    ) -> Result<Value, Failure> {
        let context = actor.site.context;
        if call.entry == CodeEntry::Native {
            let unregistered =
                || Failure::op(format!("this program has not registered the native skill `{}`", definition.name));
            let (_, native) = self.catalogue().definitions.native(&definition.name).ok_or_else(unregistered)?;
            return Ok(native.run(&call.input.as_object().cloned().unwrap_or_default(), context).await.to_value());
        }
        let (program, shelved, storage) = (code::program(call), self.shelved(actor)?, self.records()?);
        let launch = Launch {
            definition,
            folder: &shelved.folder,
            context,
            env: &[&*self.environment_for(program), &secrets].concat(),
            sandbox: self.sandbox_for(program),
            family: actor.family,
            storage: &*storage,
            scrub: &|bytes| String::from_utf8_lossy(&self.gate().scrubber.scrub_bytes(bytes)).into_owned(),
        };
        launch.run(call).await.map_err(|failure| self.suspect_sandbox(program, &failure.message.clone(), failure))
    }

    /// It fails for a tool that cannot work, before a model is paid to find that out.
    async fn describe_if_ready(&self, skills: &[Text], tools: &[Text]) -> Result<Value, Failure> {
        skills.iter().try_for_each(|name| self.skill(name)?.refusal().map_or(Ok(()), Err))?;
        for label in tools {
            let (connector, tool) = label.split_once('.').unwrap_or_default();
            self.connector(connector).map_err(|failure| failure.remedy(how_to_add(connector, tool)))?;
            // A run waits for a connector that is slow to start, as a call would. A listing does not.
            let _ = self.connector(connector)?.client.tools().await;
            let lacking = self.connector(connector)?.missing();
            lacking.map_or(Ok(()), |cause| Err(Failure::op(format!("`{label}` does not work: {cause}"))))?;
        }
        self.describe(skills, tools).await
    }

    async fn apply_rules(&self, site: &Site<'_>, inputs: &Map, outcome: Option<&Outcome>) -> Result<Value, Failure> {
        let text = |outcome: &Outcome| outcome.output().map(Value::to_text).unwrap_or_default();
        let reply = outcome.map(|outcome| Reply { data: outcome.final_vars.clone(), ..Reply::success(text(outcome)) });
        let (harness, mut validation) = (self.0.harness.read().clone(), Validation::default());
        let subject = Subject { skill: &site.skill.name, inputs, reply: reply.as_ref(), context: site.context };
        harness.check(None, subject, &mut validation).await;
        validation.failure(if outcome.is_some() { Phase::After } else { Phase::Before }).map_or(Ok(()), Err)?;
        Ok(Value::list(validation.issues.iter().filter(|it| it.severity == Severity::Warning).map(ToString::to_string)))
    }
}

/// The built-in connectors are told by their tools.
fn how_to_add(connector: &str, tool: &str) -> String {
    let entry = |class| format!(r#"Add `"{connector}": {{"class": "{class}"}}` to connectors.json"#);
    match tool {
        "check_url_status" | "check_ssl_certificate" | "check_domain_whois" => format!("{}.", entry("Monitoring")),
        _ if tool.contains("_dns") || tool == "check_propagation" => {
            format!(
                "{}, and set CLOUDFLARE_API_TOKEN, CLOUDFLARE_ZONE_ID and CLOUDFLARE_DOMAIN.",
                entry("CloudflareDns")
            )
        }
        _ => "Connectors are set up in connectors.json.".to_owned(),
    }
}
