//! Which kind a definition is, and the keys of that kind.

use skillfile_lang::suggest::{excerpt, nearest};
use skillfile_lang::{Map, Text};

use super::read::{Reader, distinct};
use super::{Agent, Dispatch, Mode, Records, Rules};
use crate::bundle::Bundle;
use crate::source::{Format, Node, Shape};

const MAX_CALLS: u64 = 20;
const MAX_TOKENS: u64 = 500_000;

/// Any true value turns Dispatch on.
pub(super) fn dispatches(root: &Node) -> bool {
    let is_off = |node: &Node| matches!(&node.shape, Shape::Plain(word) if word == "no" || word == "off");
    root.get("dispatch").is_some_and(|node| node.to_value().is_truthy() && !is_off(node))
}

pub(super) fn is_agent(root: &Node) -> bool {
    root.get("type").and_then(Node::scalar).is_some_and(|kind| kind.eq_ignore_ascii_case("subagent"))
}

impl Reader<'_> {
    pub(super) fn mode(&mut self, name: &Text, bundle: &Bundle) -> Mode {
        let (root, kind) = (self.root, self.text("type"));
        if let Some(node) = root.get("type").filter(|_| !is_agent(root))
            && kind.as_ref().is_some_and(|kind| kind == "agent" || nearest(kind, ["subagent"]).is_some())
        {
            self.warn(node.line, "this is no agent. Did you mean `type: subagent`?");
        }
        let answers = ["type", "rules", "default", "triggers"].iter().any(|key| root.get(key).is_some());
        let is_agent_skill = bundle.source.format == Format::Markdown && !bundle.source.body().is_empty() && !answers;
        match kind.as_deref() {
            _ if is_agent(root) => Mode::Subagent(Agent {
                dispatch: self.dispatch(&bundle.files, true),
                model: self.text("model"),
                max_calls: self.count("max_calls", MAX_CALLS) as usize,
                max_tokens: self.count("max_tokens", MAX_TOKENS),
                speaks: self.setting("style").and_then(Node::scalar).is_some_and(|style| style == "speech"),
            }),
            Some("native") => Mode::Native { mutates: self.flag("mutates", root.get("mutates")) },
            Some("knowledge") => Mode::Knowledge,
            _ if dispatches(root) => Mode::Dispatch(Dispatch {
                scripts_only_read: root.get("mutates").is_some_and(|node| !self.flag("mutates", Some(node))),
                ..self.dispatch(&bundle.files, false)
            }),
            _ if root.get("fields").is_some_and(|fields| !fields.items().is_empty()) => {
                Mode::Crud(self.records(name, bundle))
            }
            _ if is_agent_skill => Mode::Knowledge,
            _ => {
                let rules = self.rules();
                if rules.rules.is_empty() && rules.default.is_none() && !bundle.source.body().is_empty() {
                    let line = root.get("triggers").or(root.get("type")).map_or(1, |node| node.line);
                    self.warn(
                        line,
                        "this makes it a Rule skill, which never gives its body; say `type: knowledge` for that",
                    );
                }
                Mode::Rule(rules)
            }
        }
    }

    fn rules(&mut self) -> Rules {
        let mut rules = Vec::new();
        for rule in self.root.get("rules").map(Node::items).unwrap_or_default() {
            let Some((pattern, response)) = rule.get("pattern").zip(rule.get("response")) else {
                self.error(rule.line, "a rule has a `pattern` and a `response`");
                continue;
            };
            if let Some((key, _)) = rule.entries().iter().find(|(key, node)| node.is_null() && key != "description") {
                let message =
                    format!("`{}` is ignored. Inside `{{…}}`, a text with a comma needs quotes", excerpt(key));
                self.warn(rule.line, message);
            }
            rules.extend(self.scalar("pattern", pattern).zip(self.scalar("response", response)));
        }
        Rules { rules, default: self.text("default"), ..Rules::default() }
    }

    fn records(&mut self, name: &Text, bundle: &Bundle) -> Records {
        // The key is the first field of the oldest ancestor that has any.
        let key = bundle.parents.iter().rev().find_map(|it| it.root.get("fields")?.items().first()?.scalar().cloned());
        let line = self.root.get("fields").map_or(1, |node| node.line);
        if self.root.get("fields").is_some_and(|fields| !fields.entries().is_empty()) {
            self.error(line, "`fields` is a list of names, such as `[title, due]`");
            return Records::default();
        }
        let fields = distinct(key.into_iter().chain(self.texts("fields")));
        if let Some(taken) = fields.iter().find(|field| ["id", "action", "_owner"].contains(&field.as_str())) {
            self.error(line, format!("a field cannot be called `{taken}`, which has a meaning of its own"));
        } else if fields.is_empty() {
            self.error(line, "`fields` names no field");
        }
        let mut seeds = Vec::new();
        for seed in self.root.get("seed").map(Node::items).unwrap_or_default() {
            if seed.entries().is_empty() {
                self.error(seed.line, "a seed is a record, such as `{title: Milk}`");
            }
            seeds.push(seed.entries().iter().map(|(key, node)| (key.clone(), node.to_value())).collect::<Map>());
        }
        let prefix = self.text("prefix").unwrap_or_else(|| name.clone());
        if prefix.is_empty() && !name.is_empty() {
            self.error(line, format!("the `prefix` of `{}` is empty", excerpt(name)));
        }
        Records {
            label: self.text("label").unwrap_or_else(|| name.clone()),
            display: self.text("display_format"),
            is_gentle: self.setting("tone").and_then(Node::scalar).is_some_and(|tone| tone == "gentle"),
            offers_to_amend: self.flag("confirm_before", self.setting("confirm_before")),
            seeded: <_>::default(),
            prefix,
            fields,
            seeds,
        }
    }
}

impl<'a> Reader<'a> {
    fn setting(&self, key: &str) -> Option<&'a Node> {
        self.root.get("config")?.get(key)
    }
}
