//! Rewrites of a JSON Schema. What needs no change is shared, not copied.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::value::{Map, Value};

/// How much inlining may add to a schema's own weight. References that use each other twice double at each step.
const INLINED_WEIGHT: usize = 256 << 10;
/// No reference is followed below this many schemas and references.
const INLINED_DEPTH: usize = 32;
pub(super) const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// Applies `change`, which gives `None` for no change, to each schema directly within this one. Data, as under
/// `default` or `enum`, is left alone.
pub(super) fn change_children(schema: &mut Cow<'_, Map>, change: &mut dyn FnMut(&Value) -> Option<Value>) {
    let mut changes = Vec::new();
    for (keyword, value) in schema.iter() {
        let changed = match keyword.as_str() {
            "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs" | "definitions" => {
                change_each(value, change)
            }
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => change_each(value, change),
            "items" if matches!(value, Value::List(_)) => change_each(value, change),
            "items" | "additionalItems" | "unevaluatedItems" | "contains" | "contentSchema" => change(value),
            "additionalProperties" | "unevaluatedProperties" | "propertyNames" => change(value),
            "not" | "if" | "then" | "else" => change(value),
            _ => None,
        };
        changes.extend(changed.map(|value| (keyword.clone(), value)));
    }
    if !changes.is_empty() {
        schema.to_mut().extend(changes);
    }
}

pub(super) fn change_each(schemas: &Value, change: &mut dyn FnMut(&Value) -> Option<Value>) -> Option<Value> {
    if let Some(fields) = schemas.as_object() {
        let mut changed = Cow::Borrowed(fields);
        for (name, schema) in fields {
            if let Some(schema) = change(schema) {
                changed.to_mut().insert(name.clone(), schema);
            }
        }
        return if_changed(changed);
    }
    let mut changed = Cow::Borrowed(items(Some(schemas)));
    for (index, schema) in items(Some(schemas)).iter().enumerate() {
        if let Some(schema) = change(schema) {
            changed.to_mut()[index] = schema;
        }
    }
    matches!(changed, Cow::Owned(_)).then(|| Value::list(changed.into_owned()))
}

pub(super) fn if_changed(schema: Cow<'_, Map>) -> Option<Value> {
    matches!(schema, Cow::Owned(_)).then(|| schema.into_owned().into())
}

pub(super) fn remove(schema: &mut Cow<'_, Map>, keyword: &str) -> Option<Value> {
    if schema.contains_key(keyword) { schema.to_mut().shift_remove(keyword) } else { None }
}

pub(super) fn items(list: Option<&Value>) -> &[Value] {
    match list {
        Some(Value::List(list)) => list.items(),
        _ => &[],
    }
}

pub(super) fn has_type(schema: &Map, name: &str) -> bool {
    let is_it = |kind: &Value| kind.as_str() == Some(name);
    schema.get("type").is_some_and(is_it) || items(schema.get("type")).iter().any(is_it)
}

/// Adds what `other` demands. Where both have a keyword that cannot be joined, `schema` keeps its own.
pub(super) fn join(schema: &mut Map, other: &Map) {
    for (keyword, theirs) in other {
        let ours = schema.entry(keyword.clone()).or_insert_with(|| theirs.clone());
        match (keyword.as_str(), ours.as_object(), theirs.as_object()) {
            _ if ours == theirs => {}
            ("required", ..) => {
                let known = items(Some(ours));
                let added = items(Some(theirs)).iter().filter(|name| !known.contains(name));
                *ours = Value::list(known.iter().chain(added).cloned());
            }
            ("properties", Some(known), Some(added)) => {
                let mut properties = known.clone();
                for (name, added) in added {
                    let mut property = known.get(name).and_then(Value::as_object).cloned().unwrap_or_default();
                    added.as_object().into_iter().for_each(|added| join(&mut property, added));
                    properties.insert(name.clone(), property.into());
                }
                *ours = properties.into();
            }
            _ => {}
        }
    }
}

/// The schema with no `$ref`, and with `items` in every array, which OpenAI insists on.
///
/// A reference that is cyclic, or past the limits, leaves only its type. One that is not a local pointer allows anything.
pub(super) fn self_contained(root: &Value) -> Value {
    let mut inliner = Inliner { root, open: Vec::new(), weight: root.weight() + INLINED_WEIGHT };
    inliner.inline(root, 0).unwrap_or_else(|| root.clone())
}

struct Inliner<'a> {
    root: &'a Value,
    /// The targets of the references that lead here.
    open: Vec<&'a Value>,
    weight: usize,
}

impl<'a> Inliner<'a> {
    fn inline(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let mut schema = Cow::Borrowed(schema.as_object()?);
        DEFINITIONS.iter().for_each(|keyword| _ = remove(&mut schema, keyword));
        let reference = remove(&mut schema, "$ref");
        change_children(&mut schema, &mut |child| self.inline(child, depth + 1));
        if let Some(target) = reference.and_then(|reference| self.follow(reference.as_str()?, depth)) {
            join(schema.to_mut(), target.as_object().unwrap_or(&Map::default()));
        }
        if has_type(&schema, "array") && !schema.contains_key("items") {
            schema.to_mut().insert("items".into(), Map::default().into());
        }
        if_changed(schema)
    }

    fn follow(&mut self, reference: &str, depth: usize) -> Option<Value> {
        let target = self.resolve(reference)?;
        let is_cyclic = self.open.iter().chain([&self.root]).any(|open| std::ptr::eq(*open, target));
        if is_cyclic || depth >= INLINED_DEPTH || target.weight() > self.weight {
            let kind =
                target.get("type").filter(|kind| kind.as_str().is_some_and(|kind| kind.len() <= "boolean".len()));
            return Some(Value::object([("type", kind?.clone())]));
        }
        self.weight -= target.weight();
        self.open.push(target);
        let inlined = self.inline(target, depth + 1);
        self.open.pop();
        Some(inlined.unwrap_or_else(|| target.clone()))
    }

    fn resolve(&self, reference: &str) -> Option<&'a Value> {
        let pointer = percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
        let mut steps = pointer.split('/');
        steps.next().filter(|anchor| anchor.is_empty())?;
        steps.try_fold(self.root, |value, step| value.get(&step.replace("~1", "/").replace("~0", "~")))
    }
}
