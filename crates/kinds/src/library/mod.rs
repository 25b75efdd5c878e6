//! Definitions and native skills with no home: nothing is approved or journaled, and nothing is written unless the
//! storage does.

mod world;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use skillfile_config::ModelConfig;
use skillfile_connectors::Model;
use skillfile_lang::body::{Boxed, SkillContext};
use skillfile_lang::chat::{ToolSpec, Vendor, declare, legal_names};
use skillfile_lang::suggest::{did_you_mean, excerpt};
use skillfile_lang::{Class, Failure, Map, Text, Value};
pub use world::{Invocation, Outside};

use crate::definition::{Definition, ToolRef};
use crate::harness::Harness;
use crate::native::NativeSkill;
use crate::reply::Executed;
use crate::routing::{Advisers, KeywordHit, Plan, Routed, Routing, plan};
use crate::shelf::{Diagnostic, Shelf, Shelved};
use crate::storage::{MemoryStorage, Storage};

/// A catalogue of your own files, which are trusted. Clones share their skills and their storage.
#[derive(Clone)]
pub struct Library {
    skills: IndexMap<Text, Member, RandomState>,
    diagnostics: Arc<[Diagnostic]>,
    routing: OnceLock<Arc<Routing>>,
    pub harness: Harness,
    /// In memory, unless it is replaced.
    pub storage: Arc<dyn Storage>,
    model: Option<Arc<Model>>,
    embeddings: Option<Arc<Model>>,
}

#[derive(Clone)]
struct Member {
    skill: Arc<Shelved>,
    native: Option<Arc<dyn NativeSkill>>,
}

#[derive(Debug)]
pub struct Handled {
    pub routed: Routed,
    /// What the skill answered, or why none was run.
    pub executed: Result<Executed, String>,
}

impl Default for Library {
    fn default() -> Self {
        Self::load(&[])
    }
}

impl Library {
    /// Reads the folders, at any depth. A later skill replaces an earlier one of its name.
    pub fn load(folders: &[PathBuf]) -> Self {
        let shelf = Shelf::load(folders, &Shelf::default());
        let (diagnostics, sound) =
            (shelf.diagnostics().into(), shelf.skills.into_iter().filter(|it| it.1.definition.error().is_none()));
        Self {
            skills: sound.map(|(name, skill)| (name, Member { skill, native: None })).collect(),
            diagnostics,
            routing: OnceLock::new(),
            harness: Harness::standard(),
            storage: Arc::new(MemoryStorage::default()),
            model: None,
            embeddings: None,
        }
    }

    /// What is wrong with the files. A definition with an error is left out.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// For agents, and for the router's last step.
    pub fn use_model(&mut self, config: ModelConfig) {
        self.model = Some(Arc::new(Model::new(config)));
    }

    pub fn use_embeddings(&mut self, config: ModelConfig) {
        (self.embeddings, self.routing) = (Some(Arc::new(Model::new(config))), OnceLock::new());
    }

    /// The error says what is wrong with its profile.
    pub fn register(&mut self, native: impl NativeSkill + 'static) -> Result<(), String> {
        self.insert(Member { skill: Arc::new(native.profile().definition().into()), native: Some(Arc::new(native)) })
    }

    /// It takes the place of one of its name.
    pub fn add(&mut self, skill: Arc<Shelved>) -> Result<(), String> {
        self.insert(Member { skill, native: None })
    }

    fn insert(&mut self, member: Member) -> Result<(), String> {
        member.skill.definition.error().map_or(Ok(()), |note| Err(note.message.clone()))?;
        self.skills.insert(member.skill.definition.name.clone(), member);
        self.routing = OnceLock::new();
        Ok(())
    }

