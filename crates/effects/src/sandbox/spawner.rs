//! A confined thread, which ends when this handle is dropped.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, mpsc};

use tokio::sync::oneshot;

use super::layout::{Layout, Snapshot};
use super::scratch::Scratch;
use super::{Rules, kernel};

/// It is told why the thread is not confined, if it is not.
type Job = Box<dyn FnOnce(Option<&io::Error>) + Send>;

pub(super) struct Spawner {
    jobs: mpsc::Sender<Job>,
    snapshot: Snapshot,
    failure: Arc<OnceLock<io::Error>>,
}

impl Spawner {
    pub(super) fn start(
        layout: Layout,
        writable: Vec<PathBuf>,
        readable: Vec<PathBuf>,
        scratch: Option<Arc<Scratch>>,
        rules: Rules,
    ) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let spawner = Self { jobs, snapshot: layout.snapshot(&writable), failure: Arc::default() };
        let failure = spawner.failure.clone();
        std::thread::Builder::new().name("sandbox".into()).spawn(move || {
            let confined =
                kernel::confine(&layout, &writable, &readable, scratch.as_deref().map(Scratch::handle), &rules);
            drop(scratch);
            let failure = confined.err().map(|cause| failure.get_or_init(|| cause));
            queue.into_iter().for_each(|job| job(failure));
        })?;
        Ok(spawner)
    }

    pub(super) fn is_current(&self) -> bool {
        self.failure.get().is_none() && self.snapshot.is_current()
    }

    /// Work that nobody waits for any more is not started, and its result is dropped.
    pub(super) fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> oneshot::Receiver<io::Result<T>> {
        let (reply, receiver) = oneshot::channel();
        // If the thread has died, the receiver says so.
        let _ = self.jobs.send(Box::new(move |failure| match failure {
            _ if reply.is_closed() => {}
            Some(cause) => _ = reply.send(Err(io::Error::other(cause.to_string()))),
            None => _ = reply.send(Ok(work())),
        }));
        receiver
    }
}
