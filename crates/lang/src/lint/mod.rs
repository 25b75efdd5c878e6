//! Finds what is wrong with a skill before it runs. `docs/lint-rules.md` is generated from the rules.

mod arguments;
mod environment;
mod facts;
mod finding;
mod fix;
mod installation;
mod manual;
mod render;
mod report;
mod rule;
mod rules;
#[cfg(test)]
mod tests;

pub use environment::*;
pub use finding::{Finding, Fix, Severity};
pub use fix::fixed;
pub use manual::{brief, explain, reference_page};
pub use render::render;

use crate::limits;
use crate::tree::Skill;
use facts::Facts;
use installation::Installation;
use report::Report;
use rule::{Check, Rule};

/// The findings of every rule, in source order.
pub fn check(skill: &Skill, environment: &dyn Environment) -> Vec<Finding> {
    if let Some(body) = &skill.body {
        return body.findings(Some(environment));
    }
    let facts = Facts::of(skill);
    apply(rules::ALL.iter(), &facts, Some(&Installation::new(&facts, environment)))
}

/// The errors that hold wherever the skill is installed, in source order. They stop a run.
pub fn errors_in_text(skill: &Skill) -> Vec<Finding> {
    if let Some(body) = &skill.body {
        return body.findings(None).into_iter().filter(|it| it.severity == Severity::Error).collect();
    }
    apply(rules::ALL.iter().filter(|rule| rule.severity == Severity::Error), &Facts::of(skill), None)
}

fn apply(
    rules: impl Iterator<Item = &'static Rule>,
    facts: &Facts,
    installation: Option<&Installation>,
) -> Vec<Finding> {
    let problems = &facts.skill.problems;
    // Once the parser has given up, the tree is only the start of the skill.
    let is_whole = problems.len() < limits::PARSE_ERRORS;
    let mut findings = Vec::new();
    for rule in rules {
        let mut report = Report::new(rule, facts.skill, &mut findings);
        match (&rule.check, installation) {
            (Check::Parser(kind), _) => {
                for problem in problems.iter().filter(|problem| problem.kind == *kind) {
                    report.add(problem.span, &problem.message, &problem.remedy);
                    if let Some(Fix { span, text }) = fix::of_problem(problem, &facts.skill.text) {
                        report.fix(span, text);
                    }
                }
            }
            (Check::Text(check), _) if is_whole => check(facts, &mut report),
            (Check::Installed(check), Some(installation)) if is_whole => check(facts, installation, &mut report),
            _ => {}
        }
    }
    findings.sort_by_key(|finding| (finding.span.start, finding.severity));
    findings
}
