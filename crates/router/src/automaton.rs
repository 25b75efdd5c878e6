//! One trie over the tokens of all phrases. Stepping by token gives word boundaries for nothing, and it is built
//! with one insertion a token.

use std::ops::Range;

use foldhash::HashMap;

use crate::text::{Gap, Kind, Text, Token, chain, id};

pub struct Automaton<T> {
    /// A state is the id of the tokens that lead to it. It holds the last phrase that ends there, if any does.
    states: HashMap<u64, Option<u32>>,
    /// Each with the one before it that ends in the same state.
    phrases: Vec<(T, Option<u32>)>,
}

/// One place where phrases occur.
#[derive(Clone)]
pub struct Mention {
    pub span: Range<usize>,
    /// Equal for mentions of the same phrases.
    pub phrase: u32,
    pub is_plural: bool,
}

impl<T> Automaton<T> {
    pub fn with_capacity(phrases: usize) -> Self {
        let states = HashMap::with_capacity_and_hasher(phrases * 2, Default::default());
        Self { states, phrases: Vec::with_capacity(phrases) }
    }

    pub fn insert(&mut self, tokens: &[Token], value: T) {
        let (mut state, mut before) = (0, None);
        for token in tokens {
            state = step(state, before, token);
            self.states.entry(state).or_default();
            before = Some(token);
        }
        if let Some(last) = self.states.get_mut(&state) {
            let earlier = last.replace(self.phrases.len() as u32);
            self.phrases.push((value, earlier));
        }
    }

    /// In order of where they start.
    pub fn mentions(&self, text: &Text) -> Vec<Mention> {
        let mut found = Vec::new();
        if self.phrases.is_empty() {
            return found;
        }
        let is_joined = |at: usize| text.tokens.get(at).is_some_and(|token| token.gap == Gap::Underscore);
        for start in (0..text.len()).filter(|&start| !is_joined(start)) {
            let (mut state, mut before) = (0, None);
            for (at, token) in text.tokens.iter().enumerate().skip(start) {
                let mut note = |phrase: Option<u32>, is_plural| {
                    let phrase = phrase.filter(|_| !is_joined(at + 1));
                    found.extend(phrase.map(|phrase| Mention { span: start..at + 1, phrase, is_plural }));
                };
                for singular in singulars(text.word(at)) {
                    note(self.states.get(&chain(state, id(singular))).copied().flatten(), true);
                }
                state = step(state, before, token);
                let Some(&phrase) = self.states.get(&state) else { break };
                note(phrase, false);
                before = Some(token);
            }
        }
        found
    }

    /// The first mention of each phrase.
    pub fn first_mentions(&self, text: &Text) -> Vec<Mention> {
        let mut mentions = self.mentions(text);
        mentions.sort_by_key(|mention| mention.phrase);
        mentions.dedup_by_key(|mention| mention.phrase);
        mentions
    }

    /// Those of the phrases that were mentioned, the last inserted first.
    pub fn values(&self, mention: &Mention) -> impl Iterator<Item = &T> {
        let at = |index: u32| self.phrases.get(index as usize);
        std::iter::successors(at(mention.phrase), move |(_, earlier)| earlier.and_then(at)).map(|(value, _)| value)
    }
}

/// A space between two glyphs counts: 天气 is not in "今天 气温".
fn step(state: u64, before: Option<&Token>, token: &Token) -> u64 {
    let is_parted = token.kind == Kind::Glyph && token.is_spaced() && before.is_some_and(|it| it.kind == Kind::Glyph);
    chain(state, token.id ^ u64::from(is_parted))
}

/// What a word may be the English or Spanish plural of.
fn singulars(word: &str) -> impl Iterator<Item = &str> {
    let short = word.strip_suffix('s').filter(|stem| !stem.ends_with('s') && !matches!(*stem, "new" | "doe"));
    let long = short.and_then(|stem| stem.strip_suffix('e')).filter(|stem| {
        ["ss", "x", "ch", "sh", "or", "al", "el", "ad", "ion"].iter().any(|ending| stem.ends_with(ending))
    });
    short.into_iter().chain(long).filter(|stem| stem.len() >= 3)
}
