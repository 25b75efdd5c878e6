//! Filters that make, order and pick from lists.

use std::cmp::Ordering;

use super::mismatch;
use super::numbers::number;
use crate::failure::{Class, Failure};
use crate::limits::VALUE_BYTES;
use crate::suggest::excerpt;
use crate::value::{ITEM_WEIGHT, Number, Value};

pub(super) fn split(value: &Value, separator: &str) -> Result<Value, Failure> {
    if !matches!(value, Value::Text(_) | Value::Number(_)) {
        return Err(mismatch("split", "text", value));
    }
    let text = value.to_text();
    let parts: Box<dyn Iterator<Item = &str>> = match separator {
        "" => {
            return Err(
                Failure::new(Class::InvalidInput, "`|split` needs a separator").remedy(r#"Write `|split:","`."#)
            );
        }
        _ if text.is_empty() => Box::new(std::iter::empty()),
        "\n" => Box::new(text.lines()),
        " " => Box::new(text.split_whitespace()),
        _ => Box::new(text.split(separator)),
    };
    // One more than fits, which the check of the result then refuses.
    Ok(Value::list(parts.take(VALUE_BYTES / ITEM_WEIGHT + 1)))
}

pub(super) fn join(items: &[Value], separator: &str) -> Result<Value, Failure> {
    if items.len().saturating_mul(separator.len()) > VALUE_BYTES {
        return Err(Failure::too_large("a text", VALUE_BYTES));
    }
    Ok(items.iter().map(Value::to_text).collect::<Vec<_>>().join(separator).into())
}

/// Items are the same if they print the same, as in `==`.
pub(super) fn unique(items: &[Value]) -> Value {
    let mut seen = foldhash::HashSet::default();
    Value::list(items.iter().filter(|item| seen.insert(item.to_text())).cloned())
}

/// `a.b`, unless a field has that very name.
fn field<'a>(item: &'a Value, path: &str) -> Option<&'a Value> {
    item.get(path).or_else(|| path.split('.').try_fold(item, Value::get)).filter(|value| **value != Value::Null)
}

/// Equal items keep their order.
pub(super) fn sort(items: &[Value], by: &str) -> Result<Value, Failure> {
    let (falls, path) = by.strip_prefix('-').map_or((false, by), |path| (true, path));
    let key = |item| match if path.is_empty() { Some(item) } else { field(item, path) } {
        Some(Value::Object(_) | Value::List(_)) | None => {
            let wanted =
                if path.is_empty() { "numbers or texts".to_owned() } else { format!("a field `{path}` in each item") };
            Err(mismatch("sort", &wanted, item).remedy(r#"Name the field to go by, as in `|sort:"qty"`."#))
        }
        Some(key) => Ok(key),
    };
    let keys = items.iter().map(key).collect::<Result<Vec<_>, _>>()?;
    let mut order: Vec<usize> = (0..items.len()).collect();
    let directed = |ordering: Ordering| if falls { ordering.reverse() } else { ordering };
    match keys.iter().map(|key| key.to_number()).collect::<Option<Vec<Number>>>() {
        // Between large integers and floats, `compare` alone is no total order.
        Some(numbers) if numbers.iter().any(|it| matches!(it, Number::Float(_))) => {
            order.sort_by(|a, b| directed(numbers[*a].to_f64().total_cmp(&numbers[*b].to_f64())));
        }
        Some(numbers) => order.sort_by(|a, b| directed(numbers[*a].compare(&numbers[*b]))),
        None => {
            let texts: Vec<_> = keys.iter().map(|key| key.to_text()).collect();
            order.sort_by(|a, b| directed(texts[*a].cmp(&texts[*b])));
        }
    }
    Ok(Value::list(order.into_iter().map(|index| items[index].clone())))
}

/// The test ends at its first operator, so whatever follows that is only a value.
pub(super) fn matching(items: &[Value], test: &str) -> Result<Value, Failure> {
    let parts = test.find(['=', '!', '<', '>']).map(|at| test.split_at(at)).filter(|(path, _)| !path.trim().is_empty());
    let operator =
        |rest: &str| ["!=", "<=", ">=", "=", "<", ">"].into_iter().find(|operator| rest.starts_with(operator));
    let Some((path, operator, rest)) = parts.and_then(|(path, rest)| Some((path, operator(rest)?, rest))) else {
        return Err(Failure::new(Class::InvalidInput, format!("`|where` cannot read the test `{}`", excerpt(test)))
            .remedy(r#"Write it as in `|where:"state=open"` or `|where:"qty>0"`."#));
    };
    let wanted = &rest[operator.len()..];
    let wanted = if path.ends_with(' ') { wanted.trim_start() } else { wanted };
    let bound = (!operator.ends_with('=') || operator.starts_with(['<', '>']))
        .then(|| number("where", &wanted.into()))
        .transpose()?;
    let mut kept = Vec::new();
    for item in items {
        item.as_object().ok_or_else(|| mismatch("where", "a list of objects", item))?;
        let holds = match (field(item, path.trim()), &bound) {
            (found, None) => (found.map(Value::to_text).unwrap_or_default() == wanted) == (operator == "="),
            (None, Some(_)) => false,
            (Some(found), Some(bound)) => match number("where", found)?.compare(bound) {
                Ordering::Equal => operator.ends_with('='),
                order => operator.starts_with(if order.is_lt() { '<' } else { '>' }),
            },
        };
        kept.extend(holds.then(|| item.clone()));
    }
    Ok(Value::list(kept))
}
