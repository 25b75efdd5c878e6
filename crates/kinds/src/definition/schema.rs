//! The inputs that each kind takes.

use std::sync::LazyLock;

use skillfile_lang::chat::ToolSpec;
use skillfile_lang::{Map, Text, Value};

use super::{Definition, Dispatch, Mode, ToolRef};
use crate::harness::Schema;

fn text(description: &str) -> Value {
    Value::object([("type", "string".into()), ("description", description.into())])
}

fn action(choices: Vec<Text>, description: &str) -> (Text, Value) {
    let mut schema = text(description).as_object().cloned().unwrap_or_default();
    schema.extend((!choices.is_empty()).then(|| ("enum".into(), Value::list(choices))));
    ("action".into(), schema.into())
}

fn object<K: Into<Text>>(properties: impl IntoIterator<Item = (K, Value)>, required: &[&str]) -> Value {
    let mut schema = vec![("type", "object".into()), ("properties", Value::object(properties))];
    schema.extend((!required.is_empty()).then(|| ("required", Value::list(required.iter().copied()))));
    Value::object(schema)
}

impl Definition {
    /// The JSON Schema of its inputs.
    pub fn parameters(&self) -> &Value {
        &self.input_schema().value
    }

    pub(crate) fn input_schema(&self) -> &Schema {
        static RULE: LazyLock<Schema> =
            LazyLock::new(|| Schema::new(object([("text", text("What the user said."))], &[])));
        if let Mode::Rule(_) = self.mode {
            return &RULE;
        }
        self.parameters.get_or_init(|| {
            Schema::new(match (&self.mode, &self.declared_parameters) {
                (Mode::Dispatch(_) | Mode::Native { .. }, Some(declared)) => declared.clone(),
                (Mode::Crud(records), _) => {
                    let actions = ["query", "create", "update", "delete"].map(Text::from).to_vec();
                    let key = records.fields.first().map_or("", Text::as_str);
                    let about =
                        format!("A query filters by the fields given; update and delete find a record by `{key}`.");
                    let fields =
                        records.fields.iter().map(|field| (field.clone(), Value::object([("type", "string".into())])));
                    object(std::iter::once(action(actions, &about)).chain(fields), &["action"])
                }
                (Mode::Dispatch(dispatch), _) => dispatch.parameters(dispatch.functions()),
                (Mode::Subagent(_), _) => object(
                    [("task", text("What the agent is to do.")), ("context", text("What else it should know."))],
                    &["task"],
                ),
                (Mode::Knowledge, _) => object(
                    [("file", text("One of its files. Without it: its instructions, and the list of files."))],
                    &[],
                ),
                _ => object(Map::default(), &[]),
            })
        })
    }

    /// Whether it takes inputs that its schema does not name.
    pub fn is_open(&self) -> bool {
        !matches!(self.mode, Mode::Rule(_) | Mode::Crud(_) | Mode::Knowledge | Mode::Subagent(_))
            || self.dispatch().is_some_and(|dispatch| !dispatch.modules().is_empty())
    }
}

impl Dispatch {
    /// With the arguments of these functions and tools.
    pub fn parameters<'a>(&self, mut functions: impl Iterator<Item = &'a ToolSpec>) -> Value {
        if matches!(self.tools.as_slice(), [ToolRef::Executable(_) | ToolRef::Connector(_)]) {
            return functions.next().map_or_else(|| object(Map::default(), &[]), |only| only.parameters.clone());
        }
        let (mut properties, mut about, mut actions) = (Map::default(), Vec::new(), Vec::new());
        for function in functions {
            let name = self.action_of(&function.name);
            let required = function.parameters.get("required").and_then(Value::to_list);
            let required: Vec<_> = required.iter().flat_map(|list| list.items()).map(Value::to_text).collect();
            let needs = if required.is_empty() { String::new() } else { format!(" (needs {})", required.join(", ")) };
            about.push(format!("{name}: {}{needs}", function.description));
            actions.push(name);
            for (name, schema) in function.parameters.get("properties").and_then(Value::as_object).into_iter().flatten()
            {
                properties.entry(name.clone()).or_insert_with(|| schema.clone());
            }
        }
        for tool in &self.tools {
            let ToolRef::Connector(label) = tool else { continue };
            let name = self.action_of(label);
            actions.extend((!actions.contains(&name)).then_some(name));
        }
        properties.shift_remove("action");
        let about = if about.is_empty() { "What to do.".to_owned() } else { about.join("\n") };

        object(std::iter::once(action(actions, &about)).chain(properties), &["action"])
    }

    /// `door_open` is `open`, and `dns.find_dns_record` is `find_dns_record`.
    pub(crate) fn action_of(&self, function: &str) -> Text {
        if let Some((_, tool)) = function.split_once('.') {
            return tool.into();
        }
        let names = || self.functions().map(|it| it.name.as_str());
        let cuts = function.match_indices('_').map(|(at, _)| at + 1).filter(|cut| *cut < function.len());
        let is_shared = |cut: &usize| names().count() > 1 && names().all(|name| name.starts_with(&function[..*cut]));
        let cut = cuts.clone().rfind(is_shared).or(cuts.clone().next());
        // The first function with that ending is the one that the action reaches.
        let is_reached =
            |cut: &usize| names().find(|name| name.ends_with(&function[cut - 1..])).is_none_or(|it| it == function);
        function[cut.filter(is_reached).unwrap_or(0)..].into()
    }
}
