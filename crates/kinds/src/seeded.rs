//! How far each user has come in getting a skill's seeds.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use skillfile_lang::Text;
use tokio::sync::{Mutex as Turn, OwnedMutexGuard};

/// It holds for one storage. Its clones are the same one.
#[derive(Debug, Clone, Default)]
pub struct Seeded(Arc<Mutex<HashMap<Text, Arc<Turn<Progress>>>>>);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Progress {
    #[default]
    Unknown,
    /// A call that was cancelled or failed may have stored the first few.
    Begun,
    Done,
}

impl Seeded {
    /// Waits until no other call is seeding for `user`.
    pub(crate) async fn of(&self, user: &str) -> OwnedMutexGuard<Progress> {
        let turn = self.0.lock().entry(user.into()).or_default().clone();
        turn.lock_owned().await
    }
}
