//! Tasks. The journal has those that have run; the rest, and those under way, are kept here.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use skillfile_kinds::routing::Routed;
use skillfile_lang::suggest::excerpt;
use skillfile_runtime::{Door, Error, Runtime, unix_ms};
use tokio::sync::watch;

use super::message::{Message, invalid};
use super::plan::{self, Next};
use super::report::{Report, State, Thread};
use super::{Call, NO_TASK, NOT_CANCELABLE, UNSUPPORTED, fault};
use crate::mcp::Fault;

const KEPT: usize = 1024;
/// At a run that a worker has taken up, after a restart or a `confirm`.
const LOOK_EVERY: Duration = Duration::from_millis(50);

pub(crate) struct Tasks {
    runtime: Runtime,
    kept: Mutex<HashMap<String, Kept>>,
    /// Held from the look for a task to its start, so that two copies of a message start one.
    admission: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
struct Kept {
    caller: Option<String>,
    report: Report,
    stage: Stage,
}

#[derive(Clone)]
enum Stage {
    /// Sending stops the work, and the channel closes when that has ended.
    Working(watch::Sender<()>),
    Asking(Box<Routed>),
    /// It has ended without a record, or its record is all there is.
    Idle,
}

/// Where work has left a task, unless the journal says that.
type Unrecorded = Option<(State, Option<String>, Stage)>;

fn no_task(id: &str) -> Fault {
    fault(NO_TASK, format!("there is no task `{}`", excerpt(id)))
}

fn ended(state: State, reason: impl ToString) -> Unrecorded {
    Some((state, Some(reason.to_string()), Stage::Idle))
}

fn cancelled() -> Unrecorded {
    ended(State::Canceled, "the task was cancelled")
}

impl Tasks {
    pub(crate) fn new(runtime: Runtime) -> Arc<Self> {
        Arc::new(Self { runtime, kept: Mutex::default(), admission: <_>::default() })
    }

    pub(super) async fn send(self: &Arc<Self>, message: Message, call: Call) -> Result<Report, Fault> {
        let (id, waits, caller) = (message.task(call.caller.as_deref()), message.waits, call.caller.clone());
        self.admit(&id, message, call).await?;
        loop {
            let task = self.find(&id, caller.as_deref()).await?.ok_or_else(|| no_task(&id))?;
            match task.stage {
                _ if !waits || task.report.state != State::Working => return Ok(task.report),
                Stage::Working(work) => work.closed().await,
                _ => tokio::time::sleep(LOOK_EVERY).await,
            }
        }
    }

    pub(super) async fn get(&self, id: &str, caller: Option<&str>) -> Result<Report, Fault> {
        Ok(self.find(id, caller).await?.ok_or_else(|| no_task(id))?.report)
    }

    pub(super) async fn cancel(&self, id: &str, caller: Option<&str>) -> Result<Report, Fault> {
        let by = caller.map_or_else(|| "a2a".to_owned(), |caller| format!("a2a:{caller}"));
        loop {
            let admission = self.admission.lock().await;
            let task = self.find(id, caller).await?.ok_or_else(|| no_task(id))?;
            match (task.report.state, task.stage) {
                (State::Canceled, _) => return Ok(task.report),
                (state, _) if state.is_final() => {
                    return Err(fault(NOT_CANCELABLE, format!("the task has already ended, as {}", state.as_str())));
                }
                (_, Stage::Asking(_)) => self.settle(id, cancelled()),
                (_, stage) => {
                    drop(admission);
                    match self.runtime.cancel(id, Some(&by)).await {
                        Ok(run) if !run.status.has_ended() => {
                            return Err(fault(NOT_CANCELABLE, "the run has been told to stop, and has not yet"));
                        }
                        Err(error @ Error::Storage(_)) => return Err(error.into()),
                        // A run is not on record before its first effect.
                        Err(Error::NotFound(_)) if let Stage::Working(work) = &stage => work.send_replace(()),
                        _ => {}
                    }
                    if let Stage::Working(work) = stage {
                        work.closed().await;
                    }
                }
            }
        }
    }

    /// Another caller's task, and a run that came by another door, do not exist.
    async fn find(&self, id: &str, caller: Option<&str>) -> Result<Option<Kept>, Fault> {
        // In this order, since a task leaves memory only after it has reached the journal.
        let mut task = self.kept.lock().get(id).cloned();
        if task.is_none() {
            let id = id.to_owned();
            let run = self.runtime.blocking(move |runtime| runtime.find_run(&id, false)).await?;
            task = run.filter(|run| run.door == Door::A2a).map(|run| Kept {
                caller: run.identity.caller.clone(),
                report: run.into(),
                stage: Stage::Idle,
            });
        }
        Ok(task.filter(|task| task.caller.as_deref() == caller))
    }

