//! The steps in order: a route's own words, then similarity, then embeddings.

use std::cmp::Reverse;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Route;
use crate::decision::{Basis, Candidate, Choice, Decision, Doubts, Inputs, KeywordHit};
use crate::embeddings::Embeddings;
use crate::examples::Examples;
use crate::keywords::{Hit, Keywords};
use crate::literal::{self, Match, Strength};
use crate::negation::Polarity;
use crate::order;
use crate::ranking::{EMBEDDING, MOST_CANDIDATES, Ranking, SIMILARITY, Scale};
use crate::replaced::replaced;
use crate::request::Request;
use crate::similarity::Similarity;
use crate::template::{self, Fit, Template};

/// From this confidence on, an embedding hardly ever changes the choice.
const SETTLED: f32 = 0.95;
/// The score of a route that is mentioned but has a stronger rival.
const OUTRANKED: f32 = 0.5;
/// What similarity adds to an embedding's score.
const SIMILARITY_SHARE: f32 = 1.1;

/// A fixed list of routes. Each index is built on first use, so a keyword hit never pays for the similarity index.
pub struct Router {
    routes: Vec<Route>,
    keywords: OnceLock<Keywords>,
    examples: OnceLock<Examples>,
    similarity: OnceLock<Similarity>,
    has_routed: AtomicBool,
}

impl Router {
    pub fn new(routes: Vec<Route>) -> Self {
        Self {
            routes,
            keywords: OnceLock::new(),
            examples: OnceLock::new(),
            similarity: OnceLock::new(),
            has_routed: AtomicBool::new(false),
        }
    }

    pub fn routes(&self) -> &[Route] {
        &self.routes
    }

    /// Keywords and names only. The highest score wins, and a tie goes to the first route.
    pub fn keyword(&self, text: &str) -> Option<KeywordHit> {
        let hits = self.hits(&Request::new(text)).into_iter();
        let hit = hits.filter(|hit| hit.score() > 0).min_by_key(|hit| Reverse(hit.score()))?;
        let (route, score, is_named) = (hit.route, hit.score(), hit.name.is_some());
        Some(KeywordHit { route, score, is_named, inputs: hit.keyword.map(|found| found.inputs).unwrap_or_default() })
    }

    /// Templates and keywords, then similarity. No model.
    pub fn route(&self, text: &str) -> Decision {
        self.decide(text, None)
    }

    /// As [`route`](Self::route), with the request's embedding weighed in. A vector that does not match those of the
    /// routes in length is not used.
    pub fn route_embedded(&self, text: &str, vector: &[f32], embeddings: &Embeddings) -> Decision {
        self.decide(text, embeddings.scores(vector))
    }

    /// Whether the decision is firm enough that asking for an embedding is not worth it.
    pub fn is_settled(&self, decision: &Decision) -> bool {
        self.routes.is_empty() || decision.choice.as_ref().is_some_and(|choice| choice.score >= SETTLED)
    }

    /// The texts of one route that [`Embeddings`] needs vectors for. None is empty or repeated.
    pub fn texts(&self, route: usize) -> Vec<String> {
        let Some(route) = self.routes.get(route) else { return Vec::new() };
        let own = [route.name.replace(['_', '-'], " "), route.description.clone(), route.keywords.join(", ")];
        let texts = own.iter().chain(&route.examples).map(|text| template::spelled_out(text));
        let mut seen = foldhash::HashSet::default();
        texts.filter(|text| !text.is_empty() && seen.insert(text.clone())).collect()
    }

    /// The slots of this route's keywords and examples that the text fills.
    pub fn fill(&self, route: usize, text: &str) -> Inputs {
        self.best_fit(route, &Request::new(text), false).map(|(fit, _)| fit.inputs).unwrap_or_default()
    }

    fn hits(&self, request: &Request) -> Vec<Hit> {
        self.keywords.get_or_init(|| Keywords::new(&self.routes)).hits(request)
    }

    fn similarity(&self) -> &Similarity {
        self.similarity.get_or_init(|| Similarity::new(&self.routes))
    }

