//! Follows untrusted text and private data through a skill, in the order of a run. Where a run may go either way, both
//! count. It follows values, and not what a condition gives away.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::items::Payload;
use super::origins::{Origin, Origins, Variables};
use super::sinks::{Sink, Sinks};
use super::{Item, Kind, Manifest};
use crate::builtin::Builtin;
use crate::suggest::excerpt;
use crate::tree::{AMBIENT, Action, Call, ERROR_CONTEXT, InputType, Op, OpKind, OutputKind, STATE, Skill, Target};

/// What a skill's text does not tell.
pub trait Surroundings {
    fn mutates(&self, connector: &str, tool: &str) -> bool;
    /// Whether a child is known to touch nothing, so that what it is given stays in the run.
    fn is_inert(&self, skill: &str) -> bool;
}

#[derive(Debug, Clone)]
pub struct Flow {
    pub sentence: String,
    pub lines: Vec<usize>,
    /// One for each source, the same in another version that has this flow. `None` if nothing can be compared.
    pub keys: Option<BTreeSet<String>>,
}

#[derive(Default)]
pub(super) struct Traced {
    pub(super) flows: Vec<Flow>,
    /// By where an op starts: what the author has chosen for the parts that it leaves open.
    pub(super) chosen: HashMap<usize, Origins>,
    /// Likewise, what it hands over, where that decides what it does.
    pub(super) payloads: HashMap<usize, Payload>,
    /// The ops that no run reaches without a person's yes.
    pub(super) confirmed: HashSet<usize>,
}

struct Tracer<'a> {
    skill: &'a Skill,
    surroundings: &'a dyn Surroundings,
    variables: Variables,
    sinks: Sinks,
    payloads: HashMap<usize, Payload>,
    /// A file that it writes may then be the code that a program runs.
    runs_programs: bool,
    confirmed: HashSet<usize>,
    emitted: Origins,
    /// What the messages of `fail` hold.
    raised: Origins,
    /// The private ones of every value so far. Any of those may be the last result, or be quoted by an error.
    results: Origins,
    output_slot: usize,
}

#[derive(Clone, Copy)]
struct Place {
    /// Every run that goes on has been here, so an assignment leaves nothing of the old value.
    is_certain: bool,
    in_loop: bool,
    is_confirmed: bool,
}

pub(super) fn trace(skill: &Skill, manifest: &Manifest, surroundings: &dyn Surroundings) -> Traced {
    if let Some(body) = &skill.body {
        return Traced { flows: body.flows(), ..Traced::default() };
    }
    let mut tracer = Tracer {
        skill,
        surroundings,
        variables: Variables::new(skill),
        sinks: Sinks::default(),
        payloads: HashMap::new(),
        runs_programs: manifest.items.iter().any(|it| {
            matches!(it.kind, Kind::Program | Kind::Script)
                || (it.kind == Kind::Skill && !surroundings.is_inert(&it.subject))
        }),
        confirmed: HashSet::new(),
        raised: Origins::new(),
        emitted: Origins::new(),
        results: Origins::new(),
        output_slot: 0,
    };
    tracer.run();
    let (mut flows, chosen) = tracer.sinks.conclude(skill, &tracer.variables.sources);
    if tracer.variables.is_exhausted() {
        let sentence = "This skill is too tangled to follow: take it that any text can reach any of its effects.";
        flows.insert(0, Flow { sentence: sentence.to_owned(), lines: Vec::new(), keys: None });
    }
    Traced { flows, chosen, payloads: tracer.payloads, confirmed: tracer.confirmed }
}

