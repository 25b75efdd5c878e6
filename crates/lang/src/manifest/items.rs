//! What each op and each header touches.

use std::collections::BTreeSet;

use super::{Item, Kind, Manifest};
use crate::builtin::Builtin;
use crate::filter::shell_quote;
use crate::suggest::shortened;
use crate::tree::{Action, Expr, Http, Op, Output, OutputKind, Part, Shell, Skill, Template};

const AT_RUN_TIME: &str = "filled in at run time";

const PAYLOAD_SHOWN: usize = 200;

/// The arguments of an op, besides those that name what it touches.
pub(super) struct Payload {
    pub(super) spelt: String,
    pub(super) key: String,
}

impl Skill {
    pub fn manifest(&self) -> Manifest {
        let mut items = self.body.as_ref().map(|body| body.items()).unwrap_or_default();
        self.each_op(&mut |_, op| {
            let own = self.item(op);
            let secrets = own.as_ref().map(|own| secrets(op, own)).unwrap_or_default();
            items.extend(own.into_iter().chain(secrets).chain(self.named_by_builtin(op)));
        });
        let headers = self.header_items(&items);
        items.extend(headers.into_iter().map(|item| Item { is_header: true, ..item }));
        Manifest { items }
    }

    pub(super) fn item(&self, op: &Op) -> Option<Item> {
        let at = op.span.start;
        let Some(call) = op.as_call() else { return op.keeps().map(|var| named(Kind::State, &var.name, at)) };
        Some(match &call.action {
            Action::JsonParse(_) => return None,
            Action::Shell(Shell::Script(script)) => {
                let item = self.templated(Kind::Script, script, at);
                Item { subject: "bash".to_owned(), note: "a bash script, which can run any program".to_owned(), ..item }
            }
            Action::Shell(Shell::Command(words) | Shell::Argv(words)) => self.command(words, at)?,
            Action::FileRead { path, .. } => self.valued(Kind::Read, path, at),
            Action::FileWrite { path, .. } => self.valued(Kind::Write, path, at),
            Action::Http(http) => self.request(http, at),
            // Its wording lets it touch nothing more.
            Action::Confirm { message } => {
                Item { key: String::new(), note: String::new(), ..self.valued(Kind::Confirm, message, at) }
            }
            Action::Notify { agent, .. } => self.valued(Kind::Notify, agent, at),
            Action::Inline { skill } | Action::ExecuteSkill { skill, .. } => self.valued(Kind::Skill, skill, at),
            Action::Tool(call) => match call.builtin() {
                Some(builtin) => named(Kind::Builtin, builtin.name(), at),
                None => named(Kind::Tool, &format!("{}.{}", call.connector_name(), call.tool.text), at),
            },
        })
    }

    pub(super) fn output_item(&self, output: &Output) -> Option<Item> {
        let kind = if output.kind == OutputKind::File { Kind::Write } else { Kind::Deliver };
        Some(self.templated(kind, output.target.as_ref()?, output.span.start))
    }

    pub(super) fn payload(&self, action: &Action) -> Option<Payload> {
        let body = if let Action::Http(http) = action { http.body.clone().map(Expr::Quoted) } else { None };
        let (named, arguments) = match action {
            Action::Http(http) => (
                vec![("headers", http.headers.as_ref()), ("json", http.json.as_ref()), ("body", body.as_ref())],
                &[][..],
            ),
            Action::FileWrite { content, .. } => (vec![("content", Some(content))], &[][..]),
            Action::ExecuteSkill { inputs, arguments, .. } => (vec![("inputs", inputs.as_ref())], &arguments[..]),
            Action::Tool(call) => (Vec::new(), &call.arguments[..]),
            _ => return None,
        };
        let named = named.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let all = named.chain(arguments.iter().map(|it| (it.name.text.as_str(), &it.value)));
        let spell = |value: &Expr| shortened(value.span().of(&self.text), PAYLOAD_SHOWN).to_string();
        let (spelt, key): (Vec<_>, Vec<_>) = all
            .map(|(name, value)| (format!("{name}={}", spell(value)), format!("{name}={}", value_shape(value))))
            .unzip();
        (!spelt.is_empty()).then(|| Payload { spelt: spelt.join(" "), key: key.join("\n") })
    }

    /// The model of `$ llm`, and the recipients of `$ data_write`.
    fn named_by_builtin(&self, op: &Op) -> Option<Item> {
        let Action::Tool(call) = &op.as_call()?.action else { return None };
        let given = |kind, name: &str| {
            let value = &call.arguments.iter().find(|argument| argument.name.text == name)?.value;
            Some(self.valued(kind, value, op.span.start))
        };
        match call.builtin()? {
            Builtin::Llm => {
                given(Kind::Model, "model").or_else(|| Some(named(Kind::Model, "the default model", op.span.start)))
            }
            Builtin::DataWrite => given(Kind::Deliver, "recipients"),
            _ => None,
        }
    }

    fn header_items(&self, of_ops: &[Item]) -> Vec<Item> {
        let headers = &self.headers;
        let at = |key| headers.line(key).map_or(0, |line| line.span.start);
        let mut items: Vec<_> = headers.outputs.iter().filter_map(|output| self.output_item(output)).collect();
        let stored = headers.inputs.iter().filter(|input| input.stored.is_some());
        items.extend(stored.map(|input| named(Kind::Builtin, Builtin::DataRead.name(), input.span.start)));
        let used: BTreeSet<_> =
            of_ops.iter().filter(|it| it.kind == Kind::Secret).map(|it| it.subject.as_str()).collect();
        items.extend(headers.secrets.iter().filter(|name| !used.contains(name.text.as_str())).map(|name| Item {
            note: "declared, and sent nowhere".to_owned(),
            ..named(Kind::Secret, &name.text, name.span.start)
        }));
        items.extend(headers.invocable_by.iter().map(|it| named(Kind::Caller, it.as_str(), at("Invocable-By"))));
        items.extend(
            headers.triggers.iter().map(|it| {
                named(Kind::Trigger, &format!("{} {}", it.source.as_str(), it.name.text), it.name.span.start)
            }),
        );
        items.extend(
            headers
                .autonomous
                .then(|| named(Kind::Autonomy, "yes: its ops may change things with no `approved=`", at("Autonomous"))),
        );
        items
    }

