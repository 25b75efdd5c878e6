//! YAML and JSON as a tree that keeps each scalar's spelling and line.

use foldhash::HashMap;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};
use skillfile_lang::{Text, Value};

const NESTING: usize = 64;
/// Of what aliases copy, in nodes and in hundreds of bytes.
const ALIASED: usize = 100_000;

#[derive(Debug, Clone, Default)]
pub(crate) struct Node {
    pub(crate) line: usize,
    pub(crate) shape: Shape,
}

#[derive(Debug, Clone, Default)]
pub(crate) enum Shape {
    #[default]
    Null,
    /// Unquoted, so it may also be read as a number or a boolean.
    Plain(Text),
    Quoted(Text),
    List(Vec<Node>),
    Map(Vec<(Text, Node)>),
}

#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub(crate) line: usize,
    pub(crate) message: String,
}

impl Node {
    /// `first_line` is the number of the text's first line in its file.
    pub(super) fn parse(text: &str, first_line: usize) -> Result<Self, Fault> {
        let (mut open, mut root) = (Vec::<Open>::new(), None);
        let (mut anchors, mut aliased) = (HashMap::<usize, Self>::default(), 0);
        for event in Parser::new_from_str(text) {
            let (event, span) =
                event.map_err(|error| Fault { line: error.marker().line() + first_line - 1, message: error.info() })?;
            let line = span.start.line() + first_line - 1;
            let fault = |message: String| Fault { line, message };
            let start = |shape, anchor| Open { node: Self { line, shape }, anchor, key: None };
            let (node, anchor) = match event {
                Event::SequenceStart { .. } | Event::MappingStart { .. } if open.len() == NESTING => {
                    return Err(fault(format!("it is nested over {NESTING} deep")));
                }
                Event::SequenceStart { anchor_id, .. } => {
                    open.push(start(Shape::List(Vec::new()), anchor_id));
                    continue;
                }
                Event::MappingStart { anchor_id, .. } => {
                    open.push(start(Shape::Map(Vec::new()), anchor_id));
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match open.pop() {
                    Some(ended) => (ended.node.finished()?, ended.anchor),
                    None => continue,
                },
                Event::Scalar { value, style, anchor_id, .. } => {
                    let shape = match (style, &*value) {
                        (ScalarStyle::Plain { .. }, "" | "~") => Shape::Null,
                        (ScalarStyle::Plain { .. }, text) => Shape::Plain(text.into()),
                        (_, text) => Shape::Quoted(text.into()),
                    };
                    (Self { line, shape }, anchor_id)
                }
                Event::Alias { anchor_id, .. } => {
                    let node =
                        anchors.get(&anchor_id).ok_or_else(|| fault("an alias is inside its own anchor".into()))?;
                    let (size, depth) = node.measure();
                    aliased += size;
                    if aliased > ALIASED || depth + open.len() > NESTING {
                        return Err(fault("its aliases multiply past the limit".into()));
                    }
                    (node.clone(), 0)
                }
                _ => continue,
            };
            if anchor != 0 {
                anchors.insert(anchor, node.clone());
            }
            match (open.last_mut(), &root) {
                (Some(parent), _) => parent.add(node)?,
                (None, None) => root = Some(node),
                (None, Some(_)) if node.is_null() => {}
                (None, Some(_)) => {
                    return Err(Fault { line: node.line, message: "a file holds only one skill".into() });
                }
            }
        }
        Ok(root.unwrap_or_default())
    }

    fn measure(&self) -> (usize, usize) {
        let add = |(size, depth): (usize, usize), (more, deeper)| (size + more, depth.max(deeper + 1));
        match &self.shape {
            Shape::List(items) => items.iter().map(Self::measure).fold((1, 1), add),
            Shape::Map(entries) => entries.iter().map(|(_, node)| node.measure()).fold((1, 1), add),
            Shape::Plain(text) | Shape::Quoted(text) => (1 + text.len() / 100, 0),
            Shape::Null => (1, 0),
        }
    }

    /// Refuses a key that is there twice, and takes in what `<<` names.
    fn finished(mut self) -> Result<Self, Fault> {
        let Shape::Map(entries) = &mut self.shape else { return Ok(self) };
        let mut keys: Vec<_> = entries.iter().map(|(key, node)| (key.clone(), node.line)).collect();
        keys.sort_unstable();
        if let Some([_, (key, line)]) = keys.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Fault { line: *line, message: format!("the key `{key}` is there twice") });
        }
        if let Some(index) = entries.iter().position(|(key, _)| key == "<<") {
            let mut known: foldhash::HashSet<_> = keys.into_iter().map(|(key, _)| key).collect();
            let merged = entries.remove(index).1;
            let inherited = merged.items().iter().flat_map(Self::entries);
            entries.extend(inherited.filter(|(key, _)| known.insert(key.clone())).cloned());
        }
        Ok(self)
    }

    pub(crate) fn is_null(&self) -> bool {
        match &self.shape {
            Shape::Plain(text) => text == "null",
            shape => matches!(shape, Shape::Null),
        }
    }

    /// A key whose value is null counts as left out.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|(own, node)| own == key && !node.is_null()).map(|(_, node)| node)
    }

    pub(crate) fn entries(&self) -> &[(Text, Self)] {
        if let Shape::Map(entries) = &self.shape { entries } else { &[] }
    }

    /// Anything but a list is a list of one.
    pub(crate) fn items(&self) -> &[Self] {
        if let Shape::List(items) = &self.shape { items } else { std::slice::from_ref(self) }
    }

    pub(crate) fn scalar(&self) -> Option<&Text> {
        if let Shape::Plain(text) | Shape::Quoted(text) = &self.shape { Some(text) } else { None }
    }

    pub(crate) fn to_value(&self) -> Value {
        match &self.shape {
            Shape::Null => Value::Null,
            Shape::Plain(text) if text == "True" || text == "False" => (text == "True").into(),
            Shape::Plain(text) => Value::infer(text.clone()),
            Shape::Quoted(text) => text.clone().into(),
            Shape::List(items) => Value::list(items.iter().map(Self::to_value)),
            Shape::Map(entries) => Value::object(entries.iter().map(|(key, node)| (key.clone(), node.to_value()))),
        }
    }

    /// Maps merge deeply, lists are this one's items and then the parent's, and any other value is this one's.
    /// What is inherited is reported at `line`.
    pub(crate) fn inherit(&mut self, parent: &Self, line: usize) {
        match (&mut self.shape, &parent.shape) {
            (Shape::List(own), Shape::List(inherited)) => own.extend(inherited.iter().map(|it| it.moved(line))),
            (Shape::Map(own), Shape::Map(inherited)) => {
                let places: HashMap<_, _> = own.iter().map(|(key, _)| key.clone()).zip(0..).collect();
                for (key, node) in inherited {
                    match places.get(key).and_then(|index: &usize| own.get_mut(*index)) {
                        Some((_, own)) => own.inherit(node, line),
                        None => own.push((key.clone(), node.moved(line))),
                    }
                }
            }
            _ => {}
        }
    }

    fn moved(&self, line: usize) -> Self {
        let shape = match &self.shape {
            Shape::List(items) => Shape::List(items.iter().map(|it| it.moved(line)).collect()),
            Shape::Map(entries) => Shape::Map(entries.iter().map(|(key, it)| (key.clone(), it.moved(line))).collect()),
            scalar => scalar.clone(),
        };
        Self { line, shape }
    }
}

/// A list or a map that has not ended.
struct Open {
    node: Node,
    anchor: usize,
    /// With its line.
    key: Option<(Text, usize)>,
}

impl Open {
    fn add(&mut self, node: Node) -> Result<(), Fault> {
        match (&mut self.node.shape, self.key.take()) {
            (Shape::Map(entries), Some((key, line))) => entries.push((key, Node { line, ..node })),
            (Shape::List(items), _) => items.push(node),
            _ => {
                let not_text = || Fault {
                    line: node.line,
                    message: "a key must be text; quote a value that starts with `{`".into(),
                };
                self.key = Some((node.scalar().ok_or_else(not_text)?.clone(), node.line));
            }
        }
        Ok(())
    }
}
