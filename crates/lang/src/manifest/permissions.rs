//! The manifest as a person reviews it, in a form in which two versions can be compared.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::flows::{self, Flow, Surroundings};
use super::origins::Origin;
use super::{Item, Kind};
use crate::suggest::excerpt;
use crate::tree::{Caller, Skill};

const VALUES_SHOWN: usize = 8;

#[derive(Debug, Clone, Serialize)]
pub struct Permission {
    pub kind: Kind,
    /// `spelt`, and all that qualifies it.
    pub what: String,
    pub spelt: String,
    /// The qualifiers alone.
    #[serde(skip)]
    pub note: String,
    /// The child that has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    pub lines: Vec<usize>,
    /// It is no wider than permissions that have all of these among them.
    #[serde(skip)]
    keys: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct Assessment {
    pub permissions: Vec<Permission>,
    pub flows: Vec<Flow>,
}

impl Skill {
    /// Of its own text. The caller adds those of its children.
    pub fn assess(&self, surroundings: &dyn Surroundings) -> Assessment {
        let manifest = self.manifest();
        let traced = flows::trace(self, &manifest, surroundings);
        let mut merged = BTreeMap::<(Kind, String), Permission>::new();
        // The model has a line of its own.
        for item in manifest.items.into_iter().filter(|it| !(it.kind == Kind::Builtin && it.subject == "llm")) {
            let (key, Item { kind, spelt, subject, note, at, .. }) = (item.identity(), item);
            let mut notes = Vec::from_iter((!note.is_empty()).then_some(note));
            if kind == Kind::Tool
                && subject.split_once('.').is_some_and(|(connector, tool)| surroundings.mutates(connector, tool))
            {
                notes.push("changes things".to_owned());
            }
            let mut keys = BTreeSet::from([key.clone()]);
            if kind != Kind::Secret {
                if let Some(payload) = traced.payloads.get(&at) {
                    notes.push(format!("with {}", payload.spelt));
                }
                let payload = traced.payloads.get(&at).map_or("", |payload| &payload.key);
                let chosen = traced.chosen.get(&at).into_iter().flatten();
                keys.insert(format!("{key}\rwith {payload}"));
                keys.extend(chosen.clone().map(|origin| format!("{key}\r{origin:?}")));
                notes.extend(describe(chosen));
            }
            if traced.confirmed.contains(&at) && !matches!(kind, Kind::Confirm | Kind::State) {
                notes.push("only after a person confirms".to_owned());
            } else {
                keys.insert(format!("{key}\runconfirmed"));
            }
            let note = notes.join("; ");
            let what = if note.is_empty() { spelt.clone() } else { format!("{spelt} ({note})") };
            let blank = Permission {
                kind,
                what: what.clone(),
                spelt,
                note,
                via: None,
                lines: Vec::new(),
                keys: BTreeSet::new(),
            };
            let permission = merged.entry((kind, what)).or_insert(blank);
            permission.keys.extend(keys);
            permission.lines.push(self.position(at).line);
            permission.lines.dedup();
        }
        Assessment { permissions: merged.into_values().collect(), flows: traced.flows }
    }

    /// That anybody may run it goes without saying, unless an earlier version had `# Invocable-By:`.
    pub fn open_to_all(&self) -> Option<Permission> {
        let key = |caller: Caller| format!("{:?}\n{}", Kind::Caller, caller.as_str());
        let keys =
            Caller::ALL.into_iter().flat_map(|it| ["", "\rwith ", "\runconfirmed"].map(|end| key(it) + end)).collect();
        let (what, spelt) = ("anybody".to_owned(), "anybody".to_owned());
        let anybody =
            Permission { kind: Kind::Caller, what, spelt, note: String::new(), via: None, lines: Vec::new(), keys };
        self.headers.invocable_by.is_empty().then_some(anybody)
    }
}

fn describe<'a>(chosen: impl Iterator<Item = &'a Origin>) -> Option<String> {
    let spell = |origin: &Origin| match origin {
        Origin::Written(text) => format!("`{}`", excerpt(text)),
        Origin::Filtered(filter) => format!("what `|{filter}` makes of them"),
        _ => "any number".to_owned(),
    };
    let mut shown: Vec<_> = chosen.take(VALUES_SHOWN + 1).map(spell).collect();
    shown.get_mut(VALUES_SHOWN).into_iter().for_each(|last| *last = "more".to_owned());
    (!shown.is_empty()).then(|| format!("values include {}", shown.join(", ")))
}

impl Permission {
    /// As its parent has it. A child's word does not count for the parent's own ops.
    #[must_use]
    pub fn through(self, child: &str) -> Self {
        let keys = self.keys.iter().map(|key| format!("{child}/{key}")).collect();
        Self { via: Some(child.to_owned()), keys, ..self }
    }
}

/// Those of `these` that allow something which `those` do not.
pub fn wider<'a>(
    these: impl IntoIterator<Item = &'a Permission>,
    those: impl IntoIterator<Item = &'a Permission>,
) -> Vec<Permission> {
    let known: BTreeSet<_> = those.into_iter().flat_map(|permission| &permission.keys).collect();
    these.into_iter().filter(|it| it.keys.iter().any(|key| !known.contains(key))).cloned().collect()
}

/// Those of `old` of which nothing is left in `new`, not even a narrower form.
pub fn gone<'a>(
    old: impl IntoIterator<Item = &'a Permission>,
    new: impl IntoIterator<Item = &'a Permission>,
) -> Vec<Permission> {
    let known: BTreeSet<_> = new.into_iter().flat_map(|permission| &permission.keys).collect();
    old.into_iter()
        .filter(|it| it.keys.iter().any(|key| !key.contains('\r') && !known.contains(key)))
        .cloned()
        .collect()
}
