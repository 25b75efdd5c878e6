//! Finds the longest of a few phrases.

use std::cmp::Reverse;

use crate::automaton::Automaton;
use crate::text::Text;

/// Phrases with the folding and word boundaries of keywords, but no negation and no slots.
pub struct Phrases(Automaton<(usize, usize)>);

impl std::fmt::Debug for Phrases {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Phrases").finish_non_exhaustive()
    }
}

impl Phrases {
    pub fn new<'a>(phrases: impl IntoIterator<Item = &'a str>) -> Self {
        let phrases = phrases.into_iter();
        let mut automaton = Automaton::with_capacity(phrases.size_hint().0);
        let mut text = Text::default();
        for (index, phrase) in phrases.enumerate() {
            text.read(phrase);
            automaton.insert(&text.tokens, (index, phrase.trim().chars().count()));
        }
        Self(automaton)
    }

    /// The index of the longest phrase in the text, then the earliest in it, then the first listed.
    pub fn longest(&self, text: &str) -> Option<usize> {
        let mentions = self.0.first_mentions(&Text::new(text));
        let ranked = mentions.iter().flat_map(|mention| {
            self.0.values(mention).map(|&(index, length)| (Reverse(length), mention.span.start, index))
        });
        ranked.min().map(|(_, _, index)| index)
    }
}
