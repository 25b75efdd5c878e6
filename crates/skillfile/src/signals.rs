//! SIGINT, SIGTERM and SIGHUP. They are caught only while there is something to stop in good order; at any other
//! time, such as in a write to a full pipe or at a second Ctrl-C, they end the process at once.

use std::future::poll_fn;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::task::Poll;

use libc::{SIGHUP, SIGINT, SIGTERM};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::exit::{Exit, Result};

static ARE_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// While it lives, the signals are caught. There is one at a time.
pub struct Signals(Vec<(i32, Signal)>);

impl Signals {
    pub fn catch() -> Result<Self> {
        let is_first = !ARE_FATAL.swap(false, Ordering::SeqCst);
        let listen = |number| {
            if is_first {
                signal_hook::flag::register_conditional_default(number, ARE_FATAL.clone())?;
            }
            Ok((number, signal(SignalKind::from_raw(number))?))
        };
        let numbers = [SIGINT, SIGTERM].into_iter().chain((!is_under_nohup()).then_some(SIGHUP));
        let listeners: io::Result<_> = numbers.map(listen).collect();
        listeners.map(Self).map_err(|error| Exit::UNEXPECTED.because(format!("cannot listen for signals: {error}")))
    }

    pub async fn first(mut self) -> i32 {
        poll_fn(|context| {
            let came = |(number, signal): &mut (i32, Signal)| signal.poll_recv(context).is_ready().then_some(*number);
            self.0.iter_mut().find_map(came).map_or(Poll::Pending, Poll::Ready)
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
    tokio::select! {
        result = work => Ok(result),
        number = signals.first() => Err(Exit::signalled(number).because("interrupted")),
    }
}

#[expect(unsafe_code, reason = "no safe interface tells whether a signal is ignored")]
fn is_under_nohup() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