    fn name(&self, route: usize) -> &str {
        self.routes.get(route).map_or("", |route| &route.name)
    }

    /// With the word of its template that the request replaces, if it does. See [`replaced`] for `anywhere`.
    fn best_fit(&self, route: usize, request: &Request, anywhere: bool) -> Option<(Fit, Option<String>)> {
        let route = self.routes.get(route)?;
        let fits = route.keywords.iter().chain(&route.examples).filter_map(|source| {
            let template = Template::parse(source)?;
            let fit = template.fit(request).map(|fit| (template.length, fit, None)).or_else(|| {
                let fit = template.align(request)?;
                let word = replaced(route, source, request.text.source, &fit.inputs, anywhere);
                Some((0, fit, word))
            });
            fit.filter(|(_, fit, _)| !fit.is_negated)
        });
        let best =
            fits.min_by_key(|(length, fit, word)| Reverse((fit.inputs.len(), fit.is_strict, *length, word.is_none())));
        best.map(|(_, fit, word)| (fit, word))
    }

    fn decide(&self, text: &str, embedded: Option<Vec<f32>>) -> Decision {
        let request = Request::new(text);
        let hits = self.hits(&request);
        // A command-line run has only one request, which does not repay an index of all examples.
        let for_one =
            (!self.has_routed.swap(true, Ordering::Relaxed)).then(|| Examples::for_one(&self.routes, &request));
        let examples = for_one.as_ref().unwrap_or_else(|| self.examples.get_or_init(|| Examples::new(&self.routes)));
        let matches = literal::matches(&self.routes, &request, &hits, examples);
        let tied = matches.chunk_by(|a, b| a.strength == b.strength).next().unwrap_or_default();
        if let ([best], [_, others @ ..]) = (tied, matches.as_slice()) {
            return self.by_match(&request, best, others);
        }

        let mut scores = self.similarity().scores(&request.text, |at| Some(request.negation().at(at)));
        // An embedding hardly tells "do it" from "don't do it".
        let (scale, basis) = match embedded.filter(|_| !request.is_refusal()) {
            Some(embedded) => {
                scores.iter_mut().zip(embedded).for_each(|(score, other)| *score = *score * SIMILARITY_SHARE + other);
                (EMBEDDING, Basis::Embedding)
            }
            None => (SIMILARITY, Basis::Similarity),
        };
        if !tied.is_empty() {
            return self.by_tie(&request, tied, &scores, &scale, basis);
        }
        let negated = self.negated_routes(&request, &hits);
        negated.iter().for_each(|&route| scores[route] = 0.0);
        let ranking = scale.rank(scores.into_iter().enumerate());
        let is_named = |route| hits.iter().any(|hit| hit.route == route && hit.name.is_some());
        let basis = match ranking.candidates.first() {
            Some(best) if basis == Basis::Similarity && is_named(best.route) => Basis::Name,
            _ => basis,
        };
        let choice = self.guess(&request, &ranking.candidates, &scale, basis);
        let reason = self.reason_for_guess(choice.as_ref(), &ranking, negated.first().copied());
        Decision { choice, candidates: ranking.candidates, reason }
    }

