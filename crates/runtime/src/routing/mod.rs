//! From a plain request to an approved skill, and to its run.

mod advisers;

use std::sync::Arc;

use advisers::Models;
use parking_lot::Mutex;
use skillfile_kinds::routing::{Plan, Route, Routed, Routing, plan, route_of};
use skillfile_lang::body::SkillContext;
use skillfile_lang::{Map, Text};

use crate::error::{Error, Result};
use crate::{Door, Entry, Finished, Request, Runtime, Subject};

/// Those of all skills and of the published ones, each with the generation of the catalogue that it was built from.
#[derive(Default)]
pub(crate) struct Routers([Mutex<Option<Built>>; 2]);

type Built = (u64, Arc<Routing>);

/// A request in somebody's own words.
#[derive(Debug, Clone)]
pub struct Ask {
    pub text: String,
    pub door: Door,
    /// The identity that the caller came under.
    pub caller: Option<String>,
    pub context: SkillContext,
    /// Whether the router may ask for embeddings and a model, and `handle` may turn to the default agent.
    pub may_use_models: bool,
}

impl Ask {
    pub fn new(text: impl Into<String>, door: Door) -> Self {
        Self { text: text.into(), door, caller: None, context: SkillContext::default(), may_use_models: true }
    }
}

#[derive(Debug)]
pub struct Handled {
    pub routed: Routed,
    /// The run, or why there was none.
    pub run: std::result::Result<Finished, String>,
}

impl Runtime {
    /// It runs nothing.
    pub async fn route(&self, ask: &Ask) -> Result<Routed> {
        let is_published = ask.door == Door::A2a;
        let routing = self.blocking(move |runtime| runtime.routing(is_published)).await?;
        let mut routed = match ask.may_use_models {
            true => routing.route(&ask.text, &Models(self)).await,
            false => routing.route(&ask.text, &()).await,
        };
        if let Some(entry) = routed.skill.as_ref().and_then(|name| self.find(name)) {
            plan(&mut routed, &ask.text, &self.as_tool(&entry).await.parameters, entry.current.definition.as_deref());
            if !routed.is_guess && routed.is_unsure() && self.may_change(&entry.name, Some(&routed.inputs)).await {
                routed.weigh_as_change();
            }
        }
        Ok(routed)
    }

    /// Routes, and runs the skill unless an input is missing or it could change things on a guess.
    pub async fn handle(&self, ask: Ask) -> Result<Handled> {
        let (routed, request) = self.request_for(&ask).await?;
        let run = match request {
            Ok(request) => Ok(self.execute_for(request, ask.context).await),
            Err(reason) => Err(reason),
        };
        Ok(Handled { routed, run })
    }

    /// The run that [`Self::handle`] would make, or why it would make none.
    pub async fn request_for(&self, ask: &Ask) -> Result<(Routed, std::result::Result<Request, String>)> {
        let mut routed = self.route(ask).await?;
        if self.default_agent(ask).is_some() {
            routed.abstain_if_unfit();
        }
        let request = |name: &str, inputs| Request {
            subject: Subject::Stored(name.to_owned()),
            inputs,
            door: ask.door,
            caller: ask.caller.clone(),
            mechanical: false,
        };
        // The operator has chosen it for any request, so a guess at it is no less than none.
        let agent = self.default_agent(ask).filter(|agent| routed.skill.as_ref().is_none_or(|skill| skill == agent));
        if let Some(agent) = agent {
            if self.skill(agent)?.current.kind() != "subagent" {
                return Err(Error::Refused(format!(
                    "SKILLSCRIPT_DEFAULT_AGENT names `{agent}`, which is no `type: subagent`"
                )));
            }
            return Ok((routed, Ok(request(agent, Map::from_iter([(Text::from("task"), ask.text.as_str().into())])))));
        }
        if routed.skill.is_none() && ask.door != Door::A2a {
            routed.reason += &self.uncleared_match(&ask.text).await.unwrap_or_default();
        }
        let name = routed.skill.clone().unwrap_or_default();
        let mutates = routed.is_guess && self.may_change(&name, Some(&routed.inputs)).await;
        let request = match routed.decide(|| mutates) {
            Plan::Run => Ok(request(&name, routed.inputs.clone())),
            Plan::Hold(reason) => Err(reason),
        };
        Ok((routed, request))
    }

    /// A sentence on the Draft, or other skill that may not run, whose own words the request has.
    async fn uncleared_match(&self, text: &str) -> Option<String> {
        let (_, entries) = self.listed();
        let uncleared = || entries.iter().filter(|entry| entry.clearance.is_err());
        let routing = Routing::new(uncleared().map(|entry| route_for(entry)).collect());
        let routed = routing.route(text, &()).await;
        let entry = uncleared().find(|entry| routed.skill.as_ref() == Some(&entry.name) && !routed.is_guess)?;
        Some(format!(" `{}` matches it, but may not run: {}.", entry.name, entry.clearance.as_ref().err()?))
    }

    fn default_agent(&self, ask: &Ask) -> Option<&str> {
        let settings = self.settings();
        let is_reachable = |agent: &&String| ask.door != Door::A2a || settings.a2a_skills.contains(agent);
        settings
            .default_agent
            .as_ref()
            .filter(is_reachable)
            .filter(|_| ask.may_use_models && !ask.text.trim().is_empty())
            .map(String::as_str)
    }

    fn routing(&self, is_published: bool) -> Result<Arc<Routing>> {
        let generation = self.generation()?;
        let mut built = self.0.routers.0[usize::from(is_published)].lock();
        if let Some((_, routing)) = built.as_ref().filter(|(then, _)| *then == generation) {
            return Ok(routing.clone());
        }
        let (generation, entries) = self.listed();
        let is_wanted = |it: &&Arc<Entry>| {
            it.is_offered() && (!is_published || self.settings().a2a_skills.iter().any(|name| it.name == **name))
        };
        let routes = entries.iter().filter(is_wanted).map(|entry| route_for(entry));
        Ok(built.insert((generation, Arc::new(Routing::new(routes.collect())))).1.clone())
    }
}

fn route_for(entry: &Entry) -> Route {
    let headers = &entry.current.skill.headers;
    route_of(&entry.name, headers.description.as_deref().unwrap_or_default(), &headers.keywords, &headers.examples)
}
