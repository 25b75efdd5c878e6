//! Runs: the one call that every door makes, and the hosts that answer the interpreter.

mod against;
mod claimed;
mod dry;
mod ledger;
mod live;
mod recording;
mod replay;
pub(crate) mod state;

use std::sync::Arc;
use std::time::Instant;

pub use against::{Comparison, Departure, Step};
pub use replay::Replayed;
use skillfile_lang::body::SkillContext;
use skillfile_lang::effect::{Deadline, Host, Loaded};
use skillfile_lang::interpreter::{self, Cause, Context};
use skillfile_lang::suggest::excerpt;
use skillfile_lang::{Class, Failure, Map, Outcome, Status, Text, limits};

use crate::document::Document;
use crate::gate::Permit;
use crate::journal::{Door, RunRow};
use crate::{Runtime, to_json, unix_ms};

pub(crate) const UNNAMED: &str = "(inline)";

#[derive(Debug)]
pub struct Request {
    pub subject: Subject,
    pub inputs: Map,
    pub door: Door,
    /// The identity that the caller came under.
    pub caller: Option<String>,
    /// A dry run: it has no effect and leaves no record.
    pub mechanical: bool,
}

#[derive(Debug)]
pub enum Subject {
    Stored(String),
    Source(Arc<Document>),
}

#[derive(Debug)]
pub struct Finished {
    /// `None` if nothing ran, or only a dry run.
    pub trace_id: Option<String>,
    pub outcome: Outcome,
    /// `outcome` as JSON, made once for both the journal and the reply.
    pub json: Arc<String>,
    /// The run has not ended: it is at a `confirm`, and `outcome` has only what it has emitted so far.
    pub waiting: Option<Waiting>,
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct Waiting {
    pub message: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at_ms: Option<i64>,
}

impl Finished {
    fn unrecorded(outcome: Outcome) -> Self {
        Self { trace_id: None, json: Arc::new(to_json(&outcome)), outcome, waiting: None }
    }
}

/// A text that may start, unless it has errors.
pub(crate) struct Admitted {
    /// The name in its outcome.
    name: Text,
    /// The name in the journal.
    recorded_as: Text,
    pub(crate) source: Arc<Document>,
    is_stored: bool,
    author: Option<Text>,
    permit: Permit,
}

impl Admitted {
    fn loaded(&self) -> Result<Loaded, Failure> {
        Ok(Loaded { name: self.name.clone(), program: self.source.program()?, author: self.author.clone() })
    }

    async fn run(&self, host: &impl Host, inputs: &Map, context: &Context) -> Outcome {
        match self.loaded() {
            Ok(loaded) => interpreter::run(host, &loaded, inputs, context).await,
            Err(failure) => Outcome::refused(&self.name, failure),
        }
    }
}

impl Runtime {
    /// Dropping the future stops the run: its commands are killed, and it is recorded as interrupted.
    pub async fn execute(&self, request: Request) -> Finished {
        self.execute_for(request, SkillContext::default()).await
    }

    /// For a user, in a language or a time zone. A remote caller's user is always the identity that it came under.
    pub async fn execute_for(&self, request: Request, context: SkillContext) -> Finished {
        self.execute_as(uuid::Uuid::now_v7().to_string(), request, context).await
    }

    /// With an id for the run that nothing has had before.
    pub async fn execute_as(&self, id: String, request: Request, mut context: SkillContext) -> Finished {
        if request.door != Door::Cli {
            context.user_id = request.caller.as_deref().unwrap_or_default().into();
        }
        let admitted = match &request.subject {
            Subject::Source(source) => self.admit_source(source, request.door),
            Subject::Stored(name) => match self.admit_stored(name, request.mechanical) {
                Ok(admitted) => admitted,
                Err(failure) => return Finished::unrecorded(Outcome::refused(name, failure)),
            },
        };
        let (started_ms, kind) = (unix_ms(), request.door.trigger_type().into());
        if !context.timezone.is_empty() && skillfile_kinds::time_zone(&context.timezone).is_none() {
            let message =
                format!("`{}` is no time zone; give one such as Europe/Madrid or +08:00", excerpt(&context.timezone));
            return Finished::unrecorded(Outcome::refused(&admitted.name, Failure::new(Class::InvalidInput, message)));
        }
        let context = self.with_locale(context);
        let run = RunRow {
            id,
            caller: request.caller,
            context: recorded(&context),
            ..self.new_run(&admitted, request.door, &request.inputs, started_ms)
        };
        let (caller, run_id) = ((!request.mechanical).then(|| request.door.caller()), run.id.as_str().into());
        let context = Context {
            started_ms,
            cause: Cause {
                kind,
                name: Text::new(),
                caller,
                run_id,
                fired_at_ms: started_ms,
                event: Map::default(),
                context,
            },
            max_depth: self.max_depth(),
            max_deadline: self.settings().max_deadline,
        };
        if request.mechanical {
            let host = dry::Dry { runtime: self, started: Instant::now() };
            return Finished::unrecorded(admitted.run(&host, &request.inputs, &context).await);
        }
        match ledger::Ledger::new(self, run).await {
            Ok(ledger) => {
                let host = live::Live::new(self, &admitted.permit, ledger, recording::Recording::default());
                host.finish(admitted.run(&host, &request.inputs, &context).await).await
            }
            Err(failure) => Finished::unrecorded(Outcome::refused(&admitted.name, failure)),
        }
    }

