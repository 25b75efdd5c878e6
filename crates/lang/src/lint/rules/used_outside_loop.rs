use crate::lint::Severity;
use crate::lint::facts::{Facts, State};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "used-outside-loop",
    severity: Severity::Warning,
    summary: "A variable is used after the loop that binds it.",
    why: "A loop's item, and whatever is first bound inside it, is gone after each iteration. A variable that \
        exists before the loop keeps what the loop gives it.",
    bad: example!("foreach ITEM in [bolt, nut]:", "    $set LAST = ${ITEM}", r#"emit(text="${LAST}")"#),
    good: example!(
        r#"$set LAST = """#,
        "foreach ITEM in [bolt, nut]:",
        "    $set LAST = ${ITEM}",
        r#"emit(text="${LAST}")"#
    ),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let uses = facts.uses.iter().filter(|it| it.needs_a_value()).map(|it| (&it.reference.var, it.state));
    for (var, state) in uses.chain(facts.returns.iter().copied()) {
        let State::Gone(op) = state else { continue };
        if !report.has_room() {
            return;
        }
        let name = &var.name;
        let remedy = match op.binds() {
            Some(item) if item.slot == var.slot => {
                "Indent this into the loop, or copy the item to a variable that is set before the loop.".to_owned()
            }
            _ => format!("Give it a value before the loop, as in `$set {name} = \"\"`."),
        };
        report.add(var.span, format!("`{name}` ended with the loop at line {}", facts.line(op.span)), remedy);
    }
}
