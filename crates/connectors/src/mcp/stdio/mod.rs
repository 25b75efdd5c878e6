//! A server in a child process. Callers write to it directly; one task reads its replies.

mod framing;
mod input;
mod process;
mod tail;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::{Notify, SetOnce, oneshot};
use tokio::time::{Instant, timeout_at};

use self::input::Input;
use self::process::ProcessGroup;
use self::tail::Tail;
use super::message::{Incoming, LIST_TOOLS, Request};
use crate::error::{ConnectorError, Fate, Result};

/// How long a server has to show that it still answers, after a call to it was abandoned.
const PROBE_TIMEOUT: Duration = Duration::from_millis(750);

pub(super) struct StdioLink {
    state: Mutex<State>,
    tail: Mutex<Tail>,
    tool_changes: AtomicU64,
    /// The probe was answered, or never will be.
    probe_settled: Notify,
    stop: Notify,
    ended: SetOnce<()>,
}

struct State {
    phase: Phase,
    input: Input,
    group: ProcessGroup,
    waiting: HashMap<u64, Waiter>,
    probe: Option<Probe>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Open,
    /// Busy or hung: it gets no new calls, and is killed when nobody waits for it.
    Retired,
    /// It broke a pipe or exited.
    Failed,
    /// We are ending it, so its calls must not start a successor.
    Stopped,
}

struct Waiter {
    /// Where the request begins among all the bytes for the server.
    position: u64,
    reply: oneshot::Sender<Result<Box<RawValue>>>,
}

#[derive(Clone, Copy)]
struct Probe {
    id: u64,
    deadline: Instant,
}

impl State {
    fn take_waiter(&mut self, id: u64) -> Option<Waiter> {
        let waiter = self.waiting.remove(&id);
        self.kill_if_spent();
        waiter
    }

    fn kill_if_spent(&mut self) {
        if self.phase == Phase::Retired && self.waiting.is_empty() {
            self.group.kill();
        }
    }

    fn leave_open(&mut self, phase: Phase) {
        if self.phase == Phase::Open {
            self.phase = phase;
        }
    }

    /// The fate of a request that the server has not seen.
    fn unseen(&self) -> Fate {
        if self.phase == Phase::Stopped { Fate::Unsent } else { Fate::SessionLost }
    }
}

impl StdioLink {
    pub async fn exchange(&self, request: &Request<'_>) -> Result<Box<RawValue>> {
        self.await_probe().await;
        let message = request.encode();
        let (reply, receiver) = oneshot::channel();
        let turned_away = {
            let mut state = self.state.lock();
            if state.phase == Phase::Open {
                let position = state.input.send(message);
                state.waiting.insert(request.id, Waiter { position, reply });
                None
            } else {
                Some(state.unseen())
            }
        };
        if let Some(fate) = turned_away {
            return Err(ConnectorError::new(fate, format!("the server stopped answering{}", self.last_words())));
        }
        receiver.await.unwrap_or_else(|_| Err(ConnectorError::unknown("the server was stopped")))
    }

    /// Holds a new call back from a server that may be hung. The verdict waits for such a call,
    /// so a server that is only busy survives if nobody needs it meanwhile.
    async fn await_probe(&self) {
        let settled = self.probe_settled.notified();
        let Some(probe) = self.state.lock().probe else { return };
        if timeout_at(probe.deadline, settled).await.is_err() {
            let mut state = self.state.lock();
            if state.probe.is_some_and(|current| current.id == probe.id) {
                state.leave_open(Phase::Retired);
                state.kill_if_spent();
            }
        }
    }

    pub fn notify(&self, notification: String) {
        self.state.lock().input.send(notification);
    }

    pub fn abandon(&self, request: &Request<'_>) {
        let mut state = self.state.lock();
        if state.take_waiter(request.id).is_none() {
            return;
        }
        state.input.send(request.cancellation());
        if state.probe.is_none() {
            // Unlike `ping`, this exists in every revision and in every server that has tools.
            let probe = Request::new(request.protocol, LIST_TOOLS, String::new());
            state.input.send(probe.encode());
            state.probe = Some(Probe { id: probe.id, deadline: Instant::now() + PROBE_TIMEOUT });
        }
    }

    fn receive(&self, message: &[u8]) {
        // A banner without a line end runs into the first message.
        let start = message.iter().position(|&byte| byte == b'{').unwrap_or(0);
        match Incoming::parse(message.get(start..).unwrap_or_default()) {
            Incoming::Reply { id: Some(id), outcome } => self.deliver(id, outcome),
            Incoming::Question { answer } => self.state.lock().input.send_unless_clogged(answer),
            Incoming::ToolsChanged => _ = self.tool_changes.fetch_add(1, Ordering::Relaxed),
            Incoming::OtherNotification => {}
            Incoming::Reply { id: None, .. } | Incoming::Noise => self.tail.lock().push(message),
        }
    }

    fn deliver(&self, id: u64, outcome: Result<Box<RawValue>>) {
        let mut state = self.state.lock();
        if state.probe.take_if(|probe| probe.id == id).is_some() {
            self.probe_settled.notify_waiters();
        } else if let Some(waiter) = state.take_waiter(id) {
            drop(state);
            _ = waiter.reply.send(outcome);
        }
    }

    /// Kills what is left of the server and fails the calls in flight.
    fn finish(&self, cause: &str) {
        let message = format!("{cause}{}", self.last_words());
        let mut state = self.state.lock();
        state.leave_open(Phase::Failed);
        state.group.kill();
        let (bytes_read, unseen) = (state.input.most_bytes_read(), state.unseen());
        state.input.close();
        state.probe = None;
        for (_, waiter) in state.waiting.drain() {
            let fate = if waiter.position < bytes_read { Fate::Unknown } else { unseen.clone() };
            _ = waiter.reply.send(Err(ConnectorError::new(fate, &message)));
        }
        self.probe_settled.notify_waiters();
        _ = self.ended.set(());
    }

    pub async fn close(&self) {
        self.state.lock().phase = Phase::Stopped;
        self.stop.notify_one();
        self.ended.wait().await;
    }

    pub fn abort(&self) {
        let mut state = self.state.lock();
        state.phase = Phase::Stopped;
        state.group.kill();
    }

    pub fn is_open(&self) -> bool {
        self.state.lock().phase == Phase::Open
    }

    pub fn has_ended(&self) -> bool {
        self.ended.initialized()
    }

    pub fn tool_changes(&self) -> u64 {
        self.tool_changes.load(Ordering::Relaxed)
    }

    pub fn last_words(&self) -> String {
        self.tail.lock().quote()
    }
}
