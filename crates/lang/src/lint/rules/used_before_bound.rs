use crate::lint::Severity;
use crate::lint::facts::{Facts, State};
use crate::lint::report::{Report, target_at};
use crate::lint::rule::{Check, Rule, example};
use crate::span::Span;

pub(super) const RULE: Rule = Rule {
    id: "used-before-bound",
    severity: Severity::Warning,
    summary: "A variable is used before anything can have bound it.",
    why: "An op fails there, and a condition never sees the value. Targets run in the order of their dependencies, \
        not in that of the file.",
    bad: example!(r#"emit(text="${TOTAL} in stock")"#, "$set TOTAL = 3"),
    good: example!("$set TOTAL = 3", r#"emit(text="${TOTAL} in stock")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for it in facts.uses.iter().filter(|it| matches!(it.state, State::Unbound) && it.needs_a_value()) {
        let var = &it.reference.var;
        let mut slots = it.reference.output_slot.into_iter().chain([var.slot]);
        let Some((slot, binding)) = slots.find_map(|slot| Some((slot, facts.variables[slot].bound_at?))) else {
            continue;
        };
        if binding == Span::default() || !report.has_room() {
            continue;
        }
        let (binder, user) = (target_at(facts.skill, binding), target_at(facts.skill, var.span));
        let remedy = match binder.filter(|binder| user.is_some_and(|user| user.span != binder.span)) {
            Some(binder) => format!("Have this target need that one: add `needs: {}`.", binder.name.text),
            None => "Bind it earlier, in a target that runs, or add `|fallback:\"…\"` to the reference.".to_owned(),
        };
        let (name, line) = (&facts.skill.slots[slot], facts.line(binding));
        report.add(var.span, format!("`{name}` has no value yet: line {line}, which binds it, has not run"), remedy);
    }
}
