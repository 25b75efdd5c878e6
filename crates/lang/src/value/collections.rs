use std::sync::OnceLock;

use foldhash::HashSet;

use super::{Text, Value};

/// Fields in the order they were written.
pub type Map = indexmap::IndexMap<Text, Value, foldhash::fast::RandomState>;

/// What a collection and each of its items count as besides their text, so that limits bound memory too.
pub(super) const COLLECTION_WEIGHT: usize = 64;
pub(crate) const ITEM_WEIGHT: usize = 16;
/// Below this weight a scan is cheaper than an index.
const INDEXED_FROM: usize = 512;

/// Kept beside a collection, because shared parts can make a walk exponentially longer than the memory in use.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Size {
    pub(super) weight: usize,
    pub(super) depth: usize,
}

impl Size {
    const EMPTY: Self = Self { weight: COLLECTION_WEIGHT, depth: 1 };

    fn with(self, key: &str, value: &Value) -> Self {
        let weight = self.weight.saturating_add(key.len() + ITEM_WEIGHT).saturating_add(value.weight());
        Self { weight, depth: self.depth.max(value.depth() + 1) }
    }
}

#[derive(Debug, Clone)]
pub struct List {
    items: Vec<Value>,
    /// The text of each item, built by the first search and kept up by `push`.
    index: OnceLock<HashSet<Text>>,
    pub(super) size: Size,
}

impl List {
    pub fn new(items: Vec<Value>) -> Self {
        let size = items.iter().fold(Size::EMPTY, |size, item| size.with("", item));
        Self { items, index: OnceLock::new(), size }
    }

    pub fn items(&self) -> &[Value] {
        &self.items
    }

    pub fn push(&mut self, item: Value) {
        self.size = self.size.with("", &item);
        if let Some(index) = self.index.get_mut() {
            index.insert(item.to_text());
        }
        self.items.push(item);
    }

    /// Whether some item prints as `text`.
    pub fn contains(&self, text: &str) -> bool {
        if self.size.weight < INDEXED_FROM {
            return self.items.iter().any(|item| item.as_str().map_or_else(|| item.to_text() == text, |it| it == text));
        }
        self.index.get_or_init(|| self.items.iter().map(Value::to_text).collect()).contains(text)
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Object {
    fields: Map,
    pub(super) size: Size,
}

impl Object {
    pub fn new(fields: Map) -> Self {
        let size = fields.iter().fold(Size::EMPTY, |size, (key, value)| size.with(key, value));
        Self { fields, size }
    }

    pub fn fields(&self) -> &Map {
        &self.fields
    }
}
