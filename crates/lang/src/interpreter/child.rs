//! `execute_skill` and `inline`.

use std::pin::Pin;

use super::Machine;
use crate::effect::{Deadline, Host, Loaded, Site};
use crate::failure::{Class, Failure};
use crate::limits::SKILL_NESTING;
use crate::outcome::{Outcome, RunError};
use crate::span::Span;
use crate::tree::{Argument, Call, ERROR_CONTEXT, Expr, STATE};
use crate::value::{Map, Text, Value};

/// The origin of a deadline that stands for `timeout=` on a call of a child.
const CHILD_TIMEOUT: &str = "timeout=";

impl<'r, H: Host> Machine<'r, H> {
    pub(super) async fn execute_skill(
        &mut self,
        span: Span,
        call: &Call,
        skill: &Expr,
        inputs: Option<&Expr>,
        arguments: &[Argument],
    ) -> Result<Value, Failure> {
        let mut given = Map::default();
        if let Some(inputs) = inputs {
            let value = self.scope.value(inputs)?;
            if matches!(value, Value::Unknown(_)) {
                return Ok(value);
            }
            let value = value.as_str().and_then(|text| Value::from_json(text).ok()).unwrap_or(value);
            let wrong =
                || Failure::new(Class::TypeMismatch, format!("`inputs=` takes an object, not {}", value.kind()));
            given.clone_from(value.as_object().ok_or_else(wrong)?);
        }
        for argument in arguments {
            given.insert(argument.name.text.clone(), self.scope.value(&argument.value)?);
        }
        let name = match self.scope.value(skill)? {
            unknown @ Value::Unknown(_) => return Ok(unknown),
            name => name.to_text(),
        };
        let site = self.site(span, call)?;
        let child = self.load(&site, &name).await?;
        let outcome = self.run_child(&site, call, &child, given, Vec::new()).await?;

        let parent_checks = call.fallback.is_none() && self.loaded.program.checked_calls.contains(&span.start);
        match outcome.stopped_by() {
            Some(error) if !parent_checks || error.failure.class.is_fatal() => Err(blame(&child.name, error)),
            _ => Ok(outcome.into_value()),
        }
    }

    /// A data skill's text, written with this skill's variables. It is bound with `->`, or else emitted.
    pub(super) async fn inline(&mut self, span: Span, call: &Call, skill: &Expr) -> Result<Value, Failure> {
        let name = self.scope.expr_text(skill)?;
        let site = self.site(span, call)?;
        let child = self.load(&site, &name).await?;
        let data = child.program.skill();
        if !data.headers.is_data {
            return Err(Failure::op(format!("`{name}` cannot be inlined, because it is not `# Type: data`"))
                .remedy(format!(r#"Run it with `execute_skill(name="{name}")`."#)));
        }
        let slots: foldhash::HashMap<&Text, usize> = self.skill.slots.iter().zip(0..).collect();
        self.scope.steps += slots.len() as u64;
        let own_value = |name: &Text| self.scope.get(*slots.get(name)?).cloned();
        let given = data.headers.inputs.iter().filter_map(|it| Some((it.var.name.clone(), own_value(&it.var.name)?)));
        let shared = data
            .slots
            .iter()
            .enumerate()
            .skip(STATE)
            .filter(|it| it.0 != ERROR_CONTEXT)
            .filter_map(|(slot, name)| Some((slot, own_value(name)?)));
        let (given, shared) = (given.collect(), shared.collect());
        let outcome = self.run_child(&site, call, &child, given, shared).await?;
        if let Some(error) = outcome.stopped_by() {
            return Err(blame(&child.name, error));
        }
        let lines = match outcome.outputs.values().next().filter(|_| data.template.is_some()) {
            Some(text) => vec![text.to_text()],
            None => outcome.transcript,
        };
        let text = lines.join("\n");
        if call.bind.is_none() {
            lines.into_iter().try_for_each(|line| self.emit(line))?;
        }
        Ok(text.into())
    }

    pub(super) async fn load(&self, site: &Site<'_>, name: &str) -> Result<Loaded, Failure> {
        if self.chain.len() >= self.context.max_depth {
            let message =
                format!("skills are nested over {} deep: {} → {name}", self.context.max_depth, self.chain.join(" → "));
            return Err(Failure::new(Class::RecursionDepth, message).remedy(format!(
                "End the recursion, or use `foreach`. SKILLSCRIPT_MAX_RECURSION_DEPTH allows up to {SKILL_NESTING}."
            )));
        }
        self.host.load(site, name).await
    }

    /// Fails if the child could not start, or ran past the `timeout=` of this call.
    fn run_child<'c>(
        &'c mut self,
        site: &'c Site<'_>,
        call: &'c Call,
        child: &'c Loaded,
        given: Map,
        shared: Vec<(usize, Value)>,
    ) -> Pin<Box<dyn Future<Output = Result<Outcome, Failure>> + Send + 'c>> {
        Box::pin(async move {
            let mut machine = Machine::new(self.host, child, self.context, self.totals, Some((self, &site.key)));
            let timeout = site.timeout.filter(|_| call.timeout.is_some());
            let limit =
                timeout.map(|budget| Deadline { at: self.host.elapsed() + budget, budget, origin: CHILD_TIMEOUT });
            machine.deadline = [self.deadline, limit].into_iter().flatten().min_by_key(|deadline| deadline.at);
            let limit = limit.filter(|_| machine.deadline != self.deadline);
            shared.into_iter().try_for_each(|(slot, value)| machine.scope.bind(slot, value))?;
            machine.run(&given).await.map_err(|failure| blame(&child.name, &failure.into()))?;

            (self.scope.steps, self.next_checkpoint) = (machine.scope.steps, machine.next_checkpoint);
            let outcome = machine.outcome;

            match (outcome.stopped_by(), limit) {
                (Some(error), Some(limit))
                    if error.failure.class == Class::Deadline
                        && error.failure.message.ends_with(&limit.exceeded().message) =>
                {
                    let message = format!("skill `{}` timed out after {:?}", child.name, limit.budget);
                    Err(Failure::new(Class::Timeout, message))
                }
                _ => Ok(outcome),
            }
        })
    }
}

/// The child's failure as the parent's. It keeps its class, so a refusal or a deadline stays one.
pub(super) fn blame(child: &str, error: &RunError) -> Failure {
    let Failure { class, message, remediation, waits_at, .. } = &error.failure;
    let place = error.line.map(|line| format!(" at line {line}")).unwrap_or_default();
    let message = if *class == Class::RecursionDepth {
        message.clone()
    } else {
        format!("skill `{child}` failed{place}: {message}")
    };
    Failure { waits_at: waits_at.clone(), ..Failure::new(*class, message).remedy(remediation) }
}
