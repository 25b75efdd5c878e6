//! A future that Python polls, and the bell that tells it when to.

use std::cell::RefCell;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use parking_lot::Mutex;
use pyo3::prelude::*;
use skillfile_lang::Value;
use skillfile_lang::body::Boxed;
use tokio::runtime::{Builder, Handle, Runtime};

use crate::convert::{Loose, to_python};
use crate::mailbox::Mailbox;
use crate::{refusal, release_if};

thread_local! {
    static POLLED: RefCell<Option<Arc<Mailbox>>> = const { RefCell::new(None) };
}

/// That of the job which this thread is polling.
pub fn current_mailbox() -> Option<Arc<Mailbox>> {
    POLLED.with_borrow(Clone::clone)
}

/// It keeps the sockets and timers. It is never stopped, and a forked child, which lacks its threads, starts another.
pub fn reactor(_gil: Python<'_>) -> PyResult<Handle> {
    // Locked only with the GIL, so no fork finds it locked.
    static STARTED: Mutex<Option<(u32, &Runtime)>> = Mutex::new(None);
    let mut started = STARTED.lock();
    let runtime = match *started {
        Some((process, runtime)) if process == std::process::id() => runtime,
        _ => Box::leak(Box::new(
            Builder::new_multi_thread().worker_threads(1).thread_name("skillfile").enable_all().build()?,
        )),
    };
    *started = Some((std::process::id(), runtime));
    Ok(runtime.handle().clone())
}

/// A socket that becomes readable when one of its jobs can go on.
#[pyclass(frozen, module = "skillfile._native")]
pub struct Bell(Arc<(UnixStream, UnixStream)>);

#[pymethods]
impl Bell {
    #[new]
    fn new() -> PyResult<Self> {
        let (heard, rung) = UnixStream::pair()?;
        heard.set_nonblocking(true).and_then(|()| rung.set_nonblocking(true))?;
        Ok(Self(Arc::new((heard, rung))))
    }

    fn fileno(&self) -> RawFd {
        self.0.0.as_raw_fd()
    }

    fn silence(&self) {
        // What is left makes it readable again.
        let _ = (&self.0.0).read(&mut [0; 4096]);
    }
}

#[derive(Default)]
struct Alarm {
    is_set: AtomicBool,
    bell: Mutex<Option<Arc<(UnixStream, UnixStream)>>>,
}

impl Alarm {
    fn ring(&self) {
        // A socket that is full is readable already.
        let _ = self.bell.lock().as_ref().map(|bell| (&bell.1).write(&[0]));
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        if !self.is_set.swap(true, Ordering::SeqCst) {
            self.ring();
        }
    }
}

enum State {
    Running(Boxed<'static, PyResult<Value>>),
    Done(PyResult<Value>),
    Closed,
}

/// What a step of a job takes.
pub enum Effort {
    Microseconds,
    Computation,
    Io(Handle),
}

#[pyclass(frozen, module = "skillfile._native")]
pub struct Job {
    state: Mutex<State>,
    mailbox: Arc<Mailbox>,
    alarm: Arc<Alarm>,
    effort: Effort,
}

impl Job {
    pub fn new<F>(effort: Effort, start: impl FnOnce(Arc<Mailbox>) -> F) -> Self
    where
        F: Future<Output = PyResult<Value>> + Send + 'static,
    {
        let mailbox = Arc::<Mailbox>::default();
        let state = Mutex::new(State::Running(Box::pin(start(mailbox.clone()))));
        Self { state, mailbox, alarm: Arc::default(), effort }
    }

    fn with_state<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut State) -> T + Send) -> T {
        release_if(py, !matches!(self.effort, Effort::Microseconds), || {
            let _entered = if let Effort::Io(reactor) = &self.effort { Some(reactor.enter()) } else { None };
            work(&mut self.state.lock())
        })
    }
}

type Request<'py> = (u64, &'static str, Bound<'py, PyAny>);

#[pymethods]
impl Job {
    /// Goes on as far as it can. It gives whether it is done, and what it has asked for meanwhile.
    fn step<'py>(&self, py: Python<'py>) -> PyResult<(bool, Vec<Request<'py>>)> {
        self.alarm.is_set.store(false, Ordering::SeqCst);
        let is_done = self.with_state(py, |state| {
            let State::Running(future) = state else { return true };
            POLLED.set(Some(self.mailbox.clone()));
            let polled = future.as_mut().poll(&mut Context::from_waker(&Waker::from(self.alarm.clone())));
            POLLED.set(None);
            let Poll::Ready(result) = polled else { return false };
            *state = State::Done(result);
            true
        });
        let letters = self.mailbox.collect().into_iter();
        let requests = letters.map(|(number, kind, arguments)| Ok((number, kind, to_python(py, &arguments)?)));
        Ok((is_done, requests.collect::<PyResult<_>>()?))
    }

    fn result<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let state = std::mem::replace(&mut *self.state.lock(), State::Closed);
        let State::Done(result) = state else { return Err(refusal("the job has no result")) };
        to_python(py, &result?)
    }

    fn answer(&self, number: u64, value: Loose) {
        self.mailbox.answer(number, Ok(value.0));
    }

    fn fail(&self, number: u64, message: Loose) {
        self.mailbox.answer(number, Err(message.0.to_text().into()));
    }

    fn listen(&self, bell: &Bell) {
        *self.alarm.bell.lock() = Some(bell.0.clone());
        if self.can_go_on() {
            self.alarm.ring();
        }
    }

    fn can_go_on(&self) -> bool {
        self.alarm.is_set.load(Ordering::SeqCst)
    }

    /// Stops it where it stands.
    fn close(&self, py: Python<'_>) {
        if matches!(*self.state.lock(), State::Running(_)) {
            self.with_state(py, |state| *state = State::Closed);
        }
    }
}
