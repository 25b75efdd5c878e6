//! Where the text in each variable may come from.

use std::collections::{BTreeSet, HashMap};

use crate::filter::Filter;
use crate::tree::{Expr, Part, Ref, Skill, Template};
use crate::value::Text;

/// Of origins that are copied, in all. Skills that people write need thousandths of it.
const EFFORT: usize = 2_000_000;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// Somebody other than the author chooses it. The number is that of a source.
    Untrusted(usize),
    /// It comes from the operator's files, programs or services.
    Private(usize),
    /// The author has written it.
    Written(Text),
    /// It is not free text, but nothing says which number, date or answer it is.
    AnyNumber,
    /// A filter has made it into something else.
    Filtered(&'static str),
}

impl Origin {
    pub(super) fn written(text: impl AsRef<str>) -> Self {
        Self::Written(super::abridged(text.as_ref()).into())
    }
}

pub(super) type Origins = BTreeSet<Origin>;

pub(super) struct Source {
    pub(super) label: String,
    /// The same in another version of the skill.
    pub(super) key: String,
    pub(super) at: Option<usize>,
}

pub(super) struct Variables {
    pub(super) sources: Vec<Source>,
    numbers: HashMap<(String, Option<usize>), usize>,
    slots: Vec<Origins>,
    /// Whether any variable has gained an origin.
    pub(super) has_grown: bool,
    spent: usize,
}

impl Variables {
    pub(super) fn new(skill: &Skill) -> Self {
        let slots = vec![Origins::new(); skill.slots.len()];
        Self { sources: Vec::new(), numbers: HashMap::new(), slots, has_grown: false, spent: 0 }
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.spent > EFFORT
    }

    pub(super) fn spend(&mut self, effort: usize) {
        self.spent += effort;
    }

    pub(super) fn source(&mut self, label: String, key: String, at: Option<usize>) -> usize {
        *self.numbers.entry((key.clone(), at)).or_insert_with(|| {
            self.sources.push(Source { label, key, at });
            self.sources.len() - 1
        })
    }

    pub(super) fn get(&mut self, slot: usize) -> Origins {
        self.spent += self.slots[slot].len();
        if self.is_exhausted() { Origins::new() } else { self.slots[slot].clone() }
    }

    pub(super) fn all(&mut self) -> Origins {
        self.spent += self.slots.len();
        (0..self.slots.len()).flat_map(|slot| self.get(slot)).collect()
    }

    pub(super) fn replace(&mut self, slot: usize, origins: Origins) {
        self.slots[slot] = origins;
    }

    pub(super) fn add(&mut self, slot: usize, origins: &Origins) {
        let before = self.slots[slot].len();
        self.spent += origins.len();
        self.slots[slot].extend(origins.iter().cloned());
        self.has_grown |= self.slots[slot].len() > before;
    }

    /// With the author's own text.
    pub(super) fn of_value(&mut self, expr: &Expr) -> Origins {
        let mut origins = Origins::new();
        expr.each_template(&mut |template| origins.extend(self.of_text(template)));
        origins
    }

    pub(super) fn of_text(&mut self, template: &Template) -> Origins {
        let mut origins = self.of_references(template);
        self.spent += template.span.range().len() / 64;
        origins.extend(template.texts().map(Origin::written));
        origins
    }

    pub(super) fn of_references(&mut self, template: &Template) -> Origins {
        let references = template.parts.iter().filter_map(|it| if let Part::Ref(it) = it { Some(it) } else { None });
        references.flat_map(|reference| self.of_reference(reference)).collect()
    }

    fn of_reference(&mut self, reference: &Ref) -> Origins {
        let mut origins = self.get(reference.var.slot);
        origins.extend(reference.output_slot.map(|slot| self.get(slot)).into_iter().flatten());
        let is_ours = |field: &Text| field == "run_id" || field == "fired_at" || field == "fired_at_unix";
        if reference.var.name == "EVENT" && reference.path.first().is_some_and(is_ours) {
            origins.retain(|it| !matches!(it, Origin::Untrusted(number) if self.sources[*number].key == "event"));
            origins.insert(Origin::AnyNumber);
        }
        for call in &reference.filters {
            origins.extend(call.argument.as_ref().map(|it| self.of_text(it)).into_iter().flatten());
            use Filter::{Add, Contains, Isodate, Length, Max, Min, Sum};
            // A number, a date or a yes is not free text, though it may tell something.
            if matches!(call.filter, Some(Length | Sum | Min | Max | Add | Contains | Isodate)) {
                origins.retain(|origin| matches!(origin, Origin::Private(_)));
                origins.insert(Origin::AnyNumber);
            } else if origins.iter().any(|it| matches!(it, Origin::Written(_))) {
                origins.extend(call.filter.filter(|it| *it != Filter::Fallback).map(|it| Origin::Filtered(it.name())));
            }
        }
        origins
    }
}
