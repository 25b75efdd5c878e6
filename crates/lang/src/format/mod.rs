//! One layout for every skill. Only white space and the spelling of header keys change: comments, body text and all
//! values stay as they were written.

mod spacing;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use crate::parser::fenced_block;
use crate::span::Span;
use crate::tree::{HEADER_KEYS, Op, OpKind, Skill};

const INDENT: usize = 4;

/// The text with LF line ends. The error says why the source is left as it is.
pub fn format(source: &str) -> Result<String, String> {
    let skill = Skill::parse(source);
    if let Some(problem) = skill.problems.first() {
        return Err(format!("line {}: {}", skill.position(problem.span.start).line, problem.message));
    }
    let (text, region) = (&skill.text, fenced_block(&skill.text).unwrap_or(Span::new(0, skill.text.len())));
    let formatted = [&text[..region.start], &Layout::of(&skill).lines(region), &text[region.end..]].concat();
    if formatted != *text && meaning(&formatted) != meaning(text) {
        return Err("the usual layout would change its meaning".to_owned());
    }
    Ok(formatted)
}

/// The tree without its places.
fn meaning(source: &str) -> String {
    let Skill { mut headers, targets, goal, template, problems, .. } = Skill::parse(source);
    headers.lines.clear();
    let tree = format!("{headers:?} {targets:?} {goal:?} {template:?} {problems:?}");
    tree.split("Span { start: ").map(|part| part.split_once(" }").map_or(part, |(_, rest)| rest)).collect()
}

struct Layout<'a> {
    skill: &'a Skill,
    /// How deep the op or branch stands that starts at an offset.
    levels: BTreeMap<usize, usize>,
    /// Where each value ends, by its start.
    values: BTreeMap<usize, usize>,
}

impl<'a> Layout<'a> {
    fn of(skill: &'a Skill) -> Self {
        let mut layout = Self { skill, levels: BTreeMap::new(), values: BTreeMap::new() };
        for target in &skill.targets {
            layout.block(&target.body, 1);
            layout.block(target.handler.as_deref().unwrap_or_default(), 1);
            for need in &target.needs {
                let line = skill.text[..need.span.start].rfind('\n').map_or(0, |end| end + 1);
                let margin = margin(&skill.text[line..]);
                layout.levels.extend((margin > 0).then_some((line + margin, 1)));
            }
        }
        layout
    }

    fn block(&mut self, ops: &[Op], level: usize) {
        for op in ops {
            self.levels.insert(op.span.start, level);
            let mut note =
                |template: &crate::tree::Template| _ = self.values.insert(template.span.start, template.span.end);
            op.each_template(&mut note);
            op.as_call().iter().flat_map(|call| &call.approved).for_each(|reason| reason.each_template(&mut note));
            match &op.kind {
                OpKind::Foreach { body, .. } => self.block(body, level + 1),
                OpKind::If(branches) => branches.iter().for_each(|branch| {
                    self.levels.insert(branch.span.start, level);
                    self.block(&branch.body, level + 1);
                }),
                _ => {}
            }
        }
    }

    fn lines(&self, region: Span) -> String {
        let mut out = String::new();
        // The old and the new margin of each op that a line may belong to, outermost first.
        let (mut open, mut start) = (Vec::<(usize, usize)>::new(), region.start);
        for line in region.of(&self.skill.text).lines() {
            let (old, code) = (margin(line), line.trim());
            let shifted =
                |open: &[(usize, usize)]| open.last().map_or(old, |(from, to)| (old + to).saturating_sub(*from));
            let in_body = self.skill.template.as_ref().is_some_and(|body| body.span.contains(start));
            let new = match (self.string_around(start), self.levels.get(&(start + old))) {
                (Some(string), _) => {
                    match open.last().filter(|(from, to)| can_move(string, from.saturating_sub(*to))) {
                        Some(_) if !line.is_empty() => " ".repeat(shifted(&open)) + &line[old..],
                        _ => line.to_owned(),
                    }
                }
                (_, Some(level)) => {
                    open.retain(|(_, to)| *to < level * INDENT);
                    open.push((old, level * INDENT));
                    " ".repeat(level * INDENT) + &spacing::op(line, start, &self.values)
                }
                _ if line.starts_with('#') => header(line),
                _ if in_body => line.trim_end().to_owned(),
                _ if code.is_empty() && (out.is_empty() || out.ends_with("\n\n")) => {
                    start += line.len() + 1;
                    continue;
                }
                _ if code.is_empty() => String::new(),
                _ if code.starts_with('#') => " ".repeat(self.comment_margin(start, old, &open)) + code,
                _ if old == 0 && !code.starts_with([')', ']', '}']) => spacing::label(code),
                _ => " ".repeat(shifted(&open)) + spacing::trimmed(line, start, &self.values),
            };
            out.extend([&new, "\n"]);
            start += line.len() + 1;
        }
        out.truncate(out.len() - usize::from(out.ends_with("\n\n")));
        out
    }

    /// The string in triple quotes that this line starts inside.
    fn string_around(&self, line: usize) -> Option<&'a str> {
        let (start, end) = self.values.range(..line).next_back().filter(|(_, end)| **end > line)?;
        Some(&self.skill.text[*start..*end]).filter(|value| value.starts_with('"'))
    }

    /// A comment lines up with the op after it, or else with the block that it ends.
    fn comment_margin(&self, start: usize, old: usize, open: &[(usize, usize)]) -> usize {
        let next = self.levels.range(start..).next().filter(|(at, _)| self.skill.position(**at).column - 1 == old);
        match (next, open.last()) {
            (Some((_, level)), _) => level * INDENT,
            (None, Some((from, to))) if old > *from => to + INDENT,
            _ => open.iter().rfind(|(from, _)| *from <= old).map_or(INDENT, |(_, to)| *to),
        }
    }
}

fn margin(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// The margin that all lines of a string share is no part of it, so they can move together, by up to `left` spaces.
fn can_move(string: &str, left: usize) -> bool {
    let (mut lines, count) = (string.lines().enumerate(), string.lines().count());
    let fits = |(number, line): (usize, &str)| {
        let is_closing = number + 1 == count && line.trim() == r#"""""#;
        line.is_empty()
            || is_closing
            || (margin(line) >= left
                && !line[margin(line)..].starts_with(char::is_whitespace)
                && !line.trim().is_empty())
    };
    lines.next().is_some_and(|(_, first)| first.trim_end() == r#"""""#) && lines.all(fits)
}

fn header(line: &str) -> String {
    let known = |(key, value): (&str, &str)| {
        let key = HEADER_KEYS.iter().find(|known| known.eq_ignore_ascii_case(key.trim()))?;
        Some(format!("# {key}: {}", value.trim()))
    };
    line[1..].split_once(':').and_then(known).as_deref().unwrap_or(line).trim_end().to_owned()
}
