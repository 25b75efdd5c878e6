//! Chooses a skill for a request, cheapest step first: templates and keywords, similarity, then embeddings.
//! It abstains rather than guess. It does no I/O: the caller fetches the embeddings.

mod automaton;
mod clause;
mod decision;
mod embeddings;
mod examples;
mod features;
mod halves;
mod keywords;
mod lexicon;
mod literal;
mod negation;
mod order;
mod phrases;
mod postings;
mod profile;
mod ranking;
mod replaced;
mod request;
mod router;
mod similarity;
mod slot;
mod template;
#[cfg(test)]
mod tests;
mod text;
mod value;
mod words;

pub use decision::{Basis, Candidate, Choice, Decision, Doubts, KeywordHit};
pub use embeddings::Embeddings;
pub use phrases::{Phrases, has_content};
pub use router::Router;
pub use template::{literals, slots};

/// What the router knows of one skill. Keywords and examples may have slots, as in `weather in {CITY}`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    pub name: String,
    pub description: String,
    pub keywords: Vec<String>,
    pub examples: Vec<String>,
}
