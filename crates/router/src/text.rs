//! Folds text and splits it into tokens that remember where they came from.

use std::num::NonZeroU8;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A run of letters and digits in a script that uses spaces.
    Word,
    /// One character of a script that does not.
    Glyph,
    /// One character of punctuation, or a symbol.
    Mark,
}

/// What stands between a token and the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    None,
    Hyphen,
    Underscore,
    Space,
    Line,
}

#[derive(Clone, Debug)]
pub struct Token {
    /// A hash of the folded form.
    pub id: u64,
    pub kind: Kind,
    pub gap: Gap,
    pub source: Range<usize>,
    folded: Range<usize>,
}

impl Token {
    pub fn is_spaced(&self) -> bool {
        matches!(self.gap, Gap::Space | Gap::Line)
    }
}

#[derive(Default)]
pub struct Text<'a> {
    pub source: &'a str,
    pub tokens: Vec<Token>,
    folded: String,
}

impl<'a> Text<'a> {
    pub fn new(source: &'a str) -> Self {
        let room = source.len().min(256);
        let mut text = Self { source, tokens: Vec::with_capacity(room / 3 + 1), folded: String::with_capacity(room) };
        text.read(source);
        text
    }

    /// Replaces the content and keeps the buffers.
    pub fn read(&mut self, source: &'a str) {
        self.source = source;
        self.tokens.clear();
        self.folded.clear();
        let mut gap = Gap::Space;
        let mut at = 0;
        while let Some(byte) = source.as_bytes().get(at) {
            at += match byte {
                b' ' if gap != Gap::Line => {
                    gap = Gap::Space;
                    1
                }
                _ => self.take_word(at, &mut gap).unwrap_or_else(|| self.take_character(at, &mut gap)),
            };
        }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// The folded form of a token, or "" past either end.
    pub fn word(&self, at: usize) -> &str {
        self.tokens.get(at).and_then(|token| self.folded.get(token.folded.clone())).unwrap_or_default()
    }

    pub fn is(&self, at: usize, kind: Kind) -> bool {
        self.tokens.get(at).is_some_and(|token| token.kind == kind)
    }

    /// The tokens as they were typed.
    pub fn typed(&self, span: Range<usize>) -> &'a str {
        let tokens = self.tokens.get(span).unwrap_or_default();
        let ends = tokens.first().zip(tokens.last());
        ends.and_then(|(first, last)| self.source.get(first.source.start..last.source.end)).unwrap_or_default()
    }

    /// Reads a run of ASCII letters and digits, and returns its length.
    fn take_word(&mut self, at: usize, gap: &mut Gap) -> Option<usize> {
        let bytes = self.source.as_bytes();
        let from = self.folded.len();
        let (mut end, mut id) = (at, self.open_word(Kind::Word, *gap).map_or(EMPTY_ID, |word| word.id));
        // A letter before something that is not ASCII may carry an accent.
        while let Some(letter) = bytes.get(end).and_then(|&byte| LOWER_CASE[usize::from(byte)])
            && bytes.get(end + 1).is_none_or(u8::is_ascii)
        {
            self.folded.push(char::from(letter.get() & 0x7f));
            (end, id) = (end + 1, extend_id(id, letter.get()));
        }
        (end > at).then(|| {
            self.push(Token { id, kind: Kind::Word, gap: *gap, source: at..end, folded: from..self.folded.len() }, gap);
            end - at
        })
    }

    /// Reads one character with its accents, and returns its length.
    fn take_character(&mut self, at: usize, gap: &mut Gap) -> usize {
        let rest = self.source.get(at..).unwrap_or_default();
        let mut chars = rest.chars();
        let Some(first) = chars.next() else { return 1 };
        let accents = chars.take_while(|&next| extends(next)).map(char::len_utf8).sum::<usize>();
        let (cluster, after) = rest.split_at_checked(first.len_utf8() + accents).unwrap_or((rest, ""));
        let source = at..at + cluster.len();
        if accents == 0 && is_common_hanzi(first) {
            self.push_character(first, Kind::Glyph, source, gap);
        } else if accents == 0 && first.is_ascii() {
            self.place(first.to_ascii_lowercase(), source, after, gap);
        } else {
            // Going through upper case expands `ß` and merges the two sigmas, as full case folding does.
            let lower = cluster.nfkc().flat_map(char::to_lowercase);
            for folded in lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfkc() {
                self.place(folded, source.clone(), after, gap);
            }
        }
        cluster.len()
    }

