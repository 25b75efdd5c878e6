//! A definition as lint, the manifest and the interpreter see it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use skillfile_lang::body::{Body, Boxed, World};
use skillfile_lang::lint::{Environment, Finding, Severity};
use skillfile_lang::manifest::{Flow, Item, Kind};
use skillfile_lang::suggest::did_you_mean;
use skillfile_lang::tree::{Headers, Input, InputType, Name, Problem, ProblemKind, Var};
use skillfile_lang::{Map, Outcome, Skill, Span, Text, Value};

use super::{Definition, Mode, Note, ToolRef};
use crate::folder::sha256;
use crate::harness::Harness;

/// For the line of each tool and secret.
const SEARCHED_BYTES: usize = 32_000;

impl Definition {
    /// The tree that the catalogue keeps for it.
    pub fn skill(self: &Arc<Self>) -> Skill {
        let name = |text: &Text| Name { text: text.clone(), span: Span::default() };
        let (status, signature) = self.bundle.source.status();
        let headers = Headers {
            name: Some(name(&self.name)).filter(|name| !name.text.is_empty()),
            description: Some(self.description.clone()).filter(|text| !text.is_empty()),
            tags: self.tags.clone(),
            inputs: self.inputs(),
            secrets: self.secrets.iter().map(name).collect(),
            keywords: self.keywords.clone(),
            examples: self.examples.clone(),
            invocable_by: self.invocable_by.clone(),
            status,
            signature,
            ..Headers::default()
        };
        let problem = |note: &Note| Problem {
            kind: ProblemKind::Syntax,
            span: self.span(note.line),
            message: note.message.clone(),
            remedy: String::new(),
        };
        Skill::with_body(self.bundle.shown(), headers, self.error().map(problem).into_iter().collect(), self.clone())
    }

    fn inputs(&self) -> Vec<Input> {
        let input = |name: &Text, schema: &Value, is_required: bool| Input {
            var: Var { name: name.clone(), slot: 0, span: Span::default() },
            kind: match schema.get("enum").and_then(Value::to_list) {
                Some(words) if words.items().iter().all(|word| word.as_str().is_some()) => {
                    Some(InputType::Enum(words.items().iter().map(Value::to_text).collect()))
                }
                _ => schema.get("type").and_then(|kind| InputType::parse(kind.as_str()?).ok()),
            },
            default: (!is_required).then(|| schema.get("default").cloned().unwrap_or_else(|| "".into())),
            stored: None,
            span: Span::default(),
        };
        let required = self.parameters().get("required").and_then(Value::to_list);
        let properties = self.parameters().get("properties").and_then(Value::as_object).into_iter().flatten();
        let is_required = |name: &str| required.as_ref().is_some_and(|names| names.contains(name));
        let mut inputs: Vec<_> = properties.map(|(name, schema)| input(name, schema, is_required(name))).collect();
        if let Mode::Subagent(_) = self.mode {
            inputs.push(input(&"history".into(), &Value::object([("type", "array".into())]), false));
        }
        inputs
    }

    fn span(&self, line: usize) -> Span {
        let range = self.bundle.source.line_range(line);
        Span::new(range.start, range.end)
    }

    /// The first line of its own keys that holds this text.
    fn line_of(&self, text: &str) -> usize {
        let is_it = |line: &str| line.contains(text) && !line.starts_with("description") && !line.starts_with("name");
        let whole = &self.bundle.source.text;
        whole[..whole.floor_char_boundary(SEARCHED_BYTES)].lines().position(is_it).map_or(1, |index| index + 1)
    }

    fn tools(&self) -> &[ToolRef] {
        self.dispatch().map_or(&[], |dispatch| &dispatch.tools)
    }

    fn finding(&self, rule: &'static str, note: &Note) -> Finding {
        Finding { span: self.span(note.line), ..Finding::at_line(rule, note.severity, note.line, note.message.clone()) }
    }

    fn check_tool(&self, tool: &ToolRef, environment: &dyn Environment) -> Option<Finding> {
        let (rule, severity, listed, message) = match tool {
            ToolRef::Skill(name) if environment.stored(name).is_none() => {
                let near = did_you_mean(name, environment.stored_names().iter().map(Text::as_str));
                let message = format!(
                    "there is no skill `{name}`, and no `scripts/{name}.py`. {near}A connector's tool is `connector.tool`."
                );
                ("unknown-skill-reference", Severity::Warning, name, message)
            }
            ToolRef::Connector(label) => {
                let ((connector, tool), all) = (label.split_once('.')?, environment.connectors());
                let (rule, message) = match all.iter().find(|it| it.name == connector) {
                    None => {
                        let near = did_you_mean(connector, all.iter().map(|it| it.name.as_str()));
                        (
                            "unknown-connector",
                            format!("there is no connector `{connector}`. {near}A skill is listed as `skill:{label}`."),
                        )
                    }
                    Some(it) if !it.allows(tool) => {
                        ("disallowed-tool", format!("`{label}` is not in the connector's `allowed_tools`"))
                    }
                    Some(it) => {
                        let tools = it.tools.as_ref().filter(|_| it.tool(tool).is_none())?;
                        let near = did_you_mean(tool, tools.iter().map(|it| it.name.as_str()));
                        (
                            "unknown-tool-on-connector",
                            format!("`{connector}` has no tool `{tool}`. {near}").trim_end().to_owned(),
                        )
                    }
                };
                (rule, Severity::Error, label, message)
            }
            _ => return None,
        };
        Some(self.finding(rule, &Note { line: self.line_of(listed), severity, message }))
    }
}

