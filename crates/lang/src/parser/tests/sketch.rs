//! A tree on one line. `‹X›` is a reference, `«…»` quoted text, and `⟨…⟩` a secret.

use crate::tree::{Action, Argument, Condition, Expr, Op, OpKind, Part, Shell, Skill, Template};

fn each<T>(items: &[T], separator: &str, sketch: impl Fn(&T) -> String) -> String {
    items.iter().map(sketch).collect::<Vec<_>>().join(separator)
}

fn optional<T>(label: &str, item: Option<&T>, sketch: impl Fn(&T) -> String) -> String {
    item.map(|item| format!("{label}{}", sketch(item))).unwrap_or_default()
}

fn text(template: &Template) -> String {
    each(&template.parts, "", |part| match part {
        Part::Text(text) => text.to_string(),
        Part::Secret(name) => format!("⟨{}⟩", name.text),
        Part::Ref(it) => {
            let filters = each(&it.filters, "", |call| {
                format!("|{}{}", call.name.text, optional(":", call.argument.as_ref(), text))
            });
            format!("‹{}{}{filters}›", it.var.name, each(&it.path, "", |field| format!(".{field}")))
        }
    })
}

fn expr(value: &Expr) -> String {
    match value {
        Expr::Quoted(template) => format!("«{}»", text(template)),
        Expr::Bare(template) => text(template),
        Expr::List(items, _) => format!("[{}]", each(items, "; ", expr)),
        Expr::Object(fields, _) => {
            format!("{{{}}}", each(fields, "; ", |(key, it)| format!("{}={}", text(key), expr(it))))
        }
    }
}

fn arguments(list: &[Argument]) -> String {
    each(list, "", |it| format!("; {}={}", it.name.text, expr(&it.value)))
}

fn condition(test: &Condition) -> String {
    match test {
        Condition::Truthy(value) => expr(value),
        Condition::Compare(left, comparison, right) => format!("{comparison:?}({}, {})", expr(left), expr(right)),
        Condition::Not(inner) => format!("Not({})", condition(inner)),
        Condition::All(parts) => format!("All({})", each(parts, ", ", condition)),
        Condition::Any(parts) => format!("Any({})", each(parts, ", ", condition)),
    }
}

fn action(action: &Action) -> String {
    let more = |value: &Option<Expr>| optional("; ", value.as_ref(), expr);
    match action {
        Action::JsonParse(operand) => format!("json {}", expr(operand)),
        Action::Shell(Shell::Command(words) | Shell::Argv(words)) => format!("run {}", each(words, "; ", text)),
        Action::Shell(Shell::Script(script)) => format!("bash {}", text(script)),
        Action::FileRead { path, encoding } => format!("read {}{}", expr(path), more(encoding)),
        Action::FileWrite { path, content } => format!("write {}; {}", expr(path), expr(content)),
        Action::Notify { agent, message, options } => {
            format!("notify {}{}{}", expr(agent), more(message), arguments(options))
        }
        Action::Http(http) => format!("http {}{}", text(&http.url), more(&http.json)),
        Action::Confirm { message } => format!("confirm {}", expr(message)),
        Action::Inline { skill } => format!("inline {}", expr(skill)),
        Action::ExecuteSkill { skill, inputs, arguments: list } => {
            format!("execute {}{}{}", expr(skill), more(inputs), arguments(list))
        }
        Action::Tool(call) => format!("tool {}{}", call.label(), arguments(&call.arguments)),
    }
}

pub(super) fn ops(block: &[Op]) -> String {
    each(block, " / ", |op| match &op.kind {
        OpKind::Set { var, value, is_kept } => {
            format!("{} {} {}", if *is_kept { "keep" } else { "set" }, var.name, expr(value))
        }
        OpKind::Append { var, value } => format!("append {} {}", var.name, expr(value)),
        OpKind::Fail(message) => format!("fail {}", expr(message)),
        OpKind::Emit(value) => format!("emit {}", expr(value)),
        OpKind::If(branches) => each(branches, " else", |it| {
            format!("{} ({})", optional(" if ", it.condition.as_ref(), condition), ops(&it.body))
        })
        .trim_start()
        .to_owned(),
        OpKind::Foreach { var, items, body, limit } => {
            format!(
                "each{} {} {} ({})",
                optional("*", limit.as_ref(), usize::to_string),
                var.name,
                expr(items),
                ops(body)
            )
        }
        OpKind::Invalid { binds, body } => {
            format!("invalid{} ({})", optional(" ", binds.as_ref(), |var| var.name.to_string()), ops(body))
        }
        OpKind::Call(call) => [
            action(&call.action),
            optional(" timeout ", call.timeout.as_ref(), expr),
            optional(" approved ", call.approved.as_ref(), expr),
            optional(" to ", call.bind.as_ref(), |var| var.name.to_string()),
            optional(" or ", call.fallback.as_ref(), expr),
        ]
        .concat(),
    })
}

pub(super) fn skill(skill: &Skill) -> String {
    let it = &skill.headers;
    let mut parts = Vec::new();
    parts.extend(it.name.iter().map(|name| format!("name {} {}", name.text, it.status)));
    parts.extend(it.signature.iter().map(|signature| format!("signature {signature}")));
    parts.extend(it.description.iter().map(|description| format!("description {description}")));
    parts.extend(it.tags.iter().map(|tag| format!("tag {tag}")));
    parts.extend(
        [(it.is_data, "data"), (it.autonomous, "autonomous")].iter().filter(|it| it.0).map(|it| it.1.to_owned()),
    );
    parts.extend(it.inputs.iter().map(|input| {
        let stored = optional(" from ", input.stored.as_ref(), |it| format!("{}:{}", it.namespace, it.key));
        format!("{}{}{stored}", input.var.name, optional("=", input.default.as_ref(), |value| value.to_json()))
    }));
    parts.extend(it.returns.iter().map(|var| format!("returns {}", var.name)));
    parts.extend(it.secrets.iter().chain(&it.capabilities).map(|name| format!("requires {}", name.text)));
    parts.extend(it.triggers.iter().map(|it| format!("{} {}", it.source.as_str(), it.name.text)));
    parts.extend(
        it.outputs.iter().map(|it| format!("to {}{}", it.kind.as_str(), optional(" ", it.target.as_ref(), text))),
    );
    parts.extend(it.timeout.iter().chain(&it.deadline).map(|seconds| format!("seconds {}", text(seconds))));
    parts.extend(skill.template.iter().map(|template| format!("text {}", text(template))));
    parts.extend(skill.targets.iter().map(|it| {
        let handler = optional(" else ", it.handler.as_ref(), |block| format!("({})", ops(block)));
        format!(
            "{}:{} ({}){handler}",
            it.name.text,
            each(&it.needs, "", |need| format!(" {}", need.text)),
            ops(&it.body)
        )
    }));
    parts.extend(skill.goal.iter().map(|goal| format!("goal {}", goal.text)));
    parts.join(" | ")
}
