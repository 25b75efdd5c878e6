//! Collects what a command writes.

use std::io::{self, PipeWriter, Read};

use rustix::fs::{OFlags, fcntl_setfl};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;

use crate::scrub::CUT;

pub(super) const STDERR_TAIL: usize = 4096;
const READ_SIZE: usize = 16 * 1024;

pub(super) struct Pipe {
    /// `None` once every writer has closed its end.
    receiver: Option<Receiver>,
    pub(super) bytes: Vec<u8>,
}

impl Pipe {
    pub(super) fn new() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        fcntl_setfl(&reader, OFlags::NONBLOCK)?;
        let receiver = Some(Receiver::from_owned_fd_unchecked(reader.into())?);
        Ok((Self { receiver, bytes: Vec::new() }, writer))
    }

    pub(super) fn is_open(&self) -> bool {
        self.receiver.is_some()
    }

    /// Waits for more bytes or for the end. Nothing is lost if the future is dropped.
    pub(super) async fn read(&mut self) -> io::Result<()> {
        let Some(receiver) = &mut self.receiver else { return Ok(()) };
        self.bytes.reserve(READ_SIZE);
        if receiver.read_buf(&mut self.bytes).await? == 0 {
            self.receiver = None;
        }
        Ok(())
    }

    /// Takes what is in the pipe now and closes it, however much a surviving writer has yet to say.
    pub(super) fn read_pending(&mut self) -> io::Result<()> {
        if let Some(receiver) = self.receiver.take() {
            let reader = io::PipeReader::from(receiver.into_nonblocking_fd()?);
            let pending = rustix::io::ioctl_fionread(&reader)?;
            reader.take(pending).read_to_end(&mut self.bytes)?;
        }
        self.bytes.shrink_to_fit();
        Ok(())
    }
}

/// Starts an overlong tail at a line, or else at a word, so that the cut splits no token and no escape.
pub(super) fn mark_cut(tail: Vec<u8>) -> Vec<u8> {
    if tail.len() <= STDERR_TAIL {
        return tail;
    }
    let text = tail.trim_ascii_end();
    let gap = memchr::memchr(b'\n', text).or_else(|| text.iter().position(u8::is_ascii_whitespace));
    [CUT, gap.and_then(|gap| tail.get(gap + 1..)).unwrap_or_default()].concat()
}
