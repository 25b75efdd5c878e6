use std::sync::Arc;

use super::scope::Scope;
use crate::failure::{Class, Failure};
use crate::filter::Filter;
use crate::suggest::excerpt;
use crate::tree::{Comparison, Condition, Expr, Ref};
use crate::value::{List, Number, Value};

impl Scope {
    pub(super) fn holds(&mut self, condition: &Condition) -> Result<bool, Failure> {
        self.steps += 1;
        match condition {
            Condition::Truthy(expr) => Ok(self.operand(expr)?.is_some_and(|value| value.is_truthy())),
            Condition::Not(inner) => self.holds(inner).map(|holds| !holds),
            Condition::All(parts) => self.any_is(parts, false).map(|found| !found),
            Condition::Any(parts) => self.any_is(parts, true),
            Condition::Compare(left, comparison, right) => self.compare(left, *comparison, right),
        }
    }

    fn any_is(&mut self, parts: &[Condition], wanted: bool) -> Result<bool, Failure> {
        for part in parts {
            if self.holds(part)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn operand(&mut self, expr: &Expr) -> Result<Option<Value>, Failure> {
        let value = self.value_if_any(expr)?;
        self.has_guessed |= matches!(value, Some(Value::Unknown(_)));
        Ok(value)
    }

    /// A condition may ask about a value that is missing.
    fn value_if_any(&mut self, expr: &Expr) -> Result<Option<Value>, Failure> {
        let Some(reference) = lone_reference(expr) else { return self.value(expr).map(Some) };
        if let Some(value) = self.peek(reference) {
            return Ok(Some(value.clone()));
        }
        let value = self.filtered(reference)?;
        let counts = reference.filters.last().is_some_and(|call| call.filter == Some(Filter::Length));
        Ok(value.or_else(|| counts.then(|| 0_usize.into())))
    }

    fn compare(&mut self, left: &Expr, comparison: Comparison, right: &Expr) -> Result<bool, Failure> {
        let (a, b) = (self.operand(left)?, self.operand(right)?);
        if [&a, &b].iter().any(|side| matches!(side, Some(Value::Unknown(_)))) {
            return Ok(matches!(comparison, Comparison::NotEqual | Comparison::NotIn));
        }
        let searches = matches!(comparison, Comparison::In | Comparison::NotIn);
        self.charge(a.iter().chain(b.iter().filter(|_| !searches)).map(Value::weight).sum())?;
        Ok(match comparison {
            Comparison::Equal | Comparison::NotEqual => {
                let [a, b] = [a, b].map(|side| side.map(|value| value.to_text()).unwrap_or_default());
                (a == b) == (comparison == Comparison::Equal)
            }
            Comparison::In | Comparison::NotIn => {
                let list = self.searchable(right, b)?;
                a.is_some_and(|item| list.contains(&item.to_text()) == (comparison == Comparison::In))
            }
            _ => {
                let order = self.number(left, a)?.compare(&self.number(right, b)?);
                match comparison {
                    Comparison::Less => order.is_lt(),
                    Comparison::LessOrEqual => order.is_le(),
                    Comparison::Greater => order.is_gt(),
                    _ => order.is_ge(),
                }
            }
        })
    }

    fn number(&self, expr: &Expr, value: Option<Value>) -> Result<Number, Failure> {
        value.as_ref().and_then(Value::to_number).ok_or_else(|| {
            self.mismatch("`<`, `<=`, `>` and `>=` compare numbers", expr, value)
                .remedy(r#"Use `==` for text, `|length` to count, or `|fallback:"0"` for a value that may be missing."#)
        })
    }

    fn searchable(&mut self, expr: &Expr, value: Option<Value>) -> Result<Arc<List>, Failure> {
        if let Some(Value::List(list)) = value {
            return Ok(list);
        }
        // The cache keeps its text alive, so the same address means the same text.
        if let (Some(Value::Text(text)), Some((cached, list))) = (&value, &self.searched)
            && std::ptr::eq(text.as_str(), cached.as_str())
        {
            return Ok(list.clone());
        }
        let Some(list) = value.as_ref().and_then(Value::to_list) else {
            let remedy = r#"To look for a part of a text, write `${TEXT|contains:"part"}`."#;
            return Err(self.mismatch("`in` searches a list", expr, value).remedy(remedy));
        };
        if let Some(Value::Text(text)) = value {
            self.charge(text.len())?;
            self.searched = Some((text, list.clone()));
        }
        Ok(list)
    }

    fn mismatch(&self, rule: &str, expr: &Expr, value: Option<Value>) -> Failure {
        let found = match (value, lone_reference(expr)) {
            (None, Some(reference)) => self.unresolved(reference).message,
            (value, _) => {
                let value = value.unwrap_or_default();
                format!("this is {}: `{}`", value.kind(), excerpt(&value.to_text()))
            }
        };
        Failure::new(Class::TypeMismatch, format!("{rule}, but {found}"))
    }
}

fn lone_reference(expr: &Expr) -> Option<&Ref> {
    match expr {
        Expr::Bare(template) => template.as_ref(),
        _ => None,
    }
}