impl Tracer<'_> {
    fn run(&mut self) {
        let (skill, order) = (self.skill, self.skill.order().targets);
        self.start();
        let mut place = Place { is_certain: true, in_loop: false, is_confirmed: false };
        for &index in &order {
            place.is_confirmed = self.target(&skill.targets[index], place);
        }
        let ordered: HashSet<_> = order.iter().copied().collect();
        for (_, target) in skill.targets.iter().enumerate().filter(|(index, _)| !ordered.contains(index)) {
            self.target(target, Place { is_certain: false, in_loop: false, is_confirmed: false });
        }
        self.outputs(&order, place.is_confirmed);
    }

    fn start(&mut self) {
        for (slot, name) in AMBIENT.into_iter().enumerate() {
            self.variables.replace(slot, [Origin::written(format!("${{{name}}}"))].into());
        }
        for (name, label, key) in [("EVENT", "the event", "event"), ("USER", "the author's name", "user")] {
            let source = self.variables.source(label.to_owned(), key.to_owned(), None);
            let slot = AMBIENT.iter().position(|it| *it == name).unwrap_or_default();
            self.variables.replace(slot, [Origin::Untrusted(source)].into());
        }
        // State outlives edits, so this text does not tell what is in it.
        let state = self.variables.source("the kept state".to_owned(), "state".to_owned(), None);
        self.variables.replace(STATE, [Origin::Untrusted(state), Origin::Private(state)].into());
        for input in &self.skill.headers.inputs {
            let (name, at) = (&input.var.name, Some(input.span.start));
            // Whoever can choose one input can choose any other, so its name does not count.
            let key = input.stored.as_ref().map_or("input".to_owned(), |it| format!("{} {}", it.namespace, it.key));
            let source = self.variables.source(format!("the input `{name}`"), key, at);
            let default = input.default.as_ref().map(|it| it.to_text()).filter(|it| !it.is_empty());
            let mut origins: Origins = match &input.kind {
                Some(InputType::Int | InputType::Number | InputType::Bool) => {
                    default.map(Origin::written).into_iter().chain([Origin::AnyNumber]).collect()
                }
                Some(InputType::Enum(choices)) => choices.iter().map(Origin::written).collect(),
                _ => default.map(Origin::written).into_iter().chain([Origin::Untrusted(source)]).collect(),
            };
            origins.extend(input.stored.as_ref().map(|_| Origin::Private(source)));
            self.results.extend(input.stored.as_ref().map(|_| Origin::Private(source)));
            self.variables.replace(input.var.slot, origins);
        }
    }

    /// Whether a person has said yes by the time that the run goes on.
    fn target(&mut self, target: &Target, place: Place) -> bool {
        self.output_slot = target.output_slot;
        let Some(handler) = &target.handler else { return self.block(&target.body, place) };
        let place = Place { is_certain: false, ..place };
        self.block(&target.body, place);
        // A message may quote anything that the failed op was given or told.
        let source = self.variables.source("an error's message".to_owned(), "error".to_owned(), None);
        let mut quoted = self.results.clone();
        self.variables.spend(quoted.len());
        quoted.insert(Origin::Untrusted(source));
        self.variables.replace(ERROR_CONTEXT, quoted);
        self.block(handler, place);
        place.is_confirmed
    }

    fn block(&mut self, ops: &[Op], mut place: Place) -> bool {
        for op in ops {
            self.variables.spend(1 + op.span.range().len() / 64);
            self.confirmed.extend(place.is_confirmed.then_some(op.span.start));
            match &op.kind {
                OpKind::Set { var, value, .. } => {
                    let origins = self.variables.of_value(value);
                    self.give(Some(var.slot), origins, place.is_certain);
                }
                OpKind::Append { var, value } => {
                    let origins = self.variables.of_value(value);
                    self.give(Some(var.slot), origins, false);
                }
                OpKind::Emit(text) => {
                    let origins = self.variables.of_value(text);
                    self.emitted.extend(origins);
                }
                OpKind::Fail(message) => {
                    let origins = self.variables.of_value(message);
                    self.results.extend(origins.iter().filter(|it| matches!(it, Origin::Private(_))).cloned());
                    self.raised.extend(origins);
                }
                OpKind::If(branches) => {
                    branches.iter().for_each(|it| _ = self.block(&it.body, Place { is_certain: false, ..place }));
                }
                OpKind::Foreach { var, items, body, .. } => loop {
                    // Only the outermost loop is repeated, which repeats those inside it.
                    self.variables.has_grown &= place.in_loop;
                    let origins = self.variables.of_value(items);
                    self.variables.add(var.slot, &origins);
                    let emitted = self.emitted.len();
                    self.block(body, Place { is_certain: false, in_loop: true, ..place });
                    let has_grown = self.variables.has_grown || self.emitted.len() > emitted;
                    if place.in_loop || !has_grown || self.variables.is_exhausted() {
                        break;
                    }
                },
                OpKind::Call(call) => {
                    let mut origins = self.call(op, call);
                    origins.extend(call.fallback.iter().flat_map(|it| self.variables.of_value(it)));
                    self.give(call.bind.as_ref().map(|var| var.slot), origins, place.is_certain);
                    place.is_confirmed |= matches!(call.action, Action::Confirm { .. }) && call.fallback.is_none();
                }
                OpKind::Invalid { .. } => {}
            }
        }
        place.is_confirmed
    }

    fn give(&mut self, slot: Option<usize>, origins: Origins, replaces: bool) {
        self.variables.add(self.output_slot, &origins);
        self.results.extend(origins.iter().filter(|it| matches!(it, Origin::Private(_))).cloned());
        match slot {
            Some(slot) if replaces => self.variables.replace(slot, origins),
            Some(slot) => self.variables.add(slot, &origins),
            None => {}
        }
    }

    /// Notes what reaches it, and gives the origins of its result.
    fn call(&mut self, op: &Op, call: &Call) -> Origins {
        let item = match (self.skill.item(op), &call.action) {
            (_, Action::JsonParse(text)) => return self.variables.of_value(text),
            (None, _) | (_, Action::Confirm { .. }) => return Origins::new(),
            (Some(item), _) => item,
        };
        let mut steers = HashSet::new();
        super::sinks::steering(&call.action, &mut |template| _ = steers.insert(std::ptr::from_ref(template)));
        let (mut steering, mut content) = (Origins::new(), Origins::new());
        call.action.each_template(&mut |template| {
            if steers.contains(&std::ptr::from_ref(template)) { &mut steering } else { &mut content }
                .extend(self.variables.of_references(template));
        });
        match &call.action {
            Action::Inline { .. } => content.extend(self.variables.all()),
            Action::Notify { message: None, .. } => content.extend(self.emitted.iter().cloned()),
            _ => {}
        }
        self.variables.spend(content.len());
        let is_inert = item.kind == Kind::Skill && self.surroundings.is_inert(&item.subject);
        let changes = !is_inert && self.changes(call);
        self.sinks.note(&item, Sink::of(&item, changes, is_inert), &steering, &content);
        let is_decisive = match &call.action {
            Action::FileWrite { .. } => self.runs_programs,
            Action::Tool(tool) => changes && tool.builtin() != Some(Builtin::DataWrite),
            action => changes || matches!(action, Action::Http(_)),
        };
        if is_decisive {
            self.payloads.extend(self.skill.payload(&call.action).map(|payload| (item.at, payload)));
            self.sinks.note_chosen(&item, &content);
        }
        let result = self.result(&item, call, &steering | &content, is_inert);
        if matches!(call.action, Action::Inline { .. }) && call.bind.is_none() {
            self.emitted.extend(result.iter().cloned());
        }
        result
    }

    fn changes(&self, call: &Call) -> bool {
        match &call.action {
            Action::Tool(tool) if tool.builtin().is_none() => {
                call.approved.is_some() || self.surroundings.mutates(tool.connector_name(), &tool.tool.text)
            }
            Action::FileWrite { .. } | Action::Inline { .. } | Action::ExecuteSkill { .. } => true,
            action => action.looks_mutating(),
        }
    }

    fn result(&mut self, item: &Item, call: &Call, mut given: Origins, is_inert: bool) -> Origins {
        let subject = excerpt(&item.subject);
        let (label, is_private) = match (&call.action, item.kind) {
            (_, Kind::Program | Kind::Script) => (format!("the output of `{subject}`"), true),
            (_, Kind::Read) => (format!("the file `{subject}`"), true),
            (_, Kind::Tool) => (format!("the result of `{subject}`"), true),
            (_, Kind::Skill) => (format!("the result of the skill `{subject}`"), !is_inert),
            (Action::Http(_), _) => {
                let mut has_secret = false;
                call.action.each_template(&mut |it| {
                    has_secret |= it.parts.iter().any(|it| matches!(it, crate::tree::Part::Secret(_)))
                });
                (format!("the response from `{subject}`"), has_secret)
            }
            (Action::Tool(tool), _) => {
                match (tool.builtin(), tool.arguments.iter().find(|it| it.name.text == "choices")) {
                    (Some(Builtin::Llm), Some(choices)) => return self.variables.of_value(&choices.value),
                    (Some(Builtin::Llm), None) => ("the model's answer".to_owned(), false),
                    (Some(Builtin::DataRead), _) => ("the data store".to_owned(), true),
                    (Some(Builtin::SkillRead), _) => ("a stored skill's text".to_owned(), true),
                    _ => return Origins::new(),
                }
            }
            _ => return given,
        };
        // A model, or a child that touches nothing, repeats what it is told.
        let passes_on = is_inert || (item.kind == Kind::Builtin && !is_private);
        given.retain(|origin| passes_on && matches!(origin, Origin::Untrusted(_) | Origin::Private(_)));
        let source = self.variables.source(label, item.identity(), Some(item.at));
        given.insert(Origin::Untrusted(source));
        given.extend(is_private.then_some(Origin::Private(source)));
        given
    }

    fn outputs(&mut self, order: &[usize], is_confirmed: bool) {
        let (skill, headers) = (self.skill, &self.skill.headers);
        let is_emit = |op: &Op| matches!(op.kind, OpKind::Emit(_));
        let always_emits = order.iter().any(|&it| skill.targets[it].body.iter().any(is_emit));
        let body = match &skill.template {
            Some(template) => self.variables.of_text(template),
            None if always_emits => self.emitted.clone(),
            None => &self.emitted | &self.results,
        };
        for output in &headers.outputs {
            let (Some(item), Some(target)) = (skill.output_item(output), &output.target) else { continue };
            let steering = self.variables.of_references(target);
            self.sinks.note(&item, Sink::of(&item, output.kind == OutputKind::File, false), &steering, &body);
            if output.kind == OutputKind::File && self.runs_programs {
                let everything = self.variables.all();
                self.sinks
                    .note_chosen(&item, if skill.template.is_some() || always_emits { &body } else { &everything });
            }
            self.confirmed.extend(is_confirmed.then_some(item.at));
        }
        let mut told = &body | &self.emitted;
        told.extend(headers.returns.iter().flat_map(|var| self.variables.get(var.slot)));
        told.extend(self.raised.iter().cloned());
        self.sinks.note_caller(&told);
    }
}
