//! Runs ops in order. Nesting is a stack of our own, so a loop of pure ops allocates no futures.

use std::slice::Iter;
use std::sync::Arc;

use super::{Machine, Stop};
use crate::effect::Host;
use crate::failure::Failure;
use crate::limits;
use crate::tree::{Expr, Op, OpKind, Var};
use crate::value::{List, Text, Value};

/// About a tenth of a millisecond.
pub(super) const STEPS_PER_CHECKPOINT: u64 = 4096;

struct Frame<'r> {
    ops: Iter<'r, Op>,
    repeats: Option<Loop<'r>>,
}

struct Loop<'r> {
    op: &'r Op,
    var: &'r Var,
    body: &'r [Op],
    items: Arc<List>,
    next: usize,
    /// What the loop's variable held before.
    shadowed: Option<Value>,
    mark: usize,
}

impl<'r, H: Host> Machine<'r, H> {
    pub(super) async fn block(&mut self, ops: &'r [Op]) -> Result<(), Stop> {
        let mut frames = vec![Frame { ops: ops.iter(), repeats: None }];
        let result = self.run_frames(&mut frames).await;
        while let Some(frame) = frames.pop() {
            self.leave(frame);
        }
        result
    }

    async fn run_frames(&mut self, frames: &mut Vec<Frame<'r>>) -> Result<(), Stop> {
        while let Some(frame) = frames.last_mut() {
            let (op, result) = match (frame.ops.next(), &mut frame.repeats) {
                (Some(op @ Op { kind: OpKind::Call(call), .. }), _) => (op, Box::pin(self.call(op.span, call)).await),
                (Some(op), _) => (op, self.pure_op(op, frames)),
                (None, Some(repeats)) if repeats.next < repeats.items.items().len() => {
                    frame.ops = repeats.body.iter();
                    self.next_item(repeats);
                    (repeats.op, Ok(()))
                }
                (None, _) => {
                    frames.pop().into_iter().for_each(|frame| self.leave(frame));
                    continue;
                }
            };
            let stop = |failure| Stop { failure, op_kind: op.kind_name(), span: op.span };
            result.map_err(stop)?;
            self.scope.steps += 1;
            if self.scope.steps >= self.next_checkpoint {
                self.checkpoint().await.map_err(stop)?;
            }
        }
        Ok(())
    }

    async fn checkpoint(&mut self) -> Result<(), Failure> {
        self.scope.charge(0)?;
        self.next_checkpoint = self.scope.steps + STEPS_PER_CHECKPOINT;
        self.host.checkpoint(self.scope.steps, self.deadline).await
    }

    fn pure_op(&mut self, op: &'r Op, frames: &mut Vec<Frame<'r>>) -> Result<(), Failure> {
        match &op.kind {
            OpKind::Set { var, value } => {
                let value = self.scope.binding(value)?;
                self.scope.bind_result(Some(var), value)?;
            }
            OpKind::Append { var, value } => {
                let item = self.scope.value(value)?;
                self.scope.append(var, item)?;
            }
            OpKind::Emit(text) => {
                let text = self.scope.expr_text(text)?;
                self.emit(text)?;
            }
            OpKind::If(branches) => {
                for branch in branches {
                    if branch.condition.as_ref().map_or(Ok(true), |condition| self.scope.holds(condition))? {
                        frames.push(Frame { ops: branch.body.iter(), repeats: None });
                        break;
                    }
                }
            }
            OpKind::Foreach { var, items, body } => {
                let items = self.items(items)?;
                let shadowed = self.scope.replace(var.slot, None);
                self.loop_indices.push(0);
                let repeats = Loop { op, var, body, items, next: 0, shadowed, mark: self.scope.mark() };
                frames.push(Frame { ops: [].iter(), repeats: Some(repeats) });
            }
            OpKind::Call(_) | OpKind::Invalid { .. } => {}
        }
        Ok(())
    }

    /// A list gives its items, null and blank text none, and any other value itself.
    fn items(&mut self, expr: &Expr) -> Result<Arc<List>, Failure> {
        let value = self.scope.value(expr)?;
        self.scope.charge(value.as_str().map_or(0, str::len))?;
        Ok(value
            .to_list()
            .unwrap_or_else(|| Arc::new(List::new(if value.is_blank() { Vec::new() } else { vec![value] }))))
    }

    fn next_item(&mut self, repeats: &mut Loop<'r>) {
        self.scope.forget_since(repeats.mark);
        self.scope.replace(repeats.var.slot, repeats.items.items().get(repeats.next).cloned());
        if let Some(index) = self.loop_indices.last_mut() {
            *index = repeats.next;
        }
        repeats.next += 1;
    }

    fn leave(&mut self, frame: Frame<'r>) {
        if let Some(repeats) = frame.repeats {
            self.scope.forget_since(repeats.mark);
            self.scope.replace(repeats.var.slot, repeats.shadowed);
            self.loop_indices.pop();
        }
    }

    pub(super) fn emit(&mut self, text: Text) -> Result<(), Failure> {
        self.count_output(text.len())?;
        self.outcome.transcript.push(text);
        Ok(())
    }

    /// For anything that the outcome keeps. Even an empty entry takes room.
    pub(super) fn count_output(&mut self, bytes: usize) -> Result<(), Failure> {
        let total = self.emitted_bytes + bytes + size_of::<Text>();
        if total > limits::OUTPUT_BYTES {
            return Err(Failure::too_large("the output", limits::OUTPUT_BYTES));
        }
        self.emitted_bytes = total;
        Ok(())
    }
}

impl Op {
    /// Skillscript's name for this kind of op.
    fn kind_name(&self) -> &'static str {
        match &self.kind {
            OpKind::Set { .. } => "$set",
            OpKind::Append { .. } => "$append",
            OpKind::Emit(_) => "emit",
            OpKind::If(_) => "if",
            OpKind::Foreach { .. } => "foreach",
            OpKind::Call(call) => call.action.kind_name(),
            OpKind::Invalid { .. } => "?",
        }
    }
}
