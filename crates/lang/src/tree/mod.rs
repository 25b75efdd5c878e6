//! The typed tree of a skill. Every node knows its span, and every variable its slot.

mod expr;
mod headers;
mod input_type;
mod op;
mod walk;

use std::sync::{Arc, OnceLock};

pub use expr::*;
pub use headers::*;
pub use input_type::InputType;
pub(crate) use input_type::bracketed_list;
pub use op::*;

use crate::body::Body;
use crate::span::{Lines, Position, Span};
use crate::value::{Text, Value};

/// A parsed skill, sound or not: parsing always gives a tree, and `problems` says what is wrong with it.
#[derive(Debug, Default)]
pub struct Skill {
    /// The source without a BOM and with LF line ends. Spans point into this.
    pub text: String,
    pub headers: Headers,
    pub targets: Vec<Target>,
    /// The target that `default:` names.
    pub goal: Option<Name>,
    /// The body text, which renders as the output.
    pub template: Option<Template>,
    /// Lines of body text that consist of `word:`, like a target without a block.
    pub bare_labels: Vec<Name>,
    pub problems: Vec<Problem>,
    /// The name of each slot.
    pub slots: Vec<Text>,
    /// What runs in place of targets, if it is not a script.
    pub body: Option<Arc<dyn Body>>,
    pub(crate) lines: OnceLock<Lines>,
}

impl Skill {
    /// One that is not a script.
    pub fn with_body(text: String, headers: Headers, problems: Vec<Problem>, body: Arc<dyn Body>) -> Self {
        Self { text, headers, problems, body: Some(body), ..Self::default() }
    }

    /// The JSON Schema of its inputs.
    pub fn input_schema(&self) -> Value {
        self.body.as_ref().map_or_else(|| self.headers.input_schema(), |body| body.input_schema())
    }

    /// Whether `${STATE}` is what the skill has kept, rather than a variable of its own or of one that inlines it.
    pub(crate) fn has_state_variable(&self) -> bool {
        let mut is_bound = self.headers.inputs.iter().any(|input| input.var.slot == STATE);
        self.each_op(&mut |_, op| is_bound |= op.binds().is_some_and(|var| var.slot == STATE));
        !is_bound && !self.headers.is_data
    }

    pub fn position(&self, offset: usize) -> Position {
        self.lines.get_or_init(|| Lines::new(&self.text)).position(&self.text, offset)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Name {
    pub text: Text,
    pub span: Span,
}

/// A variable's name at one place. Equal names share a slot.
#[derive(Debug, Clone)]
pub struct Var {
    pub name: Text,
    pub slot: usize,
    pub span: Span,
}

/// The variables that the runtime binds. They hold the first slots, in this order.
pub const AMBIENT: [&str; 8] =
    ["NOW", "USER", "SESSION_CONTEXT", "TRIGGER_TYPE", "TRIGGER_PAYLOAD", "EVENT", "STATE", "ERROR_CONTEXT"];
/// The slot of `${STATE}`, which a skill may also use for a variable of its own.
pub(crate) const STATE: usize = AMBIENT.len() - 2;
/// The slot of `${ERROR_CONTEXT}`.
pub(crate) const ERROR_CONTEXT: usize = AMBIENT.len() - 1;

#[derive(Debug)]
pub struct Target {
    pub name: Name,
    pub needs: Vec<Name>,
    pub body: Vec<Op>,
    /// The `else:` block.
    pub handler: Option<Vec<Op>>,
    /// The slot of `${name.output}`.
    pub output_slot: usize,
    /// From the name to the end of the last block.
    pub span: Span,
}

/// Something that the parser could not accept.
#[derive(Debug, Clone)]
pub struct Problem {
    pub kind: ProblemKind,
    pub span: Span,
    pub message: String,
    pub remedy: String,
}

/// Each kind is reported under a lint rule of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProblemKind {
    Syntax,
    MalformedOp,
    InvalidCondition,
    SingleEquals,
    Indentation,
    ReservedKeyword,
    ColonArgument,
    DynamicSecret,
}
