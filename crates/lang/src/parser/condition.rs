//! Conditions. From loosest to tightest: `or`, `and`, `not`, a comparison.

use super::template::Escapes;
use super::{Parsed, Parser, problem};
use crate::span::Span;
use crate::tree::{Comparison, Condition, Expr, ProblemKind};
use crate::value::{Number, Value};

const OPERATORS: [(&str, Comparison); 6] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::LessOrEqual),
    (">=", Comparison::GreaterOrEqual),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

const FORMS: &str = "A condition is `${A}`, or `${A}` with `==`, `!=`, `<`, `<=`, `>`, `>=`, `in` or `not in` and a \
    second value; `and`, `or`, `not` and parentheses combine them.";

fn invalid<T>(span: Span, message: impl Into<String>, remedy: impl Into<String>) -> Parsed<T> {
    Err(problem(ProblemKind::InvalidCondition, span, message, remedy))
}

impl Parser<'_> {
    /// The condition of an `if` or `elif`, with its colon.
    pub(super) fn condition(&mut self) -> Parsed<Condition> {
        let condition = self.any()?;
        if self.at_line_end() || self.sees(":") {
            return self.block_colon().map(|()| condition);
        }
        let word = self.take_while(|letter| !letter.is_whitespace() && !"\"':$".contains(letter));
        let remedy = match word.text.as_str() {
            "&&" => "Write `and`.",
            "||" => "Write `or`.",
            "contains" | "=~" => r#"To look for a part of a text, write `${TEXT|contains:"part"}`."#,
            "+" | "-" | "*" | "/" | "%" => super::NO_OPERATORS,
            _ => FORMS,
        };
        let span = if word.text.is_empty() { self.here() } else { word.span };
        invalid(span, format!("`{}` does not belong in a condition here", span.of(self.text)), remedy)
    }

    fn any(&mut self) -> Parsed<Condition> {
        self.joined("or", Condition::Any, |parser| parser.joined("and", Condition::All, Self::unary))
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Vec<Condition>) -> Condition,
        part: impl Fn(&mut Self) -> Parsed<Condition>,
    ) -> Parsed<Condition> {
        let first = part(self)?;
        if !self.sees_word(word) {
            return Ok(first);
        }
        let mut parts = vec![first];
        while self.eat_word(word) {
            parts.push(part(self)?);
        }
        Ok(join(parts))
    }

    fn unary(&mut self) -> Parsed<Condition> {
        self.skip_spaces();
        let opening = self.here();
        if self.eat_word("not") {
            return Ok(Condition::Not(Box::new(self.nested(Self::unary)?)));
        }
        if self.eat("(") {
            let inner = self.nested(Self::any)?;
            if !self.eat(")") {
                return invalid(opening, "this parenthesis is not closed", FORMS);
            }
            self.skip_spaces();
            return Ok(inner);
        }
        let left = self.operand()?;
        match self.comparison()? {
            Some(comparison) => Ok(Condition::Compare(left, comparison, self.operand()?)),
            None if matches!(&left, Expr::Bare(template) if template.as_ref().is_some()) => Ok(Condition::Truthy(left)),
            None => invalid(left.span(), "a literal alone is not a condition", FORMS),
        }
    }

    fn comparison(&mut self) -> Parsed<Option<Comparison>> {
        if self.sees("===") || self.sees("!==") || self.sees("=~") || self.sees("=>") || self.sees("<>") {
            return Ok(None);
        }
        if let Some((_, comparison)) = OPERATORS.into_iter().find(|(token, _)| self.eat(token)) {
            return Ok(Some(comparison));
        }
        if self.sees("=") {
            return Err(problem(ProblemKind::SingleEquals, self.here(), "`=` does not compare", "Write `==`."));
        }
        let negated =
            |parser: &mut Self| (parser.eat_word("not") && parser.eat_word("in")).then_some(Comparison::NotIn);
        Ok(if self.eat_word("in") { Some(Comparison::In) } else { self.attempt(negated) })
    }

    fn operand(&mut self) -> Parsed<Expr> {
        self.skip_spaces();
        let expr = match self.delimited(Escapes::Basic)? {
            Some(expr) => expr,
            None => {
                let template = self.bare(|rest| {
                    rest.starts_with(|it: char| {
                        it.is_whitespace() || matches!(it, '=' | '!' | '<' | '>' | '(' | ')' | ':' | '&' | '|')
                    })
                })?;
                let word = template.span.of(self.text);
                let is_literal = || Number::parse(word).is_some() || Value::infer(word.into()).as_str().is_none();
                if word.is_empty() {
                    let remedy = if self.sees("!") { "Write `not`." } else { FORMS };
                    return invalid(self.here(), "a value is missing in this condition", remedy);
                }
                if template.as_fixed().is_some() && !is_literal() {
                    let name = word.trim_start_matches('$');
                    let remedy = format!("Write `\"{word}\"` for that text, or `${{{name}}}` for a variable.");
                    return invalid(template.span, format!("`{word}` is neither quoted nor a reference"), remedy);
                }
                Expr::Bare(template)
            }
        };
        self.skip_spaces();
        Ok(expr)
    }
}
