//! The variables of one skill, and the bounds on them.

use std::sync::Arc;

use crate::failure::{Class, Failure};
use crate::limits;
use crate::tree::{ERROR_CONTEXT, Var};
use crate::value::{List, Text, Value};

pub(super) struct Scope {
    slots: Vec<Option<Value>>,
    /// For each slot, whether `$append` has copied its value since anything else could have taken a reference to it.
    /// The count of steps goes by this and not by the real sharing, which differs in a replay.
    unshared: Vec<bool>,
    weight: usize,
    /// The slots in the order that they got their first value, so that a loop can forget those it added.
    trail: Vec<usize>,
    last: Last,
    /// The slot of the running target's `${target.output}`, if anything reads it.
    output: Option<usize>,
    /// Whether `last` comes from the running target.
    target_has_result: bool,
    /// The text that was last searched as a list, so that a loop parses it once.
    pub(super) searched: Option<(Text, Arc<List>)>,
    pub(super) steps: u64,
    /// A condition has asked about a value that a dry run does not have.
    pub(super) has_guessed: bool,
    /// An earlier condition or loop has, so a real run may never get here.
    pub(super) is_on_guessed_path: bool,
    /// In an iteration of a parallel loop: the slots from outside that it appends to, and what it has appended. Its
    /// loop adds that in the order of the items.
    shared: Vec<usize>,
    appended: Vec<(Var, Value)>,
}

/// What an iteration or a target leaves, besides its variables.
pub(super) struct Leavings {
    appended: Vec<(Var, Value)>,
    last: Last,
    steps: u64,
}

/// The most recent result. Holding a second reference to a variable would make each `$append` copy it.
enum Last {
    Nothing,
    In(usize),
    Value(Value),
}

impl Scope {
    pub(super) fn new(slots: usize) -> Self {
        let (unshared, slots) = (vec![false; slots], vec![None; slots]);
        let (trail, last) = (Vec::new(), Last::Nothing);
        Self {
            slots,
            unshared,
            weight: 0,
            trail,
            last,
            output: None,
            target_has_result: false,
            searched: None,
            has_guessed: false,
            is_on_guessed_path: false,
            steps: 0,
            shared: Vec::new(),
            appended: Vec::new(),
        }
    }

    /// A scope for a branch, which counts its own steps. Of the slots that it `appends_to` it gets no value, so those are never copied.
    pub(super) fn fork(&self, appends_to: &[usize]) -> Self {
        let is_outer = |slot: &usize| self.slots[*slot].is_some() || self.shared.contains(slot);
        let shared = appends_to.iter().copied().filter(is_outer).collect();
        let (slots, weight, steps) = (self.slots.clone(), self.weight, self.slots.len() as u64 / 8);
        let mut fork = Self { slots, weight, steps, shared, ..Self::new(self.slots.len()) };
        fork.is_on_guessed_path = self.is_on_guessed_path;
        for slot in fork.shared.clone() {
            fork.replace(slot, None);
        }
        fork
    }

    pub(super) fn leavings(&mut self) -> Leavings {
        let last = match &self.last {
            Last::In(slot) if self.is_shared(*slot) => Last::In(*slot),
            _ => self.last_result().cloned().map_or(Last::Nothing, Last::Value),
        };
        Leavings { appended: std::mem::take(&mut self.appended), last, steps: self.steps }
    }

    pub(super) fn absorb(&mut self, leavings: Leavings) -> Result<(), Failure> {
        self.steps += leavings.steps;
        leavings.appended.into_iter().try_for_each(|(var, item)| self.append(&var, item))?;
        if !matches!(leavings.last, Last::Nothing) {
            (self.last, self.target_has_result) = (leavings.last, true);
        }
        self.charge(0)
    }

    /// An inner loop's item may hide a shared slot.
    fn is_shared(&self, slot: usize) -> bool {
        self.slots[slot].is_none() && self.shared.contains(&slot)
    }

    pub(super) fn get(&self, slot: usize) -> Option<&Value> {
        match self.output {
            Some(output) if output == slot => self.last_result().filter(|_| self.target_has_result),
            _ => self.slots[slot].as_ref(),
        }
    }

    pub(super) fn last_result(&self) -> Option<&Value> {
        match &self.last {
            Last::Nothing => None,
            Last::In(slot) => self.slots[*slot].as_ref(),
            Last::Value(value) => Some(value),
        }
    }

    pub(super) fn bind(&mut self, slot: usize, value: Value) -> Result<(), Failure> {
        check_size(&value)?;
        if self.replace(slot, Some(value)).is_none() {
            self.trail.push(slot);
        }
        self.check_total()
    }

    /// Binds the result of an op, which also is its target's output so far.
    pub(super) fn bind_result(&mut self, var: Option<&Var>, value: Value) -> Result<(), Failure> {
        match var {
            Some(var) => {
                self.bind(var.slot, value)?;
                self.last = Last::In(var.slot);
            }
            None => self.last = Last::Value(value),
        }
        self.target_has_result = true;
        Ok(())
    }

