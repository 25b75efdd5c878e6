//! Values and conditions in words, with the inputs filled in.

use foldhash::{HashMap, HashSet};

use super::budget::Budget;
use crate::failure::Failure;
use crate::filter::shell_quote;
use crate::tree::{Argument, Comparison, Condition, Expr, OpKind, Part, Ref, Skill, Template};
use crate::value::Value;

pub(super) type Worded = Result<String, Failure>;

pub(super) struct Scope<'a> {
    pub(super) skill: &'a Skill,
    pub(super) budget: &'a Budget,
    /// By slot: the value of a variable that is known now and that no op changes.
    constants: Vec<Option<Value>>,
    slots: HashMap<&'a str, usize>,
    target_outputs: HashSet<usize>,
}

impl<'a> Scope<'a> {
    /// `constants` holds, by slot, what is known when the skill starts.
    pub(super) fn new(skill: &'a Skill, mut constants: Vec<Option<Value>>, budget: &'a Budget) -> Self {
        skill.each_op(&mut |_, op| {
            let changed = if let OpKind::Append { var, .. } = &op.kind { Some(var) } else { op.binds() };
            if let Some(var) = changed {
                constants[var.slot] = None;
            }
        });
        let slots = skill.slots.iter().map(|name| name.as_str()).zip(0..).collect();
        let target_outputs = skill.targets.iter().map(|target| target.output_slot).collect();
        Self { skill, budget, constants, slots, target_outputs }
    }

    /// An inlined skill sees this one's variables, and uses its own defaults for the rest.
    pub(super) fn inlining(&self, data: &'a Skill) -> Self {
        let mut constants = vec![None; data.slots.len()];
        for input in &data.headers.inputs {
            constants[input.var.slot].clone_from(&input.default);
        }
        for (constant, name) in constants.iter_mut().zip(&data.slots) {
            if let Some(&slot) = self.slots.get(name.as_str()) {
                constant.clone_from(&self.constants[slot]);
            }
        }
        Self::new(data, constants, self.budget)
    }

    /// `None` if only a run can tell, as with a filter that fails: its branch may never be taken.
    fn resolve(&self, reference: &Ref) -> Result<Option<Value>, Failure> {
        let is_target = reference.output_slot.is_some_and(|slot| self.target_outputs.contains(&slot));
        let Some(root) = self.constants[reference.var.slot].as_ref().filter(|_| !is_target) else { return Ok(None) };
        let Some(value) = reference.path.iter().try_fold(root, |value, field| value.get(field)) else {
            return Ok(None);
        };
        let mut value = value.clone();
        for call in &reference.filters {
            let argument = call.argument.as_ref().map_or(Ok(Some(String::new())), |it| self.known_text(it))?;
            let (Some(filter), Some(argument)) = (call.filter, argument) else { return Ok(None) };
            self.budget.spend(value.weight())?;
            let Ok(Some(filtered)) = filter.apply(value, &argument) else { return Ok(None) };
            value = filtered;
        }
        Ok(Some(value))
    }

    /// The text, and whether all of it is known. What is not stays as it was written.
    fn fill(&self, template: &Template) -> Result<(String, bool), Failure> {
        let (mut text, mut is_known) = (String::new(), true);
        for part in &template.parts {
            let (known, span) = match part {
                Part::Text(text) => (Some(text.clone()), template.span),
                Part::Ref(reference) => (self.resolve(reference)?.map(|value| value.to_text()), reference.span),
                Part::Secret(name) => (None, name.span),
            };
            is_known &= known.is_some();
            let piece = known.as_deref().unwrap_or_else(|| span.of(&self.skill.text));
            self.budget.spend(piece.len())?;
            text.push_str(piece);
        }
        Ok((text, is_known))
    }

    pub(super) fn text(&self, template: &Template) -> Worded {
        Ok(self.fill(template)?.0)
    }

    pub(super) fn known_text(&self, template: &Template) -> Result<Option<String>, Failure> {
        self.fill(template).map(|(text, is_known)| is_known.then_some(text))
    }

