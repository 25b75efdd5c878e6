//! Indented blocks, and how parsing goes on after an op that is wrong.

use super::cursor::{self, MARGIN};
use super::headers::branch_count;
use super::template::{Escapes, triple_quote_length};
use super::{Parsed, Parser, malformed, problem, room_for_one, syntax};
use crate::span::Span;
use crate::tree::{Branch, Expr, Name, Op, OpKind, ProblemKind, Var};

const DEFAULT_LIMIT: usize = 16;
const USE_SPACES: &str = "Indent with spaces; four are usual.";

impl Parser<'_> {
    /// Moves to the start of the next line that is neither blank nor a comment, and gives its indentation.
    /// Headers count wherever they stand.
    pub(super) fn next_indent(&mut self) -> Option<usize> {
        while !self.gave_up() && !self.rest().is_empty() {
            if self.sees("#") {
                self.header();
            } else if !self.at_line_end() {
                return Some(cursor::depth(self.rest()));
            }
            self.next_line();
        }
        None
    }

    /// The ops indented further than `outer`. With `needs`, it is a target's body, which may hold `needs:` lines.
    pub(super) fn block(&mut self, outer: usize, mut needs: Option<&mut Vec<Name>>) -> Vec<Op> {
        let mut ops = room_for_one();
        // That of the first op, and the last other one that was reported: either may be the mistake.
        let (mut expected, mut reported) = (None, None);
        while let Some(depth) = self.next_indent().filter(|&depth| depth > outer) {
            let start = self.at;
            self.skip_while(|letter| MARGIN.contains(&letter));
            let margin = self.since(start);
            if self.is_all_spaces(margin) && !self.sees_branch() {
                let expected = *expected.get_or_insert(depth);
                if depth != expected && reported.replace(depth) != Some(depth) {
                    let message = format!("this line is indented by {depth} spaces, but its block by {expected}");
                    self.report(*problem(ProblemKind::Indentation, margin, message, "Line up the ops of a block."));
                }
            }
            match needs.as_deref_mut() {
                Some(needs) if self.eat_needs_label() => needs.extend(self.target_names()),
                _ => ops.push(self.op(depth)),
            }
        }
        ops
    }

    /// Reports the margin if it is not.
    fn is_all_spaces(&mut self, margin: Span) -> bool {
        let Some(odd) = margin.of(self.text).chars().find(|letter| *letter != ' ') else { return true };
        let message = format!("this line is indented with a {}", if odd == '\t' { "tab" } else { "no-break space" });
        self.report(*problem(ProblemKind::Indentation, margin, message, USE_SPACES));
        false
    }

    pub(super) fn eat_needs_label(&mut self) -> bool {
        self.attempt(|parser| (parser.eat_word("needs") && parser.eat(":")).then_some(())).is_some()
    }

    fn sees_branch(&self) -> bool {
        self.sees_word("elif") || self.sees_word("else")
    }

    fn op(&mut self, depth: usize) -> Op {
        self.op_depth = depth;
        let line = self.rest_of_line();
        if self.eat_word("if") {
            return Op { kind: self.branches(depth, line), span: line };
        }
        let is_parallel =
            self.attempt(|it| (it.eat_word("parallel") && it.sees_word("foreach")).then_some(())).is_some();
        let parsed = if self.eat_word("foreach") {
            self.foreach(depth, line, is_parallel)
        } else if self.sees_branch() {
            let remedy = "Line it up with its `if`. The `else:` that handles a target's errors is not indented.";
            syntax(line, "this branch follows no `if`", remedy)
        } else {
            self.simple_op().map(|kind| {
                let span = Span::new(line.start, line.start + self.since(line.start).of(self.text).trim_end().len());
                self.next_line();
                Op { kind, span }
            })
        };
        self.recover(parsed).unwrap_or_else(|| self.skip_op(depth, line))
    }

    fn branches(&mut self, depth: usize, mut line: Span) -> OpKind {
        let mut branches = room_for_one();
        let mut is_else = false;
        loop {
            self.op_depth = depth;
            let condition = if is_else { self.block_colon().map(|()| None) } else { self.condition().map(Some) };
            let sound = condition.is_ok();
            if !sound && line.of(self.text).ends_with(':') {
                // An open bracket may have led into the block.
                self.at = line.start;
            }
            let condition = self.recover(condition).flatten();
            branches.push(Branch { condition, body: self.body(depth, line, sound), span: line });
            if is_else || self.next_indent() != Some(depth) {
                break;
            }
            let start = self.at;
            let next = self.attempt(|parser| {
                parser.skip_spaces();
                line = parser.rest_of_line();
                if parser.eat_word("elif") { Some(false) } else { parser.eat_word("else").then_some(true) }
            });
            let Some(next) = next else { break };
            self.is_all_spaces(Span::new(start, line.start));
            is_else = next;
            if is_else && self.eat_word("if") {
                self.report(*problem(ProblemKind::Syntax, line, "there is no `else if`", "Write `elif`."));
                is_else = false;
            }
        }
        OpKind::If(branches)
    }

    fn foreach(&mut self, depth: usize, line: Span, is_parallel: bool) -> Parsed<Op> {
        let name = self.name();
        self.skip_spaces();
        let wrong = || malformed(line, "this loop is malformed", "Write `foreach ITEM in ${LIST}:`.");
        let Some(name) = name.filter(|_| self.eat_word("in")) else { return wrong() };
        let items = match self.delimited(Escapes::Basic)? {
            Some(items) => items,
            None => Expr::Bare(self.bare(|rest| rest.starts_with(':') || rest.starts_with(" limit="))?),
        };
        if let Expr::Bare(bare) = &items
            && let Some(word) = bare.as_fixed()
        {
            let remedy = if word.contains('(') || word.contains("..") {
                "There are no ranges. Write a list such as `[1, 2, 3]`, or `(retry: 3)` after a call to try it again."
                    .to_owned()
            } else {
                format!("Write `${{{}}}` for a variable, or a list such as `[a, b]`.", word.trim_start_matches('$'))
            };
            return if word.is_empty() {
                wrong()
            } else {
                malformed(bare.span, format!("`{word}` is not a list"), remedy)
            };
        }
        self.skip_spaces();
        let limit = match (self.eat("limit="), is_parallel) {
            (true, true) => Some(branch_count(&self.take_while(|it| it != ':' && !it.is_whitespace()), "limit=")?),
            (true, false) => {
                return malformed(line, "only a parallel loop takes `limit=`", "Write `parallel foreach`.");
            }
            (false, _) => is_parallel.then_some(DEFAULT_LIMIT),
        };
        self.block_colon()?;
        let var = self.declare(name);
        Ok(Op { kind: OpKind::Foreach { var, items, limit, body: self.body(depth, line, true) }, span: line })
    }

    pub(super) fn block_colon(&mut self) -> Parsed<()> {
        self.skip_spaces();
        if !self.eat(":") {
            return malformed(self.here(), "a colon is missing here", "A line that opens a block ends with `:`.");
        }
        self.skip_spaces();
        if !self.at_line_end() {
            return malformed(
                self.rest_of_line(),
                "nothing may follow this colon",
                "Put the op on the next line, indented.",
            );
        }
        Ok(())
    }

    /// The block under `line`. One with only comments is fine; one that is not there was probably not indented.
    fn body(&mut self, depth: usize, line: Span, sound: bool) -> Vec<Op> {
        self.next_line();
        let has_comment = self.rest().trim_start().starts_with('#');
        let body = self.nested(|parser| Ok(parser.block(depth, None)));
        let Some(body) = self.recover(body) else {
            while self.next_indent().is_some_and(|next| next > depth) {
                self.next_line();
            }
            return Vec::new();
        };
        if body.is_empty() && sound && !has_comment && !self.gave_up() {
            let remedy = "Indent the ops that belong to it further than this line.";
            self.report(*problem(ProblemKind::Indentation, line, "nothing is indented under this line", remedy));
        }
        body
    }

    /// Passes over an op that did not parse: its block, or the lines that continue it.
    fn skip_op(&mut self, depth: usize, line: Span) -> Op {
        self.at = line.start;
        let mut body = Vec::new();
        let mut last = line;
        if line.of(self.text).ends_with(':') || self.sees_word("foreach") || self.sees_branch() {
            body = self.body(depth, line, false);
        } else {
            self.skip_line_and_strings();
            while self.attempt(Self::continuation).is_some() {
                self.skip_line_and_strings();
            }
            last.end = self.at;
            self.next_line();
        }
        let resume = self.at;
        let binds = self.within(last, Self::guess_binding);
        self.at = resume;
        Op { kind: OpKind::Invalid { binds, body }, span: line }
    }

    /// Moves to the first line end that is outside triple quotes.
    fn skip_line_and_strings(&mut self) {
        let mut strings_end = true;
        while let Some(letter) = self.peek().filter(|&letter| letter != '\n') {
            if strings_end && self.eat(r#"""""#) {
                let length = triple_quote_length(self.rest());
                strings_end = length.is_some();
                self.at += length.map_or(0, |length| length + 3);
            } else if !self.eat(r#"\""#) {
                self.at += letter.len_utf8();
            }
        }
    }

    fn guess_binding(&mut self) -> Option<Var> {
        self.eat_word("parallel");
        let assigns = ["$set", "set", "foreach", "for"].into_iter().any(|word| self.eat_word(word));
        let arrow = self.rest().rfind("->");
        if let Some(arrow) = arrow.filter(|_| !assigns) {
            self.at += arrow + 2;
        }
        self.skip_while(|letter| " ${".contains(letter));
        let name = self.name()?;
        self.skip_spaces();
        (assigns || arrow.is_some() || self.sees("=")).then(|| self.var(name))
    }
}
