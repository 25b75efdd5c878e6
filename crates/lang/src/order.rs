//! The order in which targets run.

use foldhash::HashMap;

use crate::tree::{Name, Skill};

#[derive(Debug, Default)]
pub struct Order<'a> {
    /// Indices into [`Skill::targets`]: what the goal needs, depth first, and then the goal.
    pub targets: Vec<usize>,
    /// Each dependency that closes a cycle, whether the goal reaches it or not, with the targets on that cycle.
    pub cycles: Vec<(&'a Name, Vec<usize>)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    New,
    Open,
    Done,
}

/// How many cycles are spelled out; each costs a walk of the path.
const CYCLES_REPORTED: usize = 20;

impl Skill {
    /// Dependencies that name no target are passed over. Without `default:`, the last target is the goal.
    pub fn order(&self) -> Order<'_> {
        let indices: HashMap<&str, usize> =
            self.targets.iter().enumerate().map(|(index, target)| (target.name.text.as_str(), index)).collect();
        let goal = match &self.goal {
            Some(goal) => indices.get(goal.text.as_str()).copied(),
            None => self.targets.len().checked_sub(1),
        };
        let mut marks = vec![Mark::New; self.targets.len()];
        let mut order = Order::default();
        for root in goal.into_iter().chain(0..self.targets.len()) {
            if marks[root] != Mark::New {
                continue;
            }
            marks[root] = Mark::Open;
            // A stack of our own, because a chain of targets can be as long as the source allows.
            let mut path = vec![(root, self.targets[root].needs.iter())];
            while let Some((current, needs)) = path.last_mut() {
                let Some(need) = needs.next() else {
                    marks[*current] = Mark::Done;
                    order.targets.extend((Some(root) == goal).then_some(*current));
                    path.pop();
                    continue;
                };
                let Some(&next) = indices.get(need.text.as_str()) else { continue };
                match marks[next] {
                    Mark::New => {
                        marks[next] = Mark::Open;
                        path.push((next, self.targets[next].needs.iter()));
                    }
                    Mark::Open if order.cycles.len() < CYCLES_REPORTED => {
                        let cycle = path.iter().map(|(index, _)| *index).skip_while(|&index| index != next);
                        order.cycles.push((need, cycle.collect()));
                    }
                    Mark::Open | Mark::Done => {}
                }
            }
        }
        order
    }
}