    pub fn remove(&mut self, name: &str) -> bool {
        self.routing = OnceLock::new();
        self.skills.shift_remove(name).is_some()
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Shelved>> {
        self.skills.get(name).map(|member| &member.skill)
    }

    /// In the order in which they were loaded.
    pub fn skills(&self) -> impl ExactSizeIterator<Item = &Arc<Shelved>> {
        self.skills.values().map(|member| &member.skill)
    }

    /// Each skill as a tool of this vendor's.
    pub fn tools(&self, vendor: Vendor) -> Vec<Value> {
        declared(self.skills().map(|skill| skill.definition.tool()).collect(), vendor)
    }

    fn routing(&self) -> &Routing {
        self.routing
            .get_or_init(|| Arc::new(Routing::new(self.skills().map(|skill| skill.definition.route()).collect())))
    }

    /// By keywords and names alone.
    pub fn keyword(&self, text: &str) -> Option<(&Definition, KeywordHit)> {
        let hit = self.routing().keyword(text)?;
        Some((&self.skills.get_index(hit.route)?.1.skill.definition, hit))
    }

    /// It runs nothing.
    pub async fn route(&self, text: &str) -> Routed {
        self.route_with(text, self).await
    }

    /// With other models than its own.
    pub async fn route_with(&self, text: &str, advisers: &dyn Advisers) -> Routed {
        let mut routed = self.routing().route(text, advisers).await;
        if let Some(skill) = routed.skill.as_ref().and_then(|name| self.get(name)) {
            plan(&mut routed, text, skill.definition.parameters(), Some(&skill.definition));
        }
        routed
    }

    pub fn decide(&self, routed: &Routed) -> Plan {
        routed.decide(|| {
            routed.skill.as_ref().is_some_and(|name| self.mutates(name, Some(&routed.inputs), &mut Vec::new()))
        })
    }

    fn mutates<'a>(&'a self, name: &'a str, inputs: Option<&Map>, seen: &mut Vec<&'a str>) -> bool {
        let Some(Shelved { definition, .. }) = self.get(name).filter(|_| !seen.contains(&name)).map(|it| &**it) else {
            return false;
        };
        seen.push(name);
        let mut tools = definition.dispatch().into_iter().flat_map(|dispatch| &dispatch.tools);
        definition.mutates(inputs)
            || tools.any(|tool| matches!(tool, ToolRef::Skill(child) if self.mutates(child, None, seen)))
    }

    /// Routes, and runs the skill unless an input is missing or it could change things on a guess.
    pub async fn handle(&self, text: &str, context: &SkillContext) -> Handled {
        let routed = self.route(text).await;
        let executed = match self.decide(&routed) {
            Plan::Run => Ok(self.execute(routed.skill.as_deref().unwrap_or_default(), &routed.inputs, context).await),
            Plan::Hold(reason) => Err(reason),
        };
        Handled { routed, executed }
    }

    /// It needs a tokio runtime, with which it holds the skill to its `timeout`.
    pub async fn execute(&self, name: &str, inputs: &Map, context: &SkillContext) -> Executed {
        let limit = self.get(name).map(|skill| skill.definition.timeout).unwrap_or_default();
        let executed = tokio::time::timeout(limit, self.execute_with(name, inputs, Invocation::new(context))).await;
        executed.unwrap_or_else(|_| {
            Executed::refused(Failure::new(Class::Timeout, format!("`{name}` timed out after {limit:?}")))
        })
    }

    fn member(&self, name: &str) -> Result<&Member, Failure> {
        self.skills.get(name).ok_or_else(|| {
            let near = did_you_mean(name, self.skills.keys().map(Text::as_str));
            Failure::new(Class::SkillNotFound, format!("there is no skill `{}`. {near}", excerpt(name)).trim_end())
        })
    }
}

impl Advisers for Library {
    fn embed<'a>(&'a self, texts: &'a [String], _lasting: bool) -> Option<Boxed<'a, Result<Vec<Vec<f32>>, String>>> {
        let model = self.embeddings.as_ref()?;
        Some(Box::pin(async move { model.embed(texts).await.map_err(|error| error.to_string()) }))
    }

    fn can_ask(&self) -> bool {
        self.model.is_some()
    }

    fn ask<'a>(&'a self, prompt: &'a str) -> Option<Boxed<'a, Result<String, String>>> {
        let model = self.model.as_ref()?;
        Some(Box::pin(async move { model.complete(prompt, None, None).await.map_err(|error| error.to_string()) }))
    }
}

/// Under names that every vendor takes.
pub fn declared(tools: Vec<ToolSpec>, vendor: Vendor) -> Vec<Value> {
    let names = legal_names(tools.iter().map(|tool| tool.name.as_str()));
    tools.into_iter().zip(names).map(|(tool, name)| declare(&ToolSpec { name, ..tool }, vendor)).collect()
}
