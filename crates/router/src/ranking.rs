//! Turns scores into confidence. The best routes compete with each other and with "none of them".

use crate::decision::Candidate;

pub const MOST_CANDIDATES: usize = 8;

pub struct Scale {
    /// The score of "none of them".
    nothing: f32,
    /// A lead of this much makes a route e times as likely as another.
    step: f32,
    /// The confidence that a choice needs.
    pub needed: f32,
}

pub const SIMILARITY: Scale = Scale { nothing: 0.125, step: 0.033, needed: 0.6 };
pub const EMBEDDING: Scale = Scale { nothing: 0.58, step: 0.08, needed: 0.585 };

pub struct Ranking {
    pub candidates: Vec<Candidate>,
    /// Whether the best route is likelier than "none of them".
    pub is_close: bool,
}

impl Scale {
    /// Routes that score nothing are left out.
    pub fn rank(&self, scores: impl Iterator<Item = (usize, f32)>) -> Ranking {
        let mut best: Vec<Candidate> = Vec::with_capacity(MOST_CANDIDATES + 1);
        let mut least = 0.0;
        for (route, score) in scores {
            if score > least {
                best.insert(best.partition_point(|it| it.score >= score), Candidate { route, score });
                best.truncate(MOST_CANDIDATES);
                least = best.get(MOST_CANDIDATES - 1).map_or(0.0, |last| last.score);
            }
        }
        let top = best.first().map_or(0.0, |first| first.score);
        let odds = |score: f32| ((score - top.max(self.nothing)) / self.step).exp();
        let total = best.iter().map(|it| odds(it.score)).sum::<f32>() + odds(self.nothing);
        best.iter_mut().for_each(|it| it.score = odds(it.score) / total);
        Ranking { candidates: best, is_close: top > self.nothing }
    }

    /// For routes among which the choice must fall.
    pub const fn among_rivals(&self) -> Self {
        Self { nothing: f32::NEG_INFINITY, step: self.step, needed: 0.8 }
    }
}
