//! Decides which argument each occurrence of a value in the request stands for.

use std::ops::Range;

use skillfile_lang::Value;
use skillfile_lang::body::CallReport;

use super::names::{Likeness, Name, is_filler, is_small, noun};
use super::text::shown;
use super::words::{folded, likely_places};

#[derive(Debug, Clone)]
pub(super) struct Argument<'a> {
    pub(super) call: usize,
    pub(super) field: &'a str,
    pub(super) value: &'a Value,
    /// Why it may not be the request's value after all, as the end of a sentence.
    pub(super) doubt: Option<String>,
    tool: &'a str,
    name: Name,
}

/// The arguments that one place of the request fills. The first has the best claim.
pub(super) type Claim<'a> = (Range<usize>, Vec<Argument<'a>>);

/// Each text and number, with the name of the nearest field.
pub(super) fn leaves(arguments: &Value) -> Vec<(&str, &Value)> {
    fn gather<'a>(name: &'a str, value: &'a Value, found: &mut Vec<(&'a str, &'a Value)>) {
        match value {
            Value::Object(object) => object.fields().iter().for_each(|(name, field)| gather(name, field, found)),
            Value::List(list) => list.items().iter().for_each(|item| gather(name, item, found)),
            Value::Text(_) | Value::Number(_) => found.push((name, value)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    gather("value", arguments, &mut found);
    found
}

pub(super) fn all<'a>(calls: &[&'a CallReport]) -> Vec<Argument<'a>> {
    let of_call = |(index, call): (usize, &'a CallReport)| {
        leaves(&call.arguments).into_iter().map(move |(field, value)| {
            let name = Name::new(field, noun(&call.tool));
            Argument { call: index, field, value, doubt: None, tool: &call.tool, name }
        })
    };
    calls.iter().copied().enumerate().flat_map(of_call).collect()
}

fn grouped<T>(items: impl IntoIterator<Item = T>, belong_together: impl Fn(&T, &T) -> bool) -> Vec<Vec<T>> {
    let mut groups = Vec::<Vec<T>>::new();
    for item in items {
        match groups.iter_mut().find(|group| group.iter().all(|it| belong_together(it, &item))) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

pub(super) fn claims<'a>(request: &str, arguments: &[Argument<'a>]) -> Vec<Claim<'a>> {
    let by_value = grouped(arguments.iter().cloned(), |a, b| folded(&a.value.to_text()) == folded(&b.value.to_text()));
    by_value.into_iter().flat_map(|equal| share_out(request, equal)).collect()
}

/// The arguments all have one value, which the request may have in several places.
fn share_out<'a>(request: &str, equal: Vec<Argument<'a>>) -> Vec<Claim<'a>> {
    let Some((value, tool)) = equal.first().map(|it| (it.value, it.tool)) else { return Vec::new() };
    let mut free = likely_places(request, &value.to_text());
    let has_place_each = free.len() >= equal.len() && equal.iter().all(|it| it.tool == tool);
    let families = grouped(equal, |a, b| {
        let is_one_thing = a.field == b.field || (a.call != b.call && a.name.likeness(&b.name) >= Likeness::Related);
        is_one_thing && !has_place_each
    });
    let is_beside =
        |family: &[Argument<'_>], place: &Range<usize>| family.iter().any(|it| it.name.is_beside(request, place));
    let (mut claims, mut unnamed) = (Vec::<Claim<'a>>::new(), Vec::new());
    for family in families {
        match free.iter().position(|place| is_beside(&family, place)) {
            Some(at) => claims.push((free.remove(at), family)),
            None => unnamed.push(family),
        }
    }
    let (is_named, is_by_order) = (!claims.is_empty(), unnamed.len() > 1 && free.len() > 1);
    let is_weak = is_filler(&value.to_text()) || ["0", "1"].contains(&value.to_text().as_str());
    let mut free = free.into_iter();
    for mut family in unnamed {
        let is_mentioned = family.iter().any(|it| it.name.is_in(request));
        let mut doubt = |doubt: String| family.iter_mut().for_each(|it| it.doubt = Some(doubt.clone()));
        if let Some(place) = free.next() {
            if is_by_order {
                doubt(format!("the request has {} more than once, and only their order says which", shown(value)));
            } else if is_weak && !is_mentioned {
                doubt(format!("both may be {} by chance", shown(value)));
            }
            claims.push((place, family));
        } else if let Some((_, owners)) = claims.first_mut().filter(|_| !(is_named && is_small(value))) {
            let others: Vec<_> = owners.iter().map(|it| format!("{} of {}", it.field, it.tool)).collect();
            doubt(format!("that also fills {}, and they may be {} by chance", others.join(" and "), shown(value)));
            owners.extend(family);
        }
    }
    claims
}
