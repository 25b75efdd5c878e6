use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::parser::starts_call;
use crate::tree::{Expr, OpKind};

pub(super) const RULE: Rule = Rule {
    id: "set-of-a-call",
    severity: Severity::Warning,
    summary: "`$set` is given what looks like a call.",
    why: "`$set` makes no call: the variable becomes the call's own text. A result is bound with `->`.",
    bad: example!(r#"$set NOTES = file_read(path="/srv/notes.txt")"#),
    good: example!(r#"file_read(path="/srv/notes.txt") -> NOTES"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for op in &facts.ops {
        if let OpKind::Set { var, value: Expr::Bare(value), .. } = &op.kind
            && starts_call(facts.source(value.span))
        {
            let remedy = format!("Write the call by itself, and end it with `-> {}`.", var.name);
            report.add(value.span, format!("this is not called, so `{}` becomes its text", var.name), remedy);
        }
    }
}
