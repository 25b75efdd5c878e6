//! The server's stdin. Sending never waits and is all or nothing, so a dropped call cannot leave half a message.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use skillfile_config::Framing;
use tokio::io::Interest;
use tokio::net::unix::pipe;
use tokio::sync::Notify;

use super::framing::frame;
use crate::web::MAX_MESSAGE_BYTES;

pub(super) struct Pipe {
    writer: pipe::Sender,
    backlogged: Notify,
}

impl Pipe {
    pub fn open() -> io::Result<(OwnedFd, Arc<Self>)> {
        let (writer, reader) = pipe::pipe()?;
        Ok((reader.into_blocking_fd()?, Arc::new(Self { writer, backlogged: Notify::new() })))
    }

    /// Calls `flush` whenever there is a backlog and room for it. Returns when nobody reads the pipe any more.
    pub async fn flush_until_broken(&self, flush: impl Fn() -> io::Result<()>) {
        let flushing = async {
            loop {
                self.backlogged.notified().await;
                while let Err(error) = self.writer.writable().await.and_then(|()| self.writer.try_io(&flush)) {
                    if error.kind() != io::ErrorKind::WouldBlock {
                        return;
                    }
                }
            }
        };
        tokio::select! {
            () = flushing => {}
            _ = self.writer.ready(Interest::ERROR) => {}
        }
    }
}

pub(super) struct Input {
    pipe: Option<Arc<Pipe>>,
    framing: Framing,
    backlog: VecDeque<u8>,
    bytes_written: u64,
}

impl Input {
    pub fn new(pipe: Arc<Pipe>, framing: Framing) -> Self {
        Self { pipe: Some(pipe), framing, backlog: VecDeque::new(), bytes_written: 0 }
    }

    /// Gives the position of the message's first byte in the stream.
    pub fn send(&mut self, message: String) -> u64 {
        let position = self.bytes_written + self.backlog.len() as u64;
        let framed = frame(message, self.framing);
        if self.backlog.is_empty() {
            self.backlog = framed.into();
            if self.flush().is_err()
                && let Some(pipe) = &self.pipe
            {
                pipe.backlogged.notify_one();
            }
        } else {
            self.backlog.extend(framed);
        }
        position
    }

    /// For answers to the server, which could otherwise fill our memory by asking without reading.
    pub fn send_unless_clogged(&mut self, message: String) {
        if self.backlog.len() < MAX_MESSAGE_BYTES {
            self.send(message);
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let writer = &self.pipe.as_ref().ok_or(io::ErrorKind::BrokenPipe)?.writer;
        while !self.backlog.is_empty() {
            let written = rustix::io::write(writer, self.backlog.as_slices().0)?;
            self.backlog.drain(..written);
            self.bytes_written += written as u64;
        }
        self.backlog = VecDeque::new();
        Ok(())
    }

    /// How much of the stream a dead server can have read: what is still in the pipe, it never saw.
    pub fn most_bytes_read(&self) -> u64 {
        let unread = self.pipe.as_ref().and_then(|pipe| rustix::io::ioctl_fionread(&pipe.writer).ok());
        self.bytes_written.saturating_sub(unread.unwrap_or(0))
    }

    pub fn close(&mut self) {
        self.pipe = None;
    }
}
