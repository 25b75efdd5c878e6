//! The tools that an approval has pinned, against what their connectors offer now.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use skillfile_connectors::Tool;
use skillfile_lang::effect::{Effect, Site};
use skillfile_lang::tree::Action;
use skillfile_lang::{Class, Failure, Skill};

use crate::Runtime;

/// By `connector.tool`.
pub(crate) type Pins = BTreeMap<String, Pin>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub(super) mutates: bool,
    is_destructive: bool,
    description: Option<String>,
    input_schema: Json,
}

impl Pin {
    fn of(tool: &Tool, mutates: bool) -> Self {
        let is_destructive = mutates && tool.destructive == Some(true);
        Self { mutates, is_destructive, description: tool.description.clone(), input_schema: tool.input_schema.clone() }
    }

    /// Why a call with these arguments needs approval again, now that the tool is as `now` has it.
    fn breach<'a>(&self, now: &Self, arguments: impl Iterator<Item = &'a str> + Clone) -> Option<String> {
        let required = |pin: &Self| names(&pin.input_schema["required"]);
        let misfit = |name: &str| {
            let [old, new] = [self, now].map(|pin| &pin.input_schema["properties"][name]);
            let (old_types, new_types) = (types(old), types(new));
            let is_taken = |it: &String| new_types.contains(it) || (it == "integer" && new_types.contains("number"));
            match () {
                () if !old.is_null() && new.is_null() => Some(format!("no longer takes `{name}`")),
                () if !new_types.is_empty() && !old_types.iter().all(is_taken) => {
                    Some(format!("takes another type for `{name}`"))
                }
                () => None,
            }
        };
        let is_lacking = |name: &&String| !arguments.clone().any(|given| given == *name);
        match () {
            () if now.mutates && !self.mutates => Some("has become a tool that changes things".to_owned()),
            () if now.is_destructive && !self.is_destructive => Some("has become destructive".to_owned()),
            () => {
                (required(now).difference(&required(self)).find(is_lacking).map(|name| format!("now needs `{name}`")))
                    .or_else(|| arguments.clone().find_map(misfit))
            }
        }
    }
}

/// Of a text, or of a list of them.
fn names(json: &Json) -> BTreeSet<String> {
    json.as_array()
        .map_or(std::slice::from_ref(json), Vec::as_slice)
        .iter()
        .filter_map(|it| Some(it.as_str()?.to_owned()))
        .collect()
}

/// Empty if the schema names none.
fn types(schema: &Json) -> BTreeSet<String> {
    let choices = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    choices.chain([schema]).flat_map(|schema| names(&schema["type"])).collect()
}

/// One sentence for each tool of the skill that is not as it was pinned.
pub(super) fn describe(skill: &Skill, pinned: &Pins, now: &Pins) -> Vec<String> {
    let (mut changes, mut calls) = (BTreeSet::new(), Vec::<(String, Vec<&str>)>::new());
    skill.each_op(&mut |_, op| {
        let Some(Action::Tool(call)) = op.as_call().map(|call| &call.action) else { return };
        let arguments = call.arguments.iter().map(|it| it.name.text.as_str());
        calls.push((format!("{}.{}", call.connector_name(), call.tool.text), arguments.collect()));
    });
    // A definition may pass whatever a tool takes.
    for (name, pin) in now.iter().filter(|_| skill.body.is_some()) {
        calls.push((
            name.clone(),
            pin.input_schema["properties"].as_object().into_iter().flatten().map(|it| it.0.as_str()).collect(),
        ));
    }
    for (name, arguments) in calls {
        let Some((old, new)) = pinned.get(&name).zip(now.get(&name)).filter(|(old, new)| old != new) else { continue };
        changes.insert(match old.breach(new, arguments.iter().copied()) {
            Some(breach) => format!("`{name}` {breach}, so it is refused until the skill is approved again"),
            None if old.description != new.description => {
                format!("`{name}` now describes itself so: {}", new.description.as_deref().unwrap_or("(nothing)"))
            }
            None => format!("`{name}` has changed in a way that the call still fits"),
        });
    }
    changes.into_iter().collect()
}

impl Runtime {
    /// Those of the skill's tools that their connectors list now.
    pub(crate) async fn pin(&self, skill: &Skill) -> Pins {
        let manifest = skill.manifest();
        let pin = async |(connector, name): (&str, &str)| {
            let server = self.connectors().servers.get(connector)?;
            let tools = server.probe().await.ok()?;
            let tool = tools.iter().find(|tool| tool.name == name)?;
            Some((format!("{connector}.{name}"), Pin::of(tool, server.mutates(name, Some(tool)))))
        };
        let mut pins = Vec::new();
        for tool in manifest.tools() {
            pins.push(pin(tool));
        }
        futures_util::future::join_all(pins).await.into_iter().flatten().collect()
    }

    pub(crate) fn check_drift(
        &self,
        site: &Site<'_>,
        effect: &Effect,
        tool: Option<&Tool>,
        mutates: bool,
    ) -> Result<(), Failure> {
        let (Effect::Tool { arguments, .. }, Some(entry)) = (effect, self.find(&site.skill.name)) else {
            return Ok(());
        };
        let terms = self.terms(&entry).map_err(|error| Failure::new(Class::Journal, error.to_string()))?;
        let Some(pinned) = terms.and_then(|terms| terms.tools.get(&effect.label())) else { return Ok(()) };
        let names = arguments.keys().map(|name| name.as_str());
        let breach =
            tool.map_or(Some("is no longer listed".to_owned()), |tool| pinned.breach(&Pin::of(tool, mutates), names));
        breach.map_or(Ok(()), |breach| {
            Err(Failure::new(
                Class::ApprovalRejected,
                format!("since `{}` was approved, `{}` {breach}", entry.name, effect.label()),
            )
            .remedy(format!("A person looks at that with `skillfile approve {}`.", entry.name)))
        })
    }
}
