//! Finds the examples that a request is, word for word.

use std::ops::Range;

use crate::Route;
use crate::automaton::Automaton;
use crate::clause;
use crate::halves::in_halves;
use crate::request::Request;
use crate::template::{Fit, Template, is_optional};
use crate::text::{Kind, Text, chain};

pub struct Examples([Half; 2]);

struct Half {
    /// Sorted by the id of the example's words.
    plain: Vec<(u64, usize)>,
    slotted: Automaton<(usize, Template)>,
}

impl Examples {
    pub fn new(routes: &[Route]) -> Self {
        Self(in_halves(routes, Half::new))
    }

    /// The routes that have the request as an example without slots.
    pub fn equal_to(&self, request: &Request) -> impl Iterator<Item = usize> {
        let wanted = wording(&request.text, request.core());
        self.0.iter().flat_map(move |Half { plain, .. }| {
            let from = plain.partition_point(|&(id, _)| Some(id) < wanted);
            plain.iter().skip(from).take_while(move |&&(id, _)| Some(id) == wanted).map(|&(_, route)| route)
        })
    }

    /// Each example with slots that the whole request fits: its route, its length, and how it fits.
    pub fn filled_by(&self, request: &Request) -> Vec<(usize, u32, Fit)> {
        let mut fits = Vec::new();
        for Half { slotted, .. } in &self.0 {
            for (route, template) in slotted.first_mentions(&request.text).iter().flat_map(|it| slotted.values(it)) {
                let fit = template.fit(request).filter(|fit| request.is_only(&fit.span) && !fit.is_negated);
                fits.extend(fit.map(|fit| (*route, template.length, fit)));
            }
        }
        fits
    }
}

impl Half {
    fn new(first: usize, routes: &[Route]) -> Self {
        let (mut plain, mut slotted) = (Vec::new(), Automaton::with_capacity(0));
        let mut text = Text::default();
        for (index, route) in (first..).zip(routes) {
            for example in &route.examples {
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
