mod calls;
mod catalogue;
mod installation;
mod terminal;
mod text;
mod variables;

use super::{Finding, check};
use crate::tree::Skill;
use installation::Fake;

/// A skill with these headers, and these ops in its one target.
fn source(headers: &str, ops: &str) -> String {
    let body: String = ops.lines().map(|line| format!("    {line}\n")).collect();
    format!("# Timeout: 5\n{headers}\nmain:\n{body}default: main\n")
}

fn findings(source: &str) -> Vec<Finding> {
    check(&Skill::parse(source), &Fake::new())
}

/// Asserts all the findings, each as its rule and the text that it underlines.
#[track_caller]
fn expect(source: &str, expected: &[(&str, &str)]) {
    let found: Vec<_> = findings(source).iter().map(|it| (it.rule, it.span.of(source))).collect();
    assert_eq!(found, expected, "in:\n{source}");
}

#[track_caller]
fn expect_ops(headers: &str, ops: &str, expected: &[(&str, &str)]) {
    expect(&source(headers, ops), expected);
}

#[track_caller]
fn only_remedy(source: &str) -> String {
    let mut found = findings(source);
    assert_eq!(found.len(), 1, "{found:#?}");
    found.remove(0).remediation
}
