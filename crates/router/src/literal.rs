//! Weighs what a request says in a route's own words: its examples, its keywords and its name.

use std::cmp::Reverse;
use std::ops::Range;

use crate::Route;
use crate::clause::is_joint;
use crate::decision::{Basis, Inputs};
use crate::examples::Examples;
use crate::keywords::{Hit, NAME_BONUS};
use crate::lexicon::LEXICON;
use crate::request::Request;
use crate::text::Gap;

/// Weakest first. The numbers are lengths, as in a keyword's score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Mention(u32),
    /// The whole request, with slots.
    Filled(u32),
    /// The whole request, with none.
    Example,
    Keyword,
    Name,
}

#[derive(Clone)]
pub struct Match {
    pub route: usize,
    pub strength: Strength,
    /// `Similarity` where the words are there but cannot be taken at face value.
    pub basis: Basis,
    pub span: Range<usize>,
    pub inputs: Inputs,
    pub has_loose_value: bool,
}

impl Match {
    /// Whether its span holds nothing but the route's words and their values.
    pub fn is_whole(&self) -> bool {
        self.basis != Basis::Similarity
    }
}

/// The best match of each route, strongest first.
pub fn matches(routes: &[Route], request: &Request, hits: &[Hit], examples: &Examples) -> Vec<Match> {
    let whole = |route, strength, basis, inputs| Match {
        route,
        strength,
        basis,
        span: request.core(),
        inputs,
        has_loose_value: false,
    };
    let mut found: Vec<_> = hits.iter().filter_map(|hit| mentioned(routes.get(hit.route)?, request, hit)).collect();
    found.extend(examples.equal_to(request).map(|route| whole(route, Strength::Example, Basis::Template, Vec::new())));
    found.extend(examples.filled_by(request).into_iter().map(|(route, length, fit)| match fit.is_strict {
        true => Match {
            has_loose_value: fit.has_loose_value,
            ..whole(route, Strength::Filled(length), Basis::Template, fit.inputs)
        },
        false => whole(route, Strength::Mention(length), Basis::Similarity, fit.inputs),
    }));
    found.sort_by_key(|it| (it.route, Reverse(it.strength)));
    found.dedup_by_key(|it| it.route);
    found.sort_by_key(|it| Reverse(it.strength));
    found
}

/// Whether the best match may be acted on, given the words around it and the other matches.
pub fn is_firm(request: &Request, best: &Match, others: &[Match]) -> bool {
    if best.basis == Basis::Template {
        return true;
    }
    let starts = || others.iter().map(|it| it.span.start).chain([best.span.start]);
    let mut between = starts().min().unwrap_or_default()..starts().max().unwrap_or_default();
    !request.is_hedged(&best.span) && !between.any(|at| is_joint(&request.text, at))
}

fn mentioned(route: &Route, request: &Request, hit: &Hit) -> Option<Match> {
    let of = |strength, basis, span: &Range<usize>, inputs| {
        Some(Match { route: hit.route, strength, basis, span: span.clone(), inputs, has_loose_value: false })
    };
    if let Some(name) = hit.name.as_ref().filter(|name| request.is_only(name)) {
        return of(Strength::Name, Basis::Template, name, Vec::new());
    }
    let name = hit.name.as_ref().filter(|name| is_meant_as_name(route, request, name));
    let strength = Strength::Mention(hit.length() + name.map_or(0, |_| NAME_BONUS));
    let Some(found) = &hit.keyword else { return of(strength, Basis::Name, name?, Vec::new()) };
    let (strength, basis) = match (found.is_strict, request.is_only(&found.span)) {
        (false, _) => (strength, Basis::Similarity),
        (true, false) => (strength, Basis::Keyword),
        (true, true) if found.inputs.is_empty() => (Strength::Keyword, Basis::Template),
        (true, true) => (Strength::Filled(found.length), Basis::Template),
    };
    of(strength, basis, &found.span, found.inputs.clone())
        .map(|it| Match { has_loose_value: found.has_loose_value, ..it })
}

/// `time` is in many requests that are not for the skill of that name. Such a name, and that of a skill whose examples
/// say better what it is for, is left to similarity unless the request plainly uses it as a name.
fn is_meant_as_name(route: &Route, request: &Request, span: &Range<usize>) -> bool {
    let text = &request.text;
    let mut inner = text.tokens.iter().take(span.end).skip(span.start + 1);
    let is_identifier = inner.any(|token| matches!(token.gap, Gap::Hyphen | Gap::Underscore))
        && text.typed(span.clone()).eq_ignore_ascii_case(&route.name);
    let is_called = matches!(text.word(span.start.wrapping_sub(1)), "run" | "ask" | "skill" | "ejecuta")
        || matches!((text.word(span.end), text.word(span.end + 1)), ("skill", _) | ("技", "能"));
    is_identifier || is_called || (route.examples.is_empty() && !LEXICON.is_everyday(text, span.clone()))
}
