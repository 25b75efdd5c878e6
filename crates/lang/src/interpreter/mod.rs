//! Runs a program. It does no I/O and reads no clock: all that comes from the [`Host`].

mod block;
mod body;
mod call;
mod child;
mod condition;
mod eval;
mod http;
pub mod inputs;
mod output;
mod parallel;
mod scope;
mod state;
#[cfg(test)]
mod tests;

use std::time::Duration;

use parallel::Totals;
use scope::Scope;

use crate::body::SkillContext;
use crate::effect::{Deadline, Effect, Host, Loaded, seconds};
use crate::failure::{Class, Failure};
use crate::filter::iso_time;
use crate::outcome::{Outcome, RunError};
use crate::span::Span;
use crate::tree::{AMBIENT, Caller, Skill, Target, Template};
use crate::value::{Map, Text, Value};

/// All that a run depends on besides its program, its inputs and its effects.
#[derive(Debug, Clone)]
pub struct Context {
    pub started_ms: i64,
    pub cause: Cause,
    /// How many skills may be running one inside the other.
    pub max_depth: usize,
    /// The operator's ceiling on a whole run.
    pub max_deadline: Option<Duration>,
}

/// What set a run off.
#[derive(Debug, Clone)]
pub struct Cause {
    /// `${TRIGGER_TYPE}`
    pub kind: Text,
    /// `${TRIGGER_PAYLOAD}`: the cron expression or the event's name.
    pub name: Text,
    /// For `# Invocable-By:`. `None` in a preview or a test, which anybody may have.
    pub caller: Option<Caller>,
    pub run_id: Text,
    /// Before the start, if the run had to wait.
    pub fired_at_ms: i64,
    /// The fields of `${EVENT}` besides its times.
    pub event: Map,
    pub context: SkillContext,
}

pub async fn run<H: Host>(host: &H, skill: &Loaded, inputs: &Map, context: &Context) -> Outcome {
    let deadline =
        context.max_deadline.map(|at| Deadline { at, budget: at, origin: "SKILLSCRIPT_MAX_DEADLINE_SECONDS" });
    let totals = Totals::default();
    let mut machine = Machine::new(host, skill, context, &totals, None);
    machine.deadline = deadline;
    if let Err(failure) = machine.run(inputs).await {
        machine.outcome.errors.push(failure.into());
    }
    let mut outcome = machine.outcome;
    outcome.deadline_exceeded = outcome.errors.iter().any(|error| error.failure.class == Class::Deadline);
    outcome
}

/// One skill's run. A child gets a machine of its own.
struct Machine<'r, H> {
    host: &'r H,
    loaded: &'r Loaded,
    skill: &'r Skill,
    context: &'r Context,
    totals: &'r Totals,
    budget: Option<std::sync::Arc<crate::budget::Budget>>,
    /// The skills that are running, this one last.
    chain: Vec<Text>,
    /// What the keys of this skill's effects start with.
    key_prefix: String,
    /// Empty outside parallel loops and targets.
    branch: String,
    deadline: Option<Deadline>,
    timeout: Option<Duration>,
    scope: Scope,
    outcome: Outcome,
    emitted_bytes: usize,
    next_checkpoint: u64,
    /// The target that is running, and the index in each loop that it is in.
    target: &'r str,
    loop_indices: Vec<usize>,
    /// What `scope=skill-local` has set so far.
    kept: Map,
}

/// A failure, and the op that had it.
struct Stop {
    failure: Failure,
    op_kind: &'static str,
    span: Span,
}

