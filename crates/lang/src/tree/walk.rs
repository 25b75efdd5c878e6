//! The one traversal of the tree, in source order.

use super::{Action, Call, Condition, Expr, Op, OpKind, Part, Ref, Shell, Skill, Target, Template, Var};

impl Skill {
    /// Every op, nested ones and those of `else:` blocks included.
    pub fn each_op<'a>(&'a self, visit: &mut impl FnMut(&'a Target, &'a Op)) {
        for target in &self.targets {
            target.each_op(&mut |op| visit(target, op));
        }
    }

    /// Every template: in headers, in ops and the body text.
    pub fn each_template<'a>(&'a self, visit: &mut impl FnMut(&'a Template)) {
        let headers = &self.headers;
        let outputs = headers.outputs.iter().filter_map(|output| output.target.as_ref());
        headers.timeout.iter().chain(&headers.deadline).chain(outputs).for_each(&mut *visit);
        self.each_op(&mut |_, op| op.each_template(visit));
        self.template.iter().for_each(visit);
    }

    pub fn each_ref<'a>(&'a self, visit: &mut impl FnMut(&'a Ref)) {
        self.each_template(&mut |template| template.each_ref(visit));
    }
}

impl Target {
    pub fn each_op<'a>(&'a self, visit: &mut impl FnMut(&'a Op)) {
        self.body.iter().chain(self.handler.iter().flatten()).for_each(|op| op.each_op(visit));
    }
}

impl Op {
    /// This op, then those nested in it.
    pub fn each_op<'a>(&'a self, visit: &mut impl FnMut(&'a Op)) {
        visit(self);
        match &self.kind {
            OpKind::If(branches) => branches.iter().flat_map(|branch| &branch.body).for_each(|op| op.each_op(visit)),
            OpKind::Foreach { body, .. } | OpKind::Invalid { body, .. } => body.iter().for_each(|op| op.each_op(visit)),
            _ => {}
        }
    }

    /// The variable that this op gives a value; `$append` only changes one.
    pub fn binds(&self) -> Option<&Var> {
        match &self.kind {
            OpKind::Set { var, .. } | OpKind::Foreach { var, .. } => Some(var),
            OpKind::Call(call) => call.bind.as_ref(),
            OpKind::Invalid { binds, .. } => binds.as_ref(),
            _ => None,
        }
    }

    /// The variable that this op keeps for the next run.
    pub fn keeps(&self) -> Option<&Var> {
        match &self.kind {
            OpKind::Set { var, is_kept: true, .. } => Some(var),
            _ => None,
        }
    }

    pub fn as_call(&self) -> Option<&Call> {
        match &self.kind {
            OpKind::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The templates of this op itself, not of those nested in it.
    pub fn each_template<'a>(&'a self, visit: &mut impl FnMut(&'a Template)) {
        match &self.kind {
            OpKind::Set { value, .. } | OpKind::Append { value, .. } | OpKind::Emit(value) | OpKind::Fail(value) => {
                value.each_template(visit)
            }
            OpKind::Foreach { items, .. } => items.each_template(visit),
            OpKind::If(branches) => {
                branches.iter().filter_map(|branch| branch.condition.as_ref()).for_each(|it| it.each_template(visit));
            }
            OpKind::Call(call) => {
                call.action.each_template(visit);
                call.timeout.iter().chain(&call.fallback).for_each(|expr| expr.each_template(visit));
            }
            OpKind::Invalid { .. } => {}
        }
    }
}

impl Action {
    pub fn each_template<'a>(&'a self, visit: &mut impl FnMut(&'a Template)) {
        let (first, second, arguments) = match self {
            Self::Shell(Shell::Command(words) | Shell::Argv(words)) => return words.iter().for_each(visit),
            Self::Shell(Shell::Script(script)) => return visit(script),
            Self::Http(http) => {
                [&http.url].into_iter().chain(&http.method).chain(&http.body).for_each(&mut *visit);
                (http.headers.as_ref(), http.json.as_ref(), &[][..])
            }
            Self::JsonParse(only) | Self::Confirm { message: only } | Self::Inline { skill: only } => {
                (Some(only), None, &[][..])
            }
            Self::FileRead { path, encoding } => (Some(path), encoding.as_ref(), &[][..]),
            Self::FileWrite { path, content } => (Some(path), Some(content), &[][..]),
            Self::Notify { agent, message, options } => (Some(agent), message.as_ref(), &options[..]),
            Self::ExecuteSkill { skill, inputs, arguments } => (Some(skill), inputs.as_ref(), &arguments[..]),
            Self::Tool(call) => (None, None, &call.arguments[..]),
        };
        let values = arguments.iter().map(|argument| &argument.value);
        first.into_iter().chain(second).chain(values).for_each(|expr| expr.each_template(visit));
    }
}

impl Condition {
    pub fn each_template<'a>(&'a self, visit: &mut impl FnMut(&'a Template)) {
        match self {
            Self::Truthy(expr) => expr.each_template(visit),
            Self::Compare(left, _, right) => [left, right].into_iter().for_each(|expr| expr.each_template(visit)),
            Self::Not(inner) => inner.each_template(visit),
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.each_template(visit)),
        }
    }
}

impl Expr {
    pub fn each_template<'a>(&'a self, visit: &mut impl FnMut(&'a Template)) {
        match self {
            Self::Quoted(template) | Self::Bare(template) => visit(template),
            Self::List(items, _) => items.iter().for_each(|item| item.each_template(visit)),
            Self::Object(fields, _) => fields.iter().for_each(|(key, value)| {
                visit(key);
                value.each_template(visit);
            }),
        }
    }
}

impl Template {
    /// Every part, those inside filter arguments too.
    pub fn each_part<'a>(&'a self, visit: &mut impl FnMut(&'a Part)) {
        for part in &self.parts {
            visit(part);
            if let Part::Ref(reference) = part {
                reference.filters.iter().filter_map(|call| call.argument.as_ref()).for_each(|it| it.each_part(visit));
            }
        }
    }

    pub fn each_ref<'a>(&'a self, visit: &mut impl FnMut(&'a Ref)) {
        self.each_part(&mut |part| {
            if let Part::Ref(reference) = part {
                visit(reference);
            }
        });
    }
}
