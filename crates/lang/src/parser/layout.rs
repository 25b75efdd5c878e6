//! The top level: headers, targets, `default:`, and body text wherever none of those stands.

use foldhash::HashSet;

use super::cursor::depth;
use super::{Parser, problem};
use crate::span::Span;
use crate::tree::{Name, ProblemKind, Target, Template};
use crate::value::Text;

/// A Markdown page may hold its skill in a block fenced as `skillscript` or `skill`.
pub(crate) fn fenced_block(text: &str) -> Option<Span> {
    if !text.contains("```skill") {
        return None;
    }
    let (mut offset, mut start, mut block) = (0, None, None);
    for line in text.split_inclusive('\n') {
        match (start, block, line.trim_end()) {
            (None, _, "```skillscript" | "```skill") => start = Some(offset + line.len()),
            (Some(start), None, "```") => block = Some(Span::new(start, offset)),
            // The page is itself a skill, which merely shows another.
            (None, _, line) | (_, Some(_), line) if line.starts_with("default:") => return None,
            _ => {}
        }
        offset += line.len();
    }
    block
}

/// The body text, as it is gathered line by line.
#[derive(Default)]
struct BodyText {
    template: Option<Template>,
    blank_lines: usize,
    /// No target or `default:` has come since the last line of text.
    is_open: bool,
    /// How many targets stand before the text.
    after_targets: usize,
}

impl Parser<'_> {
    pub(super) fn document(&mut self) {
        let mut body = BodyText::default();
        let mut names = HashSet::default();
        let mut after_stray_line = false;
        while !self.gave_up() && !self.rest().is_empty() {
            let line = self.rest_of_line();
            let has_structure = !self.skill.targets.is_empty() || self.skill.goal.is_some();
            if self.sees("#") {
                self.header();
            } else if line.start == line.end {
                body.blank_lines += usize::from(body.is_open);
            } else if depth(self.rest()) > 0 && has_structure && !body.is_open {
                if !self.at_line_end() && !std::mem::replace(&mut after_stray_line, true) {
                    let remedy = "Put it under a target, and name that target in `default: NAME`.";
                    self.report(*problem(ProblemKind::Syntax, line, "this indented line belongs to no target", remedy));
                }
            } else if self.structure(line, &mut names) {
                (body.is_open, after_stray_line) = (false, false);
                continue;
            } else {
                self.body_line(line, &mut body);
            }
            self.next_line();
        }
        self.skill.template = body.template;
    }

    /// Parses a target, its `else:` or `default:`, if this line starts one.
    fn structure(&mut self, line: Span, names: &mut HashSet<Text>) -> bool {
        let text = line.of(self.text);
        let opens_block = ["if", "elif", "foreach", "parallel foreach"].into_iter().any(|word| self.sees_word(word));
        if opens_block && text.ends_with(':') && (text.contains('$') || self.has_block()) {
            let remedy = "Indent it under a target such as `main:`, and end with `default: main`.";
            self.report(*problem(ProblemKind::Syntax, line, "this block stands outside any target", remedy));
            self.next_line();
            self.block(0, None);
            return true;
        }
        let label = |parser: &mut Self| parser.hyphenated_name().filter(|_| (parser.skip_spaces(), parser.eat(":")).1);
        let Some(name) = self.attempt(label) else { return false };
        match name.text.as_str() {
            "default" => self.goal(line),
            "else" if self.at_line_end() => self.handler(line),
            _ if self.has_block() || self.is_only_dependencies(&name) => self.target(name, names),
            _ => {
                if self.rest_of_line().start == line.end {
                    self.skill.bare_labels.push(name);
                }
                self.at = line.start;
                return false;
            }
        }
        true
    }

    /// Whether the next line that counts is indented.
    fn has_block(&self) -> bool {
        let mut following = self.rest().lines().skip(1);
        following.find(|line| !line.trim().is_empty() && !line.starts_with('#')).is_some_and(|line| depth(line) > 0)
    }

    /// `all: a b` without a block is text, unless something needs `all`.
    fn is_only_dependencies(&mut self, name: &Name) -> bool {
        let rest = self.rest_of_line().of(self.text);
        let lists_names = !rest.is_empty() && rest.chars().all(|it| it.is_alphanumeric() || " _-,:".contains(it));
        if lists_names {
            self.guessed = true;
            self.blockless.insert(name.text.clone(), rest);
        }
        lists_names && self.known.needed.contains(&name.text)
    }

    fn goal(&mut self, line: Span) {
        let mut names = self.target_names().into_iter();
        let goal = names.next();
        if goal.is_none() || names.next().is_some() || self.skill.goal.is_some() {
            let remedy = "Write one line `default: NAME`. To run several targets, have that one need the others.";
            self.report(*problem(ProblemKind::Syntax, line, "`default:` names one target, once", remedy));
        }
        self.skill.goal = self.skill.goal.take().or(goal);
    }

    fn target(&mut self, name: Name, names: &mut HashSet<Text>) {
        self.check_not_reserved(&name, "target");
        if !names.insert(name.text.clone()) {
            let message = format!("there already is a target `{}`", name.text);
            self.report(*problem(ProblemKind::Syntax, name.span, message, "Rename one, or merge the two."));
        }
        self.skip_spaces();
        self.eat_needs_label();
        let mut needs = self.target_names();
        self.calls = 0;
        let body = self.block(0, Some(&mut needs));
        let output_slot = self.slot(&format!("{}.output", name.text));
        let span = self.since(name.span.start);
        self.skill.targets.push(Target { name, needs, body, handler: None, output_slot, span });
    }

    fn handler(&mut self, line: Span) {
        self.next_line();
        let ops = self.block(0, None);
        match self.skill.targets.last_mut() {
            Some(target) if target.span.end == line.start && target.handler.is_none() => {
                (target.handler, target.span.end) = (Some(ops), self.at);
            }
            _ => {
                let remedy = "A target has one `else:` block, directly after its ops.";
                self.report(*problem(ProblemKind::Syntax, line, "this `else:` follows no target's ops", remedy));
            }
        }
    }

    /// The rest of this line: names with spaces or commas between them. It moves to the next line.
    pub(super) fn target_names(&mut self) -> Vec<Name> {
        let is_separator = |letter: char| letter != '\n' && (letter.is_whitespace() || ",[]".contains(letter));
        let mut names = Vec::new();
        self.skip_while(is_separator);
        while !self.at_line_end() {
            names.push(self.take_while(|letter| letter != '\n' && !is_separator(letter)));
            self.skip_while(is_separator);
        }
        self.next_line();
        names
    }

    fn body_line(&mut self, line: Span, body: &mut BodyText) {
        let targets = self.skill.targets.len();
        if body.template.is_some() && body.after_targets != targets {
            let remedy = "Keep all of it above the targets or all below. A comment starts with `#`.";
            self.report(*problem(ProblemKind::Syntax, line, "the body text is in two places", remedy));
        }
        if let Some(template) = &mut body.template {
            template.push_text(&"\n".repeat(body.blank_lines + 1));
        }
        let template = body.template.get_or_insert(Template { parts: Vec::new(), span: line });
        template.span.end = line.end;
        let scanned = self.within(line, |parser| parser.scan(template, super::template::Escapes::None, |_| false));
        self.recover(scanned);
        (body.blank_lines, body.is_open, body.after_targets) = (0, true, targets);
    }
}
