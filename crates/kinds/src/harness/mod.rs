//! Validation, before a skill runs and after. All rules of a phase run; an error of either fails the call.

mod builtin;
mod schema;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use builtin::Builtin;
pub(crate) use builtin::has_markdown;
pub(crate) use schema::Schema;
use skillfile_lang::body::{Boxed, SkillContext};
use skillfile_lang::{Class, Failure, Map, Text, Value};

use crate::definition::Definition;
use crate::reply::Reply;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Before,
    After,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Issue {
    pub rule: Text,
    pub severity: Severity,
    pub message: String,
    /// Such as `params.city`, `reply` or `result.data.x`.
    pub path: String,
}

impl fmt::Display for Issue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} [{}]", self.message, self.rule)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Validation {
    pub issues: Vec<Issue>,
}

impl Validation {
    pub fn passed(&self) -> bool {
        self.issues.iter().all(|issue| issue.severity != Severity::Error)
    }

    /// 0 with an error, 0.5 with a warning, and otherwise 1.
    pub fn score(&self) -> f64 {
        match (self.passed(), self.issues.is_empty()) {
            (false, _) => 0.0,
            (true, false) => 0.5,
            (true, true) => 1.0,
        }
    }

    /// Its errors as one, if it has any.
    pub fn failure(&self, phase: Phase) -> Option<Failure> {
        let errors = self.issues.iter().filter(|issue| issue.severity == Severity::Error);
        let errors = errors.map(Issue::to_string).collect::<Vec<_>>().join("; ");
        (!errors.is_empty()).then(|| match phase {
            Phase::Before => Failure::new(Class::InvalidInput, errors),
            Phase::After => Failure {
                permanent: true,
                ..Failure::op(format!("the skill ran, but its reply is withheld: {errors}"))
            },
        })
    }
}

/// What a rule looks at.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub skill: &'a str,
    pub inputs: &'a Map,
    /// `None` before the skill has run.
    pub reply: Option<&'a Reply>,
    pub context: &'a SkillContext,
}

/// A rule of your own.
pub trait Rule: Send + Sync {
    fn name(&self) -> &str;

    fn phase(&self) -> Phase {
        Phase::After
    }

    /// Also that of a rule which cannot tell: an error blocks the call.
    fn severity(&self) -> Severity {
        Severity::Error
    }

    /// What is wrong, or why that cannot be told.
    fn check<'a>(&'a self, subject: Subject<'a>) -> Boxed<'a, Result<Vec<Issue>, String>>;

    fn issue(&self, message: &str, path: &str) -> Issue {
        Issue {
            rule: self.name().into(),
            severity: self.severity(),
            message: message.to_owned(),
            path: path.to_owned(),
        }
    }
}

#[derive(Clone, Default)]
pub struct Harness {
    pub builtin: Cow<'static, [Builtin]>,
    /// They run after the built-in ones.
    pub custom: Vec<Arc<dyn Rule>>,
}

impl Harness {
    /// The nine rules. The default has none.
    pub fn standard() -> Self {
        Self { builtin: Cow::Borrowed(&Builtin::ALL), custom: Vec::new() }
    }

    /// `definition` is `None` for a script, which has its inputs typed and gives a report.
    pub async fn check(&self, definition: Option<&Definition>, subject: Subject<'_>, validation: &mut Validation) {
        let phase = if subject.reply.is_some() { Phase::After } else { Phase::Before };
        for (rule, definition) in
            self.builtin.iter().filter(|rule| rule.phase() == phase).filter_map(|it| Some((it, definition?)))
        {
            rule.check(definition, subject, &mut validation.issues);
        }
        for rule in self.custom.iter().filter(|rule| rule.phase() == phase) {
            let found = rule.check(subject).await;
            validation
                .issues
                .extend(found.unwrap_or_else(|cause| vec![rule.issue(&format!("the rule failed: {cause}"), "")]));
        }
    }
}

/// `0` and `false` are values.
pub(crate) fn is_missing(value: Option<&Value>) -> bool {
    value.is_none_or(|value| *value == Value::Null || value.as_str() == Some(""))
}

/// The names that a schema requires and `inputs` lacks.
pub fn missing(schema: &Value, inputs: &Map) -> Vec<Text> {
    let required = schema.get("required").and_then(Value::to_list);
    required
        .iter()
        .flat_map(|list| list.items())
        .map(Value::to_text)
        .filter(|name| is_missing(inputs.get(name)))
        .collect()
}
