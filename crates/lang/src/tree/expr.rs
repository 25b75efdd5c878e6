use super::{Name, Var};
use crate::filter::Filter;
use crate::span::Span;
use crate::value::Text;

/// Text with references, already split, and with its escapes resolved.
#[derive(Debug, Clone, Default)]
pub struct Template {
    pub parts: Vec<Part>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum Part {
    Text(Text),
    Ref(Box<Ref>),
    /// `{{secret.NAME}}`; the span covers the marker.
    Secret(Name),
}

impl Template {
    /// The text, if all of it is known before the run.
    pub fn as_fixed(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [] => Some(""),
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// The reference, if there is nothing else.
    pub fn as_ref(&self) -> Option<&Ref> {
        match self.parts.as_slice() {
            [Part::Ref(reference)] => Some(reference),
            _ => None,
        }
    }

    /// The author's own text, between the references and secrets.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &Text> {
        self.parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(text) } else { None })
    }

    pub(crate) fn push_text(&mut self, text: &str) {
        match self.parts.last_mut() {
            _ if text.is_empty() => {}
            Some(Part::Text(last)) => last.push_str(text),
            _ => self.parts.push(Part::Text(text.into())),
        }
    }
}

/// `${VAR.field|filter:"argument"}`
#[derive(Debug, Clone)]
pub struct Ref {
    pub var: Var,
    pub path: Vec<Text>,
    /// Set when the path starts with `output`: the slot that a target of the variable's name fills.
    pub output_slot: Option<usize>,
    pub filters: Vec<FilterCall>,
    /// Written `$(VAR)`.
    pub parenthesized: bool,
    pub span: Span,
}

impl Ref {
    /// `${NAME}`, with no field and no filter.
    pub fn is_plain(&self) -> bool {
        self.path.is_empty() && self.filters.is_empty()
    }

    pub fn has_filter(&self, filter: Filter) -> bool {
        self.filters.iter().any(|call| call.filter == Some(filter))
    }
}

#[derive(Debug, Clone)]
pub struct FilterCall {
    pub name: Name,
    /// `None` if there is no filter of that name.
    pub filter: Option<Filter>,
    pub argument: Option<Template>,
}

#[derive(Debug, Clone)]
pub enum Expr {
    /// In quotes: always text.
    Quoted(Template),
    /// Without quotes: a lone reference keeps its value, and `7`, `true` or `null` mean what they say.
    Bare(Template),
    List(Vec<Expr>, Span),
    Object(Vec<(Template, Expr)>, Span),
}

impl Expr {
    pub fn span(&self) -> Span {
        match self {
            Self::Quoted(template) | Self::Bare(template) => template.span,
            Self::List(_, span) | Self::Object(_, span) => *span,
        }
    }

    pub fn as_template(&self) -> Option<&Template> {
        match self {
            Self::Quoted(template) | Self::Bare(template) => Some(template),
            _ => None,
        }
    }

    /// The text, quoted or not, if all of it is known before the run.
    pub fn as_fixed(&self) -> Option<&str> {
        self.as_template()?.as_fixed()
    }
}

#[derive(Debug, Clone)]
pub enum Condition {
    Truthy(Expr),
    Compare(Expr, Comparison, Expr),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}
