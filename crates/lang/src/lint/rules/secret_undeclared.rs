use foldhash::HashSet;

use crate::lint::Severity;
use crate::lint::facts::Facts;
use crate::lint::report::Report;
use crate::lint::rule::{Check, Rule, example};

pub(super) const RULE: Rule = Rule {
    id: "secret-undeclared",
    severity: Severity::Error,
    summary: "A secret is used without `# Requires: secret.NAME`.",
    why: "The header shows whoever approves the skill which secrets it reaches.",
    bad: example!(r#"shell(command="echo {{secret.DOOR}}")"#),
    good: example!(["# Requires: secret.DOOR"] r#"shell(command="echo {{secret.DOOR}}")"#),
    check: Check::Text(check),
};

fn check(facts: &Facts, report: &mut Report) {
    let names = || facts.skill.headers.secrets.iter().map(|name| name.text.as_str());
    let mut accounted: HashSet<_> = names().chain(facts.names_in_broken_lines()).collect();
    for (name, _) in facts.secrets.iter().filter(|(name, _)| accounted.insert(&name.text)) {
        let remedy = format!("{}Add the header `# Requires: secret.{}`.", report.near(&name.text, names()), name.text);
        report.add(name.span, format!("the secret `{}` is not declared", name.text), remedy);
    }
}
