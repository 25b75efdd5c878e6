use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::OpKind;

pub(super) const RULE: Rule = Rule {
    id: "state-append-not-kept",
    severity: Severity::Warning,
    summary: "A variable grows after the last `$set` that keeps it.",
    why: "`scope=skill-local` keeps the value that it sets, and nothing that is appended later.",
    bad: example!(r#"$set SEEN = ${STATE.SEEN|fallback:"[]"} scope=skill-local"#, "$append SEEN ${NOW}"),
    good: example!(
        r#"$set SEEN = ${STATE.SEEN|fallback:"[]"}"#,
        "$append SEEN ${NOW}",
        "$set SEEN = ${SEEN} scope=skill-local"
    ),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    // By slot, for each variable that has been kept: the last `$append` since.
    let mut unkept = std::collections::BTreeMap::new();
    for op in &facts.ops {
        match (&op.kind, op.keeps()) {
            (_, Some(var)) => _ = unkept.insert(var.slot, None),
            (OpKind::Append { var, .. }, _) => _ = unkept.entry(var.slot).and_modify(|last| *last = Some(var)),
            _ => {}
        }
    }
    for var in unkept.into_values().flatten() {
        let remedy = format!("After this, write `$set {0} = ${{{0}}} scope=skill-local`.", var.name);
        report.add(var.span, format!("the next run will not have what is appended to `{}` here", var.name), remedy);
    }
}
