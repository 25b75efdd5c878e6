//! What a job asks of Python. A request waits here until the job's next step hands it over.

use std::collections::HashMap;

use parking_lot::Mutex;
use skillfile_lang::Value;
use tokio::sync::oneshot;

/// The error is the message of an exception.
pub type Answer = Result<Value, String>;
/// The request's number, its kind and its arguments.
pub type Letter = (u64, &'static str, Value);

#[derive(Default)]
pub struct Mailbox(Mutex<Letters>);

#[derive(Default)]
struct Letters {
    last: u64,
    unread: Vec<Letter>,
    open: HashMap<u64, oneshot::Sender<Answer>>,
}

/// Tells Python when nobody waits for an answer any more, as after a timeout.
struct Withdrawal<'a>(&'a Mailbox, u64);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        let mut letters = self.0.0.lock();
        if letters.open.remove(&self.1).is_some() {
            letters.unread.push((self.1, "withdraw", Value::Null));
        }
    }
}

impl Mailbox {
    pub async fn ask(&self, kind: &'static str, arguments: impl IntoIterator<Item = Value>) -> Answer {
        let (sender, receiver) = oneshot::channel();
        let _withdrawal = {
            let mut letters = self.0.lock();
            letters.last += 1;
            let number = letters.last;
            letters.open.insert(number, sender);
            letters.unread.push((number, kind, Value::list(arguments)));
            Withdrawal(self, number)
        };
        receiver.await.map_err(|error| error.to_string())?
    }

    /// A letter that needs no answer.
    pub fn tell(&self, kind: &'static str, arguments: impl IntoIterator<Item = Value>) {
        self.0.lock().unread.push((0, kind, Value::list(arguments)));
    }

    pub fn collect(&self) -> Vec<Letter> {
        std::mem::take(&mut self.0.lock().unread)
    }

    pub fn answer(&self, number: u64, answer: Answer) {
        let sender = self.0.lock().open.remove(&number);
        // The request may have been withdrawn meanwhile.
        let _ = sender.map(|sender| sender.send(answer));
    }
}