    fn by_match(&self, request: &Request, best: &Match, others: &[Match]) -> Decision {
        let (name, words) = (self.name(best.route), request.excerpt(&best.span));
        let mut is_firm = best.basis != Basis::Similarity && literal::is_firm(request, best, others);
        let (mut found, mut replaced) = (best.clone(), None);
        if best.basis != Basis::Template
            && let Some((fit, word)) =
                self.best_fit(best.route, request, true).filter(|(fit, _)| fit.inputs.len() > best.inputs.len())
        {
            is_firm &= fit.is_strict;
            if fit.is_strict {
                found.span = fit.span;
            }
            (found.inputs, found.has_loose_value, replaced) = (fit.inputs, fit.has_loose_value, word);
        }
        let unserved = (best.basis != Basis::Template).then(|| order::further(request, &found, others)).flatten();
        let doubts = Doubts {
            is_mention: !order::is_order(request, &found),
            has_loose_value: found.has_loose_value,
            unserved: unserved.map(|span| request.excerpt(&span)),
            replaced,
        };
        let reason = match (best.basis, best.strength) {
            _ if !is_firm => format!(
                "The request has \"{words}\", which points to `{name}`, but it can be read in more than one way."
            ),
            (_, Strength::Name) => format!("The request is the name of `{name}`."),
            (Basis::Template, _) => format!("The request is one of the examples or keywords of `{name}`."),
            (Basis::Name, _) => format!("The request names `{name}`."),
            _ => format!("The request has \"{words}\", a keyword of `{name}`."),
        };
        let (basis, score) = if is_firm { (best.basis, 1.0) } else { (Basis::Similarity, SETTLED) };
        let rivals = others.iter().map(|it| Candidate { route: it.route, score: OUTRANKED });
        let candidates = [Candidate { route: best.route, score }].into_iter().chain(rivals).take(MOST_CANDIDATES);
        Decision {
            choice: Some(Choice { route: best.route, basis, score, inputs: found.inputs, doubts }),
            candidates: candidates.collect(),
            reason,
        }
    }

    fn by_tie(&self, request: &Request, tied: &[Match], scores: &[f32], scale: &Scale, basis: Basis) -> Decision {
        let scale = scale.among_rivals();
        let score = |it: &Match| (it.route, scores.get(it.route).map_or(0.0, |score| score.max(f32::MIN_POSITIVE)));
        let candidates = scale.rank(tied.iter().map(score)).candidates;
        let choice = self.guess(request, &candidates, &scale, basis);
        let [first, second] = self.best_two(&candidates);
        let outcome =
            if choice.is_some() { "the rest of it is more like the first" } else { "nothing else in it decides" };
        let reason = format!("The request matches `{first}` and `{second}` equally, and {outcome}.");
        Decision { choice, candidates, reason }
    }

    fn guess(&self, request: &Request, candidates: &[Candidate], scale: &Scale, basis: Basis) -> Option<Choice> {
        let &Candidate { route, score } = candidates.first().filter(|best| best.score >= scale.needed)?;
        let fit = self.best_fit(route, request, basis != Basis::Embedding);
        let (inputs, replaced) = fit.map(|(fit, word)| (fit.inputs, word)).unwrap_or_default();
        Some(Choice { route, basis, score, inputs, doubts: Doubts { replaced, ..Doubts::default() } })
    }

    /// Those whose keywords are only there negated, and those that the refused words would have asked for.
    fn negated_routes(&self, request: &Request, hits: &[Hit]) -> Vec<usize> {
        let mut routes: Vec<_> =
            hits.iter().filter(|hit| hit.is_negated && hit.score() == 0).map(|hit| hit.route).collect();
        let negation = request.negation();
        if negation.refuses() {
            let refused = |at| (negation.at(at) == Polarity::Refused).then_some(Polarity::Plain);
            let scores = self.similarity().scores(&request.text, refused);
            let ranking = SIMILARITY.rank(scores.into_iter().enumerate());
            routes.extend(ranking.candidates.first().filter(|_| ranking.is_close).map(|best| best.route));
        }
        routes
    }

    fn best_two(&self, candidates: &[Candidate]) -> [&str; 2] {
        [0, 1].map(|place| candidates.get(place).map_or("", |it| self.name(it.route)))
    }

    fn reason_for_guess(&self, choice: Option<&Choice>, ranking: &Ranking, negated: Option<usize>) -> String {
        let [first, second] = self.best_two(&ranking.candidates);
        match (choice.map(|choice| choice.basis), negated) {
            (Some(Basis::Name), _) => format!("The request names `{first}` and is most like it."),
            (Some(Basis::Embedding), _) => format!("The request is closest in meaning to `{first}`."),
            (Some(_), _) => format!("The request is worded most like the description and examples of `{first}`."),
            (None, Some(route)) => format!("The request negates what `{}` is for.", self.name(route)),
            (None, None) if ranking.is_close && !second.is_empty() => {
                format!("The request is like both `{first}` and `{second}`.")
            }
            (None, None) => "No skill is close enough to the request.".to_owned(),
        }
    }
}
