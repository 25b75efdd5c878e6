//! The interpreter as the world of a skill that is not a script.

use std::sync::Arc;

use parking_lot::Mutex;

use super::child::blame;
use super::{Machine, inputs};
use crate::body::{Body, Boxed, CallReport, SkillContext, Step, World};
use crate::budget::Budget;
use crate::effect::{Effect, Host, Site};
use crate::failure::Failure;
use crate::outcome::Outcome;
use crate::span::Span;
use crate::value::{Map, Text, Value};

struct Hosted<'m, 'r, H> {
    machine: &'m Machine<'r, H>,
    /// What a dry run says of the effects.
    narration: Mutex<Vec<Text>>,
}

impl<H: Host> Machine<'_, H> {
    pub(super) async fn run_body(&mut self, body: &dyn Body, given: &Map) -> Result<(), Failure> {
        let inputs = inputs::typed_values(self.skill, given, body.takes_any_input())?;
        self.limit_time(body.time_limit(), "timeout:");
        let world = Hosted { machine: self, narration: Mutex::default() };
        let mut outcome = body.run(&world, &inputs).await;
        outcome.transcript.splice(..0, world.narration.into_inner());
        outcome.warnings.splice(..0, self.outcome.warnings.drain(..));
        self.outcome = Outcome { skill_name: self.loaded.name.clone(), ..outcome };
        Ok(())
    }
}

impl<'r, H: Host> Hosted<'_, 'r, H> {
    fn site(&self, key: &str) -> Site<'r> {
        self.machine.plain_site(format!("{}{key}", self.machine.key_prefix), Span::default())
    }
}

impl<H: Host> World for Hosted<'_, '_, H> {
    fn perform<'a>(&'a self, step: Step<'a>, effect: &'a Effect) -> Boxed<'a, Result<Value, Failure>> {
        Box::pin(async move {
            let (host, label, site) = (self.machine.host, effect.label(), self.site(step.key));
            // The body's own limit stands in for the operator's limit on one op.
            let timeout = site.deadline.map(|it| it.budget).filter(|_| !matches!(effect, Effect::Confirm { .. }));
            let site = Site { source: &label, target: step.key, may_mutate: step.may_mutate, timeout, ..site };
            let result = host.perform(&site, effect).await?;
            self.narration.lock().extend(host.narrate(effect).map(Text::from));
            Ok(result)
        })
    }

    fn skill<'a>(
        &'a self,
        key: &'a str,
        name: &'a str,
        inputs: &'a Map,
        budget: Option<&'a Arc<Budget>>,
    ) -> Boxed<'a, Result<Outcome, Failure>> {
        Box::pin(async move {
            let (parent, site) = (self.machine, Site { source: name, target: key, ..self.site(key) });
            let child = parent.load(&site, name).await?;
            let mut machine =
                Machine::new(parent.host, &child, parent.context, parent.totals, Some((parent, &site.key)));
            // Children may run at once, so each counts its steps apart.
            (machine.deadline, machine.branch) = (parent.deadline, format!("{}/{key}", parent.branch));
            machine.budget = budget.or(self.budget()).cloned();
            machine.run(inputs).await.map_err(|failure| blame(name, &failure.into()))?;
            match machine.outcome.stopped_by() {
                Some(error) => Err(Failure { uncertain: error.failure.uncertain, ..blame(name, error) }),
                None => Ok(machine.outcome),
            }
        })
    }

    fn budget(&self) -> Option<&Arc<Budget>> {
        self.machine.budget.as_ref()
    }

    fn context(&self) -> &SkillContext {
        &self.machine.context.cause.context
    }

    fn started_ms(&self) -> i64 {
        self.machine.context.started_ms
    }

    fn report(&self, call: &CallReport) {
        let key = format!("{}{}", self.machine.key_prefix, call.key);
        self.machine.host.report(&self.machine.loaded.name, &CallReport { key, ..call.clone() });
    }
}
