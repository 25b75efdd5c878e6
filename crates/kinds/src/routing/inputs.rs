//! The inputs that a request gives a skill.

use std::sync::LazyLock;

use skillfile_lang::{Map, Text, Value};
use skillfile_router::Phrases;

use super::Routed;
use crate::context::Language;
use crate::definition::{Definition, Mode, Records};
use crate::harness::missing;

const VERBS: [(&str, &str); 4] = [
    (
        "query",
        "show|list|view|display|find|search|what are|what is|what's|which|how many|查看|查询|列出|显示|看看|看一下|查一下|有哪些|有什么|muestra|muéstrame|mostrar|lista|listar|ver|busca|cuáles",
    ),
    (
        "create",
        "add|create|new|save|添加|新增|新建|创建|记下|记一下|加上|añade|añadir|agrega|agregar|crea|crear|apunta|guarda",
    ),
    ("update", "update|change|set|mark|edit|修改|更新|改成|改为|actualiza|actualizar|cambia|cambiar|modifica"),
    ("delete", "delete|remove|drop|clear|erase|删除|删掉|移除|清空|borra|borrar|elimina|eliminar|quita"),
];

/// What becomes of a routed request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Plan {
    Run,
    /// It is returned as the candidate, for this reason.
    Hold(String),
}

/// Turns the slots into the skill's inputs, and notes those that are missing. `definition` is `None` for a script.
pub fn plan(routed: &mut Routed, text: &str, schema: &Value, definition: Option<&Definition>) {
    let (names, slots) = (schema.get("properties").and_then(Value::as_object), std::mem::take(&mut routed.inputs));
    for (slot, value) in &slots {
        let declared = names.and_then(|names| {
            names.get_key_value(slot).map(|it| it.0).or_else(|| names.keys().find(|it| it.eq_ignore_ascii_case(slot)))
        });
        let name = declared.or(definition.is_some_and(Definition::is_open).then_some(slot));
        routed.inputs.extend(name.map(|name| (name.clone(), value.clone())));
    }
    let inputs = &mut routed.inputs;
    match definition.map(|definition| &definition.mode) {
        Some(Mode::Rule(_)) => _ = inputs.insert("text".into(), text.into()),
        Some(Mode::Subagent(_)) => _ = inputs.insert("task".into(), text.into()),
        Some(Mode::Crud(records)) => return routed.missing = plan_records(records, text, &slots, inputs),
        Some(Mode::Dispatch(dispatch)) => {
            let only = schema
                .get("properties")
                .and_then(|it| it.get("action")?.get("enum")?.to_list())
                .filter(|it| it.items().len() == 1);
            inputs.extend(
                only.filter(|_| !inputs.contains_key("action")).map(|only| ("action".into(), only.items()[0].clone())),
            );
            routed.missing = dispatch
                .check_statically(inputs)
                .iter()
                .map(|it| it.path.trim_start_matches("params.").into())
                .collect();
        }
        _ => {}
    }
    let more = missing(schema, inputs).into_iter().filter(|name| !routed.missing.contains(name)).collect::<Vec<_>>();
    routed.missing.extend(more);
}

/// The action is told by the one verb outside the slots. `list` may be a noun, so a query gives way to another action.
fn plan_records(records: &Records, text: &str, slots: &Map, inputs: &mut Map) -> Vec<Text> {
    static ACTIONS: LazyLock<Vec<(&str, Phrases)>> =
        LazyLock::new(|| VERBS.iter().map(|(action, verbs)| (*action, Phrases::new(verbs.split('|')))).collect());
    let frame = slots.values().fold(text.to_owned(), |frame, value| frame.replacen(value.to_text().as_str(), " ", 1));
    let found: Vec<_> =
        ACTIONS.iter().filter(|(_, verbs)| verbs.longest(&frame).is_some()).map(|(action, _)| *action).collect();
    if let ([action] | ["query", action], false) = (found.as_slice(), inputs.contains_key("action")) {
        inputs.insert_before(0, "action".into(), (*action).into());
    }
    match inputs.get("action").and_then(Value::as_str) {
        _ if records.request(inputs, Language::English).is_ok() => Vec::new(),
        Some("update") => records.fields.iter().filter(|field| !inputs.contains_key(*field)).cloned().collect(),
        Some("create" | "delete") => records.fields.iter().take(1).cloned().collect(),
        _ => vec!["action".into()],
    }
}

impl Routed {
    /// Nothing runs with an input missing, and nothing that `mutates` runs on a guess.
    pub fn decide(&self, mutates: impl FnOnce() -> bool) -> Plan {
        match &self.skill {
            None => Plan::Hold(self.reason.clone()),
            Some(skill) if !self.missing.is_empty() => {
                Plan::Hold(format!("`{skill}` also needs: {}.", self.missing.join(", ")))
            }
            Some(skill) if self.is_guess && mutates() => {
                Plan::Hold(format!("`{skill}` can change things, and it is only a guess."))
            }
            Some(_) => Plan::Run,
        }
    }
}

impl Definition {
    /// Whether a run with these inputs can change anything by itself. The tools and skills that it lists are not looked at.
    pub fn mutates(&self, inputs: Option<&Map>) -> bool {
        match &self.mode {
            Mode::Crud(_) => inputs.and_then(|it| it.get("action")?.as_str()) != Some("query"),
            Mode::Native { mutates } => *mutates,
            _ => !self.bundle.files.is_empty(),
        }
    }
}
