use crate::filter::Filter;
use crate::lint::Severity;
use crate::lint::facts::{Facts, Place};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::span::Span;
use crate::suggest::excerpt;

pub(super) const RULE: Rule = Rule {
    id: "unsafe-shell-unescaped-subst",
    severity: Severity::Warning,
    summary: "A value goes into a bash script without `|shell`.",
    why: "Bash reads the value as code, so whoever controls it can run any command.",
    bad: example!(["# Vars: NOTE"] r#"shell(command="echo ${NOTE} | cat", unsafe=true, approved="log")"#),
    good: example!(["# Vars: NOTE"] r#"shell(command="echo ${NOTE|shell} | cat", unsafe=true, approved="log")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for reference in facts.uses.iter().filter(|it| it.place == Place::Script).map(|it| it.reference) {
        let last = reference.filters.last().and_then(|call| call.filter);
        if !matches!(last, Some(Filter::Shell | Filter::Length | Filter::Isodate | Filter::Contains))
            && reference.var.name != "NOW"
        {
            let inner = excerpt(facts.source(Span::new(reference.span.start + 2, reference.span.end - 1)));
            let remedy = format!("Write `${{{inner}|shell}}`, outside any quotes of the script.");
            report.add(reference.span, format!("bash reads the value of `{}` as code", reference.var.name), remedy);
        }
    }
}
