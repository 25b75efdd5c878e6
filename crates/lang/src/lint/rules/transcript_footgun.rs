use crate::lint::Severity;
use crate::lint::facts::{Facts, Place};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "transcript-footgun",
    severity: Severity::Warning,
    summary: "A child skill's `.transcript` is used as text.",
    why: "It is a list of lines, so it shows as JSON.",
    bad: example!(r#"execute_skill(name="greet", WHO="Ada") -> R"#, r#"emit(text="${R.transcript}")"#),
    good: example!(r#"execute_skill(name="greet", WHO="Ada") -> R"#, r#"emit(text="${R.outputs.text}")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    for it in facts.uses.iter().filter(|it| !matches!(it.place, Place::LoopItems | Place::Condition)) {
        let reference = it.reference;
        if reference.path == ["transcript"]
            && reference.filters.is_empty()
            && matches!(it.action(), Some(Action::ExecuteSkill { .. }))
        {
            let name = &reference.var.name;
            let remedy = format!("Write `${{{name}.outputs.text}}` for the child's text, or loop over the lines.");
            report.add(reference.span, format!("`{name}.transcript` is a list, which shows as JSON in text"), remedy);
        }
    }
}
