//! Calls: `name(key=value, …)` and `$ tool key=value …`, each with `-> VAR` and `(fallback: …)`.

use super::arguments::{Arguments, flag};
use super::cursor::depth;
use super::expr::Place;
use super::template::Escapes;
use super::{Parsed, Parser, malformed, problem, syntax};
use crate::limits::RETRIES;
use crate::span::Span;
use crate::tree::{Action, Argument, Call, Expr, Name, OpKind, ProblemKind, Template, ToolCall};

/// The built-in ops, each with the arguments that it takes besides `timeout` and `approved`.
pub(super) const FUNCTIONS: [(&str, &[&str]); 10] = [
    ("emit", &["text"]),
    ("fail", &["message"]),
    ("shell", &["command", "argv", "unsafe"]),
    ("file_read", &["path", "encoding"]),
    ("file_write", &["path", "content"]),
    ("notify", &["agent", "message", "event_type", "correlation_id", "connectors"]),
    ("http", &["url", "method", "headers", "json", "body", "check"]),
    ("confirm", &["message"]),
    ("inline", &["skill"]),
    ("execute_skill", &["name", "skill_name", "inputs"]),
];

impl Parser<'_> {
    /// After the name of a built-in op, at its parenthesis.
    pub(super) fn function(&mut self, op: &Name, known: &[&str]) -> Parsed<OpKind> {
        let is_script = op.text == "shell" && self.is_script()?;
        let mut arguments = Arguments { op, list: self.function_arguments(is_script, known)? };
        arguments.check_unique()?;
        if op.text != "execute_skill" {
            arguments.check_known(known)?;
        }
        if op.text == "emit" {
            if self.look(|parser| (parser.skip_spaces(), parser.sees("->")).1) {
                return syntax(op.span, "`emit` has no result to bind", "Remove the `->`, or use `$set NAME = \"…\"`.");
            }
            return Ok(OpKind::Emit(arguments.require("text")?));
        }
        if op.text == "fail" {
            if self.look(|parser| (parser.skip_spaces(), is_trailer(parser.rest())).1) {
                let remedy = "End the line at its `)`. An `else:` after the target catches it.";
                return syntax(op.span, "`fail` takes no `->`, retry or fallback", remedy);
            }
            return Ok(OpKind::Fail(arguments.require("message")?));
        }
        self.call(arguments, |arguments| {
            Ok(match op.text.as_str() {
                "shell" => Action::Shell(arguments.shell(is_script)?),
                "file_read" => {
                    Action::FileRead { path: arguments.require("path")?, encoding: arguments.take("encoding") }
                }
                "file_write" => {
                    Action::FileWrite { path: arguments.require("path")?, content: arguments.require("content")? }
                }
                "http" => Action::Http(Box::new(arguments.http()?)),
                "confirm" => Action::Confirm { message: arguments.require("message")? },
                "inline" => Action::Inline { skill: arguments.require("skill")? },
                "notify" => Action::Notify {
                    agent: arguments.require("agent")?,
                    message: arguments.take("message"),
                    options: std::mem::take(&mut arguments.list),
                },
                _ => arguments.execute_skill()?,
            })
        })
    }

    /// Looks ahead for `unsafe=true`, which changes how the command before it reads.
    fn is_script(&mut self) -> Parsed<bool> {
        let read = |parser: &mut Self, is_script| parser.look(|it| it.function_arguments(is_script, &["command"]));
        let arguments = read(self, true).map_err(|as_script| {
            // Advice about bash is of no use if this is no script.
            let is_plain = !self.rest_of_line().of(self.text).contains("unsafe");
            read(self, false).err().filter(|_| is_plain).unwrap_or(as_script)
        })?;
        arguments.iter().find(|it| it.name.text == "unsafe").map_or(Ok(false), |it| flag(&it.value, "unsafe"))
    }

    fn function_arguments(&mut self, is_script: bool, known: &[&str]) -> Parsed<Vec<Argument>> {
        let opened = self.at;
        self.eat("(");
        self.in_script = is_script;
        let arguments = self.sequence(opened, ")", |parser| match parser.argument_name()? {
            Some(name) => Ok(Argument { name, value: parser.expr(Place::Argument)? }),
            None => {
                let remedy = format!("Write `{}=` before it.", known.first().unwrap_or(&"name"));
                malformed(parser.here(), "this argument has no name", remedy)
            }
        });
        self.in_script = false;
        arguments
    }

    /// `name=`, if that is next.
    fn argument_name(&mut self) -> Parsed<Option<Name>> {
        let start = self.at;
        let name = self.take_while(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-' | '.'));
        self.skip_spaces();
        if !name.text.is_empty() && self.eat("=") {
            // `a= b=1` lacks a value, and must not take `b=1` for one.
            let next_is_named = self.sees(" ") && self.look(Self::continues_with_name);
            if !next_is_named {
                self.skip_spaces();
            }
            return Ok(Some(name));
        }
        if !name.text.is_empty() && self.sees(":") && !self.sees("://") {
            let message = format!("`{}:` is not how an argument is given", name.text);
            return Err(problem(ProblemKind::ColonArgument, name.span, message, format!("Write `{}=`.", name.text)));
        }
        self.at = start;
        Ok(None)
    }

    fn continues_with_name(&mut self) -> bool {
        self.skip_spaces();
        self.sees("->") || (self.hyphenated_name().is_some() && self.sees("="))
    }

    /// After `$ `. Deeper lines that start with `name=` or `->` continue the call.
    pub(super) fn tool(&mut self) -> Parsed<OpKind> {
        let word = self.take_while(|letter| letter.is_alphanumeric() || "_-.:/".contains(letter));
        let (connector, tool) = match word.text.split_once('.') {
            Some((connector, tool)) => {
                let dot = word.span.start + connector.len();
                let connector = Name { text: connector.into(), span: Span::new(word.span.start, dot) };
                (Some(connector), Name { text: tool.into(), span: Span::new(dot + 1, word.span.end) })
            }
            None => (None, word.clone()),
        };
        if tool.text.is_empty() || !self.peek().is_none_or(char::is_whitespace) {
            let span = Span::new(word.span.start, self.here().end);
            return malformed(
                span,
                "expected a tool's name and a space",
                "Write `$ connector.tool name=value -> RESULT`.",
            );
        }
        self.skip_spaces();
        let operand = if word.text == "json_parse" { Some(self.json_operand(&word)?) } else { None };
        let mut arguments = Arguments { op: &word, list: Vec::new() };
        let mut strays = Vec::new();
        while operand.is_none() && self.more_tool_arguments() {
            match self.argument_name()? {
                Some(name) => arguments.list.push(Argument { name, value: self.expr(Place::ToolArgument)? }),
                None => strays.push(self.expr(Place::ToolArgument)?),
            }
            self.eat(",");
        }
        arguments.check_unique()?;
        // `$ connector tool …` is left to lint, which knows the connectors.
        let names_a_tool =
            |stray: &Expr| connector.is_none() && matches!(stray, Expr::Bare(it) if it.as_fixed().is_some());
        let is_builtin = word.text == "execute_skill" || crate::Builtin::named(&word.text).is_some();
        if let Some(stray) = strays.first().filter(|stray| is_builtin || !names_a_tool(stray)) {
            let remedy = "Write `name=value`, and put a value with spaces in quotes.";
            return malformed(stray.span(), "this argument has no name", remedy);
        }
        self.call(arguments, |arguments| match operand {
            Some(operand) => Ok(Action::JsonParse(operand)),
            None if word.text == "execute_skill" => arguments.execute_skill(),
            None => {
                Ok(Action::Tool(ToolCall { connector, tool, arguments: std::mem::take(&mut arguments.list), strays }))
            }
        })
    }

    fn more_tool_arguments(&mut self) -> bool {
        self.skip_spaces();
        self.attempt(|parser| {
            let deeper = parser.eat("\n") && depth(parser.rest()) > parser.op_depth;
            (deeper && parser.look(Self::continues_with_name)).then(|| parser.skip_spaces())
        });
        !self.at_trailer()
    }

    fn at_trailer(&mut self) -> bool {
        self.look(|parser| (parser.skip_spaces(), parser.at_line_end() || is_trailer(parser.rest())).1)
    }

    /// With references in it, a list or an object is built from values, so that none can change its structure.
    /// Anything else is text, which must be JSON when the op runs.
    fn json_operand(&mut self, op: &Name) -> Parsed<Expr> {
        let line = self.rest_of_line();
        let literal = self.delimited(Escapes::Basic);
        let literal = if self.since(line.start).of(self.text).contains('\n') {
            literal?
        } else {
            literal.ok().flatten().filter(|_| self.at_trailer())
        };
        if literal.is_none() {
            self.at = line.start;
        }
        match literal {
            Some(expr @ (Expr::List(_, span) | Expr::Object(_, span))) => {
                let mut fixed = true;
                expr.each_template(&mut |template| fixed &= template.as_fixed().is_some());
                let mut source = Template { parts: Vec::new(), span };
                // Without its margins, it stays the same when the op is indented anew.
                source.push_text(&span.of(self.text).lines().map(str::trim).collect::<Vec<_>>().join("\n"));
                Ok(if fixed { Expr::Quoted(source) } else { expr })
            }
            Some(expr) => Ok(expr),
            None => match self.bare(is_trailer)? {
                empty if empty.parts.is_empty() => {
                    malformed(op.span, "`json_parse` needs the text to parse", "Write `$ json_parse ${TEXT} -> VALUE`.")
                }
                template => Ok(Expr::Bare(template)),
            },
        }
    }

    fn call(
        &mut self,
        mut arguments: Arguments,
        action: impl FnOnce(&mut Arguments) -> Parsed<Action>,
    ) -> Parsed<OpKind> {
        let timeout = arguments.take("timeout");
        match &timeout {
            Some(Expr::Bare(template) | Expr::Quoted(template)) => self.check_seconds(template, "timeout=")?,
            Some(other) => return malformed(other.span(), "`timeout=` takes seconds", "Write a number, such as 30."),
            None => {}
        }
        let is_reason = |reason: &Expr| !matches!(reason.as_fixed().map(str::trim), Some("" | "false"));
        let approved = arguments.take("approved").filter(is_reason);
        let action = action(&mut arguments)?;
        self.skip_spaces();
        let mut bind = None;
        if self.eat("->") {
            self.skip_spaces();
            let Some(name) = self.name() else {
                return malformed(self.here(), "`->` needs a variable's name", "Write it bare, as in `-> RESULT`.");
            };
            bind = Some(self.declare(name));
            self.skip_spaces();
        }
        let mut retries = self.retries(&action)?;
        let fallback = self.fallback()?;
        if retries == 0 {
            retries = self.retries(&action)?;
        }
        self.calls += 1;
        Ok(OpKind::Call(Box::new(Call { action, index: self.calls - 1, bind, fallback, retries, timeout, approved })))
    }

    /// `(retry: 3)`, if that is next.
    fn retries(&mut self, action: &Action) -> Parsed<u8> {
        let opens = |parser: &mut Self| {
            parser.skip_spaces();
            parser.eat("(").then(|| parser.skip_spaces())?;
            parser.sees("retr").then_some(())
        };
        let line = self.rest_of_line();
        if self.attempt(opens).is_none() {
            return Ok(0);
        }
        let count =
            (self.eat_word("retry") && self.eat(":")).then(|| self.take_while(|letter| !")\n".contains(letter)));
        let count = count.and_then(|it| it.text.trim().parse().ok()).filter(|it| *it <= RETRIES && self.eat(")"));
        let Some(count) = count else {
            let remedy = format!(
                "Write `(retry: 3)`, with up to {RETRIES} more attempts. The pauses between them grow by themselves."
            );
            return malformed(self.trimmed(line).span, "this is not a retry", remedy);
        };
        let written = self.trimmed(self.since(line.start)).span;
        self.skip_spaces();
        match action {
            Action::ExecuteSkill { .. } | Action::Inline { .. } => malformed(
                written,
                "this would repeat all that the child has done",
                "Put the retry on the child's own op.",
            ),
            Action::JsonParse(_) | Action::Confirm { .. } => {
                malformed(written, "another attempt would end the same way", "Remove it.")
            }
            _ => Ok(count),
        }
    }

    pub(super) fn fallback(&mut self) -> Parsed<Option<Expr>> {
        let start = self.at;
        if !self.eat("(") {
            return Ok(None);
        }
        self.skip_spaces();
        if self.eat_word("fallback") && self.eat(":") {
            self.skip_spaces();
            let value = self.expr(Place::Fallback)?;
            self.skip_spaces();
            if self.eat(")") {
                return Ok(Some(value));
            }
        }
        malformed(
            Span::new(start, self.rest_of_line().end),
            "this is not a fallback",
            r#"Write `(fallback: "value")`."#,
        )
    }
}

fn is_trailer(rest: &str) -> bool {
    rest.starts_with("->") || rest.starts_with("(fallback") || rest.starts_with("(retr")
}

/// Whether this text starts as `file_read(` or `$ tool` does.
pub(crate) fn starts_call(text: &str) -> bool {
    text.strip_prefix("$ ").is_some_and(|tool| tool.starts_with(char::is_alphabetic))
        || text.split_once('(').is_some_and(|(name, _)| FUNCTIONS.iter().any(|(function, _)| *function == name))
}