    fn command(&self, words: &[Template], at: usize) -> Option<Item> {
        let spell = |word: &Template| match self.spell(word) {
            text if text.is_empty() || word.texts().any(|it| it.contains([' ', '\'', '"'])) => shell_quote(&text),
            text => text,
        };
        let note = match words.iter().position(is_open) {
            Some(0) => "any allowed program, chosen at run time",
            Some(_) => AT_RUN_TIME,
            None => "",
        };
        Some(Item {
            spelt: words.iter().map(spell).collect::<Vec<_>>().join(" "),
            note: note.to_owned(),
            key: words.iter().map(shape).collect::<Vec<_>>().join("\n"),
            ..self.templated(Kind::Program, words.first()?, at)
        })
    }

    fn request(&self, http: &Http, at: usize) -> Item {
        let url = self.templated(Kind::Request, &http.url, at);
        let method = http.fixed_method().or_else(|| http.method.as_ref().map(|it| self.spell(it))).unwrap_or_default();
        let mut notes = Vec::new();
        notes.extend(http.fixed_method().is_none().then_some("any method"));
        notes.extend(match (http.url.parts.first(), host(&url.subject)) {
            (Some(Part::Secret(_)), _) => Some("the URL is a secret"),
            (_, None) => Some("any allowed host, chosen at run time"),
            _ => is_open(&http.url).then_some(AT_RUN_TIME),
        });
        let key = format!("{}\n{}", http.fixed_method().unwrap_or_default(), url.key);
        Item { spelt: format!("{method} {}", url.spelt), note: notes.join("; "), key, ..url }
    }

    fn valued(&self, kind: Kind, expr: &Expr, at: usize) -> Item {
        match expr.as_template() {
            Some(template) => self.templated(kind, template, at),
            None => Item { key: value_shape(expr), ..named(kind, expr.span().of(&self.text), at) },
        }
    }

    fn templated(&self, kind: Kind, template: &Template, at: usize) -> Item {
        let note = match (kind, template.fence()) {
            _ if !is_open(template) => String::new(),
            (Kind::Read | Kind::Write, Some(fence)) => format!("any file in {fence}, chosen at run time"),
            (Kind::Read | Kind::Write, None) => "any allowed file, chosen at run time".to_owned(),
            (Kind::Skill, _) => "any approved skill, chosen at run time".to_owned(),
            _ => AT_RUN_TIME.to_owned(),
        };
        Item { note, key: shape(template), ..named(kind, &self.spell(template), at) }
    }
}

fn named(kind: Kind, name: &str, at: usize) -> Item {
    let (subject, spelt, key) = (name.to_owned(), name.to_owned(), name.escape_debug().to_string());
    Item { kind, subject, spelt, note: String::new(), key, at, is_header: false }
}

fn is_open(template: &Template) -> bool {
    template.parts.iter().any(|part| matches!(part, Part::Ref(_)))
}

/// The author's text is escaped, so that none of it can pass for a value, a secret or the end of a word.
fn shape(template: &Template) -> String {
    let parts = template.parts.iter().map(|part| match part {
        Part::Text(text) => text.escape_debug().to_string(),
        Part::Ref(_) => "\0".to_owned(),
        Part::Secret(name) => format!("\t{}\t", name.text),
    });
    parts.collect()
}

fn value_shape(value: &Expr) -> String {
    match value {
        Expr::Quoted(template) => format!("\"{}\"", shape(template)),
        Expr::Bare(template) => format!("'{}'", shape(template)),
        Expr::List(items, _) => format!("[{}]", items.iter().map(value_shape).collect::<String>()),
        Expr::Object(fields, _) => {
            format!(
                "{{{}}}",
                fields.iter().map(|(key, it)| format!("\"{}\"{}", shape(key), value_shape(it))).collect::<String>()
            )
        }
    }
}

/// Of a URL as it is written, if that is fixed.
fn host(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    rest.split(['/', '?', '#']).next().filter(|host| super::is_fixed(host) && super::is_fixed(scheme))
}

/// Each secret of an op, with where it goes.
fn secrets(op: &Op, sink: &Item) -> Vec<Item> {
    let mut names = BTreeSet::new();
    op.each_template(&mut |template| {
        template
            .each_part(&mut |part| names.extend(if let Part::Secret(name) = part { Some(&name.text) } else { None }));
    });
    let item = |name: &str| {
        let note = match (sink.kind, host(&sink.subject)) {
            (Kind::Request, Some(host)) => format!("sent to {host}"),
            (Kind::Request, None) if sink.subject.starts_with("{{") => "sent to the URL that a secret holds".to_owned(),
            (Kind::Request, None) => "sent to a host that is chosen at run time".to_owned(),
            _ => format!("given to {}", shortened(&sink.subject, PAYLOAD_SHOWN)),
        };
        Item {
            note,
            key: format!("{name}\n{:?}\n{}", sink.kind, super::abridged(&sink.key)),
            ..named(Kind::Secret, name, sink.at)
        }
    };
    names.into_iter().map(|name| item(name)).collect()
}
