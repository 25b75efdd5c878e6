//! The values that came from the request. Each becomes an input, and a slot of the example.

use std::ops::Range;

use skillfile_lang::body::CallReport;
use skillfile_lang::tree::AMBIENT;
use skillfile_lang::value::Number;
use skillfile_lang::{Text, Value};

use super::results;

const RESERVED: [&str; 15] = [
    "default", "needs", "if", "elif", "else", "foreach", "in", "not", "unsafe", "while", "for", "match", "try",
    "catch", "return",
];

#[derive(Debug, Clone)]
pub(super) struct Slot {
    /// After the first argument that it fills.
    pub(super) name: String,
    /// As the agent passed it.
    pub(super) value: Value,
    pub(super) place: Range<usize>,
    /// The request has it elsewhere too, so it may be another of those that is meant.
    pub(super) is_repeated: bool,
    /// It is a later part of a word, as the zone is of a host's name. Two slots in one word could be read in several
    /// ways, so the example keeps this part as it is, and it is the input's default.
    pub(super) is_suffix: bool,
}

impl Slot {
    pub(super) fn kind(&self) -> &'static str {
        match self.value {
            Value::Number(Number::Float(_)) => "number",
            Value::Number(_) => "int",
            _ => "text",
        }
    }
}

/// Where `part` stands in `text` as whole words. Case counts only for a very short one, which `a` and `A` are.
pub(super) fn occurrences(text: &str, part: &str) -> Vec<Range<usize>> {
    let (folded, wanted) = if part.len() < 3 {
        (text.to_owned(), part.to_owned())
    } else {
        (text.to_ascii_lowercase(), part.to_ascii_lowercase())
    };
    // Scripts without spaces have no edges of words to go by.
    let is_spaced = |it: char| (it.is_alphanumeric() && it < '\u{0e00}') || it == '_';
    let joins = |a: Option<char>, b: Option<char>| a.is_some_and(is_spaced) && b.is_some_and(is_spaced);
    let is_whole = |place: &Range<usize>| {
        !joins(text[..place.start].chars().next_back(), part.chars().next())
            && !joins(part.chars().next_back(), text[place.end..].chars().next())
    };
    let found = folded.match_indices(&wanted).map(|(at, found)| at..at + found.len());
    found.filter(|_| part.chars().any(char::is_alphanumeric)).filter(is_whole).collect()
}

/// Each text and number in the arguments, with the name of the nearest field.
fn leaves<'a>(name: &'a str, value: &'a Value, found: &mut Vec<(&'a str, &'a Value)>) {
    match value {
        Value::Object(object) => object.fields().iter().for_each(|(name, field)| leaves(name, field, found)),
        Value::List(list) => list.items().iter().for_each(|item| leaves(name, item, found)),
        Value::Text(_) | Value::Number(_) => found.push((name, value)),
        _ => {}
    }
}

fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// The run of letters, digits and joining signs around a place: a whole host name, address or path.
fn word_around(text: &str, place: &Range<usize>) -> Range<usize> {
    let is_outside = |it: char| !it.is_ascii_alphanumeric() && !".-_@/:".contains(it);
    let start = text[..place.start].trim_end_matches(|it| !is_outside(it)).len();
    let end = text[place.end..].find(is_outside).map_or(text.len(), |length| place.end + length);
    start..place.end.max(text[..end].trim_end_matches(['.', ':']).len())
}

