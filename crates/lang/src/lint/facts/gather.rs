//! The traversal: targets in the order in which they run, following which variables can be bound at each point.

use foldhash::HashSet;

use super::{Append, Facts, Origin, Place, Shared, State, Use, Variable};
use crate::span::Span;
use crate::tree::{
    AMBIENT, Action, Call, ERROR_CONTEXT, Expr, Op, OpKind, Part, Ref, Shell, Skill, Target, Template, Var,
};
use crate::value::Value;

struct Walk<'a> {
    facts: Facts<'a>,
    /// By slot.
    states: Vec<State<'a>>,
    /// The slots first bound in the innermost open loop, if one is open.
    loop_locals: Option<Vec<usize>>,
    sees_all_bindings: bool,
    /// Inside a parallel loop: the slots that were bound before the innermost one began.
    outer: Option<HashSet<usize>>,
    /// The slot of the running target's own output.
    own_output: usize,
}

impl<'a> Facts<'a> {
    pub fn of(skill: &'a Skill) -> Self {
        let order = skill.order();
        let target_names: HashSet<_> = skill.targets.iter().map(|target| target.name.text.as_str()).collect();
        let mut named = skill.targets.iter().flat_map(|target| &target.needs).chain(&skill.goal);
        let is_sound = skill.problems.is_empty()
            && order.cycles.is_empty()
            && (skill.goal.is_some() || skill.targets.is_empty())
            && named.all(|name| target_names.contains(name.text.as_str()));
        let facts = Facts {
            skill,
            order,
            target_names,
            is_sound,
            ops: Vec::new(),
            calls: Vec::new(),
            uses: Vec::new(),
            secrets: Vec::new(),
            appends: Vec::new(),
            returns: Vec::new(),
            shared: Vec::new(),
            variables: vec![Variable::default(); skill.slots.len()],
        };
        let states = vec![State::Unbound; skill.slots.len()];
        let mut walk = Walk {
            facts,
            states,
            loop_locals: None,
            outer: None,
            own_output: 0,
            sees_all_bindings: is_sound && !skill.headers.is_data,
        };
        walk.skill(skill);
        walk.facts
    }
}

impl<'a> Walk<'a> {
    fn skill(&mut self, skill: &'a Skill) {
        let headers = &skill.headers;
        for slot in 0..AMBIENT.len().min(skill.slots.len()) {
            self.bind(slot, Span::default(), Origin::Other);
        }
        self.set_error_context(State::Unbound);
        for input in &headers.inputs {
            self.bind(input.var.slot, input.var.span, Origin::Input(input));
        }
        headers.timeout.iter().chain(&headers.deadline).for_each(|it| self.template(it, Place::Header));

        let mut unreached: Vec<_> = skill.targets.iter().map(Some).collect();
        let reached: Vec<_> = self.facts.order.targets.iter().filter_map(|&index| unreached[index].take()).collect();
        reached.into_iter().for_each(|target| self.target(target));

        skill.template.iter().for_each(|it| self.template(it, Place::BodyText));
        headers.outputs.iter().flat_map(|output| &output.target).for_each(|it| self.template(it, Place::Header));
        self.facts.returns = headers.returns.iter().map(|var| (var, self.state(var.slot))).collect();

        self.sees_all_bindings = false;
        unreached.into_iter().flatten().for_each(|target| self.target(target));
    }

    fn target(&mut self, target: &'a Target) {
        self.own_output = target.output_slot;
        // A target can read its own result so far.
        self.bind(target.output_slot, target.name.span, Origin::Other);
        self.block(&target.body);
        if let Some(handler) = &target.handler {
            self.set_error_context(State::Bound { origin: Origin::Other, ends_with_loop: false });
            self.block(handler);
            self.set_error_context(State::Unbound);
        }
    }

    fn set_error_context(&mut self, state: State<'a>) {
        // A source over the size limit is not parsed and has no slots.
        if let Some(context) = self.states.get_mut(ERROR_CONTEXT) {
            *context = state;
        }
    }

    fn block(&mut self, ops: &'a [Op]) {
        for op in ops {
            self.facts.ops.push(op);
            if let Some(outer) = self.outer.as_ref().filter(|_| !matches!(op.kind, OpKind::Foreach { .. })) {
                let written = op.binds().filter(|var| outer.contains(&var.slot) || op.keeps().is_some());
                self.facts.shared.extend(written.map(Shared::Write));
                let sends_transcript =
                    op.as_call().is_some_and(|call| matches!(call.action, Action::Notify { message: None, .. }));
                self.facts.shared.extend(sends_transcript.then_some(Shared::Transcript(op.span)));
            }
            match &op.kind {
                OpKind::Set { var, value, .. } => {
                    self.expr(value, Place::Elsewhere);
                    self.bind(var.slot, var.span, Origin::Set(value));
                }
                OpKind::Append { var, value } => self.append(var, value),
                OpKind::Emit(text) | OpKind::Fail(text) => self.expr(text, Place::Elsewhere),
                OpKind::If(branches) => {
                    for branch in branches {
                        if let Some(condition) = &branch.condition {
                            condition.each_template(&mut |it| self.template(it, Place::Condition));
                        }
                        self.block(&branch.body);
                    }
                }
                OpKind::Foreach { var, items, body, limit } => {
                    self.expr(items, Place::LoopItems);
                    if limit.is_some() { self.parallel(op, var, body) } else { self.foreach(op, var, body) }
                }
                OpKind::Call(call) => self.call(op.span, call),
                OpKind::Invalid { binds, body } => {
                    binds.iter().for_each(|var| self.bind(var.slot, var.span, Origin::Other));
                    self.block(body);
                }
            }
        }
    }