    pub(crate) fn new_run(&self, admitted: &Admitted, door: Door, inputs: &Map, fired_ms: i64) -> RunRow {
        RunRow {
            id: uuid::Uuid::now_v7().to_string(),
            skill: admitted.recorded_as.clone(),
            source: admitted.source.clone(),
            is_stored: admitted.is_stored,
            author: admitted.author.clone(),
            door,
            caller: None,
            max_depth: self.max_depth() as u32,
            fired_ms,
            inputs: to_json(inputs),
            trigger: None,
            event: None,
            context: recorded(&self.with_locale(SkillContext::default())),
            has_gap: false.into(),
            fence: <_>::default(),
        }
    }

    fn with_locale(&self, mut context: SkillContext) -> SkillContext {
        if let Some(locale) = self.settings().locale.as_ref().filter(|_| context.locale.is_empty()) {
            context.locale = locale.into();
        }
        context
    }

    pub(crate) fn max_depth(&self) -> usize {
        (self.settings().max_recursion_depth as usize).min(limits::SKILL_NESTING)
    }

    fn admit_source(&self, source: &Arc<Document>, door: Door) -> Admitted {
        let settings = self.settings();
        let permit = match door {
            _ if door != Door::Cli && settings.force_always_draft => Err("nobody has approved it".to_owned()),
            _ if !settings.force_always_draft && !settings.secured_mode => Ok(()),
            _ => self.clearance_by_own_name(source),
        };
        let name = source.name().unwrap_or(UNNAMED);
        // A text that is being tried out must not pass for the stored skill in that one's history and health.
        let is_another = self.find(name).is_some_and(|stored| stored.current.hash != source.hash);
        let recorded_as = if is_another { UNNAMED } else { name }.into();
        Admitted {
            name: name.into(),
            recorded_as,
            source: source.clone(),
            is_stored: false,
            author: None,
            permit: Permit(permit),
        }
    }

    /// The approved text of a stored skill. A preview shows the newest text instead, unless the skill is disabled.
    pub(crate) fn admit_stored(&self, name: &str, preview: bool) -> Result<Admitted, Failure> {
        let entry = self.skill(name)?;
        let source = if preview && entry.current.status() != Status::Disabled {
            entry.newest()
        } else {
            entry.refusal().map_or(Ok(&entry.current), Err)?
        };
        let (name, author) = (entry.name.clone(), entry.author.clone());
        Ok(Admitted {
            recorded_as: name.clone(),
            name,
            source: source.clone(),
            is_stored: true,
            author,
            permit: Permit(Ok(())),
        })
    }

    pub(crate) fn child(&self, name: &str, preview: bool) -> Result<(Loaded, Arc<Document>), Failure> {
        self.admit_stored(name, preview).and_then(|child| Ok((child.loaded()?, child.source))).map_err(|failure| {
            match failure.class {
                Class::SkillNotFound => Failure { class: Class::MissingSkillReference, ..failure },
                Class::Lint => Failure { message: format!("in `{name}`, {}", failure.message), ..failure },
                _ => failure,
            }
        })
    }
}

fn recorded(context: &SkillContext) -> Option<String> {
    (!context.is_empty()).then(|| to_json(context))
}

/// Fails if the deadline has passed.
fn check_deadline(started: Instant, deadline: Option<Deadline>) -> Result<(), Failure> {
    deadline.filter(|deadline| started.elapsed() >= deadline.at).map_or(Ok(()), |deadline| Err(deadline.exceeded()))
}
