use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::span::Span;
use crate::tree::{Action, Expr, OpKind, ToolCall};
use crate::value::Value;

pub(super) const RULE: Rule = Rule {
    id: "credential-in-args",
    severity: Severity::Warning,
    summary: "The source seems to hold a credential.",
    why: "Every version of a skill is kept, and any agent can read it. A secret stays with the operator and is \
        scrubbed from results.",
    bad: example!(r#"$ mail.search query="ops" password="plum-4471" -> FOUND"#),
    good: example!(["# Requires: secret.MAIL"] r#"$ mail.search query="ops" password="{{secret.MAIL}}" -> FOUND"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let mut found = |span| {
        let remedy = "Write `{{secret.NAME}}` in the op that needs it, add `# Requires: secret.NAME`, and have the \
            operator set `SKILLSCRIPT_SECRET_NAME`.";
        report.add(span, "this looks like a credential written into the skill", remedy);
    };
    for input in &facts.skill.headers.inputs {
        if input.default.as_ref().and_then(Value::as_str).is_some_and(|text| is_credential(&input.var.name, text)) {
            found(input.span);
        }
    }
    for op in &facts.ops {
        let mut span = match &op.kind {
            OpKind::Set { var, value, .. } => in_value(&var.name, value),
            OpKind::Call(call) => match &call.action {
                Action::Tool(ToolCall { arguments, .. }) | Action::ExecuteSkill { arguments, .. } => {
                    arguments.iter().find_map(|argument| in_value(&argument.name.text, &argument.value))
                }
                _ => None,
            },
            _ => None,
        };
        op.each_template(&mut |template| {
            if template.texts().any(|text| holds_credential(text)) {
                span.get_or_insert(template.span);
            }
        });
        span.into_iter().for_each(&mut found);
    }
}

/// How the names of credentials end.
const NAMES: [&str; 14] = [
    "password",
    "passwd",
    "secret",
    "token",
    "auth",
    "authorization",
    "apikey",
    "api_key",
    "api-key",
    "privatekey",
    "private_key",
    "signing_key",
    "access_key",
    "connection_string",
];
/// How the keys of well-known services start. `eyJ` starts a JSON Web Token.
const KEY_PREFIXES: [&str; 7] = ["sk-", "ghp_", "github_pat_", "xoxb-", "AKIA", "eyJ", "Bearer "];
const SHORTEST_KEY: usize = 16;

fn in_value(name: &str, value: &Expr) -> Option<Span> {
    match value {
        Expr::Object(fields, _) => fields.iter().find_map(|(key, value)| in_value(key.as_fixed()?, value)),
        Expr::List(items, _) => items.iter().find_map(|item| in_value(name, item)),
        _ => is_credential(name, value.as_fixed()?).then(|| value.span()),
    }
}

fn is_credential(name: &str, text: &str) -> bool {
    (names_credential(name) && !matches!(text, "" | "true" | "false" | "null")) || holds_credential(text)
}

fn names_credential(name: &str) -> bool {
    let ends_with = |end: &str| {
        name.len().checked_sub(end.len()).and_then(|at| name.get(at..)).is_some_and(|it| it.eq_ignore_ascii_case(end))
    };
    NAMES.into_iter().any(ends_with)
}

/// `password=word`, as in a URL or an option, or a word shaped like a key.
fn holds_credential(text: &str) -> bool {
    let assigns = |(at, _)| names_credential(&text[..at]) && text[at + 1..].starts_with(char::is_alphanumeric);
    text.match_indices('=').any(assigns)
        || (text.len() > SHORTEST_KEY && KEY_PREFIXES.into_iter().any(|prefix| holds_key(text, prefix)))
}

fn holds_key(text: &str, prefix: &str) -> bool {
    let in_key = |letter: &char| letter.is_ascii_alphanumeric() || "-_.".contains(*letter);
    text.match_indices(prefix).any(|(at, _)| {
        let rest = text[at + prefix.len()..].chars().take(SHORTEST_KEY);
        !text[..at].ends_with(char::is_alphanumeric) && rest.take_while(in_key).count() == SHORTEST_KEY
    })
}
