//! Finds the longest of a few phrases.

use std::cmp::Reverse;

use crate::automaton::Automaton;
use crate::clause::core;
use crate::lexicon::{Class, LEXICON};
use crate::order::past_lead_ins;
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

    /// Whether the text starts with one, manners and lead-ins aside.
    pub fn opens(&self, text: &str) -> bool {
        let text = Text::new(text);
        let start = past_lead_ins(&text, 0..text.len());
        self.0.mentions(&text).iter().any(|mention| mention.span.start == start)
    }

    /// The text with a space where each phrase first stands.
    pub fn removed_from(&self, source: &str) -> String {
        let text = Text::new(source);
        let mut mentions = self.0.first_mentions(&text);
        mentions.sort_by_key(|mention| mention.span.start);
        let (mut rest, mut from) = (String::new(), 0);
        for span in mentions.into_iter().map(|mention| mention.span) {
            let Some((first, last)) = text.tokens.get(span.start).zip(text.tokens.get(span.end - 1)) else { continue };
            rest.extend([source.get(from..first.source.start).unwrap_or_default(), " "]);
            from = from.max(last.source.end);
        }
        rest + source.get(from..).unwrap_or_default()
    }
}

/// Whether the text has a word that is neither manners nor as common as "my" and "the".
pub fn has_content(text: &str) -> bool {
    let text = Text::new(text);
    let core = core(&text);
    let mut at = past_lead_ins(&text, core.clone());
    while at < core.end {
        match LEXICON.term(&text, at) {
            Some(term) if term.class != Class::Common => return true,
            term => at += term.map_or(1, |term| term.tokens),
        }
    }
    false
}
