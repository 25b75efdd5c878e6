use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::span::Span;
use crate::suggest::excerpt;

pub(super) const RULE: Rule = Rule {
    id: "deprecated-substitution-shape",
    severity: Severity::Warning,
    summary: "A reference is written `$(NAME)`.",
    why: "It still works, but in a bash script the same form runs a command.",
    bad: example!(["# Vars: WHO"] r#"emit(text="Hello, $(WHO).")"#),
    good: example!(["# Vars: WHO"] r#"emit(text="Hello, ${WHO}.")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for reference in facts.uses.iter().map(|it| it.reference).filter(|reference| reference.parenthesized) {
        let inner = excerpt(facts.source(Span::new(reference.span.start + 2, reference.span.end - 1)));
        report.add(
            reference.span,
            format!("`$({inner})` is the old form of a reference"),
            format!("Write `${{{inner}}}`."),
        );
        let whole = facts.source(Span::new(reference.span.start + 2, reference.span.end - 1));
        // A bare argument of a filter may hold a brace, which would then end the reference.
        if reference
            .filters
            .iter()
            .flat_map(|call| &call.argument)
            .all(|it| facts.source(it.span).starts_with(['"', '\'', '\\']) || !facts.source(it.span).contains('}'))
        {
            report.fix(reference.span, format!("${{{whole}}}"));
        }
    }
}