    pub(super) fn append(&mut self, var: &Var, item: Value) -> Result<(), Failure> {
        if self.is_shared(var.slot) {
            self.weight += size_of::<(Var, Value)>() + item.weight();
            self.appended.push((var.clone(), item));
            (self.last, self.target_has_result) = (Last::In(var.slot), true);
            return self.check_total();
        }
        let copied = if std::mem::replace(&mut self.unshared[var.slot], true) {
            0
        } else {
            self.get(var.slot).map_or(0, Value::weight)
        };
        self.charge(copied + item.weight())?;
        let Some(value) = &mut self.slots[var.slot] else {
            return Err(Failure::new(Class::UnresolvedVariable, format!("`{}` has no value to append to", var.name))
                .remedy(format!(r#"Start it first with `$set {0} = []` or `$set {0} = ""`."#, var.name)));
        };
        let before = value.weight();
        check_size_of(before.saturating_add(item.weight()), item.depth() + 1)?;
        match (&mut *value, item) {
            (Value::List(list), item) => Arc::make_mut(list).push(item),
            (Value::Text(text), Value::Unknown(more)) => *value = Value::Unknown(text.clone() + more),
            (Value::Text(text) | Value::Unknown(text), item) => text.push_str(&item.to_text()),
            (other, _) => {
                let message = format!("`{}` is {}, and only a list or text can be appended to", var.name, other.kind());
                return Err(Failure::new(Class::TypeMismatch, message));
            }
        }
        self.weight += value.weight() - before;
        (self.last, self.target_has_result) = (Last::In(var.slot), true);
        self.check_total()
    }

    /// Sets a slot that no loop forgets: a loop's own variable, or what it had before the loop.
    pub(super) fn replace(&mut self, slot: usize, value: Option<Value>) -> Option<Value> {
        self.unshared[slot] = false;
        self.weight += value.as_ref().map_or(0, Value::weight);
        let old = std::mem::replace(&mut self.slots[slot], value);
        self.weight -= old.as_ref().map_or(0, Value::weight);
        if let (Last::In(last), Some(old)) = (&self.last, &old)
            && *last == slot
        {
            self.last = Last::Value(old.clone());
        }
        old
    }

    pub(super) fn mark(&self) -> usize {
        self.trail.len()
    }

    /// Forgets the variables that got their first value since `mark`.
    pub(super) fn forget_since(&mut self, mark: usize) {
        while self.trail.len() > mark
            && let Some(slot) = self.trail.pop()
        {
            self.replace(slot, None);
        }
    }

    /// The target before this one keeps its last result as its output. The last result of all stays known, for
    /// a skill that has no other output.
    pub(super) fn begin_target(&mut self, output_slot: usize, is_read: bool) {
        self.end_target();
        (self.output, self.target_has_result) = (is_read.then_some(output_slot), false);
    }

    pub(super) fn end_target(&mut self) {
        if let Some(slot) = self.output {
            self.replace(slot, self.get(slot).cloned());
        }
        self.output = None;
    }

    pub(super) fn set_error_context(&mut self, context: Option<Value>) {
        self.replace(ERROR_CONTEXT, context);
    }

    /// Counts the work of building or scanning so many bytes.
    pub(super) fn charge(&mut self, bytes: usize) -> Result<(), Failure> {
        self.steps += (bytes / limits::BYTES_PER_STEP) as u64;
        if self.steps > limits::STEPS {
            return Err(too_many_steps());
        }
        Ok(())
    }

    /// Notes that `value`, which was read from `slot`, may be kept.
    pub(super) fn lend(&mut self, slot: usize, value: &Value) {
        self.unshared[slot] &= self.slots[slot].as_ref().is_none_or(|whole| whole.weight() != value.weight());
    }

    fn check_total(&self) -> Result<(), Failure> {
        if self.weight > limits::VARIABLE_BYTES {
            return Err(Failure::too_large("the size of all variables together", limits::VARIABLE_BYTES));
        }
        Ok(())
    }
}

impl Leavings {
    pub(super) fn weight(&self) -> usize {
        let last = if let Last::Value(value) = &self.last { value.weight() } else { 0 };
        self.appended.iter().map(|(_, item)| item.weight()).sum::<usize>() + last
    }
}

pub(super) fn too_many_steps() -> Failure {
    Failure::new(Class::StepLimit, format!("the run is over the limit of {} steps", limits::STEPS))
        .remedy("Loop over less, or leave the computation to a tool.")
}

pub(super) fn check_size(value: &Value) -> Result<(), Failure> {
    check_size_of(value.weight(), value.depth())
}

fn check_size_of(weight: usize, depth: usize) -> Result<(), Failure> {
    if weight > limits::VALUE_BYTES {
        return Err(Failure::too_large("a value", limits::VALUE_BYTES));
    }
    if depth > limits::VALUE_NESTING {
        return Err(Failure::new(
            Class::LimitExceeded,
            format!("a value is nested over {} deep", limits::VALUE_NESTING),
        ));
    }
    Ok(())
}
