//! The lifetime of a command's process group.

use std::io;
use std::process::{Child, ExitStatus};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

/// The group is only ever signalled while its leader is unreaped, for until then no other process can take its id.
pub(super) struct Group {
    leader: Option<Child>,
}

impl Group {
    pub(super) fn new(leader: Child) -> Self {
        Self { leader: Some(leader) }
    }

    /// If the leader has exited, kills what it left behind and reaps it.
    pub(super) fn finish_if_exited(&mut self) -> io::Result<Option<ExitStatus>> {
        let Some(leader) = &self.leader else { return Ok(None) };
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        if waitid(WaitId::Pid(Pid::from_child(leader)), peek)?.is_none() {
            return Ok(None);
        }
        self.kill().map(|mut leader| leader.wait()).transpose()
    }

    fn kill(&mut self) -> Option<Child> {
        let leader = self.leader.take()?;
        // This fails only if no member is left that may be signalled.
        let _ = kill_process_group(Pid::from_child(&leader), Signal::KILL);
        Some(leader)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let Some(mut leader) = self.kill() else { return };
        // The leader may have moved to another group.
        let _ = leader.kill();
        // Dying can take a while, and the async runtime may be gone by then.
        let _ = std::thread::Builder::new().name("reaper".into()).spawn(move || leader.wait());
    }
}
