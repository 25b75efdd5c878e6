//! Finds the examples that a request is, word for word.

use std::ops::Range;

use crate::Route;
use crate::automaton::Automaton;
use crate::clause;
use crate::halves::in_halves;
use crate::request::Request;
use crate::template::{Fit, Template, is_optional};
use crate::text::{Kind, Text, chain};

pub struct Examples(Vec<Part>);

struct Part {
    /// Sorted by the id of the example's words.
    plain: Vec<(u64, usize)>,
    slotted: Automaton<(usize, Template)>,
}

impl Examples {
    pub fn new(routes: &[Route]) -> Self {
        Self(in_halves(routes, |first, routes| Part::new(first, routes, |_| true)).into())
    }

    /// Good for this request only, and much quicker to build: it leaves out ASCII examples that lack its longest word.
    pub fn for_one(routes: &[Route], request: &Request) -> Self {
        // "dont" may be written with an apostrophe.
        let words =
            request.core().map(|at| request.text.word(at)).filter(|word| !word.contains("nt") && !is_optional(word));
        let longest = words.max_by_key(|word| word.len()).unwrap_or_default();
        let mut lower = String::new();
        let may_match = |example: &str| {
            example.clone_into(&mut lower);
            lower.make_ascii_lowercase();
            !lower.is_ascii() || lower.contains('{') || lower.contains(longest)
        };
        Self(vec![Part::new(0, routes, may_match)])
    }

    /// The routes that have the request as an example without slots.
    pub fn equal_to(&self, request: &Request) -> impl Iterator<Item = usize> {
        let wanted = wording(&request.text, request.core());
        self.0.iter().flat_map(move |Part { plain, .. }| {
            let from = plain.partition_point(|&(id, _)| Some(id) < wanted);
            plain.iter().skip(from).take_while(move |&&(id, _)| Some(id) == wanted).map(|&(_, route)| route)
        })
    }

    /// Each example with slots that the whole request fits: its route, its length, and how it fits.
    pub fn filled_by(&self, request: &Request) -> Vec<(usize, u32, Fit)> {
        let mut fits = Vec::new();
        for Part { slotted, .. } in &self.0 {
            for (route, template) in slotted.first_mentions(&request.text).iter().flat_map(|it| slotted.values(it)) {
                let fit = template.fit(request).filter(|fit| request.is_only(&fit.span) && !fit.is_negated);
                fits.extend(fit.map(|fit| (*route, template.length, fit)));
            }
        }
        fits
    }
}

impl Part {
    fn new(first: usize, routes: &[Route], mut is_wanted: impl FnMut(&str) -> bool) -> Self {
        let (mut plain, mut slotted) = (Vec::new(), Automaton::with_capacity(0));
        let mut text = Text::default();
        for (index, route) in (first..).zip(routes) {
            for example in route.examples.iter().filter(|example| is_wanted(example)) {
                if let Some(template) = Template::parse(example) {
                    let anchor = template.anchor().to_vec();
                    slotted.insert(&anchor, (index, template));
                } else {
                    text.read(example);
                    plain.extend(wording(&text, clause::core(&text)).map(|id| (id, index)));
                }
            }
        }
        plain.sort_unstable();
        Self { plain, slotted }
    }
}

fn wording(text: &Text, core: Range<usize>) -> Option<u64> {
    let kept = core.filter(|&at| !(text.is(at, Kind::Mark) && is_optional(text.word(at))));
    kept.filter_map(|at| text.tokens.get(at)).map(|token| token.id).reduce(chain)
}
