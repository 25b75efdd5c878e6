//! From a request to a skill and its inputs, by the cheapest step that can tell.

mod actions;
mod inputs;
mod model;

use std::sync::OnceLock;

pub use inputs::{Plan, plan};
use serde::Serialize;
use skillfile_lang::body::Boxed;
use skillfile_lang::{Map, Text};
use skillfile_router::{Basis, Decision, Doubts, Embeddings, Router};
pub use skillfile_router::{KeywordHit, Route};

/// The two steps that cost something. Each gives `None` if it has no model.
pub trait Advisers: Sync {
    /// A vector for each text. Those of `lasting` texts are worth keeping.
    fn embed<'a>(&'a self, _texts: &'a [String], _lasting: bool) -> Option<Boxed<'a, Result<Vec<Vec<f32>>, String>>> {
        None
    }

    fn can_ask(&self) -> bool {
        false
    }

    /// If not, the cheaper steps only shortlist for the model what no keyword or example settles.
    fn takes_guesses(&self) -> bool {
        true
    }

    /// A catalogue this small is shown whole, since the request may share no word with the right skill.
    fn shown_whole(&self) -> usize {
        10
    }

    fn ask<'a>(&'a self, _prompt: &'a str) -> Option<Boxed<'a, Result<String, String>>> {
        None
    }
}

/// No model at all.
impl Advisers for () {}

pub struct Routing {
    router: Router,
    embeddings: OnceLock<Embeddings>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Routed {
    /// `None` if the router abstains.
    pub skill: Option<Text>,
    pub method: Method,
    /// From 0 to 1.
    pub score: f64,
    pub inputs: Map,
    /// The best first.
    pub candidates: Vec<Candidate>,
    pub reason: String,
    /// No keyword or example of its author's says that this request is for it, or it is no plain order for a change.
    #[serde(rename = "guess")]
    pub is_guess: bool,
    /// The inputs that it needs and the request does not give.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<Text>,
    /// A further clause of the request, which this skill does not serve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unserved: Option<String>,
    #[serde(skip)]
    doubts: Doubts,
    /// Why a run would answer another request than this one.
    #[serde(skip)]
    misfit: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    Keyword,
    /// The whole request is one of its examples, with the slots filled.
    Example,
    Similarity,
    Embedding,
    Model,
    None,
}

#[derive(Debug, Clone, Serialize)]
pub struct Candidate {
    pub skill: Text,
    pub score: f64,
}

pub fn route_of(name: &str, description: &str, keywords: &[Text], examples: &[Text]) -> Route {
    let owned = |texts: &[Text]| texts.iter().map(Text::to_string).collect();
    Route {
        name: name.to_owned(),
        description: description.to_owned(),
        keywords: owned(keywords),
        examples: owned(examples),
    }
}

/// The slots that a request fills if it is firmly this example.
pub fn fills(example: &str, request: &str) -> Option<Map> {
    let choice = Router::new(vec![route_of("example", "", &[], &[example.into()])]).route(request).choice?;
    (choice.basis == Basis::Template).then(|| slots(choice.inputs))
}

fn rounded(score: f32) -> f64 {
    (f64::from(score) * 1000.0).round() / 1000.0
}

fn slots(filled: Vec<(String, String)>) -> Map {
    filled.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

impl Routing {
    pub fn new(routes: Vec<Route>) -> Self {
        Self { router: Router::new(routes), embeddings: OnceLock::new() }
    }

    pub fn name(&self, route: usize) -> &str {
        self.router.routes().get(route).map_or("", |route| &route.name)
    }

    /// The first step alone.
    pub fn keyword(&self, text: &str) -> Option<KeywordHit> {
        self.router.keyword(text)
    }

    /// Its `inputs` are the slots as they are named; [`plan`] makes a skill's inputs of them.
    pub async fn route(&self, text: &str, advisers: &dyn Advisers) -> Routed {
        let (mut decision, mut faults) = (self.router.route(text), String::new());
        let has_words = !self.router.routes().is_empty() && !text.trim().is_empty();
        if has_words && !self.router.is_settled(&decision) {
            match self.by_embedding(text, advisers).await {
                Ok(better) => decision = better.unwrap_or(decision),
                Err(cause) => faults = format!(" The embeddings were not available: {cause}."),
            }
        }
        let candidate = |it: &skillfile_router::Candidate| Candidate {
            skill: self.name(it.route).into(),
            score: rounded(it.score),
        };
        let mut routed = Routed {
            skill: None,
            method: Method::None,
            score: 0.0,
            inputs: Map::default(),
            candidates: decision.candidates.iter().map(candidate).collect(),
            reason: std::mem::take(&mut decision.reason),
            is_guess: false,
            missing: Vec::new(),
            unserved: None,
            doubts: Doubts::default(),
            misfit: None,
        };
        let is_firm = |basis| matches!(basis, Basis::Template | Basis::Keyword);
        match decision.choice.take().filter(|choice| is_firm(choice.basis) || advisers.takes_guesses()) {
            Some(choice) => {
                routed.method = match choice.basis {
                    Basis::Template => Method::Example,
                    Basis::Keyword | Basis::Name => Method::Keyword,
                    Basis::Similarity => Method::Similarity,
                    Basis::Embedding => Method::Embedding,
                };
                routed.is_guess = !is_firm(choice.basis);
                (routed.skill, routed.score) = (Some(self.name(choice.route).into()), rounded(choice.score));
                (routed.inputs, routed.doubts) = (slots(choice.inputs), choice.doubts);
            }
            None if has_words && advisers.can_ask() => match Box::pin(self.by_model(text, &decision, advisers)).await {
                Ok(Some(route)) => {
                    let score =
                        decision.candidates.iter().find(|it| it.route == route).map_or(0.0, |it| rounded(it.score));
                    let (skill, inputs) = (Some(self.name(route).into()), slots(self.router.fill(route, text)));
                    let reason = format!("No cheaper step could tell, and the model chose `{}`.", self.name(route));
                    routed = Routed { skill, method: Method::Model, score, inputs, reason, is_guess: true, ..routed };
                }
                Ok(None) => {}
                Err(cause) => faults += &format!(" The model did not answer: {cause}."),
            },
            None => {}
        }
        routed.reason += &faults;
        routed
    }

    async fn by_embedding(&self, text: &str, advisers: &dyn Advisers) -> Result<Option<Decision>, String> {
        let request = [text[..text.floor_char_boundary(model::REQUEST_BYTES)].to_owned()];
        let Some(asked) = advisers.embed(&request, false) else { return Ok(None) };
        let vector = asked.await?.pop().unwrap_or_default();
        if self.embeddings.get().is_none() {
            let texts: Vec<_> = (0..self.router.routes().len()).map(|route| self.router.texts(route)).collect();
            let all = texts.concat();
            let Some(asked) = advisers.embed(&all, true) else { return Ok(None) };
            let mut vectors = asked.await?.into_iter();
            let by_route: Vec<Vec<_>> = texts.iter().map(|own| vectors.by_ref().take(own.len()).collect()).collect();
            if by_route.iter().flatten().any(|known| known.len() != vector.len()) {
                return Err("the model's vectors have changed in length".to_owned());
            }
            let _ = self.embeddings.set(Embeddings::new(&by_route));
        }
        Ok(self.embeddings.get().map(|embeddings| self.router.route_embedded(text, &vector, embeddings)))
    }
}
