//! Which targets must wait for which under `# Parallel:`: by `needs:`, and by the variables that they share.

use foldhash::{HashMap, HashSet};

use crate::tree::{Action, ERROR_CONTEXT, Op, OpKind, Skill, Target};

/// A target, by its position in the order of a serial run.
#[derive(Debug, Default)]
pub(crate) struct Node {
    /// Earlier positions.
    pub(crate) after: Vec<usize>,
    /// The slots that it may change.
    pub(crate) writes: Vec<usize>,
    /// It reads what no slot stands for, so it runs by itself: the transcript so far, or variables by their names.
    pub(crate) is_alone: bool,
}

#[derive(Default)]
struct Access {
    reads: HashSet<usize>,
    writes: HashSet<usize>,
    is_alone: bool,
    /// The items of the loops that are open, which are nobody else's.
    items: Vec<usize>,
}

pub(crate) fn graph(skill: &Skill, order: &[usize]) -> Vec<Node> {
    let positions: HashMap<&str, usize> =
        order.iter().map(|&index| skill.targets[index].name.text.as_str()).zip(0..).collect();
    // By slot: the last target to write it, and those that have read it since.
    let mut uses: HashMap<usize, (Option<usize>, Vec<usize>)> = HashMap::default();
    let node = |(position, &index): (usize, &usize)| {
        let target = &skill.targets[index];
        let access = Access::of(target);
        let mut after: Vec<usize> =
            target.needs.iter().filter_map(|need| positions.get(need.text.as_str()).copied()).collect();
        for slot in access.reads.union(&access.writes) {
            let (writer, readers) = uses.entry(*slot).or_default();
            after.extend(*writer);
            if access.writes.contains(slot) {
                after.append(readers);
                *writer = Some(position);
            } else {
                readers.push(position);
            }
        }
        after.sort_unstable();
        after.dedup();
        Node { after, writes: access.writes.into_iter().collect(), is_alone: access.is_alone }
    };
    order.iter().enumerate().map(node).collect()
}

impl Access {
    fn of(target: &Target) -> Self {
        let mut access = Self::default();
        access.writes.insert(target.output_slot);
        access.block(&target.body);
        access.block(target.handler.as_deref().unwrap_or_default());
        access
    }

    fn block(&mut self, ops: &[Op]) {
        for op in ops {
            op.each_template(&mut |template| {
                template.each_ref(&mut |reference| {
                    let slots = reference.output_slot.into_iter().chain([reference.var.slot]);
                    self.reads.extend(slots.filter(|slot| *slot != ERROR_CONTEXT && !self.items.contains(slot)));
                });
            });
            match &op.kind {
                OpKind::If(branches) => branches.iter().for_each(|branch| self.block(&branch.body)),
                OpKind::Foreach { var, body, .. } => {
                    self.items.push(var.slot);
                    self.block(body);
                    self.items.pop();
                }
                _ => {
                    let changed = if let OpKind::Append { var, .. } = &op.kind { Some(var) } else { op.binds() };
                    self.writes.extend(changed.map(|var| var.slot).filter(|slot| !self.items.contains(slot)));
                    let action = op.as_call().map(|call| &call.action);
                    self.is_alone |= matches!(
                        action,
                        Some(Action::Inline { .. } | Action::Confirm { .. } | Action::Notify { message: None, .. })
                    );
                }
            }
        }
    }
}

impl Skill {
    /// For each target in the order of a run, the indices of those that it waits for. Empty without `# Parallel:`.
    pub(crate) fn waits(&self) -> Vec<(usize, Vec<usize>)> {
        let order = if self.headers.parallel.is_some() { self.order().targets } else { Vec::new() };
        let (mut since, mut waits) = (0, Vec::new());
        let nodes = graph(self, &order);
        for (position, node) in nodes.iter().enumerate() {
            let alone_before = (since > 0).then(|| since - 1);
            let mut after: Vec<usize> = node.after.iter().copied().chain(alone_before).collect();
            if node.is_alone {
                after.extend(std::mem::replace(&mut since, position + 1)..position);
            }
            after.sort_unstable();
            after.dedup();
            waits.push((order[position], after.into_iter().map(|earlier| order[earlier]).collect()));
        }
        waits
    }
}