    /// Starts work on a message, unless that has come before.
    async fn admit(self: &Arc<Self>, id: &str, message: Message, call: Call) -> Result<(), Fault> {
        let _admission = self.admission.lock().await;
        let (digest, context_id) = (message.digest.clone(), message.context_id.clone());
        let (mut thread, asked) = match (self.find(id, call.caller.as_deref()).await?, &message.task_id) {
            (None, Some(_)) => return Err(no_task(id)),
            (None, None) => {
                let context_id = context_id.unwrap_or_else(|| id.to_owned());
                (Thread { context_id, digests: [digest.clone(), String::new()] }, None)
            }
            (Some(task), _) if task.report.thread.digests.contains(&digest) => return Ok(()),
            (Some(_), None) => return Err(invalid("this `messageId` has been used for another message")),
            (Some(task), _) if context_id.is_some_and(|it| it != task.report.thread.context_id) => {
                return Err(invalid("`contextId` is not that of the task"));
            }
            (Some(Kept { report, stage: Stage::Asking(asked), .. }), _) => (report.thread, Some(*asked)),
            (Some(task), _) => {
                let state = task.report.state.as_str();
                return Err(fault(UNSUPPORTED, format!("the task is {state}, and takes no further message")));
            }
        };
        thread.digests[1] = digest;
        let (Call { caller, mut interrupt, .. }, (work, mut stop)) = (call, watch::channel(()));
        let (tasks, id) = (self.clone(), id.to_owned());
        let report = Report {
            id: id.clone(),
            thread: thread.clone(),
            state: State::Working,
            reason: None,
            outcome: None,
            at_ms: unix_ms(),
        };
        self.keep(Kept { caller: caller.clone(), report, stage: Stage::Working(work) })?;
        let mut working = tokio::spawn(work_on(self.runtime.clone(), id.clone(), thread, message, asked, caller));
        tokio::spawn(async move {
            let if_stopped = tokio::select! {
                done = &mut working => return tasks.settle(&id, done.unwrap_or_else(|it| ended(State::Failed, it))),
                Ok(()) = stop.changed() => cancelled(),
                _ = interrupt.wait_for(|it| *it) => ended(State::Failed, "the server has stopped"),
            };
            working.abort();
            tasks.settle(&id, working.await.unwrap_or(if_stopped));
        });
        Ok(())
    }

    /// The oldest that is not under way makes room.
    fn keep(&self, task: Kept) -> Result<(), Fault> {
        let mut kept = self.kept.lock();
        if kept.len() >= KEPT && !kept.contains_key(&task.report.id) {
            let idle = kept.values().filter(|task| task.report.state != State::Working);
            let oldest = idle.min_by_key(|task| task.report.at_ms).map(|task| task.report.id.clone());
            let busy = || Fault::new(429, Fault::INTERNAL, format!("{KEPT} tasks are under way; try again later"));
            kept.remove(&oldest.ok_or_else(busy)?);
        }
        kept.insert(task.report.id.clone(), task);
        Ok(())
    }

    fn settle(&self, id: &str, unrecorded: Unrecorded) {
        let mut kept = self.kept.lock();
        if let (Some(mut task), Some(standing)) = (kept.remove(id), unrecorded) {
            (task.report.state, task.report.reason, task.stage) = standing;
            task.report.at_ms = unix_ms();
            kept.insert(id.to_owned(), task);
        }
    }
}

async fn work_on(
    runtime: Runtime,
    id: String,
    thread: Thread,
    message: Message,
    asked: Option<Routed>,
    caller: Option<String>,
) -> Unrecorded {
    let next = match asked {
        None => plan::first(&runtime, message, caller).await,
        Some(asked) => plan::further(&runtime, asked, message, caller).await,
    };
    match next {
        Ok(Next::Run(request)) => {
            let finished = runtime.execute_as(id, request, thread.context()).await;
            finished.trace_id.is_none().then(|| (State::Failed, State::of(&finished.outcome).1, Stage::Idle))
        }
        Ok(Next::Ask(routed, question)) => Some((State::InputRequired, Some(question), Stage::Asking(routed))),
        Ok(Next::Reject(reason)) => ended(State::Rejected, reason),
        Err(error) => ended(State::Failed, error),
    }
}
