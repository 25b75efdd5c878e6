//! Tells when a command's leader may have exited.

use std::io;

use rustix::process::Pid;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub(super) enum Exit {
    /// It wakes the waiting task itself. SIGCHLD goes by another thread, and wakes every command that is running.
    #[cfg(target_os = "linux")]
    Handle(tokio::net::unix::pipe::Receiver),
    Signal {
        signals: Signal,
        has_looked: bool,
    },
}

impl Exit {
    /// `leader` must not have been reaped.
    pub(super) fn of(#[cfg_attr(not(target_os = "linux"), expect(unused))] leader: Pid) -> io::Result<Self> {
        // Linux has such handles since 5.3.
        #[cfg(target_os = "linux")]
        if let Ok(handle) = rustix::process::pidfd_open(leader, rustix::process::PidfdFlags::empty()) {
            // It is only polled, never read, and becomes readable at the exit.
            return tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked(handle).map(Self::Handle);
        }
        signal(SignalKind::child()).map(|signals| Self::Signal { signals, has_looked: false })
    }

    pub(super) async fn hinted(&mut self) -> io::Result<()> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Handle(handle) => handle.readable().await?,
            // It may have exited before anybody listened.
            Self::Signal { has_looked: has_looked @ false, .. } => *has_looked = true,
            Self::Signal { signals, .. } => _ = signals.recv().await,
        }
        Ok(())
    }
}
