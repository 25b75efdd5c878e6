//! The places where it matters what arrives, and the sentences that say what does.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::flows::Flow;
use super::origins::{Origin, Origins, Source};
use super::{Item, Kind};
use crate::suggest::excerpt;
use crate::tree::{Action, Shell, Skill, Template};

const SOURCES_SHOWN: usize = 6;

/// How a sentence names an op, for each way in which it can matter.
pub(super) struct Sink {
    /// Untrusted text decides what it touches.
    steered: String,
    /// Untrusted text is part of a change.
    fed: Option<String>,
    /// Private data goes out by it.
    exit: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Steered,
    Fed,
    Exit,
}

struct Arrivals {
    label: String,
    key: String,
    sources: BTreeSet<usize>,
}

#[derive(Default)]
pub(super) struct Sinks {
    /// By where the op starts; the caller has no place.
    arrivals: BTreeMap<(Role, Option<usize>), Arrivals>,
    chosen: HashMap<usize, Origins>,
}

/// The templates that decide what an op touches.
pub(super) fn steering<'a>(action: &'a Action, visit: &mut impl FnMut(&'a Template)) {
    match action {
        Action::Shell(Shell::Command(words) | Shell::Argv(words)) => words.iter().for_each(visit),
        Action::Shell(Shell::Script(script)) => visit(script),
        Action::Http(http) => [&http.url].into_iter().chain(&http.method).for_each(visit),
        Action::FileRead { path: name, .. }
        | Action::FileWrite { path: name, .. }
        | Action::Notify { agent: name, .. }
        | Action::Inline { skill: name }
        | Action::ExecuteSkill { skill: name, .. } => name.each_template(visit),
        Action::Tool(call) if call.builtin().is_some() => {
            let names =
                call.arguments.iter().filter(|it| matches!(it.name.text.as_str(), "model" | "recipients" | "name"));
            names.for_each(|argument| argument.value.each_template(visit));
        }
        Action::Tool(_) | Action::JsonParse(_) | Action::Confirm { .. } => {}
    }
}

impl Sink {
    pub(super) fn of(item: &Item, changes: bool, is_inert: bool) -> Self {
        let subject = excerpt(&item.subject);
        let (steered, whole) = match item.kind {
            Kind::Program => (format!("the command `{subject}`"), format!("the command `{subject}`")),
            Kind::Script => ("a bash script".to_owned(), "a bash script".to_owned()),
            Kind::Read | Kind::Write => (format!("the path `{subject}`"), format!("what is written to `{subject}`")),
            Kind::Request => (format!("the URL `{subject}`"), format!("what is sent to `{subject}`")),
            Kind::Notify | Kind::Deliver => {
                ("the choice of a recipient".to_owned(), format!("the message to `{subject}`"))
            }
            Kind::Skill => ("the choice of a skill".to_owned(), format!("the skill `{subject}`")),
            Kind::Builtin if subject == "llm" => ("the choice of a model".to_owned(), "the model".to_owned()),
            _ if changes => {
                (format!("the choice of what `{subject}` is for"), format!("`{subject}`, which changes things"))
            }
            _ => (format!("the choice of what `{subject}` is for"), format!("`{subject}`")),
        };
        let stays = is_inert || item.kind == Kind::Read || matches!(item.subject.as_str(), "data_read" | "skill_read");

        Self { steered, fed: changes.then(|| whole.clone()), exit: (!stays).then_some(whole) }
    }
}

impl Sinks {
    pub(super) fn note(&mut self, item: &Item, sink: Sink, steering: &Origins, content: &Origins) {
        self.note_chosen(item, steering);
        let key = item.identity();
        for (role, label, origins) in [
            (Role::Steered, Some(sink.steered), steering),
            (Role::Fed, sink.fed, content),
            (Role::Exit, sink.exit, &(steering | content)),
        ] {
            label.into_iter().for_each(|label| self.arrive(role, Some(item.at), label, &key, origins));
        }
    }

    pub(super) fn note_chosen(&mut self, item: &Item, origins: &Origins) {
        let chosen = origins.iter().filter(|it| !matches!(it, Origin::Untrusted(_) | Origin::Private(_)));
        self.chosen.entry(item.at).or_default().extend(chosen.cloned());
    }

    pub(super) fn note_caller(&mut self, told: &Origins) {
        self.arrive(Role::Exit, None, "the output, to whoever runs the skill".to_owned(), "caller", told);
    }

    fn arrive(&mut self, role: Role, at: Option<usize>, label: String, key: &str, origins: &Origins) {
        let sources = origins.iter().filter_map(|origin| match (origin, role) {
            (Origin::Untrusted(source), Role::Steered | Role::Fed) | (Origin::Private(source), Role::Exit) => {
                Some(*source)
            }
            _ => None,
        });
        let blank = || Arrivals { label, key: key.to_owned(), sources: BTreeSet::new() };
        self.arrivals.entry((role, at)).or_insert_with(blank).sources.extend(sources);
    }

    pub(super) fn conclude(self, skill: &Skill, sources: &[Source]) -> (Vec<Flow>, HashMap<usize, Origins>) {
        let line = |at: Option<usize>| at.map(|at| skill.position(at).line);
        let placed = |label: &str, at| line(at).map_or(label.to_owned(), |line| format!("{label} (line {line})"));
        let flow = |((role, at), arrivals): ((Role, Option<usize>), Arrivals)| {
            let from: Vec<_> = arrivals.sources.iter().map(|number| &sources[*number]).collect();
            let mut names: Vec<_> = from.iter().take(SOURCES_SHOWN).map(|it| placed(&it.label, it.at)).collect();
            names.extend((from.len() > SOURCES_SHOWN).then(|| format!("{} more", from.len() - SOURCES_SHOWN)));
            let last = names.pop()?;
            let names = if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) };
            let sink = placed(&arrivals.label, at);
            let sentence = match role {
                Role::Exit => format!("Private data from {names} can leave through {sink}."),
                _ => format!("Text from {names} can reach {sink}."),
            };
            let lines: BTreeSet<_> = from.iter().map(|it| it.at).chain([at]).filter_map(line).collect();
            let keys = from.iter().map(|source| format!("{role:?}\r{}\r{}", source.key, arrivals.key)).collect();
            Some(Flow { sentence, lines: lines.into_iter().collect(), keys: Some(keys) })
        };
        (self.arrivals.into_iter().filter_map(flow).collect(), self.chosen)
    }
}
