//! The targets and what they need, as a Mermaid flowchart.

use foldhash::HashMap;
use indexmap::IndexSet;

use crate::tree::{Action, Op, OpKind, Skill, Target};

/// What Mermaid reads as its own syntax where a node's id should be.
const KEYWORDS: &str = "accDescr accTitle call class classDef click default end flowchart graph href interpolate \
    linkStyle style subgraph";

/// No target gets this id, since it has two underscores.
const START: &str = "start__";

/// A fenced block, ready for a Markdown page.
pub fn diagram(skill: &Skill) -> String {
    let title = skill.headers.name.as_ref().map_or("skill", |name| &name.text);
    let mut lines =
        vec!["```mermaid".to_owned(), "flowchart TD".to_owned(), format!("  {START}([\"{}\"])", escaped(title))];
    let mut ids = HashMap::default();
    for (index, target) in skill.targets.iter().enumerate() {
        let name = target.name.text.as_str();
        let id = if is_plain_id(name) { name.to_owned() } else { format!("target__{index}") };
        lines.push(format!("  {id}[\"{}<br/>{}\"]", escaped(name), kinds_of_op(target)));
        ids.insert(name, id);
    }
    for target in &skill.targets {
        for need in &target.needs {
            if let (Some(from), Some(to)) = (ids.get(need.text.as_str()), ids.get(target.name.text.as_str())) {
                lines.push(format!("  {from} --> {to}"));
            }
        }
    }
    for (index, earlier) in skill.waits() {
        let (target, id) = (&skill.targets[index], |index: usize| &ids[skill.targets[index].name.text.as_str()]);
        let unsaid =
            earlier.into_iter().filter(|it| target.needs.iter().all(|need| need.text != skill.targets[*it].name.text));
        lines.extend(unsaid.map(|earlier| format!("  {} -. variables .-> {}", id(earlier), id(index))));
    }
    let goal = skill.order().targets.last().and_then(|&goal| ids.get(skill.targets[goal].name.text.as_str()));
    lines.extend(goal.map(|goal| format!("  {START} -.-> {goal}")));
    lines.push("```".to_owned());
    lines.join("\n")
}

/// Mermaid also takes `direction` for a keyword at the end of a longer word.
fn is_plain_id(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !name.contains("__")
        && !name.ends_with("direction")
        && !KEYWORDS.split(' ').any(|keyword| keyword == name)
}

/// Mermaid's entity code for all but the letters of a name. Spaces too: `direction LR` is syntax even in a label.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        _ if letter.is_alphanumeric() || "-_.".contains(letter) => letter.to_string(),
        _ => format!("#{};", u32::from(letter)),
    };
    text.chars().map(escape).collect()
}

fn kinds_of_op(target: &Target) -> String {
    let mut kinds = IndexSet::new();
    target.each_op(&mut |op| {
        kinds.extend(
            kind(op).into_iter().chain(op.as_call().filter(|call| call.retries > 0).map(|_| "retry".to_owned())),
        )
    });
    kinds.extend(target.handler.as_ref().map(|_| "else".to_owned()));
    Vec::from_iter(kinds).join(", ")
}

fn kind(op: &Op) -> Option<String> {
    let name = match &op.kind {
        OpKind::Set { is_kept: true, .. } => "state",
        OpKind::Set { .. } => "set",
        OpKind::Append { .. } => "append",
        OpKind::Emit(_) => "emit",
        OpKind::Fail(_) => "fail",
        OpKind::If(_) => "if",
        OpKind::Foreach { limit: Some(_), .. } => "parallel foreach",
        OpKind::Foreach { .. } => "foreach",
        OpKind::Invalid { .. } => return None,
        OpKind::Call(call) => match &call.action {
            Action::JsonParse(_) => "json_parse",
            Action::Shell(_) => "shell",
            Action::FileRead { .. } => "file_read",
            Action::FileWrite { .. } => "file_write",
            Action::Notify { .. } => "notify",
            Action::Http(_) => "http",
            Action::Confirm { .. } => "confirm",
            Action::Inline { .. } => "inline",
            Action::ExecuteSkill { .. } => "execute_skill",
            Action::Tool(call) => return Some(escaped(&call.label())),
        },
    };
    Some(name.to_owned())
}
