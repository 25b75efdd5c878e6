//! Finds a value among the words of a text.

use std::ops::Range;

use super::names::is_filler;

/// In lower case, with each letter where it was.
pub(super) fn folded(text: &str) -> String {
    let fold = |letter: char| letter.to_lowercase().next().filter(|it| it.len_utf8() == letter.len_utf8());
    text.chars().map(|letter| fold(letter).unwrap_or(letter)).collect()
}

/// Where `part` stands in `text` as whole words. Case counts only where it tells `A` from `a`, or `IT` from `it`.
pub(super) fn occurrences(text: &str, part: &str) -> Vec<Range<usize>> {
    let (searched, wanted) = match folded(part) {
        wanted if part.len() < 2 || is_filler(&wanted) => (text.to_owned(), part.to_owned()),
        wanted => (folded(text), wanted),
    };
    // Scripts without spaces have no edges of words to go by.
    let is_spaced = |it: char| (it.is_alphanumeric() && it < '\u{0e00}') || it == '_';
    let joins = |a: Option<char>, b: Option<char>| a.is_some_and(is_spaced) && b.is_some_and(is_spaced);
    let is_whole = |place: &Range<usize>| {
        !joins(text[..place.start].chars().next_back(), part.chars().next())
            && !joins(part.chars().next_back(), text[place.end..].chars().next())
    };
    let found = searched.match_indices(&wanted).map(|(at, found)| at..at + found.len());
    found.filter(|_| part.chars().any(char::is_alphanumeric)).filter(is_whole).collect()
}

/// The run of letters, digits and joining signs around a place: a whole host name, address or path.
pub(super) fn word_around(text: &str, place: &Range<usize>) -> Range<usize> {
    let is_outside = |it: char| !it.is_ascii_alphanumeric() && !".-_@/:".contains(it);
    let start = text[..place.start].trim_end_matches(|it| !is_outside(it)).len();
    let end = text[place.end..].find(is_outside).map_or(text.len(), |length| place.end + length);
    start..place.end.max(text[..end].trim_end_matches(['.', ':']).len())
}

/// Those that stand by themselves, or else the first that is a part of a longer word.
pub(super) fn likely_places(text: &str, part: &str) -> Vec<Range<usize>> {
    let (alone, inside): (Vec<_>, Vec<_>) =
        occurrences(text, part).into_iter().partition(|place| word_around(text, place) == *place);
    if alone.is_empty() { inside.into_iter().take(1).collect() } else { alone }
}

/// Without the punctuation around them.
pub(super) fn split(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().map(|word| word.trim_matches(|it: char| !it.is_alphanumeric()))
}

pub(super) fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// The filter, if any is needed, that makes `wanted` of `given`.
pub(super) fn recasing(given: &str, wanted: &str) -> Option<&'static str> {
    let forms = [("", given.to_owned()), ("|lower", given.to_lowercase()), ("|upper", given.to_uppercase())];
    forms.into_iter().find(|(_, form)| form == wanted).map(|(filter, _)| filter)
}
