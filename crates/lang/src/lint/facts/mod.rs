//! What the rules know about a skill, gathered in one traversal.

mod gather;
mod names;

use foldhash::HashSet;

use crate::filter::Filter;
use crate::order::Order;
use crate::span::Span;
use crate::tree::{Action, Call, Expr, FilterCall, Input, Name, Op, OpKind, Output, OutputKind, Ref, Shell};
use crate::tree::{Skill, Template, ToolCall, Var};

pub(super) struct Facts<'a> {
    pub skill: &'a Skill,
    pub order: Order<'a>,
    pub target_names: HashSet<&'a str>,
    /// The skill parsed, and its goal and dependencies give one order, so what a [`State`] says is certain.
    pub is_sound: bool,
    /// Nested ones and those of `else:` blocks too.
    pub ops: Vec<&'a Op>,
    pub calls: Vec<(Span, &'a Call)>,
    pub uses: Vec<Use<'a>>,
    pub secrets: Vec<(&'a Name, Place)>,
    pub appends: Vec<Append<'a>>,
    /// The variables of `# Returns:`, as they are when the run ends.
    pub returns: Vec<(&'a Var, State<'a>)>,
    /// What would make the iterations of a parallel loop depend on each other.
    pub shared: Vec<Shared<'a>>,
    /// By slot.
    pub variables: Vec<Variable>,
}

pub(super) enum Shared<'a> {
    /// A variable from outside gets another value.
    Write(&'a Var),
    /// The loop changes what this reads.
    Read(&'a Ref),
    /// A `notify` of the transcript so far.
    Transcript(Span),
}

/// A reference at one place.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub reference: &'a Ref,
    pub place: Place,
    pub state: State<'a>,
}

pub(super) struct Append<'a> {
    pub var: &'a Var,
    pub state: State<'a>,
    /// The value, if it is one reference and nothing else.
    pub value: Option<Use<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Header,
    BodyText,
    Condition,
    LoopItems,
    FilterArgument,
    /// The first word of a command.
    Binary,
    /// All of a later word of `command=`.
    WholeWord,
    /// Any other part of `command=` or `argv=`.
    Word,
    Script,
    /// Of a tool that is not built in, or of `http`.
    ToolArgument,
    Elsewhere,
}

/// A variable at one point of the run.
#[derive(Clone, Copy)]
pub(super) enum State<'a> {
    /// No path to this point binds it.
    Unbound,
    /// It ended with this loop.
    Gone(&'a Op),
    /// Some path binds it. `origin` is the nearest binding.
    Bound { origin: Origin<'a>, ends_with_loop: bool },
    /// The point is never reached, or the variable may be that of a host that inlines this skill.
    Unknown,
}

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Input(&'a Input),
    Set(&'a Expr),
    Call(&'a Call),
    Other,
}

/// What holds for a variable in the whole skill.
#[derive(Clone, Copy, Default)]
pub(super) struct Variable {
    /// Where it is first bound. An ambient variable has the empty span.
    pub bound_at: Option<Span>,
    pub is_appended_to: bool,
    /// Some binding may give it a list or text.
    pub may_grow: bool,
    /// Something reads it before the loop that first binds it drops it.
    pub is_read_in_its_loop: bool,
}

impl<'a> State<'a> {
    pub fn origin(self) -> Option<Origin<'a>> {
        match self {
            Self::Bound { origin, .. } => Some(origin),
            _ => None,
        }
    }

    /// The text that it starts with, if the source spells that out.
    pub fn literal(self) -> Option<&'a str> {
        match self.origin()? {
            Origin::Input(input) => input.default.as_ref()?.as_str(),
            Origin::Set(value) => value.as_fixed(),
            _ => None,
        }
    }
}

impl<'a> Use<'a> {
    /// What gave the variable its value, if that was a call.
    pub fn action(&self) -> Option<&'a Action> {
        match self.state.origin()? {
            Origin::Call(call) => Some(&call.action),
            _ => None,
        }
    }

    pub fn needs_a_value(&self) -> bool {
        !self.reference.has_filter(Filter::Fallback)
    }
}

impl<'a> Facts<'a> {
    pub fn source(&self, span: Span) -> &'a str {
        span.of(&self.skill.text)
    }

    pub fn line(&self, span: Span) -> usize {
        self.skill.position(span.start).line
    }

    /// The line of a header that is known to be there.
    pub fn header_span(&self, key: &str) -> Span {
        self.skill.headers.line(key).map(|line| line.span).unwrap_or_default()
    }

    pub fn filters(&self) -> impl Iterator<Item = &'a FilterCall> {
        self.uses.iter().flat_map(|it| &it.reference.filters)
    }

    pub fn actions(&self) -> impl Iterator<Item = (Span, &'a Action)> {
        self.calls.iter().map(|(span, call)| (*span, &call.action))
    }

    /// Without `$ connector tool …`, of which nothing can be told until it is mended.
    pub fn tool_calls(&self) -> impl Iterator<Item = &'a ToolCall> {
        self.actions().filter_map(|(_, action)| match action {
            Action::Tool(call) if call.strays.is_empty() => Some(call),
            _ => None,
        })
    }

    /// The commands under `unsafe=true`.
    pub fn scripts(&self) -> impl Iterator<Item = &'a Template> {
        self.actions().filter_map(|(_, action)| match action {
            Action::Shell(Shell::Script(script)) => Some(script),
            _ => None,
        })
    }

    pub fn first_emit(&self) -> Option<&'a Op> {
        self.ops.iter().copied().find(|op| matches!(op.kind, OpKind::Emit(_)))
    }

    pub fn inlines(&self) -> bool {
        self.actions().any(|(_, action)| matches!(action, Action::Inline { .. }))
    }

    /// `# Output: agent:` and `# Output: template:`.
    pub fn agent_outputs(&self) -> impl Iterator<Item = &'a Output> {
        let outputs = self.skill.headers.outputs.iter();
        outputs.filter(|output| matches!(output.kind, OutputKind::Agent | OutputKind::Template))
    }
}