    /// A value as a reader would get it: without quotes.
    pub(super) fn content(&self, expr: &Expr) -> Worded {
        expr.as_template().map_or_else(|| self.expr(expr), |template| self.text(template))
    }

    /// A value within a sentence, on one line, and so that it is clear where it ends.
    pub(super) fn expr(&self, expr: &Expr) -> Worded {
        Ok(match expr {
            Expr::Quoted(template) => quoted(&self.text(template)?),
            Expr::Bare(template) => {
                let (text, is_known) = self.fill(template)?;
                let is_reference = template.as_ref().is_some();
                let is_structure = is_reference && text.starts_with(['[', '{']) && Value::from_json(&text).is_ok();
                match Value::infer(text.as_str().into()) {
                    _ if (is_reference && !is_known) || (is_structure && !text.contains(['\n', '\r'])) => text,
                    value => value.to_json(),
                }
            }
            Expr::List(items, _) => format!("[{}]", joined(items, ", ", |item| self.expr(item))?),
            Expr::Object(fields, _) => {
                let field = |(key, value): &_| Ok(format!("{}: {}", quoted(&self.text(key)?), self.expr(value)?));
                format!("{{{}}}", joined(fields, ", ", field)?)
            }
        })
    }

    /// ` with a=1, b="x"`, or nothing.
    pub(super) fn arguments(&self, arguments: &[Argument]) -> Worded {
        let list = joined(arguments, ", ", |it| Ok(format!("{}={}", it.name.text, self.expr(&it.value)?)))?;
        Ok(if list.is_empty() { list } else { format!(" with {list}") })
    }

    /// With the known values encoded, as a run would have them.
    pub(super) fn url(&self, template: &Template) -> Worded {
        let sealed = crate::http::url(template, |reference| Ok(self.resolve(reference)?.map(|value| value.to_text())))?;
        let parts = template.parts.iter().zip(sealed.0).map(|(part, piece)| match (part, piece) {
            (Part::Ref(reference), _) if self.resolve(reference)?.is_none() => {
                Ok(reference.span.of(&self.skill.text).to_owned())
            }
            (_, piece) => Ok(crate::effect::Sealed(vec![piece]).to_string()),
        });
        let url = parts.collect::<Worded>()?;
        self.budget.spend(url.len()).map(|()| quoted(&url))
    }

    /// Quoted so that each word is still one argument if the agent hands the line to a shell.
    pub(super) fn command_line(&self, words: &[Template]) -> Worded {
        joined(words, " ", |word| {
            let text = self.text(word)?;
            let is_plain = !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "_-+=.,:/@%".contains(it));
            Ok(if is_plain { text } else { shell_quote(&text) })
        })
    }

    pub(super) fn condition(&self, condition: &Condition) -> Worded {
        let grouped = |inner: &Condition| match inner {
            Condition::All(_) | Condition::Any(_) => Ok(format!("({})", self.condition(inner)?)),
            _ => self.condition(inner),
        };
        Ok(match condition {
            Condition::Truthy(value) => format!("{} is set and not empty, false or 0", self.expr(value)?),
            Condition::Compare(left, comparison, right) => {
                format!("{} {} {}", self.expr(left)?, in_words(*comparison), self.expr(right)?)
            }
            Condition::Not(inner) => format!("not ({})", self.condition(inner)?),
            Condition::All(parts) => joined(parts, " and ", grouped)?,
            Condition::Any(parts) => joined(parts, " or ", grouped)?,
        })
    }
}

fn in_words(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Equal => "is",
        Comparison::NotEqual => "is not",
        Comparison::Less => "is less than",
        Comparison::LessOrEqual => "is at most",
        Comparison::Greater => "is greater than",
        Comparison::GreaterOrEqual => "is at least",
        Comparison::In => "is in",
        Comparison::NotIn => "is not in",
    }
}

fn quoted(text: &str) -> String {
    Value::from(text).to_json()
}

fn joined<T>(items: &[T], separator: &str, word: impl FnMut(&T) -> Worded) -> Worded {
    Ok(items.iter().map(word).collect::<Result<Vec<_>, _>>()?.join(separator))
}
