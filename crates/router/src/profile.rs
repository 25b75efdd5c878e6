//! Sums a route's name, description, keywords and examples into one weight for each feature.

use std::ops::Range;

use foldhash::HashMap;

use crate::Route;
use crate::features::{Feature, Sort, extract};
use crate::negation::Negation;
use crate::template::without_slots;
use crate::text::Text;

/// What a text counts for, beside about 1 for an example.
const NAME_WEIGHT: f32 = 5.0;
const KEYWORD_WEIGHT: f32 = 2.0;
const DESCRIPTION_WEIGHT: f32 = 3.0;
/// Those of a usual example: how many features it has, and what share of them is its own.
const USUAL_FEATURES: f32 = 20.0;
const USUAL_NOVELTY: f32 = 0.6;

struct Tally {
    feature: Feature,
    /// How many texts have it, and the last that does.
    texts: f32,
    last_text: usize,
    weight: f32,
}

/// Keeps its buffers from one route to the next.
#[derive(Default)]
pub struct Profiler<'a> {
    text: Text<'a>,
    features: Vec<Feature>,
    places: HashMap<Feature, u32>,
    tallies: Vec<Tally>,
    /// The places in `tallies` of each text's features, one text after another.
    uses: Vec<usize>,
    /// Each text's part of `uses`, and its weight unless it is an example.
    texts: Vec<(Range<usize>, Option<f32>)>,
}

impl<'a> Profiler<'a> {
    pub fn profile(&mut self, route: &'a Route) -> impl Iterator<Item = (Feature, f32)> {
        self.places.clear();
        self.uses.clear();
        self.add(&route.name, Some(NAME_WEIGHT));
        // Examples show how people ask, so the more there are, the less the description is needed.
        self.add(&route.description, Some(DESCRIPTION_WEIGHT / (1.0 + route.examples.len() as f32 / 3.0)));
        route.keywords.iter().for_each(|keyword| self.add(keyword, Some(KEYWORD_WEIGHT)));
        route.examples.iter().for_each(|example| self.add(example, None));
        for (span, weight) in self.texts.drain(..) {
            let places = &self.uses[span];
            // An example counts for less if it is long, or much like the others.
            let weight = weight.unwrap_or_else(|| {
                let count = places.len() as f32;
                let novelty = places.iter().map(|&place| self.tallies[place].texts.recip()).sum::<f32>() / count;
                (USUAL_FEATURES / count).sqrt() * three_quarter_power(novelty / USUAL_NOVELTY)
            });
            places.iter().for_each(|&place| self.tallies[place].weight += weight);
        }
        // Without examples, the groups of related words are all that links a paraphrase to the route.
        let group_weight = Sort::Group.weight() + 1.5 / (1.0 + route.examples.len() as f32).powi(2);
        // A feature's tenth use says less than its first.
        let damped = move |it: Tally| {
            let sort = it.feature.sort();
            (three_quarter_power(it.weight) * if sort == Sort::Group { group_weight } else { sort.weight() }).sqrt()
        };
        self.tallies.drain(..).map(move |tally| (tally.feature, damped(tally)))
    }

    fn add(&mut self, source: &'a str, weight: Option<f32>) {
        without_slots(source, &mut self.text);
        let negation = Negation::of(&self.text);
        extract(&self.text, |at| Some(negation.at(at)), &mut self.features);
        let (start, text) = (self.uses.len(), self.texts.len());
        for feature in self.features.drain(..) {
            let place = *self.places.entry(feature).or_insert_with(|| {
                self.tallies.push(Tally { feature, texts: 0.0, last_text: usize::MAX, weight: 0.0 });
                self.tallies.len() as u32 - 1
            }) as usize;
            let tally = &mut self.tallies[place];
            let is_new = std::mem::replace(&mut tally.last_text, text) != text;
            tally.texts += f32::from(is_new);
            // What a description says again and again is what it is about.
            if is_new || (weight.is_some() && feature.sort() != Sort::Common) {
                self.uses.push(place);
            }
        }
        self.texts.push((start..self.uses.len(), weight));
    }
}

/// Much quicker than `powf`.
fn three_quarter_power(value: f32) -> f32 {
    (value * value.sqrt()).sqrt()
}
