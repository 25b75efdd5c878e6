//! The byte strings that give a secret away.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use memchr::memmem::Finder;

use super::CUT;

/// Fewer bytes than this turn up by chance.
const DISTINCTIVE: usize = 4;

pub(super) struct Needle {
    finder: Finder<'static>,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Anywhere,
    WholeWord,
    /// The digits that depend on the secret alone. The digit on either side may mix its bits with a neighbour's.
    Base64 {
        mixed_before: bool,
        mixed_after: bool,
    },
}

impl Needle {
    pub(super) fn all_for(value: &str) -> Vec<Self> {
        let short = value.len() < DISTINCTIVE;
        let plain = if short { Form::WholeWord } else { Form::Anywhere };
        // As it is, as a form sends it, and as it reads once line breaks of either kind are removed.
        let mut forms: Vec<_> = [value.to_owned(), value.replace(' ', "+"), value.replace(['\r', '\n'], "")]
            .map(|text| (text, plain))
            .into();
        for engine in [&STANDARD_NO_PAD, &URL_SAFE_NO_PAD] {
            if short {
                forms.push((engine.encode(value), Form::WholeWord));
                continue;
            }
            for offset in 0..3 {
                let mut digits = engine.encode([&vec![0; offset], value.as_bytes()].concat());
                let (first_bit, end_bit) = (offset * 8, (offset + value.len()) * 8);
                digits.truncate(end_bit / 6);
                digits.drain(..first_bit.div_ceil(6));
                forms.push((digits, Form::Base64 { mixed_before: offset != 0, mixed_after: end_bit % 6 != 0 }));
            }
        }
        forms.sort_by(|a, b| a.0.cmp(&b.0));
        forms.dedup();
        forms.into_iter().map(|(text, form)| Self { finder: Finder::new(&text).into_owned(), form }).collect()
    }

    /// Every occurrence, overlapping ones included.
    pub(super) fn spans<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let find_from = |from: usize| Some(from + self.finder.find(text.get(from..)?)?);
        let whole = std::iter::successors(find_from(0), move |at| find_from(at + 1));
        let spans = whole.map(|at| at..at + self.finder.needle().len()).chain(self.end_after_cut(text));
        spans.filter_map(|span| self.fit(text, span))
    }

    fn end_after_cut(&self, text: &[u8]) -> Option<Range<usize>> {
        let (rest, needle) = (text.strip_prefix(CUT)?, self.finder.needle());
        let length =
            (DISTINCTIVE..needle.len()).rfind(|&n| rest.get(..n).is_some_and(|start| needle.ends_with(start)))?;
        Some(CUT.len()..CUT.len() + length)
    }

    /// Rejects or widens an occurrence by what stands next to it.
    fn fit(&self, text: &[u8], span: Range<usize>) -> Option<Range<usize>> {
        let (before, after) = (span.start.checked_sub(1).and_then(|at| text.get(at)), text.get(span.end));
        match self.form {
            Form::Anywhere => Some(span),
            Form::WholeWord => (!before.into_iter().chain(after).any(u8::is_ascii_alphanumeric)).then_some(span),
            Form::Base64 { mixed_before, mixed_after } => {
                let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
                let start = span.start - usize::from(mixed_before && before.is_some_and(is_digit));
                let end = span.end + usize::from(mixed_after && after.is_some_and(is_digit));
                let padding = text.get(end..)?.iter().take(2).take_while(|byte| **byte == b'=').count();
                Some(start..end + padding)
            }
        }
    }
}
