//! Confines commands with Landlock.
//!
//! A process inherits the restrictions of the thread that starts it. So each set of rules has a thread that has
//! restricted itself once, and a command costs only the hand-over to it.

#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod kernel;
mod layout;
mod scratch;
mod spawner;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use kernel::support;
use layout::Layout;
use scratch::Scratch;
pub(crate) use scratch::Temporary;
use spawner::Spawner;

/// How much this system can enforce. Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    None,
    /// Files, except that any can be truncated.
    MostOfFiles,
    Files,
    Tcp,
    Udp,
}

/// How one program's confinement differs from the usual.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Rules {
    pub also_writes: Vec<PathBuf>,
    /// Landlock cannot let a directory be listed without all those beneath it, the protected ones included.
    pub lists_everywhere: bool,
    pub is_offline: bool,
}

pub struct Sandbox {
    protected: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    programs: BTreeMap<String, Rules>,
    temporary_base: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    scratch: Option<Arc<Scratch>>,
    spawners: HashMap<Rules, Spawner>,
}

/// Why commands cannot write everywhere under a path that is listed for them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Missing,
    Protected,
    /// Nothing can be made or removed directly in it.
    AboveProtected,
    /// It is reached through a link that a command could point anywhere.
    MovableLink,
}

impl Sandbox {
    /// A protected path covers the files that SQLite keeps beside it. No path need exist.
    pub fn new(
        protected: Vec<PathBuf>,
        writable: Vec<PathBuf>,
        programs: BTreeMap<String, Rules>,
        temporary_base: PathBuf,
    ) -> Self {
        Self { protected, writable, programs, temporary_base, state: Mutex::default() }
    }

    /// The listed paths that do not work as one would expect.
    pub fn obstacles(&self) -> Vec<(&Path, Obstacle)> {
        let layout = self.layout();
        self.every_writable().filter_map(|path| Some((path.as_path(), layout.obstacle(path)?))).collect()
    }

    /// Removes the temporary directories, and ends the threads.
    pub fn close(&self) {
        if let Some(scratch) = std::mem::take(&mut *self.state.lock()).scratch {
            scratch.remove();
        }
    }

    /// Does `work` on a thread that is confined as `program` must be.
    pub(crate) async fn confined<T: Send + 'static>(
        &self,
        program: &str,
        also_reads: Vec<PathBuf>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        let rules = self.programs.get(program).cloned().unwrap_or_default();
        let reply = {
            let State { scratch, spawners } = &mut *self.state.lock();
            // A rule holds for an inode, and an editor replaces a script's, so such a thread is used once.
            let is_shared = also_reads.is_empty();
            match spawners.get(&rules).filter(|spawner| is_shared && spawner.is_current()) {
                Some(spawner) => spawner.submit(work),
                None => {
                    let writable = [self.writable.as_slice(), &rules.also_writes].concat();
                    let spawner = Spawner::start(self.layout(), writable, also_reads, scratch.clone(), rules.clone())?;
                    let reply = spawner.submit(work);
                    spawners.extend(is_shared.then_some((rules, spawner)));
                    reply
                }
            }
        };
        reply.await.map_err(io::Error::other)?
    }

    /// A new directory that commands may write in.
    pub(crate) fn temporary(&self) -> io::Result<Temporary> {
        let mut state = self.state.lock();
        if let Some(made) = state.scratch.as_ref().and_then(|scratch| scratch.temporary().ok()) {
            return Ok(made);
        }
        // There is none yet, or something has cleaned it away.
        let is_protected = self.layout().obstacle(&self.temporary_base) == Some(Obstacle::Protected);
        let scratch = Scratch::new(if is_protected { Path::new("/tmp") } else { &self.temporary_base })?;
        let made = scratch.temporary()?;
        *state = State { scratch: Some(Arc::new(scratch)), spawners: HashMap::new() };
        Ok(made)
    }

    /// Makes a temporary directory and confines a thread, as the first command would.
    pub async fn try_out(&self) -> io::Result<()> {
        let base = self.temporary_base.display();
        self.temporary().map_err(|cause| io::Error::other(format!("commands get no TMPDIR in {base}: {cause}")))?;
        self.confined("", Vec::new(), || ()).await
    }

    fn every_writable(&self) -> impl Iterator<Item = &PathBuf> {
        self.writable.iter().chain(self.programs.values().flat_map(|rules| &rules.also_writes))
    }

    fn layout(&self) -> Layout {
        Layout::new(&self.protected, self.every_writable())
    }
}
