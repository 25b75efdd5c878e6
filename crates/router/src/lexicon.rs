//! What the router knows of words before it has seen a catalogue.
//!
//! `common.txt` lists words that say little by themselves. Each line of `related.txt` is a group of words that point
//! to the same kind of request; a word counts for the first group that has it. Both lists were written by a model.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::text::{Kind, Text, chain, id};

/// The longest entry in an unspaced script, in glyphs.
const LONGEST_ENTRY: usize = 3;
/// Words that agree in this many letters are taken to be related.
const ROOT_LETTERS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Common,
    /// In `related.txt`, under this group.
    Related(u64),
    /// In neither list; this is the id of its first letters.
    Other(u64),
}

/// A word, or one to three glyphs.
#[derive(Clone, Copy)]
pub struct Term {
    pub stem: u64,
    pub class: Class,
    pub tokens: usize,
}

pub struct Lexicon {
    /// By exact form, so that "one" is not "on".
    common: foldhash::HashSet<u64>,
    groups: HashMap<u64, u64>,
}

pub static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let mut text = Text::default();
    let mut key = |word: &'static str, form: fn(&str) -> &str| {
        text.read(word);
        (0..text.len()).map(|at| id(form(text.word(at)))).reduce(chain).unwrap_or_default()
    };
    let common = include_str!("common.txt").split_whitespace().map(|word| key(word, |word| word)).collect();
    let mut groups = HashMap::with_capacity_and_hasher(2500, Default::default());
    for line in include_str!("related.txt").lines() {
        let group = id(line);
        for word in line.split_whitespace() {
            groups.entry(key(word, stem)).or_insert(group);
        }
    }
    Lexicon { common, groups }
});

impl Lexicon {
    /// The term that starts at this token. Punctuation is none.
    pub fn term(&self, text: &Text, at: usize) -> Option<Term> {
        let token = text.tokens.get(at)?;
        let term = |stem, class| Some(Term { stem, class, tokens: 1 });
        match token.kind {
            Kind::Mark => None,
            Kind::Glyph => self.longest_entry(text, at).or(term(token.id, Class::Other(token.id))),
            Kind::Word if self.common.contains(&token.id) => term(token.id, Class::Common),
            Kind::Word => {
                let stem = stem(text.word(at));
                let key = id(stem);
                let root = || stem.get(..stem.ceil_char_boundary(ROOT_LETTERS)).map_or(key, id);
                term(key, self.groups.get(&key).map_or_else(|| Class::Other(root()), |&group| Class::Related(group)))
            }
        }
    }

    fn longest_entry(&self, text: &Text, at: usize) -> Option<Term> {
        (1..=LONGEST_ENTRY).rev().find_map(|tokens| {
            let stem = text.tokens.get(at..at + tokens)?.iter().map(|token| token.id).reduce(chain)?;
            let related = || self.groups.get(&stem).map(|&group| Class::Related(group));
            let class = self.common.contains(&stem).then_some(Class::Common).or_else(related)?;
            Some(Term { stem, class, tokens })
        })
    }

    /// Whether these tokens may well turn up in a request that is not about them.
    pub fn is_everyday(&self, text: &Text, span: std::ops::Range<usize>) -> bool {
        let mut at = span.start;
        while let Some(term) = self.term(text, at).filter(|term| !matches!(term.class, Class::Other(_))) {
            at += term.tokens;
        }
        at >= span.end || (span.len() == 1 && text.word(span.start).chars().count() == 1)
    }
}

/// The word less its English or Spanish plural and its English inflection. All figures are one word.
fn stem(word: &str) -> &str {
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        return "0";
    }
    let mut stem = word;
    if !stem.ends_with("ss") {
        stem = without(stem, "s").unwrap_or(stem);
    }
    stem = without(stem, "ing").or(without(stem, "ed")).or(without(stem, "ly")).unwrap_or(stem);
    stem = without(stem, "e").unwrap_or(stem);
    stem = without(stem, "y").or(without(stem, "i")).unwrap_or(stem);
    match stem.as_bytes() {
        [_, _, .., a, b] if a == b && b.is_ascii_alphabetic() => stem.get(..stem.len() - 1).unwrap_or(stem),
        _ => stem,
    }
}

fn without<'a>(word: &'a str, suffix: &str) -> Option<&'a str> {
    word.strip_suffix(suffix).filter(|rest| rest.len() >= 3)
}
