//! Finds an argument's value in the results of earlier calls, and ranks the places that have it.

use std::cmp::Reverse;
use std::collections::HashSet;

use skillfile_lang::body::CallReport;
use skillfile_lang::{Text, Value};

use super::arguments::leaves;
use super::names::{Likeness, Name, is_small, noun};

/// The way to a value from the top of a result.
#[derive(Debug, Clone, Default)]
pub(super) struct Path<'a> {
    /// Each key or index, with the object or list that has it.
    pub(super) steps: Vec<(&'a Value, Text)>,
}

impl<'a> Path<'a> {
    pub(super) fn keys(&self) -> Vec<Text> {
        self.steps.iter().map(|(_, key)| key.clone()).collect()
    }

    /// The items of lists that it leads through.
    pub(super) fn items(&self) -> impl Iterator<Item = &'a Value> {
        self.steps.iter().filter(|(owner, _)| matches!(owner, Value::List(_))).filter_map(|(owner, key)| owner.get(key))
    }

    /// Its last field, or else the tool.
    pub(super) fn name(&self, tool: &str) -> Name {
        let mut fields = self.steps.iter().rev().filter(|it| it.0.as_object().is_some()).map(|it| it.1.as_str());
        let field = fields.next().unwrap_or(noun(tool));
        Name::new(field, &format!("{} {}", fields.next().unwrap_or_default(), noun(tool)))
    }
}

#[derive(Debug, Clone)]
pub(super) struct Source<'a> {
    pub(super) call: usize,
    pub(super) path: Path<'a>,
    pub(super) name: Name,
    pub(super) likeness: Likeness,
    /// The request names the field.
    pub(super) is_mentioned: bool,
    /// Its call was given the value.
    pub(super) is_echo: bool,
}

impl Source<'_> {
    /// A small value counts only under a name that speaks for it.
    pub(super) fn is_credible(&self, value: &Value) -> bool {
        !is_small(value) || self.is_mentioned || self.likeness > Likeness::Unrelated
    }

    pub(super) fn is_in_list(&self) -> bool {
        self.path.items().next().is_some()
    }
}

/// A reference can spell it.
pub(super) fn is_plain(field: &str) -> bool {
    !field.is_empty() && field.chars().all(|it| it.is_alphanumeric() || it == '_')
}

/// The likeliest first. Of a list, only the first item that has the value in a field is among them.
pub(super) fn sources<'a>(
    request: &str,
    earlier: &[&'a CallReport],
    argument: &Name,
    wanted: &Value,
) -> Vec<Source<'a>> {
    let mut found = Vec::<Source<'a>>::new();
    for (index, call) in earlier.iter().enumerate() {
        let is_echo = leaves(&call.arguments).iter().any(|it| it.1.to_text() == wanted.to_text());
        let mut seen = HashSet::new();
        visit(&call.result, &mut Path::default(), &mut |path, value| {
            let is_same_number = matches!(value, Value::Number(_)) && wanted.as_str() == Some(&value.to_text());
            let fields = || path.steps.iter().filter(|it| it.0.as_object().is_some()).map(|it| it.1.clone());
            if (value == wanted || is_same_number) && seen.insert(fields().collect::<Vec<_>>()) {
                let name = path.name(&call.tool);
                let (likeness, is_mentioned) = (name.likeness(argument), name.is_in(request));
                found.push(Source { call: index, path: path.clone(), name, likeness, is_mentioned, is_echo });
            }
        });
    }
    found.sort_by_key(|it| {
        (it.is_echo, !it.is_mentioned, Reverse(it.likeness), it.is_in_list(), Reverse(it.call), it.path.steps.len())
    });
    found
}

fn visit<'a>(value: &'a Value, path: &mut Path<'a>, each: &mut dyn FnMut(&Path<'a>, &'a Value)) {
    each(path, value);
    let mut descend = |key: Text, child| {
        path.steps.push((value, key));
        visit(child, path, each);
        path.steps.pop();
    };
    match value {
        Value::Object(object) => {
            object.fields().iter().filter(|it| is_plain(it.0)).for_each(|(field, it)| descend(field.clone(), it));
        }
        Value::List(list) => {
            list.items().iter().enumerate().for_each(|(index, it)| descend(index.to_string().into(), it));
        }
        _ => {}
    }
}

/// The value itself and all its fields at any depth, but nothing inside a list.
pub(super) fn fields(value: &Value) -> Vec<(Path<'_>, &Value)> {
    let mut found = Vec::new();
    visit(value, &mut Path::default(), &mut |path, value| {
        found.extend(path.items().next().is_none().then(|| (path.clone(), value)));
    });
    found
}

pub(super) fn follow<'a>(value: &'a Value, keys: &[Text]) -> Option<&'a Value> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}

pub(super) fn is_scalar(value: &Value) -> bool {
    matches!(value, Value::Text(_) | Value::Number(_))
}