impl Body for Definition {
    fn input_schema(&self) -> Value {
        self.parameters().clone()
    }

    fn takes_any_input(&self) -> bool {
        self.is_open()
    }

    fn time_limit(&self) -> Duration {
        self.timeout
    }

    fn items(&self) -> Vec<Item> {
        let item = |kind, subject: &str, note: String, word: &str| {
            Item::new(kind, subject, note, self.span(self.line_of(word)).start)
        };
        let asks = if self.autonomous { "a change needs nobody's yes" } else { "a person is asked before a change" };
        let mut items = Vec::from_iter(self.tools().iter().filter_map(|tool| match tool {
            ToolRef::Connector(label) => Some(item(Kind::Tool, label, asks.to_owned(), label)),
            ToolRef::Skill(name) => Some(item(Kind::Skill, name, String::new(), name)),
            _ => None,
        }));
        for file in &self.bundle.files {
            let stem = file.path.trim_start_matches("scripts/").trim_end_matches(".py");
            items.push(item(
                Kind::Code,
                &file.path,
                format!("SHA-256 {}", file.digest.get(..32).unwrap_or_default()),
                stem,
            ));
        }
        if !self.bundle.files.is_empty() {
            items.extend(
                self.secrets.iter().map(|name| item(Kind::Secret, name, "given to its scripts".to_owned(), name)),
            );
        }
        items.extend(match &self.mode {
            Mode::Crud(records) => Some(item(
                Kind::Records,
                &format!("the records of `{}`", records.prefix),
                "each user's own".to_owned(),
                "fields",
            )),
            Mode::Subagent(agent) => {
                let budget = format!("up to {} calls and {} tokens", agent.max_calls, agent.max_tokens);
                Some(item(Kind::Model, agent.model.as_deref().unwrap_or("the default model"), budget, "subagent"))
            }
            Mode::Dispatch(dispatch) if dispatch.scripts_only_read && !self.bundle.files.is_empty() => Some(item(
                Kind::Autonomy,
                "its scripts may run on a guess of the router",
                "`mutates: false` says that they change nothing, which is not checked".to_owned(),
                "mutates",
            )),
            Mode::Native { .. } => Some(item(Kind::Code, &self.name, "part of the program".to_owned(), "native")),
            _ => None,
        });
        items
    }

    fn flows(&self) -> Vec<Flow> {
        let names = self.tools().iter().filter_map(|tool| match tool {
            ToolRef::Clock => None,
            ToolRef::Module(name) | ToolRef::Executable(name) | ToolRef::Connector(name) | ToolRef::Skill(name) => {
                Some(format!("`{name}`"))
            }
        });
        let names: Vec<_> = names.collect();
        let (sentence, key) = match &self.mode {
            _ if names.is_empty() => return Vec::new(),
            // Its instructions decide what it does with its tools, so other ones are another flow.
            Mode::Subagent(_) => (
                format!(
                    "The task, and whatever a tool returns, go to the model, which chooses the arguments of {}.",
                    names.join(", ")
                ),
                sha256(format!("{}{}", self.description, self.body)),
            ),
            _ => (
                format!("Whoever calls it chooses the arguments of {}.", names.join(", ")),
                sha256(self.parameters().to_json()),
            ),
        };
        let keys: BTreeSet<_> = names.iter().map(|name| format!("{key} {name}")).collect();
        vec![Flow { sentence, lines: vec![self.line_of("tools").max(self.line_of("dispatch:"))], keys: Some(keys) }]
    }

    fn findings(&self, environment: Option<&dyn Environment>) -> Vec<Finding> {
        let mut findings: Vec<_> = self.notes.iter().map(|note| self.finding("definition", note)).collect();
        findings.extend(self.stray_slots().iter().map(|note| self.finding("definition", note)));
        if let Some(environment) = environment {
            let schemas = [("parameters", Some(self.input_schema())), ("output_schema", self.output.as_ref())];
            for (key, cause) in schemas.into_iter().filter_map(|(key, schema)| Some((key, schema?.fault()?))) {
                let message = format!("`{key}` is not a JSON Schema, so nothing is checked against it: {cause}");
                findings.push(
                    self.finding("definition", &Note { line: self.line_of(key), severity: Severity::Warning, message }),
                );
            }
            findings.extend(self.tools().iter().filter_map(|tool| self.check_tool(tool, environment)));
        }
        findings
    }

    fn run<'a>(&'a self, world: &'a dyn World, inputs: &'a Map) -> Boxed<'a, Outcome> {
        Box::pin(async move { self.execute(world, &Harness::standard(), inputs).await.into_outcome(&self.name) })
    }
}
