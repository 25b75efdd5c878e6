use crate::builtin::Builtin;
use crate::lint::Severity;
use crate::lint::arguments::{ADDRESSED_TO, argument, calls_of};
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::suggest::excerpt;
use crate::tree::{Argument, Expr};

pub(super) const RULE: Rule = Rule {
    id: "deprecated-addressed-to",
    severity: Severity::Warning,
    summary: "`data_write` is given `addressed_to=`.",
    why: "The argument is `recipients=`, a list. The call fails with the old name.",
    bad: example!(r#"$ data_write content="Restock." addressed_to="clerk" approved="handover""#),
    good: example!(r#"$ data_write content="Restock." recipients=["clerk"] approved="handover""#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for Argument { name, value } in calls_of(facts, Builtin::DataWrite).filter_map(|call| argument(call, ADDRESSED_TO))
    {
        let written = excerpt(facts.source(value.span()));
        let list = if matches!(value, Expr::List(..)) { written } else { format!("[{written}]") };
        report.add(
            name.span,
            "`data_write` no longer takes `addressed_to=`, so the call fails",
            format!("Write `recipients={list}`."),
        );
        if matches!(value, Expr::List(..)) {
            report.fix(name.span, "recipients");
        }
    }
}
