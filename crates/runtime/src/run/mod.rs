//! Runs: the one call that every door makes, and the hosts that answer the interpreter.

mod dry;
mod live;
mod replay;

use std::sync::Arc;
use std::time::Instant;

pub use replay::Replayed;
use skillfile_lang::effect::{Deadline, Loaded};
use skillfile_lang::interpreter::{self, Context};
use skillfile_lang::{Class, Failure, Map, Outcome, Status, limits};

use crate::document::Document;
use crate::gate::Permit;
use crate::{Runtime, to_json, unix_ms};

/// `${TRIGGER_TYPE}` of a run that somebody asked for.
pub(crate) const TRIGGER_TYPE: &str = "inline";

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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Door {
    /// The operator, whose own files are trusted.
    Cli,
    Mcp,
}

#[derive(Debug)]
pub struct Finished {
    /// `None` if nothing ran, or only a dry run.
    pub trace_id: Option<String>,
    pub outcome: Outcome,
    /// `outcome` as JSON, made once for both the journal and the reply.
    pub json: Arc<String>,
}

impl Finished {
    fn unrecorded(outcome: Outcome) -> Self {
        Self { trace_id: None, json: Arc::new(to_json(&outcome)), outcome }
    }
}

/// A skill that is about to run.
struct Admitted {
    loaded: Loaded,
    source: Arc<Document>,
    permit: Permit,
}

impl Runtime {
    /// Dropping the future stops the run: its commands are killed, and it is recorded as interrupted.
    pub async fn execute(&self, request: Request) -> Finished {
        let name = match &request.subject {
            Subject::Stored(name) => name,
            Subject::Source(source) => source.name().unwrap_or("(inline)"),
        };
        let admitted = match self.admit_run(name, &request) {
            Ok(admitted) => admitted,
            Err(failure) => return Finished::unrecorded(Outcome::refused(name, failure)),
        };
        let context = Context {
            started_ms: unix_ms(),
            trigger_type: TRIGGER_TYPE.into(),
            max_depth: (self.settings().max_recursion_depth as usize).min(limits::SKILL_NESTING),
            max_deadline: self.settings().max_deadline,
        };
        if request.mechanical {
            let host = dry::Dry { runtime: self, started: Instant::now() };
            return Finished::unrecorded(interpreter::run(&host, &admitted.loaded, &request.inputs, &context).await);
        }
        match live::Live::new(self, &admitted, &request, &context) {
            Ok(host) => host.finish(interpreter::run(&host, &admitted.loaded, &request.inputs, &context).await).await,
            Err(failure) => Finished::unrecorded(Outcome::refused(name, failure)),
        }
    }

    fn admit_run(&self, name: &str, request: &Request) -> Result<Admitted, Failure> {
        let Subject::Source(source) = &request.subject else {
            let (loaded, source) = self.runnable(name, request.mechanical)?;
            return Ok(Admitted { loaded, source, permit: Permit(Ok(())) });
        };
        let settings = self.settings();
        let permit = match request.door {
            Door::Mcp if settings.force_always_draft => Err("nobody has approved it".to_owned()),
            _ if !settings.force_always_draft && !settings.secured_mode => Ok(()),
            _ => self.clearance_by_own_name(source),
        };
        let loaded = Loaded { name: name.into(), program: source.program()?, author: None };
        Ok(Admitted { loaded, source: source.clone(), permit: Permit(permit) })
    }

    /// The approved text of a stored skill. A preview shows the newest text instead, unless the skill is disabled.
    fn runnable(&self, name: &str, preview: bool) -> Result<(Loaded, Arc<Document>), Failure> {
        let entry = self.skill(name)?;
        let source = if preview && entry.current.status() != Status::Disabled {
            entry.newest()
        } else {
            entry.refusal().map_or(Ok(&entry.current), Err)?
        };
        Ok((entry.loaded(source)?, source.clone()))
    }

    fn child(&self, name: &str, preview: bool) -> Result<(Loaded, Arc<Document>), Failure> {
        self.runnable(name, preview).map_err(|failure| match failure.class {
            Class::SkillNotFound => Failure { class: Class::MissingSkillReference, ..failure },
            Class::Lint => Failure { message: format!("in `{name}`, {}", failure.message), ..failure },
            _ => failure,
        })
    }
}

/// Fails if the deadline has passed.
fn check_deadline(started: Instant, deadline: Option<Deadline>) -> Result<(), Failure> {
    deadline.filter(|deadline| started.elapsed() >= deadline.at).map_or(Ok(()), |deadline| Err(deadline.exceeded()))
}
