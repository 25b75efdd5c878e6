//! Finds an argument's value in the results of earlier calls.

use skillfile_lang::{Text, Value};

/// The way to a value from the top of a result.
#[derive(Debug, Clone, Default)]
pub(super) struct Path<'a> {
    pub(super) steps: Vec<Text>,
    /// The last list on the way: how many steps lead to it, its items, and the index of the one that was taken.
    pub(super) choice: Option<(usize, &'a [Value], usize)>,
}

/// A reference can spell it.
pub(super) fn is_plain(field: &str) -> bool {
    !field.is_empty() && field.chars().all(|it| it.is_alphanumeric() || it == '_')
}

/// The best way to a value that equals `wanted`: through no list if there is one, and to a field of the argument's name.
/// A very short value counts only under that name, since it is anywhere by chance.
pub(super) fn find<'a>(result: &'a Value, argument: &str, wanted: &Value) -> Option<Path<'a>> {
    let mut found = Vec::new();
    search(result, wanted, &mut Path::default(), &mut found);
    let is_named = |path: &Path<'_>| path.steps.last().is_some_and(|field| field.eq_ignore_ascii_case(argument));
    let is_id = |path: &Path<'_>| {
        [argument, path.steps.last().map_or("id", Text::as_str)].iter().all(|it| it.to_lowercase().ends_with("id"))
    };
    let is_telling = wanted.to_text().len() > 2 && !matches!(wanted, Value::Bool(_) | Value::Null);
    found.retain(|path| is_telling || is_named(path) || is_id(path));
    found.into_iter().min_by_key(|path| (path.choice.is_some(), !is_named(path), path.steps.len()))
}

fn search<'a>(value: &'a Value, wanted: &Value, path: &mut Path<'a>, found: &mut Vec<Path<'a>>) {
    let is_same_number = matches!(value, Value::Number(_)) && wanted.as_str() == Some(&value.to_text());
    if value == wanted || is_same_number {
        return found.push(path.clone());
    }
    let depth = path.steps.len();
    let mut descend = |step: Text, choice, child| {
        let outer = path.choice;
        path.choice = Option::or(choice, outer);
        path.steps.push(step);
        search(child, wanted, path, found);
        path.steps.pop();
        path.choice = outer;
    };
    match value {
        Value::Object(object) => {
            object.fields().iter().filter(|it| is_plain(it.0)).for_each(|(field, it)| descend(field.clone(), None, it))
        }
        Value::List(list) => {
            list.items()
                .iter()
                .enumerate()
                .for_each(|(index, it)| descend(index.to_string().into(), Some((depth, list.items(), index)), it));
        }
        _ => {}
    }
}

/// The texts and numbers that this item has and no other.
pub(super) fn telling_fields(items: &[Value], index: usize) -> impl Iterator<Item = (&Text, &Value)> {
    let fields = items.get(index).and_then(Value::as_object).into_iter().flatten();
    let is_own =
        move |field: &str, value: &Value| items.iter().filter(|item| item.get(field) == Some(value)).count() == 1;
    fields.filter(move |(field, value)| {
        is_plain(field) && matches!(value, Value::Text(_) | Value::Number(_)) && is_own(field, value)
    })
}
