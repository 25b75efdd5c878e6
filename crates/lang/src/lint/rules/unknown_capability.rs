use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::installation::Installation;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "unknown-capability",
    severity: Severity::Error,
    summary: "`# Requires:` asks for something that this installation lacks.",
    why: "The skill says that it cannot work without it.",
    bad: example!(["# Requires: data_store.supports_write"] r#"emit(text="Open.")"#),
    good: example!(["# Requires: data_store.supports_writes"] r#"emit(text="Open.")"#),
    check: Check::Installed(check),
};

fn check(facts: &Facts, installation: &Installation, report: &mut Report) {
    let wanted = &facts.skill.headers.capabilities;
    if wanted.is_empty() {
        return;
    }
    let provided = installation.environment.capabilities();
    for name in wanted.iter().filter(|name| !provided.iter().any(|it| name.text == *it)) {
        let remedy = report.choices(&name.text, "Available:", provided.iter().map(String::as_str));
        report.add(name.span, format!("nothing here provides `{}`", name.text), remedy);
    }
}
