//! `parallel foreach` and `# Parallel:`. Each branch runs on a copy of the variables, and what it leaves is taken up in
//! the order of a serial run. Nothing of a branch after the first failure is, so the outcome never depends on timing.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::scope::{Leavings, too_many_steps};
use super::{Machine, Stop};
use crate::effect::Host;
use crate::failure::Failure;
use crate::limits;
use crate::outcome::Outcome;
use crate::tree::{Op, OpKind, Var};
use crate::value::{List, Map};

type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Of all the branches of a run together, however they nest.
#[derive(Default)]
pub(super) struct Totals {
    branches: AtomicUsize,
    steps: AtomicU64,
}

impl Totals {
    /// A branch's own count reaches its loop only when it ends. This stops many that never would.
    pub(super) fn count_steps(&self, steps: u64) -> Result<(), Failure> {
        if self.steps.fetch_add(steps, Relaxed) > 2 * limits::STEPS { Err(too_many_steps()) } else { Ok(()) }
    }

    /// One branch can always run, so that no loop waits for the room of another.
    fn has_room(&self, running: usize, limit: usize) -> bool {
        running == 0 || (running < limit && self.branches.load(Relaxed) < limits::BRANCHES)
    }
}

/// A branch that has ended, and waits for those before it.
struct Ended<T> {
    result: T,
    leavings: Leavings,
    outcome: Outcome,
    emitted_bytes: usize,
    kept: Map,
}

impl<'r, H: Host> Machine<'r, H> {
    /// Each level of branches takes room on the stack, which a serial loop does not.
    pub(super) fn may_branch(&self) -> bool {
        self.branch.matches('/').count() < limits::BRANCH_NESTING
    }

    fn fork(&self, label: &str, appends_to: &[usize]) -> Self {
        self.totals.branches.fetch_add(1, Relaxed);
        Self {
            chain: self.chain.clone(),
            key_prefix: self.key_prefix.clone(),
            budget: self.budget.clone(),
            branch: format!("{}/{label}", self.branch),
            next_checkpoint: super::block::STEPS_PER_CHECKPOINT,
            scope: self.scope.fork(appends_to),
            outcome: Outcome::default(),
            emitted_bytes: 0,
            loop_indices: self.loop_indices.clone(),
            kept: Map::default(),
            ..*self
        }
    }

    fn end<T>(mut self, result: T) -> Ended<T> {
        self.totals.branches.fetch_sub(1, Relaxed);
        let Self { outcome, emitted_bytes, kept, .. } = self;
        Ended { result, leavings: self.scope.leavings(), outcome, emitted_bytes, kept }
    }

    fn take_up<T>(&mut self, ended: Ended<T>) -> Result<T, Failure> {
        self.count_output(ended.emitted_bytes.saturating_sub(size_of::<crate::Text>()))?;
        self.outcome.transcript.extend(ended.outcome.transcript);
        self.outcome.fallbacks.extend(ended.outcome.fallbacks);
        self.outcome.errors.extend(ended.outcome.errors);
        self.kept.extend(ended.kept);
        self.scope.absorb(ended.leavings).map(|()| ended.result)
    }

