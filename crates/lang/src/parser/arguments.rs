//! From the named arguments of a call to the fields of its action.

use super::{Parsed, command, malformed, syntax};
use crate::http;
use crate::suggest::did_you_mean;
use crate::tree::{Action, Argument, Expr, Http, Name, Shell, Template};

/// The arguments of a call that have not been used yet.
pub(super) struct Arguments<'a> {
    pub(super) op: &'a Name,
    pub(super) list: Vec<Argument>,
}

impl Arguments<'_> {
    pub(super) fn take(&mut self, name: &str) -> Option<Expr> {
        self.list.iter().position(|argument| argument.name.text == name).map(|at| self.list.remove(at).value)
    }

    pub(super) fn require(&mut self, name: &str) -> Parsed<Expr> {
        let op = self.op;
        let missing = || malformed(op.span, format!("`{}` needs `{name}=`", op.text), format!("Add `{name}=\"…\"`."));
        self.take(name).map_or_else(missing, Ok)
    }

    pub(super) fn check_unique(&self) -> Parsed<()> {
        if self.list.len() < 2 {
            return Ok(());
        }
        let mut seen = foldhash::HashSet::default();
        match self.list.iter().find(|argument| !seen.insert(&argument.name.text)) {
            Some(twice) => malformed(twice.name.span, format!("`{}=` is given twice", twice.name.text), "Keep one."),
            None => Ok(()),
        }
    }

    pub(super) fn check_known(&self, known: &[&str]) -> Parsed<()> {
        let all = || known.iter().copied().chain(["timeout", "approved"]);
        let Some(Argument { name, .. }) = self.list.iter().find(|it| !all().any(|known| it.name.text == known)) else {
            return Ok(());
        };
        let remedy = match name.text.as_str() {
            "fallback" => r#"A fallback follows the call: `-> R (fallback: "…")`."#.to_owned(),
            "retry" | "retries" => "A retry follows the call: `-> R (retry: 3)`.".to_owned(),
            "query" | "params" if self.op.text == "http" => {
                r#"Put it in the URL, as in `url="https://…?q=${Q}"`; values are encoded."#.to_owned()
            }
            other => format!("{}It takes `{}`.", did_you_mean(other, all()), known.join("`, `")),
        };
        malformed(name.span, format!("`{}` has no argument `{}`", self.op.text, name.text), remedy)
    }

    pub(super) fn shell(&mut self, is_script: bool) -> Parsed<Shell> {
        let words = match (self.take("command"), self.take("argv")) {
            (Some(command), None) if is_script => return Ok(Shell::Script(text_of(command)?)),
            (Some(command), None) => Shell::Command(command::split(text_of(command)?)?),
            (None, Some(argv)) if is_script => {
                return syntax(argv.span(), "`argv=` starts no shell, so `unsafe=true` does not apply", "Remove one.");
            }
            (None, Some(Expr::List(words, _))) => Shell::Argv(words.into_iter().map(text_of).collect::<Parsed<_>>()?),
            (None, Some(other)) => {
                return syntax(other.span(), "`argv=` takes a list in brackets", r#"Write `argv=["ls", "${DIR}"]`."#);
            }
            (Some(_), Some(argv)) => return syntax(argv.span(), "`shell` takes `command=` or `argv=`", "Remove one."),
            (None, None) => return malformed(self.op.span, "`shell` needs `command=` or `argv=`", "Add one."),
        };
        match &words {
            Shell::Command(list) | Shell::Argv(list) if list.is_empty() => {
                syntax(self.op.span, "this command is empty", "Name the program to run.")
            }
            _ => Ok(words),
        }
    }

    pub(super) fn http(&mut self) -> Parsed<Http> {
        let text = |expr: Expr, remedy| match expr {
            Expr::Quoted(template) | Expr::Bare(template) => Ok(template),
            other => syntax(other.span(), "this must be text", remedy),
        };
        let url = text(self.require("url")?, r#"Write `url="https://…"`."#)?;
        let method = self.take("method").map(|it| text(it, r#"Write `method="POST"`."#)).transpose()?;
        let body = self.take("body").map(|it| text(it, "For JSON, write `json=` in place of `body=`.")).transpose()?;
        let check = self.take("check").map_or(Ok(true), |it| flag(&it, "check"))?;
        let (headers, json) = (self.take("headers"), self.take("json"));
        for (name, value) in [("headers", &headers), ("json", &json)] {
            // JSON that is pieced together as text would let a value become syntax.
            if let Some(text) = value.as_ref().and_then(Expr::as_template).filter(|it| it.as_ref().is_none()) {
                let remedy = format!(r#"Write it without quotes around it: `{name}={{"key": "${{X}}"}}`."#);
                return syntax(text.span, format!("`{name}=` takes an object, not text"), remedy);
            }
        }
        if let (Some(_), Some(body)) = (&json, &body) {
            return syntax(body.span, "`http` takes `json=` or `body=`", "Remove one.");
        }
        if let Some(Err(failure)) = method.as_ref().and_then(Template::as_fixed).map(http::method) {
            return syntax(method.map_or(url.span, |it| it.span), failure.message, failure.remediation);
        }
        if let Err(failure) = http::check_url(&url) {
            return syntax(url.span, failure.message, failure.remediation);
        }
        Ok(Http { url, method, headers, json, body, check })
    }

    pub(super) fn execute_skill(&mut self) -> Parsed<Action> {
        let skill = match (self.take("name"), self.take("skill_name")) {
            (Some(name), Some(alias)) if name.as_fixed().is_none() || name.as_fixed() != alias.as_fixed() => {
                return syntax(alias.span(), "`name=` and `skill_name=` are the same argument", "Keep `name=`.");
            }
            (name, alias) => name.or(alias).map_or_else(|| self.require("name"), Ok)?,
        };
        Ok(Action::ExecuteSkill { skill, inputs: self.take("inputs"), arguments: std::mem::take(&mut self.list) })
    }
}

pub(super) fn flag(value: &Expr, name: &str) -> Parsed<bool> {
    match value.as_fixed() {
        Some(word) if word.eq_ignore_ascii_case("true") => Ok(true),
        Some(word) if word.eq_ignore_ascii_case("false") => Ok(false),
        _ => malformed(value.span(), format!("`{name}=` is `true` or `false`"), "Write one of those."),
    }
}

fn text_of(expr: Expr) -> Parsed<Template> {
    match expr {
        Expr::Quoted(template) | Expr::Bare(template) => Ok(template),
        other => syntax(other.span(), "this must be text", r#"Write `command="ls -l"` or `argv=["ls", "-l"]`."#),
    }
}
