//! Server-sent events, with a bound on their size.

use std::collections::VecDeque;
use std::mem::take;
use std::time::Duration;

use reqwest::Response;

use crate::error::Result;
use crate::web::{MAX_MESSAGE_BYTES, network_error, oversized_message};

const DEFAULT_RETRY: Duration = Duration::from_secs(1);

pub(super) struct EventStream {
    response: Response,
    decoder: Decoder,
}

impl EventStream {
    pub fn new(response: Response) -> Self {
        Self { response, decoder: Decoder::default() }
    }

    /// The data of the next event, or `None` at the end of the stream.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        while self.decoder.ready.is_empty() {
            let Some(chunk) = self.response.chunk().await.map_err(network_error)? else { break };
            self.decoder.feed(&chunk)?;
        }
        Ok(self.decoder.ready.pop_front())
    }

    /// The id of the last whole event, and how long to wait before asking for those after it.
    pub fn resume_point(&self) -> Option<(Vec<u8>, Duration)> {
        Some((self.decoder.last_id.clone()?, self.decoder.retry.unwrap_or(DEFAULT_RETRY)))
    }

    pub fn continue_with(&mut self, response: Response) {
        self.response = response;
        self.decoder =
            Decoder { last_id: self.decoder.last_id.take(), retry: self.decoder.retry, ..Decoder::default() };
    }

    pub async fn drain(mut self) {
        while let Ok(Some(_)) = self.response.chunk().await {}
    }
}

#[derive(Default)]
struct Decoder {
    line: Vec<u8>,
    after_carriage_return: bool,
    data: Vec<u8>,
    id: Option<Vec<u8>>,
    last_id: Option<Vec<u8>>,
    retry: Option<Duration>,
    ready: VecDeque<Vec<u8>>,
}

impl Decoder {
    fn feed(&mut self, chunk: &[u8]) -> Result<()> {
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            if std::mem::replace(&mut self.after_carriage_return, piece.ends_with(b"\r")) && piece == b"\n" {
                continue;
            }
            if self.line.len() + self.data.len() + piece.len() > MAX_MESSAGE_BYTES {
                // Resuming would only fetch the same event again.
                self.last_id = None;
                return Err(oversized_message());
            }
            self.line.extend_from_slice(piece);
            if self.line.pop_if(|byte| matches!(byte, b'\r' | b'\n')).is_some() {
                self.end_line();
            }
        }
        Ok(())
    }

    fn end_line(&mut self) {
        let line = take(&mut self.line);
        let mut parts = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).splitn(2, |&byte| byte == b':');
        let (field, value) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default().trim_ascii());
        match field {
            b"data" => {
                self.data.extend_from_slice(value);
                self.data.push(b'\n');
            }
            b"id" => self.id = Some(value.to_vec()),
            b"retry" => self.retry = String::from_utf8_lossy(value).parse().ok().map(Duration::from_millis),
            _ if line.is_empty() => {
                self.last_id = self.id.take().or(self.last_id.take()).filter(|id| !id.is_empty());
                self.ready.push_back(take(&mut self.data));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_survive_any_line_end_and_any_chunking() {
        for end in ["\n", "\r\n", "\r"] {
            let stream =
                "\u{feff}data: {\"é\":\n: note\ndata:1}\nid: 7\nretry: 20\n\nid: 8\ndata: cut".replace('\n', end);
            for size in 1..=stream.len() {
                let mut decoder = Decoder::default();
                stream.as_bytes().chunks(size).for_each(|chunk| decoder.feed(chunk).unwrap());
                assert_eq!(decoder.ready, ["{\"é\":\n1}\n".as_bytes()]);
                assert_eq!(decoder.last_id.as_deref(), Some(&b"7"[..]));
                assert_eq!(decoder.retry, Some(Duration::from_millis(20)));
            }
        }
    }

    #[test]
    fn an_endless_event_is_refused() {
        let mut decoder = Decoder { data: vec![b'x'; MAX_MESSAGE_BYTES], ..Decoder::default() };
        assert!(decoder.feed(b"data: more").unwrap_err().to_string().contains("64 MiB"));
    }
}
