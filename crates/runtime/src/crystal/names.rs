//! What names say about whether two equal values are the same thing.

use skillfile_lang::Value;

/// Names that say nothing without that of their owner.
const GENERIC: [&str; 7] = ["id", "uuid", "name", "key", "number", "slug", "value"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Unrelated,
    /// Both are ids, though perhaps of different things.
    Ids,
    Related,
    Same,
}

/// The name of an argument or a field.
#[derive(Debug, Clone)]
pub(super) struct Name {
    own: Vec<String>,
    /// What it is about: `user` for `user_id`, and for the `id` of `get_user`.
    subject: Vec<String>,
}

impl Name {
    pub(super) fn new(name: &str, owner: &str) -> Self {
        let telling = |name| words(name).into_iter().filter(|it| !GENERIC.contains(&it.as_str())).collect::<Vec<_>>();
        let subject = Some(telling(name)).filter(|it| !it.is_empty()).unwrap_or_else(|| telling(owner));
        Self { own: words(name), subject }
    }

    pub(super) fn is_generic(&self) -> bool {
        self.own.iter().all(|it| GENERIC.contains(&it.as_str()))
    }

    pub(super) fn likeness(&self, other: &Self) -> Likeness {
        let is_id = |name: &Self| name.own.last().is_some_and(|it| it.ends_with("id"));
        if self.own == other.own {
            Likeness::Same
        } else if self.subject.iter().any(|it| other.subject.contains(it)) {
            Likeness::Related
        } else if is_id(self) && is_id(other) {
            Likeness::Ids
        } else {
            Likeness::Unrelated
        }
    }

    /// The text has each of its own words.
    pub(super) fn is_in(&self, text: &str) -> bool {
        let all = words(text);
        !self.own.is_empty() && self.own.iter().all(|it| all.contains(it))
    }

    /// As `zone` and `replicas` are in "zone 3" and "3 replicas".
    pub(super) fn is_beside(&self, request: &str, place: &std::ops::Range<usize>) -> bool {
        let before = words(&request[..place.start]).into_iter().rfind(|it| !["to", "of", "is"].contains(&it.as_str()));
        let after = words(&request[place.end..]).into_iter().next();
        before.iter().chain(&after).any(|it| self.own.contains(it) || self.subject.contains(it))
    }
}

/// What a tool acts on: its name without the connector and the verb.
pub(super) fn noun(tool: &str) -> &str {
    let name = tool.rsplit('.').next().unwrap_or(tool);
    name.split_once(['_', '-']).map_or(name, |(_, noun)| noun)
}

/// In lower case and the singular. `ticketIds` and `ticket_ids` have two each.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in text.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let singular = |word: &str| word.strip_suffix('s').filter(|it| it.len() > 1).unwrap_or(word).to_owned();
    spaced.to_lowercase().split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).map(singular).collect()
}

/// Such a value is anywhere by chance.
pub(super) fn is_small(value: &Value) -> bool {
    let text = value.to_text();
    matches!(value, Value::Bool(_) | Value::Null) || text.len() <= if value.to_number().is_some() { 4 } else { 2 }
}

/// A word that holds a sentence together, and so is in a request by chance.
pub(super) fn is_filler(word: &str) -> bool {
    "a all an and any as at be by do for from if in is it me my no not of on or the to".split(' ').any(|it| it == word)
}

/// An address, a number or a code, as against a word of the language.
pub(super) fn looks_like_value(word: &str) -> bool {
    word.is_ascii() && word.contains(|it: char| it.is_ascii_digit() || ".@/".contains(it))
}
