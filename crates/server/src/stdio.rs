//! MCP on standard input and output: a message a line, with any number of calls under way.

use std::collections::HashMap;
use std::io;

use skillfile_lang::Value;
use skillfile_runtime::Runtime;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::task::{AbortHandle, JoinSet};

use crate::mcp::{self, Envelope, Fault, Mcp, Reply};
use crate::{Mode, REQUEST_BYTES, ServeError};

/// At the end of the input, it answers the calls under way and returns. `stop` interrupts them.
pub async fn serve_stdio(runtime: Runtime, stop: impl Future<Output = ()>) -> Result<(), ServeError> {
    runtime.prepare_to_serve()?;
    let mut session = Session { mcp: Mcp { runtime, mode: Mode::Serve }, calls: JoinSet::new(), by_id: HashMap::new() };
    let ended = tokio::select! { ended = session.converse() => ended, () = stop => Ok(()) };
    session.calls.shutdown().await;
    ended
        .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(ServeError::Stdio(error)) })
}

struct Session {
    mcp: Mcp,
    calls: JoinSet<Option<Reply>>,
    /// The request and the handle of each task, for `notifications/cancelled`.
    by_id: HashMap<tokio::task::Id, (Value, AbortHandle)>,
}

impl Session {
    async fn converse(&mut self) -> io::Result<()> {
        let (mut input, mut output) =
            (Lines::new(BufReader::with_capacity(64 << 10, tokio::io::stdin())), tokio::io::stdout());
        let mut is_open = true;
        loop {
            let reply = tokio::select! {
                line = input.next(), if is_open => match line? {
                    Some(message) => message.map(|message| self.start(message)).err(),
                    None => {
                        is_open = false;
                        None
                    }
                },
                Some(ended) = self.calls.join_next_with_id() => {
                    let request = self.by_id.remove(&ended.as_ref().map_or_else(|error| error.id(), |(id, _)| *id));
                    match (ended, request) {
                        (Ok((_, reply)), _) => reply,
                        (Err(error), Some((id, _))) if error.is_panic() => Some(Fault::new(500, Fault::INTERNAL, "the call failed").reply(&id)),
                        (Err(_), _) => None,
                    }
                }
                else => return Ok(()),
            };
            if let Some(Reply { mut json, .. }) = reply {
                json.push(b'\n');
                output.write_all(&json).await?;
                output.flush().await?;
            }
        }
    }

    fn start(&mut self, message: Value) {
        if message.get("method").and_then(Value::as_str) == Some("notifications/cancelled") {
            let cancelled = message.get("params").and_then(|params| params.get("requestId"));
            return self.by_id.values().filter(|(id, _)| Some(id) == cancelled).for_each(|(_, call)| call.abort());
        }
        let (mcp, id) = (self.mcp.clone(), message.get("id").cloned().unwrap_or_default());
        let call = self.calls.spawn(async move { mcp.answer(&message, &Envelope::default()).await });
        self.by_id.insert(call.id(), (id, call));
    }
}

/// Reads messages. What it has read so far is kept here, so a read may be abandoned at any point.
struct Lines<R> {
    input: R,
    line: Vec<u8>,
    is_too_long: bool,
}

impl<R: AsyncBufRead + Unpin> Lines<R> {
    fn new(input: R) -> Self {
        Self { input, line: Vec::new(), is_too_long: false }
    }

    async fn next(&mut self) -> io::Result<Option<Result<Value, Reply>>> {
        loop {
            let room = (REQUEST_BYTES + 1).saturating_sub(self.line.len()) as u64;
            let read = (&mut self.input).take(room).read_until(b'\n', &mut self.line).await?;
            let line = std::mem::take(&mut self.line);
            if line.len() > REQUEST_BYTES && !line.ends_with(b"\n") {
                self.is_too_long = true;
            } else if std::mem::take(&mut self.is_too_long) {
                let message = format!("the message is over the limit of {} MiB", REQUEST_BYTES >> 20);
                return Ok(Some(Err(Fault::new(413, Fault::INVALID_REQUEST, message).reply(&Value::Null))));
            } else if !line.trim_ascii().is_empty() {
                return Ok(Some(mcp::parse(&line)));
            } else if read == 0 {
                return Ok(None);
            }
        }
    }
}
