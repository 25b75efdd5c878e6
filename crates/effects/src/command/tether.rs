//! Has the kernel kill a process group when this process dies, even by SIGKILL.

use std::io;
use std::os::fd::OwnedFd;

use rustix::process::Pid;

/// A pipe of which we hold both ends, each set to send SIGKILL to the group when the other closes. Unlike a parent
/// death signal it reaches grandchildren, and it needs no `fork`.
pub(super) struct Tether {
    _ends: [OwnedFd; 2],
}

impl Tether {
    pub(super) fn tie(group: Pid) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let ends = [reader.into(), writer.into()];
        #[cfg(target_os = "linux")]
        ends.iter().try_for_each(|end| arm(end, group))?;
        Ok(Self { _ends: ends })
    }
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "no safe interface sets the owner and the signal of a descriptor")]
fn arm(end: &OwnedFd, group: Pid) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    /// The `libc` crate lacks it.
    const F_SETSIG: libc::c_int = 10;
    let owner = -group.as_raw_nonzero().get();
    for (command, argument) in [(libc::F_SETOWN, owner), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)] {
        // SAFETY: the descriptor is open, and each of these commands takes a plain integer.
        if unsafe { libc::fcntl(end.as_raw_fd(), command, argument) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}
