//! `$ llm`, `$ data_read`, `$ data_write`, `$ skill_read` and `$ skill_write`.

use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde_json::json;
use skillfile_config::Settings;
use skillfile_effects::data::{NewRecord, Query};
use skillfile_lang::effect::{Arguments, Site};
use skillfile_lang::suggest::did_you_mean;
use skillfile_lang::{Builtin, Class, Failure, Value};

use super::answer::Form;
use super::perform::connector_failure;
use super::secrets::Resolver;
use crate::{Runtime, Writer};

/// One schema serves them all, since no two use a name differently.
static SCHEMA: LazyLock<serde_json::Value> = LazyLock::new(|| {
    let (text, texts) =
        (json!({ "type": "string" }), json!({ "type": ["array", "string"], "items": { "type": "string" } }));
    json!({ "properties": {
        "prompt": text, "model": text, "query": text, "mode": text, "content": text, "connector": text,
        "name": text, "version": text, "source": text, "tags": texts, "domain_tags": texts, "recipients": texts,
    }})
});

pub(super) fn arguments(tool: Builtin, arguments: &Arguments, settings: &Settings) -> Result<Value, Failure> {
    let (name, known) = (tool.name(), tool.arguments());
    if let Some(unknown) = arguments.keys().find(|key| !known.contains(&key.as_str())) {
        let remedy = format!("{}It takes `{}`.", did_you_mean(unknown, known.iter().copied()), known.join("`, `"));
        return Err(Failure::new(Class::InvalidInput, format!("`{name}` has no argument `{unknown}`. {remedy}")));
    }
    if let Some(missing) = tool.required().iter().find(|required| !arguments.contains_key(**required)) {
        return Err(Failure::new(Class::InvalidInput, format!("`{name}` needs `{missing}=`")));
    }
    // They keep or pass on what they are given, so no secret may go into them.
    super::arguments::typed(arguments, Some(&SCHEMA), &Resolver::new(settings, &[]))
}

impl Runtime {
    pub(super) async fn builtin(
        &self,
        tool: Builtin,
        arguments: Value,
        run_id: &str,
        site: &Site<'_>,
    ) -> Result<Value, Failure> {
        let text = |name| arguments.get(name).map(Value::to_text).filter(|text| !text.is_empty());
        let name = text("name").unwrap_or_default();
        match tool {
            Builtin::Llm => {
                let (prompt, form) = (text("prompt").unwrap_or_default(), Form::of(&arguments)?);
                self.llm(&prompt, text("model").as_deref(), arguments.get("maxTokens"), form.as_ref()).await
            }
            Builtin::DataRead => {
                if let Some(other) = text("connector").filter(|store| store != "primary") {
                    return Err(Failure::new(
                        Class::ConnectorNotFound,
                        format!("the only data store is `primary`, not `{other}`"),
                    ));
                }
                let fields = arguments.as_object().into_iter().flatten().filter(|(name, _)| *name != "connector");
                let query: Query =
                    parse(tool, &Value::object(fields.map(|(name, value)| (name.clone(), value.clone()))))?;
                let records = self.blocking(move |runtime| runtime.data()?.search(&query).map_err(Failure::op)).await?;
                Ok(Value::object([("items", Value::from_serialize(&records))]))
            }
            Builtin::DataWrite => {
                let (key, record): (_, NewRecord) = (format!("{run_id}/{}", site.key), parse(tool, &arguments)?);
                let receipt =
                    self.blocking(move |runtime| runtime.data()?.write(&key, record).map_err(Failure::op)).await?;
                Ok(Value::from_serialize(&receipt))
            }
            Builtin::SkillRead => {
                let document = match text("version") {
                    Some(version) => self.version(&name, &version)?,
                    None => self.skill(&name)?.effective().clone(),
                };
                let facts = json!({
                    "name": name, "version": document.version(), "content_hash": document.hash,
                    "source": document.own_source(), "status": document.status(),
                });
                Ok(Value::from_serialize(&facts))
            }
            Builtin::SkillWrite => {
                let overwrite = arguments.get("overwrite").is_some_and(|flag| flag.to_text() == "true");
                let writer = Writer::Skill(site.skill.author.as_ref().map(ToString::to_string));
                let written = self.write(&name, &text("source").unwrap_or_default(), overwrite, writer).await?;
                Ok(Value::from_serialize(&written.version))
            }
        }
    }

    async fn llm(
        &self,
        prompt: &str,
        model: Option<&str>,
        max_tokens: Option<&Value>,
        form: Option<&Form>,
    ) -> Result<Value, Failure> {
        let Some(provider) = &self.connectors().model else {
            return Err(Failure::new(Class::ConnectorNotFound, "`llm` has no model to ask")
                .remedy("The operator sets `substrate.local_model` in connectors.json."));
        };
        if prompt.trim().is_empty() {
            return Err(Failure::new(Class::InvalidInput, "the prompt of `llm` is empty"));
        }
        let positive = |limit: &Value| {
            let wrong = || {
                Failure::new(
                    Class::InvalidInput,
                    format!("`maxTokens=` is a positive integer, not `{}`", limit.to_text()),
                )
            };
            limit.to_text().trim().parse().ok().filter(|limit| *limit > 0).ok_or_else(wrong)
        };
        let (model, max_tokens) = (model.filter(|model| *model != "default"), max_tokens.map(positive).transpose()?);
        let (prompt, constraint) =
            form.map_or_else(|| (prompt.to_owned(), None), |form| (form.prompt(prompt), Some(form.constraint())));
        let answer =
            provider.complete_as(&prompt, model, max_tokens, constraint.as_ref()).await.map_err(connector_failure)?;
        form.map_or_else(|| Ok(answer.as_str().into()), |form| form.read(&self.gate().scrub(&answer)))
    }

    /// The newest record tagged `namespace:key`; for `user-var`, else that field of the one tagged `user-profile`.
    pub(crate) fn lookup(&self, namespace: &str, key: &str) -> Result<Value, Failure> {
        let content = |tag: &str| {
            let record = self.data()?.newest_tagged(tag).map_err(Failure::op)?;
            Ok::<_, Failure>(record.map(|record| record.detail.unwrap_or(record.summary)))
        };
        match content(&format!("{namespace}:{key}"))? {
            None if namespace == "user-var" => {
                let profile = content("user-profile")?.and_then(|profile| Value::from_json(profile).ok());
                Ok(profile.and_then(|profile| profile.get(key).cloned()).unwrap_or_default())
            }
            found => Ok(found.into()),
        }
    }
}

fn parse<T: DeserializeOwned>(tool: Builtin, arguments: &Value) -> Result<T, Failure> {
    serde_json::from_str(&arguments.to_json()).map_err(|error| {
        // The place is in JSON that the author never saw.
        let cause = error.to_string();
        Failure::new(
            Class::InvalidInput,
            format!("`{}`: {}", tool.name(), cause.rsplit_once(" at line ").map_or(&*cause, |it| it.0)),
        )
    })
}
