//! The keywords and names that a request mentions.

use std::cmp::Reverse;
use std::ops::Range;

use crate::Route;
use crate::automaton::{Automaton, Mention};
use crate::decision::Inputs;
use crate::request::Request;
use crate::template::Template;
use crate::text::Text;

pub const NAME_BONUS: u32 = 10;

enum Phrase {
    Name,
    Keyword { length: u32 },
    Slotted(Box<Template>),
}

pub struct Keywords(Automaton<(usize, Phrase)>);

/// What a request holds of one route.
#[derive(Default)]
pub struct Hit {
    pub route: usize,
    /// Its longest keyword that is not negated.
    pub keyword: Option<Found>,
    pub name: Option<Range<usize>>,
    /// Whether some mention of it is negated.
    pub is_negated: bool,
}

pub struct Found {
    pub length: u32,
    pub span: Range<usize>,
    pub inputs: Inputs,
    pub is_strict: bool,
    pub has_loose_value: bool,
}

impl Hit {
    pub fn length(&self) -> u32 {
        self.keyword.as_ref().map_or(0, |found| found.length)
    }

    pub fn score(&self) -> u32 {
        self.length() + if self.name.is_some() { NAME_BONUS } else { 0 }
    }

    fn absorb(&mut self, other: &mut Self) {
        // "weather in {CITY}" says more than "weather in".
        let rank = |hit: &Self| hit.keyword.as_ref().map(|found| (found.length, found.inputs.len()));
        if rank(other) > rank(self) {
            std::mem::swap(&mut self.keyword, &mut other.keyword);
        }
        self.name = self.name.take().or(other.name.take());
        self.is_negated |= other.is_negated;
    }
}

impl Keywords {
    pub fn new(routes: &[Route]) -> Self {
        let mut automaton = Automaton::with_capacity(routes.iter().map(|route| route.keywords.len() + 1).sum());
        let mut text = Text::default();
        for (index, route) in routes.iter().enumerate() {
            for keyword in &route.keywords {
                if let Some(template) = Template::parse(keyword) {
                    let anchor = template.anchor().to_vec();
                    automaton.insert(&anchor, (index, Phrase::Slotted(Box::new(template))));
                } else {
                    text.read(keyword);
                    let length = keyword.trim().chars().count() as u32;
                    automaton.insert(&text.tokens, (index, Phrase::Keyword { length }));
                }
            }
        }
        // Names go in last, so that a mention's first value tells whether it is of a name.
        for (index, route) in routes.iter().enumerate() {
            text.read(&route.name);
            automaton.insert(&text.tokens, (index, Phrase::Name));
        }
        Self(automaton)
    }

    /// One hit for each route that is mentioned, in the routes' order.
    pub fn hits(&self, request: &Request) -> Vec<Hit> {
        let mut mentions = self.0.mentions(&request.text);
        let names = self.outermost_names(&mentions);
        let is_name = |mention: &Mention| {
            !mention.is_plural && names.binary_search(&(mention.span.start, mention.span.end)).is_ok()
        };
        // A phrase that is repeated is weighed once for each way it is used.
        let usage = |mention: &Mention| (mention.phrase, request.is_negated(mention.span.start), is_name(mention));
        mentions.sort_by_key(usage);
        mentions.dedup_by_key(|mention| usage(mention));

        let mut hits = Vec::new();
        for mention in &mentions {
            let (_, is_negated, is_name) = usage(mention);
            for (route, phrase) in self.0.values(mention) {
                let (route, span) = (*route, mention.span.clone());
                let keyword = |found| Hit { route, keyword: Some(found), ..Hit::default() };
                hits.push(match phrase {
                    Phrase::Name if !is_name => continue,
                    Phrase::Slotted(template) => match template.fit(request) {
                        None => continue,
                        Some(fit) if fit.is_negated => Hit { route, is_negated: true, ..Hit::default() },
                        Some(fit) => keyword(Found {
                            length: template.length,
                            span: fit.span,
                            inputs: fit.inputs,
                            is_strict: fit.is_strict,
                            has_loose_value: fit.has_loose_value,
                        }),
                    },
                    _ if is_negated => Hit { route, is_negated, ..Hit::default() },
                    Phrase::Name => Hit { route, name: Some(span), ..Hit::default() },
                    &Phrase::Keyword { length } => {
                        keyword(Found { length, span, inputs: Vec::new(), is_strict: true, has_loose_value: false })
                    }
                });
            }
        }
        hits.sort_by_key(|hit| hit.route);
        hits.dedup_by(|later, first| {
            let is_same = later.route == first.route;
            if is_same {
                first.absorb(later);
            }
            is_same
        });
        hits
    }

    /// Where names stand, in order, less those inside a longer one: "check-disk" does not name `check`.
    fn outermost_names(&self, mentions: &[Mention]) -> Vec<(usize, usize)> {
        let is_name =
            |mention: &&Mention| !mention.is_plural && matches!(self.0.values(mention).next(), Some((_, Phrase::Name)));
        let mut spans: Vec<_> = mentions.iter().filter(is_name).map(|it| (it.span.start, it.span.end)).collect();
        spans.sort_unstable_by_key(|&(start, end)| (start, Reverse(end)));
        spans.dedup_by(|inner, outer| inner.1 <= outer.1);
        spans
    }
}
