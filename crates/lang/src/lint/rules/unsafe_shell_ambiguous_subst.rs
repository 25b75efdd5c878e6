use foldhash::HashSet;

use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::span::Span;

pub(super) const RULE: Rule = Rule {
    id: "unsafe-shell-ambiguous-subst",
    severity: Severity::Warning,
    summary: "A bash script has `$(NAME)`, and the skill has no such variable.",
    why: "Bash then runs `NAME` as a command. A name in capitals is more likely a misspelt variable.",
    bad: example!(["# Vars: NOTE"] r#"shell(command="echo $(NOTES) | cat", unsafe=true, approved="log")"#),
    good: example!(["# Vars: NOTE"] r#"shell(command="echo ${NOTE|shell} | cat", unsafe=true, approved="log")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    if facts.scripts().next().is_none() {
        return;
    }
    let variables: HashSet<_> = facts.bound_names().collect();
    for script in facts.scripts() {
        // The tree has both `$(…)` and the escaped `$$(…)` as the same text.
        let source = facts.source(script.span);
        for (at, _) in source.match_indices("$(").filter(|(at, _)| !source[..*at].ends_with('$')) {
            let inside = &source[at + 2..];
            let rest =
                inside.trim_start_matches(|it: char| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_');
            let word = &inside[..inside.len() - rest.len()];
            if rest.starts_with(')') && word.starts_with(char::is_alphabetic) && !variables.contains(word) {
                let start = script.span.start + at;
                let near = report.near(word, facts.bound_names());
                let remedy =
                    format!("{near}For a variable, write `${{NAME|shell}}`. For a command, write `$$({word})`.");
                let message = format!("there is no variable `{word}`, so bash runs it as a command");
                report.add(Span::new(start, start + word.len() + 3), message, remedy);
            }
        }
    }
}
