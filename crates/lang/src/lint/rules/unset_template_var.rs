use crate::lint::Severity;
use crate::lint::facts::{Facts, Place};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule};

pub(super) const RULE: Rule = Rule {
    id: "unset-template-var",
    severity: Severity::Error,
    summary: "The body text refers to a variable that nothing binds.",
    why: "The text is rendered after the last target, so the run would fail when its effects have already \
        happened.",
    bad: "# Vars: TOWN\n\nGreetings from ${CITY}.",
    good: "# Vars: TOWN\n\nGreetings from ${TOWN}.",
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for var in facts.undeclared().filter(|it| it.place == Place::BodyText).map(|it| &it.reference.var) {
        let message = format!("the body text uses `{}`, but there is no such variable", var.name);
        report.add(var.span, message, facts.mend_variable(var, report));
    }
}
