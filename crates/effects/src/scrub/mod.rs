//! Replaces secret values by their markers in whatever an effect returns.
//!
//! Encoders disagree on which characters to escape and how, so the text is decoded and searched again, in place of
//! listing the spellings of each secret. This guards against accidents. A skill that may use a secret can still
//! disguise it on purpose.

mod escapes;
mod needle;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use secrecy::{ExposeSecret, SecretString};

use escapes::Escaping;
use needle::Needle;

/// Opens a text whose beginning was cut off, and which may therefore start in the middle of a secret.
pub(crate) const CUT: &[u8] = "[…] ".as_bytes();

/// Enough for a URL or a JSON document inside a JSON string.
const ESCAPING_DEPTH: u8 = 2;

#[derive(Default)]
pub struct Scrubber {
    secrets: Vec<Secret>,
}

struct Secret {
    marker: String,
    needles: Vec<Needle>,
}

struct Hit<'a> {
    span: Range<usize>,
    marker: &'a str,
}

impl Scrubber {
    /// Takes pairs of marker and value. Blank values are ignored. A value of under four bytes is replaced only where it
    /// stands as a word of its own: replacing it inside words would shred the text and spell the value out.
    pub fn new(secrets: impl IntoIterator<Item = (String, SecretString)>) -> Self {
        let secrets = secrets.into_iter().filter_map(|(marker, value)| {
            let value = value.expose_secret().trim();
            (!value.is_empty()).then(|| Secret { marker, needles: Needle::all_for(value) })
        });
        Self { secrets: secrets.collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.scrub_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
        }
    }

    pub fn scrub_bytes<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let mut hits = if self.is_empty() { Vec::new() } else { self.find(text, ESCAPING_DEPTH) };
        if hits.is_empty() {
            return Cow::Borrowed(text);
        }
        // A marker stands for itself, so that a second scrubbing is harmless even if a value is the word `secret`.
        for Secret { marker, .. } in &self.secrets {
            hits.extend(memchr::memmem::find_iter(text, marker).map(|at| Hit { span: at..at + marker.len(), marker }));
        }
        hits.sort_by_key(|hit| (hit.span.start, Reverse(hit.span.end)));

        let mut scrubbed = Vec::with_capacity(text.len());
        let (mut done, mut last_marker) = (0, "");
        for Hit { span, marker } in hits {
            let overlaps = span.start < done;
            if !(overlaps && (span.end <= done || marker == last_marker)) {
                scrubbed.extend_from_slice(text.get(done..span.start).unwrap_or_default());
                scrubbed.extend_from_slice(marker.as_bytes());
                last_marker = marker;
            }
            done = done.max(span.end);
        }
        scrubbed.extend_from_slice(text.get(done..).unwrap_or_default());
        Cow::Owned(scrubbed)
    }

    fn find(&self, text: &[u8], depth: u8) -> Vec<Hit<'_>> {
        let mut hits = Vec::new();
        for Secret { marker, needles } in &self.secrets {
            hits.extend(needles.iter().flat_map(|needle| needle.spans(text)).map(|span| Hit { span, marker }));
        }
        let Some(depth) = depth.checked_sub(1) else { return hits };
        for escaping in Escaping::ALL {
            let Some(decoded) = escaping.decode(text) else { continue };
            let mut inner = self.find(&decoded, depth);
            if !inner.is_empty() {
                let origins = escaping.origins(text);
                inner.iter_mut().for_each(|hit| hit.span = origins.of(&hit.span));
                hits.append(&mut inner);
            }
        }
        hits
    }
}
