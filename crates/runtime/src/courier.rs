//! Takes the messages in the outbox to their webhooks, each agent's in turn, and hands out those in inboxes.

use std::sync::OnceLock;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use serde::Serialize;
use skillfile_config::Route;
use skillfile_connectors::{Undelivered, WebhookSender};
use skillfile_lang::Value;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::error::Result;
use crate::journal::outbox::{self, Attempt};
use crate::journal::{Durability, MessageRecord, MessageState};
use crate::{Runtime, unix_ms};

const AGENTS_AT_ONCE: usize = 16;
const LEASE_MS: i64 = WebhookSender::TIMEOUT.as_millis() as i64 + 2000;
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
const GIVE_UP_MS: i64 = 3 * 86_400_000;
const INBOX_PAGE_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Courier {
    sender: OnceLock<WebhookSender>,
    wake: Notify,
    /// The token tells the task to end once nothing is due.
    task: Mutex<Option<(JoinHandle<()>, CancellationToken)>>,
}

#[derive(Debug, Serialize)]
pub struct Inbox {
    pub messages: Vec<Value>,
    /// These included.
    pub unread: u32,
}

impl Runtime {
    /// Stands for the agent's webhook, whose URL is a secret.
    pub(crate) fn route_mark(&self, agent: &str) -> Option<String> {
        let Route::Webhook(to) = self.config().wiring.agents.to(agent)? else { return None };
        Some(crate::sha256(to.url.expose_secret())[..8].to_owned())
    }

    pub(crate) fn wake_courier(&self) {
        let courier = &self.0.courier;
        courier.task.lock().get_or_insert_with(|| {
            let (runtime, closing) = (self.clone(), CancellationToken::new());
            let token = closing.clone();
            (tokio::spawn(async move { runtime.carry_messages(&closing).await }), token)
        });
        courier.wake.notify_one();
    }

    /// Tries what is due for up to `patience`, and leaves the rest to a server. False if there never was a message.
    pub(crate) async fn dismiss_courier(&self, patience: Duration) -> bool {
        let Some((mut task, closing)) = self.0.courier.task.lock().take() else { return false };
        closing.cancel();
        if tokio::time::timeout(patience, &mut task).await.is_err() {
            task.abort();
        }
        self.roll().ring_servers();
        true
    }

    /// For a command that is about to end: tries to send, and gives what has become of the run's messages.
    pub async fn flush_messages(&self, run: &str) -> Result<Vec<MessageRecord>> {
        if !self.dismiss_courier(Duration::from_millis(LEASE_MS as u64)).await {
            return Ok(Vec::new());
        }
        self.journal()?.with(|connection| outbox::of_run(connection, run))
    }

    async fn carry_messages(&self, closing: &CancellationToken) {
        let (mut sending, mut busy) = (FuturesUnordered::new(), Vec::new());
        loop {
            let is_closing = closing.is_cancelled();
            let (left_out, room) = (busy.clone(), AGENTS_AT_ONCE - sending.len());
            // A command may have been given other settings than the process that posted a message.
            let runtime = self.clone();
            let may_send = move |agent: &str, route: Option<&str>| {
                runtime.is_server() || runtime.route_mark(agent).as_deref() == route
            };
            let take = move |it: &_| outbox::take_due(it, &left_out, may_send, room, unix_ms(), LEASE_MS);
            let taken = async { self.journal()?.transact(Durability::Written, 0, take).await };
            let (due, next_ms) = taken.await.unwrap_or_else(|_| (Vec::new(), Some(unix_ms() + 1000)));
            for attempt in due {
                busy.push(attempt.agent.clone());
                sending.push(self.send(attempt));
            }
            if is_closing && sending.is_empty() {
                return;
            }
            let pause = Duration::from_millis(next_ms.map_or(0, |next| next - unix_ms()).max(0) as u64);
            tokio::select! {
                Some((agent, has_arrived)) = sending.next() => {
                    // At the end, a receiver that is down gets no second try.
                    busy.retain(|it| *it != agent || (closing.is_cancelled() && !has_arrived));
                }
                () = tokio::time::sleep(pause.min(LONGEST_PAUSE)), if next_ms.is_some() => {}
                () = self.0.courier.wake.notified() => {}
                () = closing.cancelled(), if !is_closing => {}
            }
        }
    }

    async fn send(&self, Attempt { id, agent, created_ms, number, json }: Attempt) -> (String, bool) {
        let sent = match self.config().wiring.agents.to(&agent) {
            Some(Route::Webhook(to)) => {
                let sender = self.0.courier.sender.get_or_init(WebhookSender::default);
                sender.send(to, &id, &json, unix_ms() / 1000).await.map(|()| MessageState::Delivered)
            }
            Some(Route::Inbox) => Ok(MessageState::Unread),
            None => Err(Undelivered {
                cause: "the agent has no route any more".to_owned(),
                is_final: false,
                retry_after: None,
            }),
        };
        let now = unix_ms();
        let (state, due_ms, error) = match sent {
            Ok(state) => (state, now, None),
            Err(Undelivered { cause, is_final, retry_after }) => {
                let cause = self.gate().scrub(&cause).into_owned();
                if is_final || now - created_ms > GIVE_UP_MS {
                    tracing::error!(id, agent, cause, "a message is given up");
                    (MessageState::Failed, now, Some(cause))
                } else {
                    tracing::warn!(id, agent, attempt = number, cause, "a message will be sent again");
                    (MessageState::Pending, now + pause(number, retry_after).as_millis() as i64, Some(cause))
                }
            }
        };
        let has_arrived = error.is_none();
        let settle = move |it: &_| outbox::settle(it, &id, state, due_ms, error.as_deref());
        // If this fails, the message is sent again under the same id.
        let _ = async { self.journal()?.transact(Durability::Written, json.len(), settle).await }.await;
        (agent, has_arrived)
    }

    /// The oldest messages for an agent and its sessions. They stay until they are acknowledged.
    pub fn inbox(&self, agent: &str, limit: u32) -> Result<Inbox> {
        let read = self.journal()?.with(|connection| outbox::unread(connection, agent, limit, INBOX_PAGE_BYTES));
        read.map(|(messages, unread)| Inbox { messages, unread })
    }

    /// Gives how many of these were unread.
    pub async fn acknowledge(&self, agent: &str, ids: Vec<String>) -> Result<usize> {
        let agent = agent.to_owned();
        let each = move |it: &_| ids.iter().map(|id| outbox::acknowledge(it, &agent, id).map(usize::from)).sum();
        self.journal()?.transact(Durability::Synced, 0, each).await
    }
}

/// It doubles from a second, unless the receiver asks for longer.
fn pause(attempt: u32, retry_after: Option<Duration>) -> Duration {
    let doubled = Duration::from_secs(2u64.saturating_pow(attempt - 1)).min(LONGEST_PAUSE);
    doubled.max(retry_after.unwrap_or_default().min(Duration::from_hours(1)))
}
