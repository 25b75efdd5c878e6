//! Reads the values that people leave unquoted though YAML wants quotes: those with a colon, and those with a `{SLOT}`.

use super::node::{Fault, Node};

/// Each costs a parse.
const MENDED_LINES: usize = 64;
const MENDED_BYTES: usize = 16 << 20;

pub(super) fn parse(text: &str, first_line: usize) -> Result<Node, Fault> {
    let mut fault = match Node::parse(text, first_line) {
        Err(fault) => fault,
        parsed => return parsed,
    };
    let mut lines: Vec<String> = text.split('\n').map(str::to_owned).collect();
    for _ in 0..MENDED_LINES.min(MENDED_BYTES / text.len().max(1)) {
        let Some(line) = fault.line.checked_sub(first_line).and_then(|index| lines.get_mut(index)) else { break };
        let Some(mended) = quoted(line) else { break };
        *line = mended;
        match Node::parse(&lines.join("\n"), first_line) {
            Err(next) => fault = next,
            parsed => return parsed,
        }
    }
    Err(fault)
}

/// The line with its value in quotes, if it is clear that the value is one text or a list of them.
fn quoted(line: &str) -> Option<String> {
    let item = line.trim_start().strip_prefix("- ").map(str::trim_start);
    let entry = item.unwrap_or(line.trim_start());
    let value = entry.split_once(": ").filter(|(key, _)| is_word(key)).map(|(_, value)| value.trim_start()).or(item)?;
    let (lead, value) = (&line[..line.len() - value.len()], value.trim_end());
    let quote = |text: &str| format!("'{}'", text.trim().replace('\'', "''"));
    if let Some(items) = value.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        let has_slots = items.contains('{') && !items.contains([':', '"', '[']) && !items.starts_with('\'');
        return has_slots.then(|| format!("{lead}[{}]", items.split(',').map(quote).collect::<Vec<_>>().join(", ")));
    }
    let starts_with_slot = value.strip_prefix('{').and_then(|it| it.split_once('}')).is_some_and(|it| is_word(it.0));
    let has_colon =
        (value.contains(": ") || value.ends_with(':')) && !value.starts_with(['[', '{', '"', '\'', '|', '>']);
    (starts_with_slot || has_colon || value.starts_with(['`', '@'])).then(|| format!("{lead}{}", quote(value)))
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it))
}
