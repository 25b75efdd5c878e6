//! Where one message ends and the next begins on a pipe.

use std::io;

use skillfile_config::Framing;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use crate::error::{ConnectorError, Result};
use crate::web::{MAX_MESSAGE_BYTES, oversized_message};

pub(super) fn frame(message: String, framing: Framing) -> Vec<u8> {
    match framing {
        Framing::Lsp => format!("Content-Length: {}\r\n\r\n{message}", message.len()).into_bytes(),
        Framing::Newline => {
            let mut bytes = message.into_bytes();
            // In JSON these can only be white space between tokens.
            bytes.retain(|byte| !matches!(byte, b'\n' | b'\r'));
            bytes.push(b'\n');
            bytes
        }
    }
}

/// Reads a message, or a line of noise, into the empty `message`. False at the end of the stream.
pub(super) async fn read_message<R>(reader: &mut R, framing: Framing, message: &mut Vec<u8>) -> Result<bool>
where
    R: AsyncBufRead + Unpin,
{
    read_line(reader, message).await?;
    if framing == Framing::Lsp
        && let Some(length) = content_length(message)
    {
        if length > MAX_MESSAGE_BYTES {
            return Err(oversized_message());
        }
        while !message.trim_ascii().is_empty() {
            message.clear();
            read_line(reader, message).await?;
        }
        message.clear();
        reader.take(length as u64).read_to_end(message).await.map_err(unreadable)?;
        return Ok(message.len() == length);
    }
    Ok(!message.is_empty())
}

async fn read_line<R: AsyncBufRead + Unpin>(reader: &mut R, line: &mut Vec<u8>) -> Result<()> {
    let length = reader.take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', line).await.map_err(unreadable)?;
    if length > MAX_MESSAGE_BYTES { Err(oversized_message()) } else { Ok(()) }
}

fn content_length(line: &[u8]) -> Option<usize> {
    String::from_utf8_lossy(line).to_ascii_lowercase().rsplit_once("content-length:")?.1.trim().parse().ok()
}

fn unreadable(error: io::Error) -> ConnectorError {
    ConnectorError::unknown(format!("cannot read from the server: {error}"))
}
