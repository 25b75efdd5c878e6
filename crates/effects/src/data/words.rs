//! Turns records and queries into words, by the same rules.
//!
//! In a script that is written without spaces every character counts as a word, and a query asks for them in a row.
//! That finds a word of any length inside a sentence, with no dictionary.

use indexmap::IndexSet;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Stands for punctuation between two such characters, which would otherwise read as one word.
const PAUSE: &str = "¦";

#[derive(Debug, Clone, Copy)]
pub(super) enum Mode {
    AllWords,
    AnyWord,
}

/// The words of `text`, without case or accents, with spaces between them.
pub(super) fn spaced(text: &str) -> String {
    if text.is_ascii() {
        return text.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { ' ' }).collect();
    }
    // Symbols go first, or `™` would decompose into letters and join the word before it.
    let plain = text.chars().map(|c| if is_in_word(c) || c.is_whitespace() { c } else { '.' });
    let mut words = String::with_capacity(text.len() * 2);
    let (mut after_unspaced, mut paused) = (false, false);
    for c in plain.nfkd().filter(|c| !is_accent(*c)).nfc().flat_map(char::to_lowercase) {
        if !is_in_word(c) {
            paused |= !c.is_whitespace();
            words.push(' ');
            continue;
        }
        if is_unspaced(c) {
            words.push_str(if after_unspaced && paused { PAUSE } else { "" });
            words.extend([' ', c, ' ']);
        } else {
            push_folded(&mut words, c);
        }
        (after_unspaced, paused) = (is_unspaced(c), false);
    }
    words
}

/// The runs of words that a query asks for. Words hold no quotes, so none can become syntax.
pub(super) fn phrases(query: &str, mode: Mode) -> Vec<String> {
    let mut phrases = IndexSet::new();
    for term in query.split_whitespace().map(spaced) {
        for part in term.split(PAUSE) {
            let words: Vec<_> = part.split_whitespace().collect();
            // A question without spaces is a single term, and its likely words are its pairs of characters.
            let in_pairs = matches!(mode, Mode::AnyWord) && part.chars().any(is_unspaced);
            let length = if in_pairs { words.len().min(2) } else { words.len() };
            phrases.extend(words.windows(length.max(1)).map(|phrase| phrase.join(" ")));
        }
    }
    Vec::from_iter(phrases)
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c)
}

/// Marks that writers often leave out, and variation selectors. From Devanagari on, marks are part of the spelling.
fn is_accent(c: char) -> bool {
    is_combining_mark(c) && matches!(c, ..'\u{900}' | '\u{20d0}'..='\u{20ff}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..)
}

fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' // Thai, Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{3005}'..='\u{9fff}' // kana, Bopomofo, Han
        | '\u{ac00}'..='\u{d7af}' // Hangul, whose particles join the word
        | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' // rarer Han
    )
}

/// Folds the letters that neither lower-casing nor decomposition reaches.
fn push_folded(words: &mut String, c: char) {
    words.push_str(match c {
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'ø' => "o",
        'ł' => "l",
        'đ' => "d",
        'ı' => "i",
        'ς' => "σ",
        _ => return words.push(c),
    });
}