    /// What a loop first binds is dropped after each iteration, so one pass over its body tells all.
    fn foreach(&mut self, op: &'a Op, item: &Var, body: &'a [Op]) {
        let hidden = self.states[item.slot];
        let outer_locals = self.loop_locals.replace(Vec::new());
        let was_outer = self.outer.as_mut().is_some_and(|outer| outer.remove(&item.slot));
        self.bind(item.slot, item.span, Origin::Other);
        self.block(body);
        self.outer.iter_mut().filter(|_| was_outer).for_each(|outer| _ = outer.insert(item.slot));
        self.states[item.slot] = hidden;
        for slot in std::mem::replace(&mut self.loop_locals, outer_locals).into_iter().flatten() {
            self.states[slot] = State::Gone(op);
        }
    }

    fn parallel(&mut self, op: &'a Op, item: &Var, body: &'a [Op]) {
        let mut outer = HashSet::default();
        op.each_op(&mut |inner| {
            let changed = if let OpKind::Append { var, .. } = &inner.kind { Some(var) } else { inner.binds() };
            outer.extend(changed.map(|var| var.slot).filter(|slot| self.states[*slot].origin().is_some()));
        });
        let (uses, appends, enclosing) = (self.facts.uses.len(), self.facts.appends.len(), self.outer.replace(outer));
        self.foreach(op, item, body);
        let outer = std::mem::replace(&mut self.outer, enclosing).unwrap_or_default();
        let grown = self.facts.appends[appends..].iter().map(|it| it.var.slot);
        let grown: HashSet<usize> = grown.filter(|slot| *slot != item.slot && outer.contains(slot)).collect();
        let reads = self.facts.uses[uses..].iter().map(|it| it.reference);
        let reads = reads.filter(|it| grown.contains(&it.var.slot) || it.output_slot == Some(self.own_output));
        self.facts.shared.extend(reads.map(Shared::Read));
    }

    fn append(&mut self, var: &'a Var, value: &'a Expr) {
        self.expr(value, Place::Elsewhere);
        let value = value.as_template().and_then(Template::as_ref).map(|it| self.usage(it, Place::Elsewhere));
        let state = self.state(var.slot);
        self.facts.appends.push(Append { var, state, value });
        self.facts.variables[var.slot].is_appended_to = true;
        // From here on, go by the skill as it will be once the missing `$set` is added.
        if state.origin().is_none() {
            self.states[var.slot] = State::Bound { origin: Origin::Other, ends_with_loop: false };
        }
    }

    fn call(&mut self, span: Span, call: &'a Call) {
        self.facts.calls.push((span, call));
        let mut is_first = true;
        call.action.each_template(&mut |template| {
            let place = match &call.action {
                Action::Shell(Shell::Script(_)) => Place::Script,
                Action::Shell(_) if std::mem::take(&mut is_first) => Place::Binary,
                Action::Shell(Shell::Command(_)) if template.parts.len() == 1 => Place::WholeWord,
                Action::Shell(_) => Place::Word,
                Action::Http(http) if http.method.as_ref().is_none_or(|it| it.span != template.span) => {
                    Place::ToolArgument
                }
                Action::Tool(tool) if tool.builtin().is_none() => Place::ToolArgument,
                _ => Place::Elsewhere,
            };
            self.template(template, place);
        });
        call.timeout.iter().chain(&call.fallback).for_each(|it| self.expr(it, Place::Elsewhere));
        call.bind.iter().for_each(|var| self.bind(var.slot, var.span, Origin::Call(call)));
    }

    fn expr(&mut self, expr: &'a Expr, place: Place) {
        expr.each_template(&mut |template| self.template(template, place));
    }

    fn template(&mut self, template: &'a Template, place: Place) {
        for part in &template.parts {
            match part {
                Part::Text(_) => {}
                Part::Secret(name) => self.facts.secrets.push((name, place)),
                Part::Ref(reference) => {
                    let usage = self.usage(reference, place);
                    self.facts.variables[reference.var.slot].is_read_in_its_loop |=
                        matches!(usage.state, State::Bound { ends_with_loop: true, .. });
                    self.facts.uses.push(usage);
                    let arguments = reference.filters.iter().flat_map(|call| &call.argument);
                    arguments.for_each(|argument| self.template(argument, Place::FilterArgument));
                }
            }
        }
    }

    fn usage(&self, reference: &'a Ref, place: Place) -> Use<'a> {
        let own = self.state(reference.var.slot);
        let of_target = reference.output_slot.map(|slot| self.state(slot)).filter(|state| state.origin().is_some());
        Use { reference, place, state: of_target.unwrap_or(own) }
    }

    fn state(&self, slot: usize) -> State<'a> {
        match self.states[slot] {
            State::Unbound | State::Gone(_) if !self.sees_all_bindings => State::Unknown,
            state => state,
        }
    }

    fn bind(&mut self, slot: usize, span: Span, origin: Origin<'a>) {
        let ends_with_loop = match (self.states[slot], &mut self.loop_locals) {
            (State::Bound { ends_with_loop, .. }, _) => ends_with_loop,
            (_, Some(locals)) => {
                locals.push(slot);
                true
            }
            (_, None) => false,
        };
        self.states[slot] = State::Bound { origin, ends_with_loop };
        let variable = &mut self.facts.variables[slot];
        variable.bound_at.get_or_insert(span);
        variable.may_grow |= match origin {
            Origin::Set(Expr::Object(..)) => false,
            Origin::Set(Expr::Bare(bare)) => {
                bare.as_fixed().is_none_or(|it| Value::infer(it.into()).as_str().is_some())
            }
            _ => true,
        };
    }
}
