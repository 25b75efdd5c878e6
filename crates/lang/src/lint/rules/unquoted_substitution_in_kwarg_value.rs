use crate::lint::Severity;
use crate::lint::facts::{Facts, Place};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::span::Span;

pub(super) const RULE: Rule = Rule {
    id: "unquoted-substitution-in-kwarg-value",
    severity: Severity::Warning,
    summary: "A value with spaces stands unquoted in `command=`.",
    why: "Only the author's own text is split into arguments. A value stays one argument, so an author who wanted \
        several gets one.",
    bad: example!(["# Vars: FLAGS=-n -e"] r#"shell(command="echo ${FLAGS} ready")"#),
    good: example!(r#"shell(command="echo -n -e ready")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for it in facts.uses.iter().filter(|it| it.place == Place::WholeWord) {
        let span = it.reference.span;
        // Quotes and `|shell` say that one argument is meant. The parser has taken both off.
        let is_unmarked =
            facts.source(Span::new(0, span.start)).ends_with(char::is_whitespace) && !facts.source(span).contains('|');
        if is_unmarked
            && it.reference.is_plain()
            && it.state.literal().is_some_and(|text| text.contains(char::is_whitespace))
        {
            let name = &it.reference.var.name;
            let remedy =
                format!("For several arguments, write them out. For one, say so with `'${{{name}}}'` or `argv=[…]`.");
            report.add(span, format!("`{name}` holds spaces, but the program gets it as one argument"), remedy);
        }
    }
}