impl<'r, H: Host> Machine<'r, H> {
    fn new(
        host: &'r H,
        loaded: &'r Loaded,
        context: &'r Context,
        totals: &'r Totals,
        parent: Option<(&Machine<'_, H>, &str)>,
    ) -> Self {
        let skill = &**loaded.program.skill();
        let target_order = loaded.program.order.iter().map(|&index| skill.targets[index].name.text.clone()).collect();
        let mut machine = Self {
            host,
            loaded,
            skill,
            context,
            totals,
            budget: parent.and_then(|(parent, _)| parent.budget.clone()),
            branch: String::new(),
            kept: Map::default(),
            chain: Vec::new(),
            key_prefix: String::new(),
            deadline: None,
            timeout: None,
            scope: Scope::new(skill.slots.len()),
            outcome: Outcome { skill_name: loaded.name.clone(), target_order, ..Outcome::default() },
            emitted_bytes: 0,
            next_checkpoint: block::STEPS_PER_CHECKPOINT,
            target: "",
            loop_indices: Vec::new(),
        };
        if let Some((parent, key)) = parent {
            machine.chain.clone_from(&parent.chain);
            machine.branch.clone_from(&parent.branch);
            machine.key_prefix = format!("{key}/");
            (machine.scope.steps, machine.next_checkpoint) = (parent.scope.steps, parent.next_checkpoint);
        }
        machine.scope.steps += (skill.slots.len() + skill.targets.len()) as u64;
        machine.chain.push(loaded.name.clone());
        machine
    }

    /// If it fails, no op has run.
    async fn run(&mut self, given: &Map) -> Result<(), Failure> {
        self.check_caller()?;
        self.apply_rules(given, false).await?;
        let started = match &self.skill.body {
            Some(body) => self.run_body(&**body, given).await,
            None => self.start(given).await,
        };
        if started.is_ok() {
            self.finish(given).await;
        }
        if self.loaded.program.writes_state {
            self.host.release_state(&format!("{}{}", self.key_prefix, state::KEY));
        }
        started
    }

    /// A child also needs what its parent's caller would, or a skill could be a way around the header.
    fn check_caller(&self) -> Result<(), Failure> {
        let (headers, is_child) = (&self.skill.headers, self.chain.len() > 1);
        let is_refused = |caller: &Caller| !(headers.admits(*caller) || (is_child && headers.admits(Caller::Skill)));
        let Some(caller) = self.context.cause.caller.filter(is_refused) else { return Ok(()) };
        let allowed: Vec<_> = headers.invocable_by.iter().map(|it| it.as_str()).collect();
        let message = format!(
            "`{}` says `# Invocable-By: {}`, which leaves out `{}`",
            self.loaded.name,
            allowed.join(", "),
            caller.as_str()
        );
        Err(Failure::new(Class::NotInvocable, message))
    }

    /// Binds the ambient variables and the inputs.
    async fn start(&mut self, given: &Map) -> Result<(), Failure> {
        let inputs = inputs::given_values(self.skill, given)?;
        for (slot, name) in AMBIENT.into_iter().enumerate().filter(|(slot, _)| self.loaded.program.is_read[*slot]) {
            if let Some(value) = self.ambient(name) {
                self.scope.bind(slot, value)?;
            }
        }
        for (input, mut value) in self.skill.headers.inputs.iter().zip(inputs) {
            if let Some(stored) = input.stored.as_ref().filter(|_| value.is_none()) {
                let lookup = Effect::Lookup { namespace: stored.namespace.clone(), key: stored.key.clone() };
                let found = self.perform_for_header(&format!("#{}", input.var.name), input.span, &lookup).await?;
                value = inputs::stored_value(input, found)?;
            }
            self.scope.bind(input.var.slot, inputs::or_default(input, value)?)?;
        }
        let headers = &self.skill.headers;
        self.timeout = headers.timeout.as_ref().map(|it| self.seconds(it, "# Timeout:")).transpose()?;
        if let Some(budget) = headers.deadline.as_ref().map(|it| self.seconds(it, "# Deadline:")).transpose()? {
            self.limit_time(budget, "# Deadline:");
        }
        self.load_state().await
    }

    fn limit_time(&mut self, budget: Duration, origin: &'static str) {
        let own = Deadline { at: self.host.elapsed() + budget, budget, origin };
        self.deadline = Some(self.deadline.filter(|inherited| inherited.at <= own.at).unwrap_or(own));
    }

    async fn apply_rules(&mut self, inputs: &Map, has_run: bool) -> Result<(), Failure> {
        if !self.host.has_rules() {
            return Ok(());
        }
        let check = Effect::Check { inputs: inputs.clone(), outcome: has_run.then(|| Box::new(self.outcome.clone())) };
        let warnings =
            self.perform_for_header(if has_run { "#after" } else { "#before" }, Span::default(), &check).await?;
        self.outcome.warnings.extend(warnings.to_list().iter().flat_map(|list| list.items()).map(Value::to_text));
        Ok(())
    }

    fn ambient(&self, name: &str) -> Option<Value> {
        let cause = &self.context.cause;
        let unix = |offset: i64| Value::from(cause.fired_at_ms / 1000 + offset);
        Some(match name {
            "NOW" => iso_time(self.context.started_ms).into(),
            "USER" => self.loaded.author.as_deref().unwrap_or("unknown").into(),
            "TRIGGER_TYPE" => cause.kind.clone().into(),
            "TRIGGER_PAYLOAD" => cause.name.clone().into(),
            "EVENT" => {
                let always = [
                    ("run_id", cause.run_id.clone().into()),
                    ("fired_at", cause.fired_at_ms.into()),
                    ("fired_at_unix", unix(0)),
                    ("fired_at_plus_1h_unix", unix(3600)),
                    ("fired_at_plus_1d_unix", unix(86_400)),
                    ("fired_at_plus_7d_unix", unix(7 * 86_400)),
                ];
                Value::object(
                    always.map(|(name, value)| (Text::from(name), value)).into_iter().chain(cause.event.clone()),
                )
            }
            "STATE" | "ERROR_CONTEXT" => return None,
            _ => "".into(),
        })
    }

    fn seconds(&mut self, template: &Template, what: &str) -> Result<Duration, Failure> {
        match self.scope.render(template)? {
            Value::Unknown(_) => Ok(Duration::MAX / 2),
            value => seconds(&value.to_text()).ok_or_else(|| {
                Failure::new(
                    Class::TypeMismatch,
                    format!("`{what}` takes a positive number of seconds, not `{}`", value.to_text()),
                )
            }),
        }
    }

    async fn finish(&mut self, given: &Map) {
        if self.skill.body.is_none() {
            self.run_script().await;
        }
        if self.outcome.stopped_by().is_some() {
            return;
        }
        if let Err(failure) = self.apply_rules(given, true).await {
            self.outcome = Outcome::refused(&self.loaded.name, failure);
        } else if let Err(stop) = self.save_state().await {
            self.record(stop);
        }
    }

    /// Runs the targets, and then renders and delivers the output.
    async fn run_script(&mut self) {
        let completed = match self.skill.headers.parallel.filter(|_| self.may_branch()) {
            Some(limit) => Box::pin(self.parallel_targets(limit)).await,
            None => self.serial_targets().await,
        };
        self.target = "";
        if let Err(stop) = self.outputs(completed).await {
            self.record(stop);
        }
        for var in &self.skill.headers.returns {
            let Some(value) = self.scope.get(var.slot).cloned() else { continue };
            if let Err(failure) = self.count_output(value.weight()) {
                return self.record(Stop { failure, op_kind: "returns", span: var.span });
            }
            self.outcome.final_vars.insert(var.name.clone(), value);
        }
    }

    async fn serial_targets(&mut self) -> bool {
        for &index in &self.loaded.program.order {
            if !self.run_target(&self.skill.targets[index]).await {
                return false;
            }
        }
        true
    }

    /// Whether the run goes on.
    async fn run_target(&mut self, target: &'r Target) -> bool {
        self.target = &target.name.text;
        self.scope.begin_target(target.output_slot, self.loaded.program.is_read[target.output_slot]);
        let Err(stop) = self.block(&target.body).await else { return true };
        let handler = target.handler.as_ref().filter(|_| !stop.failure.class.is_fatal());
        let context = Value::object([
            ("kind", stop.failure.class.name().into()),
            ("message", stop.failure.message.as_str().into()),
            ("target", self.target.into()),
            ("op", stop.op_kind.into()),
        ]);
        let caught = self.outcome.errors.len();
        self.record(stop);
        let Some(handler) = handler else { return false };
        self.scope.set_error_context(Some(context));
        let result = self.block(handler).await;
        self.scope.set_error_context(None);
        self.outcome.errors[caught].handled = result.is_ok();
        result.map_err(|stop| self.record(stop)).is_ok()
    }

    fn record(&mut self, stop: Stop) {
        self.outcome.errors.push(RunError {
            target: Some(self.target.into()).filter(|_| !self.target.is_empty()),
            op_kind: Some(stop.op_kind.into()),
            line: (stop.span != Span::default()).then(|| self.skill.position(stop.span.start).line),
            failure: stop.failure,
            handled: false,
        });
    }
}
