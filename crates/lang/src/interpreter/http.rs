//! From `http(…)` to its request.

use super::eval::take_room;
use super::scope::Scope;
use crate::effect::{Argument, Arguments};
use crate::failure::{Class, Failure};
use crate::http::{self, Request};
use crate::tree::{Expr, Http, Ref};
use crate::value::Value;

impl Scope {
    pub(super) fn http_request(&mut self, op: &Http, room: &mut usize) -> Result<Request, Failure> {
        let method = match (op.fixed_method(), &op.method) {
            (None, Some(template)) => match self.render(template)? {
                Value::Unknown(_) => "POST".to_owned(),
                method => method.to_text().into(),
            },
            (fixed, _) => fixed.unwrap_or_default(),
        };
        let url = http::url(&op.url, |reference: &Ref| {
            let value = self.resolve(reference)?;
            take_room(room, value.weight())?;
            Ok((!matches!(value, Value::Unknown(_))).then(|| value.to_text()))
        })?;
        let headers = match op.headers.as_ref().map(|it| self.structure(it, room)).transpose()? {
            None | Some(Argument::Exact(Value::Unknown(_))) => Arguments::default(),
            Some(Argument::Object(fields)) => fields,
            Some(Argument::Exact(Value::Object(object))) => {
                object.fields().iter().map(|(name, value)| (name.clone(), Argument::Exact(value.clone()))).collect()
            }
            Some(_) => {
                return Err(Failure::new(
                    Class::TypeMismatch,
                    r#"`headers=` takes an object, such as `{"Accept": "text/csv"}`"#,
                ));
            }
        };
        Ok(Request {
            method: http::method(&method)?,
            url,
            headers,
            json: op.json.as_ref().map(|it| self.structure(it, room)).transpose()?,
            body: op.body.as_ref().map(|it| self.sealed(it, room)).transpose()?,
            check: op.check,
        })
    }

    /// A reference by itself may also hold its list or object as JSON text.
    fn structure(&mut self, expr: &Expr, room: &mut usize) -> Result<Argument, Failure> {
        let Some(reference) = expr.as_template().and_then(|it| it.as_ref()) else {
            return self.argument(expr, true, room);
        };
        let value = self.resolve(reference)?;
        take_room(room, value.weight())?;
        let parsed = value.as_str().and_then(|text| Value::from_json(text).ok()).filter(|it| it.depth() > 0);
        Ok(Argument::Exact(parsed.unwrap_or(value)))
    }
}
