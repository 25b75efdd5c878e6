//! What similarity compares: a text's words, their groups, and pairs of them.

use crate::lexicon::{Class, LEXICON};
use crate::negation::Polarity;
use crate::text::{Kind, Text, chain};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Common,
    Word,
    Group,
    Root,
    /// Two terms side by side, of which none, one or both are common words.
    ContentBigram,
    MixedBigram,
    CommonBigram,
    /// Two content words with at most two others between them, in either order.
    Pair,
}

const SORTS: [Sort; 8] = [
    Sort::Common,
    Sort::Word,
    Sort::Group,
    Sort::Root,
    Sort::ContentBigram,
    Sort::MixedBigram,
    Sort::CommonBigram,
    Sort::Pair,
];

impl Sort {
    pub fn weight(self) -> f32 {
        match self {
            Self::Common | Self::Group => 1.0,
            Self::Word => 0.85,
            Self::Root => 0.7,
            Self::MixedBigram => 0.6,
            Self::CommonBigram => 0.5,
            Self::Pair => 0.4,
            Self::ContentBigram => 0.35,
        }
    }

    /// Common words tell routes apart only where several routes have them. In one or two they are there by chance.
    pub fn trust(self, routes_with_it: f32) -> f32 {
        match self {
            Self::Common => routes_with_it / (routes_with_it + 4.0),
            Self::CommonBigram => routes_with_it / (routes_with_it + 1.5),
            _ => 1.0,
        }
    }

    /// The share of routes that would have such a feature in a large catalogue. A small one cannot show it.
    pub fn usual_share(self) -> f32 {
        match self {
            Self::Common => 0.3,
            Self::CommonBigram => 0.05,
            Self::Group => 0.03,
            Self::Word | Self::Root => 0.01,
            Self::MixedBigram => 0.005,
            Self::ContentBigram | Self::Pair => 0.0,
        }
    }
}

/// A hash, with its sort in the lowest three bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Feature(u64);

impl Feature {
    fn new(sort: Sort, hash: u64) -> Self {
        Self(hash & !7 | sort as u64)
    }

    pub fn fingerprint(self) -> u32 {
        (chain(0, self.0) >> u32::BITS) as u32
    }

    pub fn sort(self) -> Sort {
        SORTS[(self.0 & 7) as usize]
    }
}

/// Appends the text's features, with repeats. A token with no polarity is passed over, and a negated word matches
/// only the same word negated in the same way.
pub fn extract(text: &Text, polarity: impl Fn(usize) -> Option<Polarity>, features: &mut Vec<Feature>) {
    let lexicon = &*LEXICON;
    let mut add = |sort, hash| features.push(Feature::new(sort, hash));
    let (mut before, mut is_before_common) = (0, true);
    let mut recent = [None; 3];
    let mut next = 0;
    while next < text.len() {
        let at = next;
        let term = lexicon.term(text, at);
        next += term.map_or(1, |term| term.tokens);
        let Some((term, polarity)) = term.zip(polarity(at)) else { continue };
        let signed = |hash: u64| hash.rotate_left(polarity as u32);
        let stem = signed(term.stem);
        let is_common = term.class == Class::Common;
        let meaning = match term.class {
            Class::Common => stem,
            Class::Related(group) => {
                add(Sort::Group, signed(group));
                signed(group)
            }
            Class::Other(root) => {
                add(Sort::Root, signed(root));
                stem
            }
        };
        if is_common {
            add(Sort::Common, stem);
        } else if term.tokens > 1 {
            // The glyphs of a known word still link it to the unknown words that share one.
            add(Sort::Word, stem);
            text.tokens.iter().skip(at).take(term.tokens).for_each(|glyph| add(Sort::Root, signed(glyph.id)));
        } else if text.is(at, Kind::Word) {
            add(Sort::Word, stem);
        }
        let bigram = match (is_before_common, is_common) {
            (true, true) => Sort::CommonBigram,
            // Two unknown glyphs are as likely as not a word.
            (false, false) if term.tokens == 1 && text.is(at, Kind::Glyph) => Sort::Word,
            (false, false) => Sort::ContentBigram,
            _ => Sort::MixedBigram,
        };
        add(bigram, chain(before, meaning));
        (before, is_before_common) = (meaning, is_common);
        if !is_common {
            recent.iter().flatten().for_each(|&other: &u64| add(Sort::Pair, other.wrapping_add(meaning)));
            recent = [Some(meaning), recent[0], recent[1]];
        }
    }
}
