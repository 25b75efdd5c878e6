//! What a test expects of a value. An object needs only the fields that the pattern names, a list all its items, and
//! anything else must print the same. `{contains: TEXT}` takes whatever has that text in it.

use serde_json::Value as Json;
use skillfile_lang::Value;
use skillfile_lang::suggest::shortened;

/// Where and how `found` first differs. `path` is what it is called.
pub(super) fn mismatch(path: &str, pattern: &Json, found: &Value) -> Option<String> {
    let differs = || {
        Some(format!(
            "{path}: expected {}, but got {}",
            shortened(&pattern.to_string(), 400),
            shortened(&found.to_json(), 400)
        ))
    };
    let text = |json: &Json| Value::from_serialize(json).to_text();
    match (pattern, found) {
        (Json::Object(fields), _)
            if fields.len() == 1 && fields.contains_key("contains") && found.get("contains").is_none() =>
        {
            let has = |part: &Json| found.to_text().contains(text(part).as_str());
            let part = &fields["contains"];
            if part.as_array().map_or_else(|| has(part), |parts| parts.iter().all(has)) { None } else { differs() }
        }
        (Json::Object(fields), Value::Object(object)) => fields.iter().find_map(|(name, field)| {
            mismatch(&format!("{path}.{name}"), field, object.fields().get(name.as_str()).unwrap_or(&Value::Null))
        }),
        (Json::Array(items), Value::List(list)) if items.len() == list.items().len() => {
            let mut pairs = items.iter().zip(list.items()).enumerate();
            pairs.find_map(|(index, (item, found))| mismatch(&format!("{path}.{index}"), item, found))
        }
        (Json::Object(_) | Json::Array(_), _) => differs(),
        // YAML's `|` ends a text with a line break that nobody meant.
        _ if text(pattern).trim_end_matches('\n') == found.to_text().trim_end_matches('\n') => None,
        _ => differs(),
    }
}
