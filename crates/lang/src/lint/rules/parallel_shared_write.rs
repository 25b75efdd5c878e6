use crate::lint::Severity;
use crate::lint::facts::{Facts, Shared};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "parallel-shared-write",
    severity: Severity::Error,
    summary: "The iterations of a `parallel foreach` depend on each other.",
    why: "They run at once, so none may set a variable from outside, read one that the loop appends to, or send the \
        transcript so far. What they `$append` and `emit` is put together in the order of the items.",
    bad: example!("$set TOTAL = 0", "parallel foreach N in [1, 2]:", r#"    $set TOTAL = ${TOTAL|add:"${N}"}"#),
    good: example!("$set ALL = []", "parallel foreach N in [1, 2]:", "    $append ALL ${N}", "$set TOTAL = ${ALL|sum}"),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for shared in &facts.shared {
        match shared {
            Shared::Write(var) => report.add(
                var.span,
                format!("iterations that run at once would all set `{}`", var.name),
                "Use a new name for what an iteration needs. To collect, `$append` to a list, and use that after the loop.",
            ),
            Shared::Read(reference) => report.add(
                reference.span,
                format!("`{}` is read while other iterations change it", reference.var.name),
                "Read it after the loop, where `|unique` removes repeats; or remove `parallel`.",
            ),
            Shared::Transcript(span) => {
                report.add(*span, "in a parallel loop there is no transcript so far to send", r#"Add `message="…"`."#);
            }
        }
    }
}