    fn place(&mut self, folded: char, source: Range<usize>, after: &str, gap: &mut Gap) {
        let last = self.tokens.last().filter(|_| *gap == Gap::None).map(|token| token.kind);
        let joins = || last.is_some_and(|kind| kind != Kind::Mark) && after.starts_with(char::is_alphanumeric);
        let folded = match folded {
            '’' | '‘' | 'ʼ' => '\'',
            '‐' => '-',
            other => other,
        };
        let kind = match folded {
            '\n' => return *gap = Gap::Line,
            _ if folded.is_whitespace() => return *gap = if *gap == Gap::Line { Gap::Line } else { Gap::Space },
            '-' if joins() => return *gap = Gap::Hyphen,
            '_' if joins() => return *gap = Gap::Underscore,
            // "don't" and "dont" are one word, so that neither holds "don".
            '\'' if joins() && self.folded.ends_with('n') && is_lone_t(after) => return,
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => return,
            _ if is_unspaced(folded) => Kind::Glyph,
            _ if folded.is_alphanumeric() || extends(folded) => Kind::Word,
            _ => Kind::Mark,
        };
        self.push_character(folded, kind, source, gap);
    }

    fn push_character(&mut self, character: char, kind: Kind, source: Range<usize>, gap: &mut Gap) {
        let from = self.folded.len();
        self.folded.push(character);
        let before = self.open_word(kind, *gap).map_or(EMPTY_ID, |word| word.id);
        let id = self.folded.as_bytes()[from..].iter().copied().fold(before, extend_id);
        self.push(Token { id, kind, gap: *gap, source, folded: from..self.folded.len() }, gap);
    }

    #[inline(always)]
    fn push(&mut self, token: Token, gap: &mut Gap) {
        match self.open_word(token.kind, token.gap) {
            Some(word) => (word.id, word.source.end, word.folded.end) = (token.id, token.source.end, token.folded.end),
            None => self.tokens.push(token),
        }
        *gap = Gap::None;
    }

    /// The last token, if what comes next is more of it.
    fn open_word(&mut self, next: Kind, gap: Gap) -> Option<&mut Token> {
        self.tokens.last_mut().filter(|last| gap == Gap::None && next == Kind::Word && last.kind == Kind::Word)
    }
}

const EMPTY_ID: u64 = 0xcbf2_9ce4_8422_2325;

/// By byte, for ASCII letters and digits.
const LOWER_CASE: [Option<NonZeroU8>; 256] = {
    let mut table = [None; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        if byte.is_ascii_alphanumeric() {
            table[byte as usize] = NonZeroU8::new(byte.to_ascii_lowercase());
        }
        byte += 1;
    }
    table
};

pub fn id(folded: &str) -> u64 {
    folded.bytes().fold(EMPTY_ID, extend_id)
}

/// A byte at a time, so that a word is hashed as it is read.
fn extend_id(id: u64, byte: u8) -> u64 {
    (id ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(31)
}

/// The id of a sequence, from the id of what came before and of what comes next.
pub fn chain(before: u64, next: u64) -> u64 {
    let mixed = (before.rotate_left(23) ^ next).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 29)
}

fn is_lone_t(after: &str) -> bool {
    after.strip_prefix(['t', 'T', 'ｔ', 'Ｔ']).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphabetic()))
}

fn is_common_hanzi(c: char) -> bool {
    matches!(c, '\u{4e00}'..='\u{9fff}')
}

/// Whether normalising may merge it with the character before: accents, Hangul jamo and half-width voicing marks.
fn extends(c: char) -> bool {
    c >= '\u{300}'
        && !is_common_hanzi(c)
        && (matches!(c, '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}') || is_combining_mark(c))
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, kana, hanzi, and Hangul, whose particles attach to the word.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{109f}' | '\u{1100}'..='\u{11ff}' | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{3007}'
        | '\u{3040}'..='\u{30fa}' | '\u{30fc}'..='\u{31ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7ff}'
        | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}
