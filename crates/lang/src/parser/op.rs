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
            OpKind::Call(_) => r#"Only `-> NAME` and then `(fallback: "…")` may follow a call."#,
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
            _ => malformed(self.rest_of_line(), "expected a variable's bare name", format!("Write `{form}`.")),
        }
    }

    fn set(&mut self) -> Parsed<OpKind> {
        const FORM: &str = "$set NAME = value";
        let var = self.assigned_var(FORM)?;
        if !self.eat("=") {
            return malformed(
                var.span,
                format!("`$set {}` needs `=` and a value", var.name),
                format!("Write `{FORM}`."),
            );
        }
        self.skip_spaces();
        Ok(OpKind::Set { var, value: self.line_value()? })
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
        if !dollar && !name.is_empty() && self.sees("(") && name != "while" {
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
            "while" | "until" | "loop" => "Every skill ends, so the only loop is `foreach X in ${LIST}:`.".to_owned(),
            "for" => "Write `foreach X in ${LIST}:`.".to_owned(),
            "try" | "catch" | "except" | "finally" => {
                r#"Put an `else:` block after the target, or `(fallback: "…")` after the op."#.to_owned()
            }
            "return" => "List the variable in `# Returns:`, or output it with `emit(text=\"…\")`.".to_owned(),
            "break" | "continue" => "Put the rest of the loop under an `if`.".to_owned(),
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
