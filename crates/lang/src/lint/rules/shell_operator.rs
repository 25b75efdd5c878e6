use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::{Action, Shell};

pub(super) const RULE: Rule = Rule {
    id: "shell-operator",
    severity: Severity::Warning,
    summary: "A command has a pipe or a redirection, but no shell reads it.",
    why: "`shell(command=…)` starts one program. `|`, `>` and `&&` reach it as arguments, and `*` is not expanded.",
    bad: example!(r#"shell(command="echo a | cat") -> OUT"#),
    good: example!(r#"shell(command="echo a") -> OUT"#),
    check: Check::Text(check),
};

const OPERATORS: [&str; 8] = ["|", "||", "&&", ">", ">>", "<", "2>&1", "2>/dev/null"];

fn check(facts: &Facts, report: &mut Report) {
    for (_, action) in facts.actions() {
        let Action::Shell(Shell::Command(words)) = action else { continue };
        let Some(span) = words.first().map(|word| word.span) else { continue };
        // One that the author put in quotes is meant as an argument.
        let stands_alone = |operator: &str| {
            words.iter().any(|word| word.as_fixed() == Some(operator))
                && facts.source(span).contains(&format!(" {operator}"))
        };
        if let Some(operator) = OPERATORS.into_iter().find(|operator| stands_alone(operator)) {
            let remedy = "Bind the output with `->`, and go on with filters or `file_write`. \
                For bash itself, add `unsafe=true`, which the operator must allow.";
            report.add(span, format!("there is no shell here, so `{operator}` is passed as an argument"), remedy);
        }
    }
}
