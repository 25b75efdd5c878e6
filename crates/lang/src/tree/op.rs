use super::{Condition, Expr, Name, Template, Var};
use crate::span::Span;

#[derive(Debug)]
pub struct Op {
    pub kind: OpKind,
    /// For `if` and `foreach`, the opening line only.
    pub span: Span,
}

#[derive(Debug)]
pub enum OpKind {
    Set {
        var: Var,
        value: Expr,
        /// `scope=skill-local`
        is_kept: bool,
    },
    Append {
        var: Var,
        value: Expr,
    },
    Emit(Expr),
    /// Fails its target with this message.
    Fail(Expr),
    /// `if`, each `elif`, and last any `else`.
    If(Vec<Branch>),
    Foreach {
        var: Var,
        items: Expr,
        body: Vec<Op>,
        /// Of a `parallel foreach`: how many iterations may run at once.
        limit: Option<usize>,
    },
    Call(Box<Call>),
    /// Stands for an op that did not parse, with what it would have bound, so that one mistake gives one error.
    Invalid {
        binds: Option<Var>,
        body: Vec<Op>,
    },
}

#[derive(Debug)]
pub struct Branch {
    /// `None` for `else`.
    pub condition: Option<Condition>,
    pub body: Vec<Op>,
    /// The opening line.
    pub span: Span,
}

/// An op that has a result and can fail.
#[derive(Debug)]
pub struct Call {
    pub action: Action,
    /// Counts the calls of its target from 0, `else:` block included. It is part of an effect's key.
    pub index: usize,
    /// `-> VAR`
    pub bind: Option<Var>,
    pub fallback: Option<Expr>,
    /// How many more attempts `(retry:)` allows.
    pub retries: u8,
    /// In seconds.
    pub timeout: Option<Expr>,
    /// The reason in `approved=`, unless that is empty.
    pub approved: Option<Expr>,
}

#[derive(Debug)]
pub enum Action {
    JsonParse(Expr),
    Shell(Shell),
    FileRead {
        path: Expr,
        encoding: Option<Expr>,
    },
    FileWrite {
        path: Expr,
        content: Expr,
    },
    /// `options` are `event_type`, `correlation_id` and `connectors`.
    Notify {
        agent: Expr,
        message: Option<Expr>,
        options: Vec<Argument>,
    },
    Http(Box<Http>),
    Confirm {
        message: Expr,
    },
    Inline {
        skill: Expr,
    },
    /// Inputs come from `inputs={…}` and from any further arguments.
    ExecuteSkill {
        skill: Expr,
        inputs: Option<Expr>,
        arguments: Vec<Argument>,
    },
    Tool(ToolCall),
}

#[derive(Debug)]
pub struct Http {
    pub url: Template,
    /// `GET` without a body, and `POST` with one, unless it is given.
    pub method: Option<Template>,
    pub headers: Option<Expr>,
    pub json: Option<Expr>,
    pub body: Option<Template>,
    /// A status outside 2xx fails the op.
    pub check: bool,
}

impl Http {
    /// In upper case. `None` if only the run can tell.
    pub fn fixed_method(&self) -> Option<String> {
        match &self.method {
            Some(method) => method.as_fixed().map(str::to_ascii_uppercase),
            None => Some(if self.json.is_some() || self.body.is_some() { "POST" } else { "GET" }.to_owned()),
        }
    }
}

#[derive(Debug)]
pub enum Shell {
    /// `command="…"`, split into words where the author's own text has spaces.
    Command(Vec<Template>),
    Argv(Vec<Template>),
    /// `unsafe=true`: a script for bash.
    Script(Template),
}

impl Shell {
    /// The program to start, if it is known before the run.
    pub fn binary(&self) -> Option<&str> {
        match self {
            Self::Command(words) | Self::Argv(words) => words.first()?.as_fixed(),
            Self::Script(_) => Some("bash"),
        }
    }
}

/// `$ connector.tool name=value …`, or `$ tool …` for a built-in one.
#[derive(Debug)]
pub struct ToolCall {
    pub connector: Option<Name>,
    pub tool: Name,
    pub arguments: Vec<Argument>,
    /// Values without a name, which lint refuses.
    pub strays: Vec<Expr>,
}

#[derive(Debug, Clone)]
pub struct Argument {
    pub name: Name,
    pub value: Expr,
}
