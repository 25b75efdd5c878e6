//! The fixes that change nothing but the mistake. None of them adds a permission or guesses at a name.

use super::facts::Facts;
use super::{Fix, apply, rules};
use crate::span::Span;
use crate::tree::{Problem, ProblemKind, Skill};

/// A line that did not parse shows its next mistake only once the first is mended.
const ROUNDS: usize = 20;

/// The skill's text with all safe fixes, and the rule of each.
pub fn fixed(source: &str) -> (String, Vec<&'static str>) {
    let (mut skill, mut applied) = (Skill::parse(source), Vec::new());
    for _ in 0..ROUNDS {
        let findings = apply(rules::ALL.iter(), &Facts::of(&skill), None);
        let mut fixes: Vec<_> = findings.into_iter().filter_map(|finding| Some((finding.fix?, finding.rule))).collect();
        if fixes.is_empty() {
            break;
        }
        fixes.sort_by_key(|(fix, _)| fix.span);
        let (mut text, mut done) = (String::new(), 0);
        for (fix, rule) in fixes {
            if fix.span.start >= done {
                text.extend([Span::new(done, fix.span.start).of(&skill.text), &fix.text]);
                done = fix.span.end;
                applied.push(rule);
            }
        }
        skill = Skill::parse(&(text + &skill.text[done..]));
    }
    (skill.text, applied)
}

pub(super) fn of_problem(problem: &Problem, source: &str) -> Option<Fix> {
    let (span, written) = (problem.span, problem.span.of(source));
    let text = match (problem.kind, written) {
        (ProblemKind::SingleEquals, "=") => "==".to_owned(),
        (ProblemKind::InvalidCondition, "&&" | "||") => {
            let space = |next: Option<char>| if next == Some(' ') { "" } else { " " };
            let (before, after) = (source[..span.start].chars().next_back(), source[span.end..].chars().next());
            format!("{}{}{}", space(before), if written == "&&" { "and" } else { "or" }, space(after))
        }
        // Where tabs and spaces are mixed, only the author knows which block a line is in.
        (ProblemKind::Indentation, _) if !written.is_empty() && written.chars().all(|it| it == '\t') => {
            "    ".repeat(written.len())
        }
        (ProblemKind::Indentation, _)
            if written.contains('\u{a0}') && written.chars().all(|it| " \u{a0}".contains(it)) =>
        {
            written.replace('\u{a0}', " ")
        }
        (ProblemKind::Syntax, _) if written.starts_with("else if ") => written.replacen("else if", "elif", 1),
        (ProblemKind::ColonArgument, _) => {
            let value = source[span.end..].trim_start_matches(' ').strip_prefix(':')?.trim_start_matches(' ');
            return Some(Fix { span: Span::new(span.end, source.len() - value.len()), text: "=".to_owned() });
        }
        _ => return None,
    };
    Some(Fix { span, text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_are_mended_until_none_is_left() {
        let broken = "# Vars: A\nmain:\n\tif $(A) = \"x\"&&$(A|fallback:\"$(A)\") = \"y\":\n\t\temit(text: \"a = $(A)\") # é\n\
            \telse if ${A}:\n\t\t$ data_write content=\"c\" addressed_to=[\"b\"]";
        let mended = "# Vars: A\nmain:\n    if ${A} == \"x\" and ${A|fallback:\"${A}\"} == \"y\":\n        emit(text=\"a = ${A}\") # é\n    \
            elif ${A}:\n        $ data_write content=\"c\" recipients=[\"b\"]\n\ndefault: main\n";
        assert_eq!(fixed(broken).0, mended);
        assert_eq!(fixed(mended), (mended.to_owned(), Vec::new()));
    }

    #[test]
    fn no_fix_breaks_what_parsed_or_leaves_its_own_finding() {
        for rule in rules::ALL {
            let (text, applied) = fixed(rule.bad);
            let after = Skill::parse(&text);
            assert!(after.problems.len() <= Skill::parse(rule.bad).problems.len(), "{text}");
            assert!(
                apply(rules::ALL.iter(), &Facts::of(&after), None).iter().all(|it| !applied.contains(&it.rule)),
                "{text}"
            );
            assert_eq!(fixed(rule.good).1, [] as [&str; 0], "{}", rule.id);
        }
    }

    #[test]
    fn with_several_targets_the_goal_is_not_guessed() {
        assert!(fixed("a:\n    emit(text=\"a\")\nb:\n    emit(text=\"b\")\n").1.is_empty());
    }
}
