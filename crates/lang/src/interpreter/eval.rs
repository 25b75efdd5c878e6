//! References, templates and literals as values.

use super::scope::{Scope, check_size};
use crate::effect::{Argument, Piece, Sealed};
use crate::failure::{Class, Failure};
use crate::filter::Filter;
use crate::limits;
use crate::suggest::{did_you_mean, excerpt};
use crate::tree::{Expr, Part, Ref, Template};
use crate::value::{Text, Value};

impl Scope {
    /// The variable that a reference starts from, and the fields that lead on from it.
    fn root<'a>(&'a self, reference: &'a Ref) -> (Option<&'a Value>, &'a [Text]) {
        match reference.output_slot.and_then(|slot| self.get(slot)) {
            Some(output) => (Some(output), &reference.path[1..]),
            None => (self.get(reference.var.slot), &reference.path),
        }
    }

    /// The value in place, if the reference has no filters and all its fields are really there.
    pub(super) fn peek<'a>(&'a self, reference: &'a Ref) -> Option<&'a Value> {
        let (root, path) = self.root(reference);
        path.iter().try_fold(root.filter(|_| reference.filters.is_empty())?, |value, field| value.get(field))
    }

    /// A missing value passes the filters up to a `fallback`.
    pub(super) fn filtered(&mut self, reference: &Ref) -> Result<Option<Value>, Failure> {
        let ((root, path), mut parsed) = (self.root(reference), 0);
        let mut value = root.and_then(|root| follow(root, path, &mut parsed));
        self.charge(parsed)?;
        for call in &reference.filters {
            let Some(filter) = call.filter else { continue };
            let Some(input) = value.or((filter == Filter::Fallback).then_some(Value::Null)) else {
                value = None;
                continue;
            };
            let argument = call.argument.as_ref().map(|argument| self.render(argument)).transpose()?;
            if matches!(argument, Some(Value::Unknown(_))) && matches!(filter, Filter::Add | Filter::Where) {
                return Ok(argument);
            }
            let argument = argument.as_ref().map(Value::to_text);
            let is_constant_time = matches!(
                (filter, &input),
                (Filter::Fallback | Filter::Length | Filter::Contains | Filter::First | Filter::Last, Value::List(_))
                    | (Filter::Fallback, Value::Object(_))
            );
            self.charge(if is_constant_time { 0 } else { input.weight() })?;
            let output = filter.apply(input, argument.as_deref().unwrap_or_default())?;
            output.iter().try_for_each(check_size)?;
            self.charge(
                output.as_ref().filter(|_| matches!(filter, Filter::Split | Filter::Join)).map_or(0, Value::weight),
            )?;
            value = output;
        }
        Ok(value)
    }

    pub(super) fn resolve(&mut self, reference: &Ref) -> Result<Value, Failure> {
        let value = match self.peek(reference) {
            Some(value) => value.clone(),
            None => self.filtered(reference)?.ok_or_else(|| self.unresolved(reference))?,
        };
        self.lend(reference.var.slot, &value);
        Ok(value)
    }

    /// Says how far the reference got, and what is there instead.
    pub(super) fn unresolved(&self, reference: &Ref) -> Failure {
        let spelled =
            |fields: &[Text]| fields.iter().fold(reference.var.name.to_string(), |all, it| format!("{all}.{it}"));
        let (root, path) = self.root(reference);
        let whole = spelled(&reference.path);
        let remedy = format!(r#"If it may be missing, write `${{{whole}|fallback:"…"}}`."#);
        if root.is_some_and(|root| follow(root, path, &mut 0).is_some()) {
            return Failure::new(
                Class::UnresolvedVariable,
                format!("`{whole}` gives an empty list, which has no such item"),
            )
            .remedy(r#"End the reference with `|fallback:"…"`."#);
        }
        let reached = (0..path.len().min(limits::VALUE_NESTING))
            .rev()
            .find_map(|depth| Some((depth, follow(root?, &path[..depth], &mut 0)?)));
        let Some((depth, value)) = reached else {
            return Failure::new(Class::UnresolvedVariable, format!("`{whole}` has no value here")).remedy(remedy);
        };
        let (owner, field) = (spelled(&reference.path[..reference.path.len() - path.len() + depth]), &path[depth]);
        let hint = match &value {
            Value::Object(object) => {
                let keys = || object.fields().keys().map(Text::as_str);
                let listed: Vec<_> = keys().take(20).map(excerpt).collect();
                format!("{}Its fields are: {}.", did_you_mean(field, keys().take(1000)), listed.join(", "))
            }
            Value::List(list) => format!("It is a list of {} items, counted from 0.", list.items().len()),
            Value::Text(_) => format!("It is text; if that is JSON, use `$ json_parse ${{{owner}}} -> VALUE` first."),
            other => format!("It is {}.", other.kind()),
        };
        Failure::new(Class::UnresolvedVariable, format!("`{whole}` has no value: `{owner}` has no `{field}`. {hint}"))
            .remedy(remedy)
    }

    /// Text, or an unknown value if one went into it.
    pub(super) fn render(&mut self, template: &Template) -> Result<Value, Failure> {
        let mut text = Text::new();
        let mut unknown = false;
        for part in &template.parts {
            let piece = match part {
                Part::Text(piece) => piece.clone(),
                Part::Secret(name) => crate::effect::secret_marker(&name.text).into(),
                Part::Ref(reference) => {
                    let value = self.resolve(reference)?;
                    unknown |= matches!(value, Value::Unknown(_));
                    value.to_text()
                }
            };
            if text.len() + piece.len() > limits::VALUE_BYTES {
                return Err(Failure::too_large("a text", limits::VALUE_BYTES));
            }
            if text.is_empty() {
                text = piece;
            } else {
                text.push_str(&piece);
            }
        }
        self.charge(text.len())?;
        Ok(if unknown { Value::Unknown(text) } else { Value::Text(text) })
    }

    pub(super) fn text(&mut self, template: &Template) -> Result<Text, Failure> {
        self.render(template).map(|value| value.to_text())
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value, Failure> {
        self.build(expr, &|value| value)
    }

    /// `bare` is applied to each unquoted reference's value.
    pub(super) fn build(&mut self, expr: &Expr, bare: &impl Fn(Value) -> Value) -> Result<Value, Failure> {
        let value = match expr {
            Expr::Quoted(template) => self.render(template)?,
            Expr::Bare(template) => match template.parts.as_slice() {
                [Part::Ref(reference)] => bare(self.resolve(reference)?),
                [Part::Text(word)] => Value::infer(word.clone()),
                _ => self.render(template)?,
            },
            Expr::List(items, _) => self.collect(items.iter(), bare).map(Value::list)?,
            Expr::Object(fields, _) => {
                let keys = fields.iter().map(|(key, _)| self.text(key)).collect::<Result<Vec<_>, _>>()?;
                Value::object(keys.into_iter().zip(self.collect(fields.iter().map(|(_, value)| value), bare)?))
            }
        };
        check_size(&value).map(|()| value)
    }

    /// Stops at the limit, before all the items are built.
    fn collect<'e>(
        &mut self,
        items: impl Iterator<Item = &'e Expr>,
        bare: &impl Fn(Value) -> Value,
    ) -> Result<Vec<Value>, Failure> {
        let mut weight = 0;
        let within_limit = |item| {
            let value = self.build(item, bare)?;
            self.charge(limits::BYTES_PER_STEP + value.weight())?;
            weight += value.weight();
            if weight > limits::VALUE_BYTES {
                Err(Failure::too_large("a value", limits::VALUE_BYTES))
            } else {
                Ok(value)
            }
        };
        items.map(within_limit).collect()
    }

    /// What `$set` and `(fallback:)` bind. Quotes around a list do not stop it from being one, as in Skillscript.
    pub(super) fn binding(&mut self, expr: &Expr) -> Result<Value, Failure> {
        let Expr::Quoted(template) = expr else { return self.value(expr) };
        match template.parts.as_slice() {
            [Part::Text(text)] if text == "[]" => Ok(Value::list([] as [Value; 0])),
            [Part::Ref(reference)] => Ok(match self.resolve(reference)? {
                kept @ (Value::List(_) | Value::Text(_) | Value::Unknown(_)) => kept,
                other => self.charge(other.weight()).map(|()| other.to_text().into())?,
            }),
            _ => self.render(template),
        }
    }

    pub(super) fn expr_text(&mut self, expr: &Expr) -> Result<Text, Failure> {
        match expr.as_template() {
            Some(template) => self.text(template),
            None => self.value(expr).map(|value| value.to_text()),
        }
    }

    pub(super) fn sealed(&mut self, template: &Template, room: &mut usize) -> Result<Sealed, Failure> {
        let piece = |part: &Part| {
            let text = match part {
                Part::Secret(name) => return Ok(Piece::Secret(name.text.clone())),
                Part::Text(text) => text.clone(),
                Part::Ref(reference) => self.resolve(reference)?.to_text(),
            };
            take_room(room, text.len()).map(|()| Piece::Text(text))
        };
        template.parts.iter().map(piece).collect::<Result<_, _>>().map(Sealed)
    }

    /// `room` is how many more bytes the call may carry. What is bare has the type that `$set` would give it if
    /// `is_exact`, and otherwise leaves that to the tool.
    pub(super) fn argument(&mut self, expr: &Expr, is_exact: bool, room: &mut usize) -> Result<Argument, Failure> {
        Ok(match expr {
            Expr::Bare(template) if !template.parts.iter().any(|part| matches!(part, Part::Secret(_))) => {
                let value = match template.as_ref() {
                    Some(reference) => self.resolve(reference)?,
                    None if is_exact => self.value(expr)?,
                    None => self.render(template)?,
                };
                take_room(room, value.weight())?;
                if is_exact { Argument::Exact(value) } else { Argument::Loose(value) }
            }
            Expr::Quoted(template) | Expr::Bare(template) => Argument::Text(self.sealed(template, room)?),
            Expr::List(items, _) => {
                Argument::List(items.iter().map(|it| self.argument(it, is_exact, room)).collect::<Result<_, _>>()?)
            }
            Expr::Object(fields, _) => {
                let field =
                    |(key, value): &(Template, Expr)| Ok((self.text(key)?, self.argument(value, is_exact, room)?));
                Argument::Object(fields.iter().map(field).collect::<Result<_, Failure>>()?)
            }
        })
    }
}

pub(super) fn take_room(room: &mut usize, bytes: usize) -> Result<(), Failure> {
    *room = room.checked_sub(bytes).ok_or_else(|| Failure::too_large("the size of this call", limits::VALUE_BYTES))?;
    Ok(())
}

/// `parsed` counts the bytes of text that had to be read as a list on the way.
fn follow(mut value: &Value, path: &[Text], parsed: &mut usize) -> Option<Value> {
    for (depth, field) in path.iter().enumerate() {
        let rest = &path[depth..];
        value = match (value.get(field), value) {
            (Some(inner), _) => inner,
            (None, Value::Unknown(label)) => {
                return Some(Value::Unknown(rest.iter().fold(label.clone(), |all, field| all + "." + field.as_str())));
            }
            (None, Value::List(list)) if rest == ["length"] => return Some(list.items().len().into()),
            (None, Value::Text(text)) => {
                *parsed += text.len();
                return follow(&Value::List(value.to_list()?), rest, parsed);
            }
            (None, _) => return None,
        };
    }
    Some(value.clone())
}
