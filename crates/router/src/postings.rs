//! An inverted index from features to routes. It is sorted into buckets by hash, which is several times quicker to
//! build than a map of features.

use crate::Route;
use crate::features::Feature;
use crate::profile::Profiler;

const POSTINGS_PER_BUCKET: usize = 16;
const FEATURES_PER_TEXT: usize = 32;
const SAMPLE: usize = 256;

#[derive(Clone, Copy, Default)]
struct Posting {
    fingerprint: u32,
    route: u32,
    weight: f32,
}

pub struct Postings {
    /// Where each bucket starts, and then where the last ends.
    starts: Vec<usize>,
    postings: Vec<Posting>,
    /// The length of each route's vector.
    pub norms: Vec<f32>,
}

impl Postings {
    pub fn new(first: usize, routes: &[Route]) -> Self {
        let expected = routes.iter().map(|route| route.examples.len() + 1).sum::<usize>() * FEATURES_PER_TEXT;
        let mut unsorted = Vec::with_capacity(expected);
        let mut profiler = Profiler::default();
        let mut norms = Vec::with_capacity(routes.len());
        for (index, route) in routes.iter().enumerate() {
            let mut squares = 0.0;
            unsorted.extend(profiler.profile(route).map(|(feature, weight)| {
                squares += weight * weight;
                Posting { fingerprint: feature.fingerprint(), route: (first + index) as u32, weight }
            }));
            norms.push(f32::sqrt(squares));
        }

        let buckets = unsorted.len() / POSTINGS_PER_BUCKET + 1;
        let mut starts = vec![0; buckets + 1];
        unsorted.iter().for_each(|posting| starts[bucket(posting.fingerprint, buckets)] += 1);
        let mut total = 0;
        for end in &mut starts {
            total += *end;
            *end = total;
        }
        let mut postings = vec![Posting::default(); total];
        for posting in unsorted.into_iter().rev() {
            let start = &mut starts[bucket(posting.fingerprint, buckets)];
            *start -= 1;
            postings[*start] = posting;
        }
        Self { starts, postings, norms }
    }

    /// Adds the feature's weight in each route, times `factor`, to that route's score.
    pub fn add(&self, feature: Feature, factor: f32, scores: &mut [f32]) {
        let fingerprint = feature.fingerprint();
        for posting in self.bucket_of(fingerprint).iter().filter(|it| it.fingerprint == fingerprint) {
            scores[posting.route as usize] += posting.weight * factor;
        }
    }

    /// How many routes have the feature. A long bucket is only sampled.
    pub fn count(&self, feature: Feature) -> usize {
        let fingerprint = feature.fingerprint();
        let postings = self.bucket_of(fingerprint);
        let stride = postings.len() / SAMPLE + 1;
        postings.iter().step_by(stride).filter(|it| it.fingerprint == fingerprint).count() * stride
    }

    fn bucket_of(&self, fingerprint: u32) -> &[Posting] {
        let bucket = bucket(fingerprint, self.starts.len() - 1);
        &self.postings[self.starts[bucket]..self.starts[bucket + 1]]
    }
}

/// Always less than `buckets`.
fn bucket(fingerprint: u32, buckets: usize) -> usize {
    ((u64::from(fingerprint) * buckets as u64) >> u32::BITS) as usize
}
