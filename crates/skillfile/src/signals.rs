//! SIGINT, SIGTERM and SIGHUP. They are caught only while there is something to stop in good order; at any other
//! time, such as in a write to a full pipe or at a second Ctrl-C, they end the process at once.

use std::future::poll_fn;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::task::Poll;

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::exit::{Exit, Result};

static ARE_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// Set by the handler itself, so it also knows of a signal that came while the executor was busy.
static LAST_CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// While it lives, the signals are caught. There is one at a time.
pub struct Signals(Vec<Signal>);

impl Signals {
    pub fn catch() -> Result<Self> {
        let is_first = !ARE_FATAL.swap(false, Ordering::SeqCst);
        let listen = |number| {
            if is_first {
                signal_hook::flag::register_conditional_default(number, ARE_FATAL.clone())?;
                signal_hook::flag::register_usize(number, LAST_CAUGHT.clone(), number as usize)?;
            }
            signal(SignalKind::from_raw(number))
        };
        let numbers = [SIGINT, SIGTERM].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP));
        let listeners: io::Result<_> = numbers.map(listen).collect();
        listeners.map(Self).map_err(|error| Exit::UNEXPECTED.because(format!("cannot listen for signals: {error}")))
    }

    pub async fn first(mut self) {
        poll_fn(|context| match self.0.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        })
        .await
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        ARE_FATAL.store(true, Ordering::SeqCst);
    }
}

/// Drops `work` at a signal, so that the commands and connectors that it has started do not outlive us.
pub async fn interruptible<T>(work: impl Future<Output = T>) -> Result<T> {
    let signals = Signals::catch()?;
    let result = tokio::select! {
        result = work => Some(result),
        () = signals.first() => None,
    };
    let caught = LAST_CAUGHT.load(Ordering::SeqCst) as i32;
    result.filter(|_| caught == 0).ok_or_else(|| Exit::signalled(caught).because("interrupted"))
}

/// A parent may leave SIGCHLD ignored, and the kernel would then throw away the exit status of every command.
pub fn keep_exit_statuses() -> io::Result<()> {
    if is_ignored(SIGCHLD) { signal_hook::flag::register(SIGCHLD, Arc::default()).map(drop) } else { Ok(()) }
}

#[expect(unsafe_code, reason = "no safe interface tells whether a signal is ignored")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
