//! The ops that open no block.

use super::call::FUNCTIONS;
use super::{Parsed, Parser, malformed, syntax};
use crate::span::Span;
use crate::suggest::did_you_mean;
use crate::tree::{OpKind, Var};

/// Each retired sigil with the form that took its place.
const RETIRED: [(&str, &str); 7] = [
    ("!", r#"emit(text="…")"#),
    ("@", r#"shell(command="…") -> R"#),
    (">", r#"$ data_read query="…" limit=5 -> R"#),
    ("~", r#"$ llm prompt="…" -> R"#),
    ("&", r#"inline(skill="…")` or `execute_skill(name="…") -> R"#),
    ("?", r#"$ llm prompt="…" -> R"#),
    ("??", r#"emit(text="…")` to ask the caller, or `approved="reason""#),
];

const JOIN_TEXTS: &str = r#"One op stands on a line. To join texts, put them in one string: `"${A} and ${B}"`."#;

const KEPT: &str = "scope=skill-local";
const ONE_SCOPE: &str = "The only scope is `scope=skill-local`, without quotes.";
const KEEP_AFTERWARDS: &str =
    "Only `$set` takes a scope. After the last `$append`, write `$set X = ${X} scope=skill-local`.";

fn ends_like_a_scope(value: &str) -> bool {
    let Some((before, after)) = value.split(" #").next().and_then(|it| it.rsplit_once("scope")) else { return false };
    let word = after.trim_start().strip_prefix(['=', ':']).unwrap_or_default().trim_matches([' ', '"', '\'', ')']);
    before.ends_with([' ', '('])
        && !word.contains(' ')
        && ["skill", "local", "global", "persist"].iter().any(|it| word.contains(it))
}

impl Parser<'_> {
    pub(super) fn simple_op(&mut self) -> Parsed<OpKind> {
        let kind = if self.eat_word("$set") {
            self.set()?
        } else if self.eat_word("$append") {
            self.append()?
        } else if self.attempt(|it| (it.eat("$") && it.peek().is_none_or(char::is_whitespace)).then_some(())).is_some()
        {
            self.skip_spaces();
            self.tool()?
        } else {
            let function = self.attempt(|parser| {
                let name = parser.name()?;
                parser.skip_spaces();
                let (_, known) = FUNCTIONS.iter().find(|(function, _)| name.text == *function)?;
                parser.sees("(").then_some((name, known))
            });
            let Some((name, known)) = function else { return self.unknown_op() };
            self.function(&name, known)?
        };
        let remedy = match kind {
            OpKind::Call(_) => r#"Only `-> NAME`, and then `(retry: 3)` and `(fallback: "…")`, may follow a call."#,
            OpKind::Append { .. } if self.rest().trim_start().starts_with("scope=") => KEEP_AFTERWARDS,
            _ if self.rest().trim_start().starts_with("scope=") => ONE_SCOPE,
            _ => JOIN_TEXTS,
        };
        self.end_of_op(remedy).map(|()| kind)
    }

    fn end_of_op(&mut self, remedy: &str) -> Parsed<()> {
        self.skip_spaces();
        if self.at_line_end() {
            Ok(())
        } else {
            malformed(self.rest_of_line(), "this is left over after the op", remedy)
        }
    }

    fn assigned_var(&mut self, form: &str) -> Parsed<Var> {
        match self.name() {
            Some(name) if self.peek().is_none_or(|next| next == '=' || next.is_whitespace()) => {
                self.skip_spaces();
                Ok(self.declare(name))
            }
            Some(name) if name.text == "STATE" && self.sees(".") => malformed(
                name.span,
                "`STATE` is only read",
                "Write `$set NAME = value scope=skill-local`, and the next run has `${STATE.NAME}`.",
            ),
            Some(name) if self.sees("+") => {
                malformed(self.rest_of_line(), "there are no operators", counting(&name.text))
            }
            _ => malformed(self.rest_of_line(), "expected a variable's bare name", format!("Write `{form}`.")),
        }
    }

    fn set(&mut self) -> Parsed<OpKind> {
        const FORM: &str = "$set NAME = value";
        let var = self.assigned_var(FORM)?;
        if !self.eat("=") {
            let remedy =
                if self.sees("+=") || self.sees("-=") { counting(&var.name) } else { format!("Write `{FORM}`.") };
            return malformed(var.span, format!("`$set {}` needs `=` and a value", var.name), remedy);
        }
        self.skip_spaces();
        // An unquoted value would run on over the scope.
        let line = self.rest_of_line();
        let is_bare = !line.of(self.text).starts_with(['"', '\'', '[', '{']);
        let is_scope = |(at, _): &(usize, &str)| {
            let (before, after) = (&line.of(self.text)[..*at], line.of(self.text)[at + KEPT.len()..].trim_start());
            is_bare && before.ends_with(' ') && (after.is_empty() || after.starts_with('#'))
        };
        let value = match line.of(self.text).match_indices(KEPT).find(is_scope) {
            Some((at, _)) => self.within(Span::new(line.start, line.start + at), Self::line_value)?,
            None => self.line_value()?,
        };
        let is_kept = self.attempt(|parser| (parser.skip_spaces(), parser.eat(KEPT).then_some(())).1).is_some();
        if is_bare && !is_kept && ends_like_a_scope(line.of(self.text)) {
            return malformed(
                line,
                "this scope would become part of the value",
                format!("{ONE_SCOPE} If you mean this text, put it in quotes."),
            );
        }
        Ok(OpKind::Set { var, value, is_kept })
    }

    fn append(&mut self) -> Parsed<OpKind> {
        const FORM: &str = "$append NAME value";
        let var = self.assigned_var(FORM)?;
        let line = self.rest_of_line();
        let text = line.of(self.text);
        if text.is_empty() || text.starts_with("= ") || text.starts_with("=\"") {
            let message = format!("`$append {}` needs a value, without `=`", var.name);
            return malformed(var.span, message, format!("Write `{FORM}`."));
        }
        if text.ends_with(KEPT) {
            return malformed(line, "`$append` keeps nothing between runs", KEEP_AFTERWARDS);
        }
        // Skillscript's manual writes `<value>`, and its parser takes the brackets off. `<b>x</b>` keeps them.
        let inner = text.strip_prefix('<').and_then(|text| text.strip_suffix('>'));
        let value = if inner.is_some_and(|inner| inner.starts_with(['"', '\'']) || !inner.contains('<')) {
            self.within(Span::new(line.start + 1, line.end - 1), |parser| {
                parser.skip_spaces();
                let value = parser.line_value()?;
                parser.end_of_op(JOIN_TEXTS).map(|()| value)
            })
            .inspect(|_| self.at = line.end)?
        } else {
            self.line_value()?
        };
        Ok(OpKind::Append { var, value })
    }

    fn unknown_op<T>(&mut self) -> Parsed<T> {
        let line = self.rest_of_line();
        let text = line.of(self.text);
        let first = text.split_whitespace().next().unwrap_or_default();
        if let Some((sigil, form)) = RETIRED.iter().find(|(sigil, _)| *sigil == first) {
            return syntax(line, format!("the `{sigil}` op is retired"), format!("Write `{form}`."));
        }
        let dollar = self.eat("$");
        let word = self.take_while(|letter| letter.is_alphanumeric() || "_.-".contains(letter));
        self.skip_spaces();
        let functions = || FUNCTIONS.iter().map(|(name, _)| *name);
        let name = word.text.as_str();
        if let Some(remedy) = guessed_op(name).filter(|_| !self.sees("=")) {
            return syntax(line, format!("`{}` is not an op", crate::suggest::excerpt(text)), remedy);
        }
        if !dollar && !name.is_empty() && self.sees("(") {
            let remedy = format!(
                "{}The built-in ops are {}. A tool is called as `$ {name} key=value -> R`.",
                did_you_mean(name, functions()),
                functions().collect::<Vec<_>>().join(", "),
            );
            return syntax(word.span, format!("there is no op `{name}`"), remedy);
        }
        let remedy = match name {
            "" => "Ops are `name(…)`, `$ tool …`, `$set`, `$append`, `if` and `foreach`. An indented line under \
                `word:` belongs to a target; to output it, remove its indentation or the colon above."
                .to_owned(),
            _ if ["+=", "-=", "++"].iter().any(|operator| self.sees(operator)) => counting(name),
            "set" | "append" => format!("Write `${name}`."),
            _ if self
                .rest_of_line()
                .of(self.text)
                .strip_prefix('=')
                .is_some_and(|it| super::starts_call(it.trim_start())) =>
            {
                format!("Write the call first, and end it with `-> {name}`.")
            }
            _ if self.sees("=") => format!("Write `$set {name} = value`."),
            _ if dollar => {
                format!("{}For a tool, write `$ {name}`, with a space.", did_you_mean(name, ["set", "append"]))
            }
            _ if functions().any(|function| function == name) => format!("Write `{name}(key=\"value\")`."),
            _ => format!(
                "{}Ops are `name(…)`, `$ tool …`, `$set`, `$append`, `if` and `foreach`; a comment starts with `#`.",
                did_you_mean(name, functions().chain(["if", "elif", "else", "foreach", "needs"])),
            ),
        };
        syntax(line, format!("`{}` is not an op", crate::suggest::excerpt(text)), remedy)
    }
}

fn counting(name: &str) -> String {
    format!(r#"Write `$set {name} = ${{{name}|add:"1"}}`. To total a list, there is `|sum`."#)
}

/// The way that works, for what other languages would have here.
fn guessed_op(word: &str) -> Option<&'static str> {
    Some(match word {
        "while" | "until" | "loop" | "repeat" | "do" => {
            "Every skill ends, so the only loop is `foreach X in ${LIST}:`. To try a call again, end it with `(retry: 3)`."
        }
        "for" => "Write `foreach X in ${LIST}:`.",
        "parallel" | "async" | "await" | "spawn" | "concurrent" => {
            "Write `parallel foreach X in ${LIST} limit=16:`, or `# Parallel: 4` to run independent targets at once."
        }
        "try" | "catch" | "except" | "finally" => {
            r#"Put an `else:` block after the target, or `(fallback: "…")` after the op."#
        }
        "raise" | "throw" | "abort" | "error" | "exit" | "stop" | "assert" => {
            r#"Write `fail(message="…")`, under an `if` where it has a condition."#
        }
        "retry" => "End the call with `(retry: 3)`.",
        "sleep" | "wait" | "delay" => {
            "`(retry: 3)` pauses between attempts, `confirm(message=\"…\")` waits for a person, and `# Triggers: cron: …` runs a skill later."
        }
        "return" => "List the variable in `# Returns:`, or output it with `emit(text=\"…\")`.",
        "break" | "continue" => {
            r#"Put the rest of the loop under an `if`, or loop over `${LIST|where:"field=value"}`."#
        }
        "fetch" | "curl" | "request" | "http_get" | "http_post" | "http.get" | "http.post" | "get" | "post" => {
            r#"Write `http(url="…") -> R`, or `http(url="…", method="POST", json={…}, approved="reason") -> R`."#
        }
        "ask" | "input" | "approve" | "prompt" => {
            r#"For a person's yes or no, write `confirm(message="…")`. Other values are inputs."#
        }
        _ => return None,
    })
}
