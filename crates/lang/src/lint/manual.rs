//! The rules, described for people and agents.

use super::report::{FINDINGS_PER_RULE, SUGGESTIONS_PER_RULE, listed};
use super::rule::{Check, Rule};
use super::{Severity, rules};

/// The text of `docs/lint-rules.md`.
pub fn reference_page() -> String {
    let row = |rule: &Rule| format!("| [`{0}`](#{0}) | {1} | {2} |\n", rule.id, rule.severity.as_str(), rule.summary);
    let rows: String = by_severity().map(|rule| row(rule).replace("`|", r"`\|")).collect();
    let sections: Vec<_> = by_severity().map(section).collect();
    format!(
        "# Lint rules

<!-- Generated from crates/lang/src/lint/rules. To refresh: UPDATE_DOCS=1 cargo test -p skillfile-lang reference_page -->

`skillfile lint` and the `lint_skill` tool report these findings, each with a line, a column and a remedy.

| Severity | Tier | Effect |
|---|---|---|
| error | 1 | The skill cannot be stored or approved. An error that does not depend on the installation also stops a run |
| warning | 2 | None; the skill probably does not do what its author meant |
| info | 3 | None; advice |

Some errors are for the operator to lift, so they do not prevent storing or approving:
{lifted}.

A rule lists at most {FINDINGS_PER_RULE} findings, and suggests a spelling for the first {SUGGESTIONS_PER_RULE}.

The examples assume an installation that may reach `api.example.com`, with a connector `depot` (tools `count`, `stock` and `delete_row`), a connector
`mail` that allows only `search`, a model `small`, the program `echo` on the shell allowlist, and the stored skills
`greet` (input `WHO`, returns `GREETING`), `house-style` (`# Type: data`) and `retired` (Disabled).

| Rule | Severity | Finds |
|---|---|---|
{rows}
{sections}",
        lifted = listed(rules::LIFTED_BY_OPERATOR),
        sections = sections.join("\n"),
    )
}

/// One line a rule, under its severity.
pub fn brief() -> String {
    let group = |severity: Severity| {
        let rules = rules::ALL.iter().filter(|rule| rule.severity == severity);
        let lines: String = rules.map(|rule| format!("- {}: {}\n", rule.id, rule.summary)).collect();
        format!("Tier {} ({})\n{lines}", severity.tier(), severity.as_str())
    };
    Severity::ALL.map(group).join("\n")
}

/// One rule's section of the reference page.
pub fn explain(rule_id: &str) -> Option<String> {
    rules::ALL.iter().find(|rule| rule.id == rule_id).map(section)
}

fn by_severity() -> impl Iterator<Item = &'static Rule> {
    Severity::ALL.into_iter().flat_map(|severity| rules::ALL.iter().filter(move |rule| rule.severity == severity))
}

fn section(rule: &Rule) -> String {
    let Rule { id, summary, why, bad, good, .. } = rule;
    let severity = rule.severity.as_str();
    let scope = if matches!(rule.check, Check::Installed(_)) { ", depending on the installation" } else { "" };
    format!(
        "## {id}\n\nSeverity: {severity}{scope}.\n\n{summary} {why}\n\n\
        Bad:\n\n```\n{bad}\n```\n\nGood:\n\n```\n{good}\n```\n"
    )
}
