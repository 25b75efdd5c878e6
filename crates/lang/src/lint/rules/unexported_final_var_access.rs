use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::{Installation, child_name};
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};
use crate::outcome::Outcome;
use crate::tree::Action;

pub(super) const RULE: Rule = Rule {
    id: "unexported-final-var-access",
    severity: Severity::Warning,
    summary: "A reference reads a variable that the child skill does not return.",
    why: "Only the variables in a skill's `# Returns:` reach its caller.",
    bad: example!(r#"execute_skill(name="greet", WHO="Ada") -> R"#, r#"emit(text="${R.GREETINGS}")"#),
    good: example!(r#"execute_skill(name="greet", WHO="Ada") -> R"#, r#"emit(text="${R.GREETING}")"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    let empty_result = Outcome::default().into_value();
    for it in &facts.uses {
        let runs = it.action().filter(|action| matches!(action, Action::ExecuteSkill { .. }));
        let Some((name, _)) = runs.and_then(child_name) else { continue };
        let Some(child) = installation.child(name).filter(|child| child.skill.body.is_none()) else { continue };
        let field = match it.reference.path.as_slice() {
            [first, field, ..] if first == "final_vars" => field,
            [field, ..] if empty_result.get(field).is_none() => field,
            _ => continue,
        };
        let returned = || child.skill.headers.returns.iter().map(|var| var.name.as_str());
        if !returned().any(|it| field == it) {
            let (choices, result) = (report.choices(field, "It returns", returned()), &it.reference.var.name);
            let remedy = format!("{choices} Add `{field}` to its `# Returns:`, or read `${{{result}.outputs.text}}`.");
            report.add(it.reference.span, format!("`{name}` does not return `{field}`"), remedy);
        }
    }
}
