//! Finds the word of an example that a request has put another in the place of.
//!
//! "Is redis up in region us" is very like `Is {service} up in region eu`, whose skill would answer another question.

use crate::Route;
use crate::decision::Inputs;
use crate::lexicon::{Class, LEXICON};
use crate::order::past_lead_ins;
use crate::phrases::Phrases;
use crate::template::without_slots;
use crate::text::Text;
use crate::words::{ASKING, LOOK_UPS, NOW};

/// Related words that cannot stand for each other.
const ALTERNATIVES: &str = "prod production staging dev development test testing start stop open close lock unlock \
    enable disable add remove delete create up down north south east west high low highest lowest min max minimum \
    maximum first last next previous read write upload download inbound outbound internal external public private \
    celsius fahrenheit hour day week month year monday tuesday wednesday thursday friday saturday sunday tomorrow \
    yesterday cpu memory disk error warning checking savings credit debit buy sell dollar dollars euro euros";

struct Word<'a> {
    typed: &'a str,
    stem: u64,
    class: Class,
}

impl Word<'_> {
    fn is_content(&self) -> bool {
        self.class != Class::Common
    }

    fn is_like(&self, other: &Self) -> bool {
        if self.typed.starts_with(|c: char| c.is_ascii_digit()) {
            return self.typed.eq_ignore_ascii_case(other.typed);
        }
        let is_alternative = |it: &Self| ALTERNATIVES.split(' ').any(|word| word.eq_ignore_ascii_case(it.typed));
        self.stem == other.stem
            || (self.is_content() && self.class == other.class && !(is_alternative(self) && is_alternative(other)))
    }

    fn is_among(&self, words: &[Self]) -> bool {
        words.iter().any(|word| self.is_like(word))
    }
}

/// With `anywhere`, a new word counts wherever it stands. Without, only in the very place, as a paraphrase has many.
pub fn replaced(route: &Route, example: &str, request: &str, inputs: &Inputs, anywhere: bool) -> Option<String> {
    let frame = Phrases::new(inputs.iter().map(|(_, value)| value.as_str())).removed_from(request);
    let (fixed, said) = (words(example), words(&frame));
    let own = route.keywords.iter().chain([&route.name, &route.description]);
    let own: Vec<_> = own.flat_map(|source| words(source)).collect();
    let is_new = |word: &Word| word.is_content() && !word.is_among(&fixed) && !word.is_among(&own);
    // "In the us" names a place, though "us" is a common word.
    let has_new = said.iter().any(is_new)
        || said
            .windows(2)
            .any(|it| matches!(it, [a, b] if matches!(a.typed, "in" | "the") && b.typed.eq_ignore_ascii_case("us")));
    let found = fixed.iter().enumerate().filter(|(_, word)| !word.is_among(&said)).find(|&(at, word)| {
        let before = fixed.get(at.wrapping_sub(1)).filter(|before| before.is_content());
        let in_place = before.and_then(|before| said.get(said.iter().position(|it| it.stem == before.stem)? + 1));
        let in_place = in_place.filter(|other| !other.is_among(&fixed));
        match word.is_content() {
            true => (anywhere && has_new) || in_place.is_some_and(|other| is_new(other) || at + 1 == fixed.len()),
            false => {
                at + 1 == fixed.len()
                    && !example.trim_end_matches(['?', '.']).ends_with('}')
                    && in_place.is_some_and(is_new)
            }
        }
    });
    found.map(|(_, word)| word.typed.to_owned())
}

/// Less its slots, its lead-in and words such as "now", which any wording may add or drop.
fn words(source: &str) -> Vec<Word<'_>> {
    let mut text = Text::default();
    without_slots(source, &mut text);
    let (mut at, mut words) = (past_lead_ins(&text, 0..text.len()), Vec::new());
    at += LOOK_UPS.opening(&text, at..text.len()).max(ASKING.opening(&text, at..text.len())).unwrap_or(0);
    while at < text.len() {
        let (now, term) = (NOW.opening(&text, at..text.len()), LEXICON.term(&text, at));
        let term = term.filter(|_| now.is_none());
        words.extend(term.map(|it| Word { typed: text.typed(at..at + it.tokens), stem: it.stem, class: it.class }));
        at += now.or(term.map(|it| it.tokens)).unwrap_or(1);
    }
    words
}
