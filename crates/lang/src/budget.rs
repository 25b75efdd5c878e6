//! What an agent may spend. Whatever the agents beneath it spend counts for it too.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::failure::{Class, Failure};

#[derive(Debug)]
pub struct Budget {
    max_calls: usize,
    max_tokens: u64,
    spent: Mutex<Spent>,
    outer: Option<Arc<Self>>,
}

#[derive(Debug, Default)]
struct Spent {
    /// With those that were asked for and not granted.
    calls: usize,
    tokens: [u64; 2],
}

impl Budget {
    pub fn new(max_calls: usize, max_tokens: u64, outer: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { max_calls, max_tokens, spent: Mutex::default(), outer })
    }

    fn all(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |budget| budget.outer.as_deref())
    }

    /// How many of these calls may be made.
    pub fn take_calls(&self, wanted: usize) -> usize {
        self.all().fold(wanted, |wanted, budget| {
            let mut spent = budget.spent.lock();
            let left = budget.max_calls.saturating_sub(spent.calls);
            spent.calls += wanted;
            wanted.min(left)
        })
    }

    /// Input and output.
    pub fn count_tokens(&self, more: [u64; 2]) {
        for budget in self.all() {
            let tokens = &mut budget.spent.lock().tokens;
            *tokens = [tokens[0].saturating_add(more[0]), tokens[1].saturating_add(more[1])];
        }
    }

    pub fn tokens(&self) -> [u64; 2] {
        self.spent.lock().tokens
    }

    /// It fails once a call has been refused, or the tokens are used up.
    pub fn check(&self) -> Result<(), Failure> {
        self.all().enumerate().try_for_each(|(depth, budget)| {
            let spent = budget.spent.lock();
            let (amount, key) = match spent.tokens[0].saturating_add(spent.tokens[1]) {
                _ if spent.calls > budget.max_calls => (budget.max_calls as u64, "calls"),
                tokens if tokens >= budget.max_tokens => (budget.max_tokens, "tokens"),
                _ => return Ok(()),
            };
            let whose = if depth == 0 { "its" } else { "its caller's" };
            let message = format!("the agent has used up {whose} {amount} {key} without coming to an answer");
            Err(Failure::new(Class::LimitExceeded, message)
                .remedy(format!("`max_{key}:` in {whose} definition allows more.")))
        })
    }
}