    pub(super) fn parallel_loop<'a>(
        &'a mut self,
        op: &'r Op,
        var: &'r Var,
        items: &'a List,
        body: &'r [Op],
        limit: usize,
    ) -> Boxed<'a, Result<(), Stop>> {
        let mut appends_to = Vec::new();
        op.each_op(&mut |inner| {
            appends_to.extend(if let OpKind::Append { var, .. } = &inner.kind { Some(var.slot) } else { None })
        });
        appends_to.sort_unstable();
        appends_to.dedup();
        let steps = self.scope.steps;
        Box::pin(async move {
            let (mut running, mut ended) = (FuturesUnordered::new(), BTreeMap::new());
            let (mut upcoming, mut taken) = (items.items().iter().enumerate(), 0);
            let (mut has_failed, mut first_failure, mut waiting_bytes) = (false, None, 0);
            loop {
                // What has ended already may be a failure, after which nothing starts.
                let done = match running.next().now_or_never().flatten() {
                    Some(done) => done,
                    None => {
                        let may_start = !has_failed
                            && waiting_bytes <= limits::OUTPUT_BYTES
                            && self.totals.has_room(running.len(), limit);
                        if let Some((index, item)) = may_start.then(|| upcoming.next()).flatten() {
                            let mut branch = self.fork(&format!("{steps}.{index}"), &appends_to);
                            branch.loop_indices.push(index);
                            branch.scope.replace(var.slot, Some(item.clone()));
                            running.push(async move {
                                let result = branch.block(body).await;
                                (index, branch.end(result))
                            });
                            continue;
                        }
                        let Some(done) = running.next().await else { return first_failure.map_or(Ok(()), Err) };
                        done
                    }
                };
                let (index, branch): (usize, Ended<Result<(), Stop>>) = done;
                has_failed |= branch.result.is_err();
                waiting_bytes += branch.weight();
                ended.insert(index, branch);
                while let Some(next) = ended.remove(&taken).filter(|_| first_failure.is_none()) {
                    (taken, waiting_bytes) = (taken + 1, waiting_bytes - next.weight());
                    let mut result = self.take_up(next).unwrap_or_else(|failure| Err(op.stop(failure)));
                    self.scope.steps += 1;
                    if result.is_ok() && self.scope.steps >= self.next_checkpoint {
                        result = self.checkpoint().await.map_err(|failure| op.stop(failure));
                    }
                    first_failure = result.err();
                    has_failed |= first_failure.is_some();
                }
            }
        })
    }

    /// Whether the run goes on.
    pub(super) async fn parallel_targets(&mut self, limit: usize) -> bool {
        let (program, mut start) = (&self.loaded.program, 0);
        let alone = program.graph.iter().enumerate().filter(|(_, node)| node.is_alone).map(|(position, _)| position);
        for position in alone.chain([program.order.len()]) {
            if !self.side_by_side(start..position, limit).await {
                return false;
            }
            if let Some(&index) = program.order.get(position)
                && !self.run_target(&self.skill.targets[index]).await
            {
                return false;
            }
            start = position + 1;
        }
        true
    }

    /// After a failure, only the targets that a serial run would have had before it still start.
    async fn side_by_side(&mut self, positions: Range<usize>, limit: usize) -> bool {
        let (program, skill, steps) = (&self.loaded.program, self.skill, self.scope.steps);
        let (mut unmet, mut followers) = (BTreeMap::new(), BTreeMap::<usize, Vec<usize>>::new());
        for position in positions.clone() {
            let after = program.graph[position].after.iter().filter(|earlier| positions.contains(earlier));
            unmet.insert(position, after.map(|earlier| followers.entry(*earlier).or_default().push(position)).count());
        }
        let mut ready: BTreeSet<usize> =
            unmet.iter().filter(|(_, count)| **count == 0).map(|(position, _)| *position).collect();
        let (mut running, mut ended, mut replaced, mut stop) =
            (FuturesUnordered::new(), BTreeMap::new(), Vec::new(), positions.end);
        self.scope.end_target();
        loop {
            let done = match running.next().now_or_never().flatten() {
                Some(done) => done,
                None => {
                    let may_start =
                        ready.first().is_some_and(|next| *next < stop) && self.totals.has_room(running.len(), limit);
                    if let Some(position) = may_start.then(|| ready.pop_first()).flatten() {
                        let mut branch = self.fork(&format!("{steps}.{position}"), &[]);
                        running.push(async move {
                            let goes_on = branch.run_target(&skill.targets[program.order[position]]).await;
                            branch.scope.end_target();
                            let writes = program.graph[position].writes.iter();
                            let values: Vec<_> = writes.map(|&slot| (slot, branch.scope.get(slot).cloned())).collect();
                            (position, values, branch.end(goes_on))
                        });
                        continue;
                    }
                    let Some(done) = running.next().await else { break };
                    done
                }
            };
            let (position, values, branch): (usize, Vec<_>, Ended<bool>) = done;
            // Those that wait for it need its variables now, before its turn comes.
            replaced.extend(values.into_iter().map(|(slot, value)| (position, slot, self.scope.replace(slot, value))));
            if !branch.result {
                stop = stop.min(position);
            }
            for follower in followers.remove(&position).into_iter().flatten() {
                ready.extend(
                    unmet.get_mut(&follower).and_then(|count| (*count -= 1, (*count == 0).then_some(follower)).1),
                );
            }
            ended.insert(position, branch);
        }
        for (_, slot, old) in replaced.into_iter().rev().filter(|(position, ..)| *position > stop) {
            self.scope.replace(slot, old);
        }
        for (position, branch) in ended.into_iter().take_while(|(position, _)| *position <= stop) {
            if let Err(failure) = self.take_up(branch) {
                self.record(Stop {
                    failure,
                    op_kind: "parallel",
                    span: skill.targets[program.order[position]].name.span,
                });
                return false;
            }
        }
        stop == positions.end
    }
}

impl<T> Ended<T> {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.emitted_bytes + self.leavings.weight()
    }
}