/// In the order of the request. No two overlap, and together they cover each word that they touch.
pub(super) fn find(request: &str, calls: &[&CallReport]) -> Vec<Slot> {
    let mut arguments = Vec::new();
    calls.iter().for_each(|call| leaves("value", &call.arguments, &mut arguments));
    let mut found = Vec::<Slot>::new();
    let mut add = |name: &str, value: &Value| {
        let mut places = occurrences(request, &value.to_text());
        // One that stands by itself is likelier to be meant than a part of another word.
        places.sort_by_key(|place| word_around(request, place) != *place);
        let is_repeated = places.iter().skip(1).any(|place| word_around(request, place) == *place);
        let is_new = |place: &&Range<usize>| found.iter().all(|slot| slot.place != **place);
        let place = places.first().filter(is_new).cloned();
        found.extend(place.map(|place| Slot {
            name: name.to_owned(),
            value: value.clone(),
            place,
            is_repeated,
            is_suffix: false,
        }));
    };
    arguments.iter().for_each(|(name, value)| add(name, value));
    // The request may say which item of a list is meant, by a field that no argument has.
    for (index, call) in calls.iter().enumerate() {
        let mut own = Vec::new();
        leaves("value", &call.arguments, &mut own);
        let paths = own
            .iter()
            .flat_map(|(name, value)| calls[..index].iter().filter_map(|it| results::find(&it.result, name, value)));
        for (_, items, chosen) in paths.filter_map(|path| path.choice) {
            results::telling_fields(items, chosen)
                .filter(|(_, value)| value.to_text().len() > 2)
                .for_each(|(field, value)| add(field, value));
        }
    }
    // A model may build an argument around a value, as a URL around a host.
    let words = request.split_whitespace().map(|word| word.trim_matches(|it: char| !it.is_alphanumeric()));
    for word in
        words.filter(|word| word.len() > 3 && word.contains(|it: char| it.is_ascii_digit() || ".@/".contains(it)))
    {
        let host =
            arguments.iter().find(|(_, value)| value.as_str().is_some_and(|text| !occurrences(text, word).is_empty()));
        host.into_iter().for_each(|(name, _)| add(name, &word.into()));
    }

    // `mail` and `example.com` take the place of `mail.example.com`. By itself, `example.com` gives way to it.
    let is_covered = |place: &Range<usize>, by: &[Slot]| {
        let is_in_part =
            |at: usize| by.iter().any(|it| it.place != *place && contains(place, &it.place) && it.place.contains(&at));
        request[place.clone()]
            .char_indices()
            .all(|(at, letter)| !letter.is_alphanumeric() || is_in_part(place.start + at))
    };
    let all = found.clone();
    found.retain(|slot| !is_covered(&slot.place, &all));
    found.sort_by_key(|slot| std::cmp::Reverse(slot.place.len()));
    let mut slots = Vec::<Slot>::new();
    for slot in found {
        if slots.iter().all(|other| other.place.end <= slot.place.start || slot.place.end <= other.place.start) {
            slots.push(slot);
        }
    }
    // A number inside an address is a coincidence.
    let kept = slots.clone();
    slots.retain(|slot| {
        let word = word_around(request, &slot.place);
        word == slot.place || is_covered(&word, &kept) || (slot.value.as_str().is_some() && slot.place.len() > 2)
    });
    slots.sort_by_key(|slot| slot.place.start);
    for index in 0..slots.len() {
        let before = index.checked_sub(1).map(|before| &request[slots[before].place.end..slots[index].place.start]);
        slots[index].is_suffix = before.is_some_and(|between| [".", "@", "/", ":", "-"].contains(&between));
        slots[index].name = free_name(&slots[index].name, |name| {
            slots[..index].iter().any(|slot| slot.name.eq_ignore_ascii_case(name))
        });
    }
    slots
}

/// A variable's name, as near to the argument's as the language allows.
pub(super) fn free_name(argument: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let word: String = argument.chars().map(|it| if it.is_alphanumeric() { it } else { '_' }).collect();
    let is_ours = word.starts_with("RESULT_") || word.starts_with("ITEM_") || AMBIENT.contains(&word.as_str());
    let is_unfit = !word.starts_with(char::is_alphabetic) || RESERVED.contains(&word.as_str()) || is_ours;
    let word = if is_unfit { format!("the_{word}") } else { word };
    let mut names = std::iter::once(word.clone()).chain((2..).map(|number| format!("{word}_{number}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

pub(super) fn example(request: &str, slots: &[Slot]) -> Text {
    let mut example = request.to_owned();
    slots
        .iter()
        .rev()
        .filter(|slot| !slot.is_suffix)
        .for_each(|slot| example.replace_range(slot.place.clone(), &format!("{{{}}}", slot.name)));
    example.into()
}
