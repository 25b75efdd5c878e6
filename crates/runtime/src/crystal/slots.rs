//! The values that came from the request. Each becomes an input, and a slot of the example.

use std::ops::Range;

use skillfile_lang::body::CallReport;
use skillfile_lang::tree::AMBIENT;
use skillfile_lang::value::Number;
use skillfile_lang::{Text, Value};

use super::arguments::{self, Argument, Claim};
use super::detours::may_change;
use super::names::{Name, is_filler, looks_like_value, noun};
use super::results;
use super::words::{self, likely_places, occurrences, overlap, recasing, word_around};

const RESERVED: [&str; 15] = [
    "default", "needs", "if", "elif", "else", "foreach", "in", "not", "unsafe", "while", "for", "match", "try",
    "catch", "return",
];

#[derive(Debug, Clone)]
pub(super) struct Slot<'a> {
    /// After the argument with the best claim to it, or the field that it is compared with.
    pub(super) name: String,
    /// As the request has it, unless no filter makes the agent's spelling of that.
    pub(super) value: Value,
    pub(super) place: Range<usize>,
    pub(super) fills: Vec<Argument<'a>>,
    /// It is a later part of a word, as the zone is of a host's name. Two slots in one word could be read in several
    /// ways, so the example keeps this part as it is, and it is the input's default.
    pub(super) is_suffix: bool,
}

impl<'a> Slot<'a> {
    fn new(request: &str, name: &str, value: &Value, place: Range<usize>) -> Self {
        let typed = &request[place.clone()];
        let is_recased = value.as_str().is_some_and(|text| recasing(typed, text).is_some());
        let value = if is_recased { typed.into() } else { value.clone() };
        Self { name: name.to_owned(), value, place, fills: Vec::new(), is_suffix: false }
    }

    fn claimed(request: &str, (place, fills): Claim<'a>) -> Option<Self> {
        let first = fills.first()?;
        let slot = Self::new(request, first.field, first.value, place);
        Some(Self { fills, ..slot })
    }

    pub(super) fn kind(&self) -> &'static str {
        match self.value {
            Value::Number(Number::Float(_)) => "number",
            Value::Number(_) => "int",
            _ => "text",
        }
    }
}

/// In the order of the request. No two overlap.
pub(super) fn find<'a>(request: &str, calls: &[&'a CallReport]) -> Vec<Slot<'a>> {
    let arguments = arguments::all(calls);
    let claims = arguments::claims(request, &arguments);
    let mut found: Vec<_> = claims.into_iter().filter_map(|claim| Slot::claimed(request, claim)).collect();
    // A model may build an argument around a value, as a URL around a host.
    for word in words::split(request).filter(|word| word.len() > 3 && looks_like_value(word)) {
        let host = arguments.iter().find(|it| it.value.as_str().is_some_and(|it| !occurrences(it, word).is_empty()));
        if let Some((host, place)) = host.zip(likely_places(request, word).into_iter().next()) {
            found.push(Slot::new(request, host.field, &word.into(), place));
        }
    }
    let mut slots = without_overlaps(request, found);
    for (field, value) in compared(request, calls, &arguments) {
        let place = named_at(request, &slots, &Name::new(&field, ""), value);
        slots.extend(place.map(|place| Slot::new(request, &field, value, place)));
    }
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

/// Where the request has the value of a result's field, outside the slots and not by chance.
pub(super) fn named_at(request: &str, slots: &[Slot<'_>], field: &Name, value: &Value) -> Option<Range<usize>> {
    let text = Some(value).filter(|it| results::is_scalar(it))?.to_text();
    let is_meant = |place: &Range<usize>| {
        let is_alone = word_around(request, place) == *place;
        match value.to_number() {
            Some(_) => is_alone && (text.len() > 2 || field.is_beside(request, place)),
            None => !is_filler(&text) && (is_alone || text.len() > 2),
        }
    };
    likely_places(request, &text)
        .into_iter()
        .find(|place| slots.iter().all(|slot| !overlap(&slot.place, place)) && is_meant(place))
}

/// Fields that the request may name though no argument has them: those that say which item of a list is meant, and
/// those that say what a thing must be like before it is changed.
fn compared<'a>(request: &str, calls: &[&'a CallReport], arguments: &[Argument<'a>]) -> Vec<(Text, &'a Value)> {
    let mut found = Vec::new();
    for argument in arguments.iter().filter(|it| occurrences(request, &it.value.to_text()).is_empty()) {
        let name = Name::new(argument.field, noun(&calls[argument.call].tool));
        let sources = results::sources(request, &calls[..argument.call], &name, argument.value);
        if let Some(source) = sources.iter().find(|it| it.is_credible(argument.value)) {
            found.extend(source.path.items().flat_map(results::fields));
        }
    }
    let before_change = &calls[..calls.iter().rposition(|call| may_change(call)).unwrap_or(0)];
    let read = before_change.iter().filter(|call| !may_change(call)).flat_map(|call| results::fields(&call.result));
    found.extend(read.filter(|(_, value)| results::is_scalar(value) && looks_like_value(&value.to_text())));
    found.into_iter().filter_map(|(path, value)| Some((path.keys().pop()?, value))).collect()
}

/// Together they cover each word that they touch, unless a long text is a part of one.
fn without_overlaps<'a>(request: &str, mut found: Vec<Slot<'a>>) -> Vec<Slot<'a>> {
    // `mail` and `example.com` take the place of `mail.example.com`. By itself, `example.com` gives way to it.
    let is_covered = |place: &Range<usize>, by: &[Slot<'_>]| {
        let is_part = |part: &Range<usize>| part != place && place.start <= part.start && part.end <= place.end;
        let is_in_part = |at: usize| by.iter().any(|it| is_part(&it.place) && it.place.contains(&at));
        request[place.clone()]
            .char_indices()
            .all(|(at, letter)| !letter.is_alphanumeric() || is_in_part(place.start + at))
    };
    let all = found.clone();
    found.retain(|slot| !is_covered(&slot.place, &all));
    found.sort_by_key(|slot| std::cmp::Reverse(slot.place.len()));
    let mut slots = Vec::<Slot<'a>>::new();
    for slot in found {
        if slots.iter().all(|other| !overlap(&other.place, &slot.place)) {
            slots.push(slot);
        }
    }
    // A number inside an address is a coincidence.
    let kept = slots.clone();
    slots.retain(|slot| {
        let word = word_around(request, &slot.place);
        word == slot.place || is_covered(&word, &kept) || (slot.value.as_str().is_some() && slot.place.len() > 2)
    });
    slots
}

/// A variable's name, as near to the argument's as the language allows.
pub(super) fn free_name(argument: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let word: String = argument.chars().map(|it| if it.is_alphanumeric() { it } else { '_' }).collect();
    let is_ours =
        ["RESULT_", "ITEM_", "MATCHES_"].iter().any(|it| word.starts_with(it)) || AMBIENT.contains(&word.as_str());
    let is_unfit = !word.starts_with(char::is_alphabetic) || RESERVED.contains(&word.as_str()) || is_ours;
    let word = if is_unfit { format!("the_{word}") } else { word };
    let mut names = std::iter::once(word.clone()).chain((2..).map(|number| format!("{word}_{number}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

pub(super) fn example(request: &str, slots: &[Slot<'_>]) -> Text {
    let mut example = request.to_owned();
    slots
        .iter()
        .rev()
        .filter(|slot| !slot.is_suffix)
        .for_each(|slot| example.replace_range(slot.place.clone(), &format!("{{{}}}", slot.name)));
    example.into()
}
