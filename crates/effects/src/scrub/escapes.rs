//! Undoes escapes wherever they occur in a text, and maps places in the result back to the original.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) enum Escaping {
    Percent,
    Json,
    /// Line breaks, which stand for nothing.
    Wrapping,
}

/// An escape's place in the original and the bytes that it stands for.
struct Escape {
    source: Range<usize>,
    buffer: [u8; 4],
    length: usize,
}

/// For each escape, its place in the decoded text and its end in the original.
pub(super) struct Origins(Vec<(Range<usize>, usize)>);

impl Escaping {
    pub(super) const ALL: [Self; 3] = [Self::Percent, Self::Json, Self::Wrapping];

    /// Gives `None` if the text has no such escape.
    pub(super) fn decode(self, text: &[u8]) -> Option<Vec<u8>> {
        let mut escapes = self.escapes(text).peekable();
        escapes.peek()?;
        let (mut decoded, mut done) = (Vec::with_capacity(text.len()), 0);
        for escape in escapes {
            decoded.extend_from_slice(text.get(done..escape.source.start)?);
            decoded.extend_from_slice(escape.buffer.get(..escape.length)?);
            done = escape.source.end;
        }
        decoded.extend_from_slice(text.get(done..)?);
        Some(decoded)
    }

    pub(super) fn origins(self, text: &[u8]) -> Origins {
        let mut shrunk_by = 0;
        let places = self.escapes(text).map(|escape| {
            let start = escape.source.start - shrunk_by;
            shrunk_by += escape.source.len() - escape.length;
            (start..start + escape.length, escape.source.end)
        });
        Origins(places.collect())
    }

    fn escapes(self, text: &[u8]) -> impl Iterator<Item = Escape> {
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let rest = text.get(from..)?;
                let start = from
                    + match self {
                        Self::Percent => memchr::memchr(b'%', rest),
                        Self::Json => memchr::memchr(b'\\', rest),
                        Self::Wrapping => memchr::memchr2(b'\r', b'\n', rest),
                    }?;
                let escape = self.escape_at(text, start);
                from = escape.as_ref().map_or(start + 1, |escape| escape.source.end);
                if escape.is_some() {
                    return escape;
                }
            }
        })
    }

    fn escape_at(self, text: &[u8], start: usize) -> Option<Escape> {
        let (rest, mut buffer) = (text.get(start..)?, [0; 4]);
        let (width, length) = match self {
            Self::Percent => {
                buffer[0] = u8::try_from(hex(rest.get(1..3)?)?).ok()?;
                (3, 1)
            }
            Self::Json => json_escape(rest).map(|(width, meaning)| (width, meaning.encode_utf8(&mut buffer).len()))?,
            Self::Wrapping => (rest.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count(), 0),
        };
        Some(Escape { source: start..start + width, buffer, length })
    }
}

impl Origins {
    /// Line breaks at either edge stay outside the span.
    pub(super) fn of(&self, span: &Range<usize>) -> Range<usize> {
        let start = self.locate(span.start, self.0.partition_point(|(place, _)| place.end <= span.start));
        start..self.locate(span.end, self.0.partition_point(|(place, _)| place.start < span.end))
    }

    fn locate(&self, at: usize, escapes_before: usize) -> usize {
        let last = escapes_before.checked_sub(1).and_then(|index| self.0.get(index));
        last.map_or(at, |(place, source_end)| source_end + at.saturating_sub(place.end))
    }
}

fn json_escape(text: &[u8]) -> Option<(usize, char)> {
    let meaning = match text.get(1)? {
        b'u' => {
            let units = text.chunks_exact(6).map_while(|unit| hex(unit.strip_prefix(b"\\u")?));
            let meaning = char::decode_utf16(units).next()?.ok()?;
            return Some((6 * meaning.len_utf16(), meaning));
        }
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        itself @ (b'"' | b'\\' | b'/') => char::from(*itself),
        _ => return None,
    };
    Some((2, meaning))
}

fn hex(digits: &[u8]) -> Option<u16> {
    digits.iter().try_fold(0, |value, digit| Some(value << 4 | char::from(*digit).to_digit(16)? as u16))
}
