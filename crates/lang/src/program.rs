use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::dependencies::{self, Node};
use crate::failure::{Class, Failure};
use crate::lint;
use crate::tree::{AMBIENT, Action, Op, OpKind, Ref, STATE, Skill, Template};
use crate::value::Text;

/// A skill whose text has no errors. Only a program can run.
#[derive(Debug)]
pub struct Program {
    skill: Arc<Skill>,
    /// Indices into the skill's targets.
    pub(crate) order: Vec<usize>,
    /// For each slot, whether the skill reads it anywhere.
    pub(crate) is_read: Vec<bool>,
    /// Where the calls start whose result's `.errors` the skill goes on to read.
    pub(crate) checked_calls: HashSet<usize>,
    /// In the order of `order`. Empty without `# Parallel:`.
    pub(crate) graph: Vec<Node>,
    pub reads_state: bool,
    pub(crate) writes_state: bool,
}

/// How many findings a failure quotes.
const QUOTED: usize = 5;

impl Program {
    pub fn check(skill: Arc<Skill>) -> Result<Self, Failure> {
        let findings = lint::errors_in_text(&skill);
        if let Some(first) = findings.first() {
            let quote = |it: &lint::Finding| format!("line {}: {} [{}]", it.line, it.message, it.rule);
            let mut lines: Vec<_> = findings.iter().take(QUOTED).map(quote).collect();
            lines.extend((findings.len() > QUOTED).then(|| format!("and {} more", findings.len() - QUOTED)));
            let message = format!("the skill has errors: {}", lines.join("; "));
            return Err(Failure::new(Class::Lint, message).remedy(first.remediation.as_str()));
        }
        let mut is_read = vec![false; skill.slots.len().max(AMBIENT.len())];
        skill.each_ref(&mut |reference| slots(reference).for_each(|(slot, _)| is_read[slot] = true));
        skill.headers.returns.iter().for_each(|var| is_read[var.slot] = true);
        let order = skill.order().targets;
        let checked_calls = ErrorChecks::find(&skill, &order);
        let graph = if skill.headers.parallel.is_some() { dependencies::graph(&skill, &order) } else { Vec::new() };
        let (reads_state, mut writes_state) = (is_read[STATE] && skill.has_state_variable(), false);
        skill.each_op(&mut |_, op| writes_state |= op.keeps().is_some());
        Ok(Self { skill, order, is_read, checked_calls, graph, reads_state, writes_state })
    }

    pub fn skill(&self) -> &Arc<Skill> {
        &self.skill
    }

    pub fn writes_state(&self) -> bool {
        self.writes_state
    }
}

/// The slots that a reference may read, each with the first field that it takes.
fn slots(reference: &Ref) -> impl Iterator<Item = (usize, Option<&Text>)> {
    let of_target = reference.output_slot.map(|slot| (slot, reference.path.get(1)));
    of_target.into_iter().chain([(reference.var.slot, reference.path.first())])
}

/// Follows the results of `execute_skill` to the references that read their `.errors`, in the order of a run.
#[derive(Default)]
struct ErrorChecks {
    /// For a slot, the calls whose result it may hold: the number of each one's op, and where that starts.
    held: HashMap<usize, Vec<(usize, usize)>>,
    ops: usize,
    checked: HashSet<usize>,
}

impl ErrorChecks {
    fn find(skill: &Skill, order: &[usize]) -> HashSet<usize> {
        let mut checks = Self::default();
        for target in order.iter().map(|&index| &skill.targets[index]) {
            checks.block(&target.body, 0, target.output_slot);
            checks.block(target.handler.as_deref().unwrap_or_default(), checks.ops, target.output_slot);
        }
        skill.template.iter().for_each(|template| checks.read(template));
        checks.checked
    }

    /// Whenever an op from number `since` on has run, this block runs too, so what it binds replaces that op's result.
    fn block(&mut self, ops: &[Op], since: usize, output_slot: usize) {
        for op in ops {
            op.each_template(&mut |template| self.read(template));
            let runs_child = op.as_call().is_some_and(|call| matches!(call.action, Action::ExecuteSkill { .. }));
            let has_result = matches!(op.kind, OpKind::Call(_) | OpKind::Set { .. } | OpKind::Append { .. });
            if has_result && (runs_child || !self.held.is_empty()) {
                for slot in op.binds().map(|var| var.slot).into_iter().chain([output_slot]) {
                    let held = self.held.entry(slot).or_default();
                    held.truncate(held.partition_point(|(number, _)| *number < since));
                    held.extend(runs_child.then_some((self.ops, op.span.start)));
                }
            }
            self.ops += 1;
            match &op.kind {
                OpKind::If(branches) => branches.iter().for_each(|it| self.block(&it.body, self.ops, output_slot)),
                OpKind::Foreach { body, .. } => self.block(body, self.ops, output_slot),
                _ => {}
            }
        }
    }

    fn read(&mut self, template: &Template) {
        template.each_ref(&mut |reference| {
            for (slot, _) in slots(reference).filter(|(_, field)| field.is_some_and(|field| field == "errors")) {
                self.checked.extend(self.held.remove(&slot).into_iter().flatten().map(|(_, start)| start));
            }
        });
    }
}
