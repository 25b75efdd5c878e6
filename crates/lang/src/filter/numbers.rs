//! Sums and extremes. Sums are decimal, so that 0.1 and 0.2 make 0.3.

use std::cmp::Ordering;

use bigdecimal::BigDecimal;

use super::mismatch;
use crate::failure::{Class, Failure};
use crate::value::{Number, Value};

/// Reading a number takes time by the square of its length.
const DIGITS: usize = 1000;

pub(super) fn number(filter: &str, value: &Value) -> Result<Number, Failure> {
    value.to_number().ok_or_else(|| {
        let remedy = match value {
            Value::Object(_) => format!(r#"Take the field first, as in `${{ROWS|pluck:"qty"|{filter}}}`."#),
            _ => r#"Keep to numbers, or put `|fallback:"0"` before it."#.to_owned(),
        };
        mismatch(filter, "numbers", value).remedy(remedy)
    })
}

pub(super) fn sum(filter: &str, items: &[Value]) -> Result<Value, Failure> {
    let too_large =
        || Failure::new(Class::LimitExceeded, format!("`|{filter}` takes numbers of up to {DIGITS} digits"));
    let (mut whole, mut rest) = (0_i128, None::<BigDecimal>);
    for item in items {
        match number(filter, item)? {
            Number::Int(int) => whole += i128::from(int),
            other => {
                let digits = Some(other.to_string()).filter(|digits| digits.len() <= DIGITS);
                *rest.get_or_insert_default() +=
                    digits.and_then(|it| it.parse::<BigDecimal>().ok()).ok_or_else(too_large)?;
            }
        }
    }
    let total =
        rest.map_or_else(|| whole.to_string(), |rest| (rest + BigDecimal::from(whole)).normalized().to_plain_string());
    Number::parse(&total).map(Value::Number).ok_or_else(too_large)
}

pub(super) fn extreme(filter: &str, items: &[Value], wanted: Ordering) -> Result<Option<Value>, Failure> {
    let mut best: Option<Number> = None;
    for item in items {
        let next = number(filter, item)?;
        best = best.filter(|best| next.compare(best) != wanted).or(Some(next));
    }
    Ok(best.map(Value::Number))
}
