//! Hears a channel's notifications, over a connection that is made again whenever it is lost.

use std::time::Duration;

use tokio::sync::mpsc;
use tokio_postgres::AsyncMessage;

use super::{Fault, Server};

const RETRY: Duration = Duration::from_millis(250);
/// A notification only says "look", so those that nobody has taken need not pile up.
const BACKLOG: usize = 64;

/// It gives each payload, and an empty one whenever some may have been missed.
pub type Listener = mpsc::Receiver<String>;

impl Server {
    pub fn listen(&self, channel: &str) -> Listener {
        let (sender, listener) = mpsc::channel(BACKLOG);
        let (server, command) = (self.clone(), format!("LISTEN \"{channel}\""));
        self.0.carrier.spawn(async move {
            let hear = async {
                loop {
                    let _ = server.note(server.hear(&command, &sender).await);
                    tokio::time::sleep(RETRY).await;
                }
            };
            tokio::select! { () = sender.closed() => {}, _ = hear => {} }
        });
        listener
    }

    /// Until the connection is lost.
    async fn hear(&self, command: &str, sender: &mpsc::Sender<String>) -> Result<(), Fault> {
        let (client, mut traffic) = self.0.config.connect(self.0.tls.clone()).await?;
        let subscribe = async {
            client.batch_execute(command).await?;
            let _ = (self.note(Ok(())), sender.try_send(String::new()));
            std::future::pending().await
        };
        let pass_on = async {
            while let Some(message) = std::future::poll_fn(|context| traffic.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message? {
                    let _ = sender.try_send(notification.payload().to_owned());
                }
            }
            Err(Fault { message: "the connection was closed".to_owned(), code: None })
        };
        tokio::select! { lost = subscribe => lost, lost = pass_on => lost }
    }
}
