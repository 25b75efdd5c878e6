//! Scores a request's vector against the vectors of each route's texts.
//!
//! Models differ in the cosine that they give to unrelated texts: about 0.1 for some, about 0.8 for others. So each
//! cosine is measured from that baseline, which is read off the catalogue.

/// The larger, the nearer a route's profile is to the plain mean of its vectors.
const RIDGE: f32 = 0.4;
/// A route's scores are raised by this share, divided by the number of its texts.
const FEW_TEXTS_REACH: f32 = 0.9;
const SWEEPS: usize = 12;
const HIGHEST_BASELINE: f32 = 0.9;
/// How much of its likeness to the whole catalogue a route gives back, so that a bland one does not draw every request.
const BLANDNESS_PENALTY: f32 = 0.4;

/// A linear function that is close to 1 on each of a route's texts and to 0 on unrelated ones.
struct Profile {
    direction: Vec<f32>,
    offset: f32,
}

/// The routes' vectors, ready to be compared with a request's.
pub struct Embeddings {
    dimension: usize,
    profiles: Vec<Option<Profile>>,
}

impl Embeddings {
    /// Takes each route's vectors in the order of [`Router::texts`](crate::Router::texts). They need not be normalised.
    /// One that is zero, is not finite or differs in length from the first is passed over.
    pub fn new(vectors_by_route: &[Vec<Vec<f32>>]) -> Self {
        let dimension = vectors_by_route.iter().flatten().map(Vec::len).find(|&length| length > 0).unwrap_or(0);
        let units = |vectors: &Vec<Vec<f32>>| vectors.iter().filter_map(|it| unit(it, dimension)).collect::<Vec<_>>();
        let means: Vec<_> = vectors_by_route.iter().filter_map(|vectors| mean(&units(vectors))).collect();
        let centre = mean(&means).unwrap_or_default();
        // A lone route has only its own texts to go by. They are about half way from unrelated to identical.
        let own = || mean_cosine(&vectors_by_route.iter().flat_map(units).collect::<Vec<_>>());
        let baseline = mean_cosine(&means).or_else(|| own().map(|cosine| 2.0 * cosine - 1.0));
        let baseline = baseline.unwrap_or(HIGHEST_BASELINE).clamp(0.0, HIGHEST_BASELINE);

        let fit = |vectors| Profile::fit(&units(vectors), baseline);
        let mut profiles: Vec<_> = vectors_by_route.iter().map(fit).collect();
        let blandness: Vec<_> = profiles.iter().flatten().map(|profile| profile.at(&centre)).collect();
        let usual = blandness.iter().sum::<f32>() / blandness.len() as f32;
        for (profile, blandness) in profiles.iter_mut().flatten().zip(blandness) {
            profile.offset -= BLANDNESS_PENALTY * (blandness - usual);
        }
        Self { dimension, profiles }
    }

    /// One score for each route, or `None` if the vector cannot be compared with theirs.
    pub(crate) fn scores(&self, vector: &[f32]) -> Option<Vec<f32>> {
        let vector = unit(vector, self.dimension)?;
        Some(self.profiles.iter().map(|profile| profile.as_ref().map_or(0.0, |it| it.at(&vector))).collect())
    }
}

impl Profile {
    /// Ridge regression towards 1, by Gauss-Seidel. Unlike a mean, it is not pulled towards examples that repeat.
    fn fit(vectors: &[Vec<f32>], baseline: f32) -> Option<Self> {
        let mut profile = Self { direction: vec![0.0; vectors.first()?.len()], offset: 0.0 };
        let mut shares = vec![0.0; vectors.len()];
        for _ in 0..SWEEPS {
            for (vector, share) in vectors.iter().zip(&mut shares) {
                let step = (1.0 - profile.at(vector) - RIDGE * *share) / (1.0 + RIDGE);
                // Unbounded shares would diverge where a route's texts are further apart than the baseline.
                let step = step.max(-*share).min(1.0 - *share);
                *share += step;
                add(&mut profile.direction, vector, step / (1.0 - baseline));
                profile.offset -= step * baseline / (1.0 - baseline);
            }
        }
        // Few texts cover less of what people say, so a request need not come as close to them.
        let reach = 1.0 + FEW_TEXTS_REACH / vectors.len() as f32;
        profile.direction.iter_mut().chain([&mut profile.offset]).for_each(|value| *value *= reach);
        Some(profile)
    }

    fn at(&self, vector: &[f32]) -> f32 {
        dot(&self.direction, vector) + self.offset
    }
}

/// The mean dot product of two different vectors among these.
fn mean_cosine(vectors: &[Vec<f32>]) -> Option<f32> {
    let count = vectors.len() as f32;
    let centre = mean(vectors).filter(|_| vectors.len() > 1)?;
    let own: f32 = vectors.iter().map(|vector| dot(vector, vector)).sum();
    Some((dot(&centre, &centre) * count - own / count) / (count - 1.0))
}

fn mean(vectors: &[Vec<f32>]) -> Option<Vec<f32>> {
    let mut mean = vec![0.0; vectors.first()?.len()];
    vectors.iter().for_each(|vector| add(&mut mean, vector, (vectors.len() as f32).recip()));
    Some(mean)
}

fn unit(vector: &[f32], dimension: usize) -> Option<Vec<f32>> {
    let norm = dot(vector, vector).sqrt();
    (vector.len() == dimension && norm.is_normal()).then(|| vector.iter().map(|value| value / norm).collect())
}

fn add(sum: &mut [f32], vector: &[f32], factor: f32) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value * factor);
}

/// In eight lanes, since the compiler may not reorder one long sum.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        lanes.iter_mut().zip(a.iter().zip(b)).for_each(|(lane, (a, b))| *lane += a * b);
    }
    lanes.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
