//! Runs ops in order. Nesting is a stack of our own, so a loop of pure ops allocates no futures.

use std::slice::Iter;
use std::sync::Arc;

use super::{Machine, Stop};
use crate::effect::{Host, Progress};
use crate::failure::Failure;
use crate::limits;
use crate::tree::{Branch, Expr, Op, OpKind, Var};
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
                (Some(op @ Op { kind: OpKind::Foreach { var, items, body, limit: Some(limit) }, .. }), _)
                    if self.may_branch() =>
                {
                    let items = self.items(items).map_err(|failure| op.stop(failure))?;
                    self.parallel_loop(op, var, &items, body, *limit).await?;
                    (op, Ok(()))
                }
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
            let stop = |failure| op.stop(failure);
            result.map_err(stop)?;
            self.scope.steps += 1;
            if self.scope.steps >= self.next_checkpoint {
                self.checkpoint().await.map_err(stop)?;
            }
        }
        Ok(())
    }

    pub(super) async fn checkpoint(&mut self) -> Result<(), Failure> {
        self.scope.charge(0)?;
        if !self.branch.is_empty() {
            self.totals.count_steps((self.scope.steps + STEPS_PER_CHECKPOINT).saturating_sub(self.next_checkpoint))?;
        }
        self.next_checkpoint = self.scope.steps + STEPS_PER_CHECKPOINT;
        self.host.checkpoint(Progress { steps: self.scope.steps, branch: &self.branch }, self.deadline).await
    }

    fn pure_op(&mut self, op: &'r Op, frames: &mut Vec<Frame<'r>>) -> Result<(), Failure> {
        match &op.kind {
            OpKind::Set { var, value, is_kept } => {
                let value = self.scope.binding(value)?;
                if *is_kept {
                    self.kept.insert(var.name.clone(), value.clone());
                }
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
            // To stop here would hide the effects that follow.
            OpKind::Fail(_) if self.scope.is_on_guessed_path => {
                self.emit(format!("Might {}", op.span.of(&self.skill.text)).into())?;
            }
            OpKind::Fail(message) => return Err(Failure::op(self.scope.expr_text(message)?.as_str())),
            OpKind::If(branches) => {
                self.scope.has_guessed = false;
                let mut is_decided = false;
                for branch in branches {
                    if !is_decided && branch.condition.as_ref().map_or(Ok(true), |it| self.scope.holds(it))? {
                        frames.push(Frame { ops: branch.body.iter(), repeats: None });
                        is_decided = true;
                    } else if self.scope.has_guessed {
                        self.mention_untaken(branch)?;
                    }
                }
                self.scope.is_on_guessed_path |= self.scope.has_guessed;
            }
            OpKind::Foreach { var, items, body, .. } => {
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

    /// In a dry run, so that no effect stays hidden behind a result that it does not have.
    fn mention_untaken(&mut self, branch: &Branch) -> Result<(), Failure> {
        let (source, mut lines) = (&self.skill.text, Vec::new());
        branch.body.iter().for_each(|op| op.each_op(&mut |op| lines.extend(op.as_call().map(|_| op.span.of(source)))));
        let opening = branch.span.of(source).trim_end();
        lines.into_iter().try_for_each(|line| self.emit(format!("Might, under `{opening}` {line}").into()))
    }

    /// A list gives its items, null and blank text none, and any other value itself.
    fn items(&mut self, expr: &Expr) -> Result<Arc<List>, Failure> {
        let value = self.scope.value(expr)?;
        self.scope.charge(value.as_str().map_or(0, str::len))?;
        self.scope.is_on_guessed_path |= matches!(value, Value::Unknown(_));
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
    pub(super) fn stop(&self, failure: Failure) -> Stop {
        Stop { failure, op_kind: self.kind_name(), span: self.span }
    }

    /// Skillscript's name for this kind of op.
    fn kind_name(&self) -> &'static str {
        match &self.kind {
            OpKind::Set { .. } => "$set",
            OpKind::Append { .. } => "$append",
            OpKind::Emit(_) => "emit",
            OpKind::Fail(_) => "fail",
            OpKind::If(_) => "if",
            OpKind::Foreach { .. } => "foreach",
            OpKind::Call(call) => call.action.kind_name(),
            OpKind::Invalid { .. } => "?",
        }
    }
}
