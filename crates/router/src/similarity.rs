//! Scores a request against each route's name, description, keywords and examples, with no model.
//!
//! A route is one vector of its features, damped so that many different examples count for more than one repeated.
//! A score is close to a cosine, with rare features weighted up.

use crate::Route;
use crate::features::{Feature, extract};
use crate::halves::in_halves;
use crate::negation::Polarity;
use crate::postings::Postings;
use crate::text::Text;

/// A smaller catalogue is filled up with imagined routes, so that its weights are those of one this large.
const USUAL_ROUTES: f32 = 150.0;
const LEAST_RARITY: f32 = 2.0;
/// The rarity of a feature that a few routes have. It keeps scores between 0 and about 1.
const USUAL_RARITY: f32 = 5.3;
/// What a feature that no route has counts against a request. It is often only a value, such as a city.
const UNSEEN_SHARE: f32 = 0.6;
/// A route's norm is blended with the catalogue's mean, which is taken to be at least this share of it.
const LEAST_MEAN: f32 = 0.8;

pub struct Similarity {
    halves: [Postings; 2],
    /// What each route's sum is multiplied by.
    scales: Vec<f32>,
}

impl Similarity {
    pub fn new(routes: &[Route]) -> Self {
        let halves = in_halves(routes, Postings::new);
        // Dividing by the whole norm would punish a route for having varied examples.
        let norms = || halves.iter().flat_map(|half| &half.norms);
        let mean = norms().sum::<f32>() / routes.len() as f32;
        let scales = norms()
            .map(|&norm| if norm > 0.0 { (norm * mean.max(norm * LEAST_MEAN)).sqrt().recip() } else { 0.0 })
            .collect();
        Self { halves, scales }
    }

    /// One score for each route.
    pub fn scores(&self, text: &Text, polarity: impl Fn(usize) -> Option<Polarity>) -> Vec<f32> {
        let mut features = Vec::with_capacity(64);
        extract(text, polarity, &mut features);
        features.sort_unstable();
        features.dedup();

        let mut scores = vec![0.0; self.scales.len()];
        let mut squares = f32::MIN_POSITIVE;
        for feature in features {
            let routes_with_it = self.halves.iter().map(|half| half.count(feature)).sum::<usize>() as f32;
            let rarity = self.rarity(feature, routes_with_it);
            let weight = feature.sort().weight() * rarity;
            squares += weight * weight * if routes_with_it > 0.0 { 1.0 } else { UNSEEN_SHARE };
            let factor = weight * rarity.sqrt() * feature.sort().trust(routes_with_it);
            for half in &self.halves {
                half.add(feature, factor, &mut scores);
            }
        }
        let norm = squares.sqrt().recip();
        scores.iter_mut().zip(&self.scales).for_each(|(score, scale)| *score *= scale * norm);
        scores
    }

    fn rarity(&self, feature: Feature, routes_with_it: f32) -> f32 {
        let routes = self.scales.len() as f32;
        let imagined = (USUAL_ROUTES - routes).max(0.0);
        let share = (routes_with_it + imagined * feature.sort().usual_share() + 0.5) / (routes + imagined + 1.0);
        (LEAST_RARITY - share.ln()) / USUAL_RARITY
    }
}
