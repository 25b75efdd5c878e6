//! Headers and body text.

use super::{expect, expect_ops, only_remedy, source};

#[test]
fn comments_are_not_taken_for_headers() {
    expect_ops("# Note: a\n# TODO: b\n# Maintainer: c\n# see http://example.org\n# vars: A", "$set B = ${A}", &[]);
    assert!(only_remedy(&source("# Trigger: cron: @daily", "$set A = 1")).starts_with("Did you mean `# Triggers:`?"));
}

#[test]
fn each_schedule_is_checked_by_itself() {
    let headers = "# Status: Approved\n# Triggers: cron: 0 8,20 * * MON, cron: 0 0 30 2 *, event: 61";
    expect_ops(headers, "$set A = 1", &[("invalid-cron", "0 0 30 2 *")]);
    let many = "# Status: Approved\n# Triggers: cron: soon\n".repeat(30);
    expect_ops(&many, "$set A = 1", &[("invalid-cron", "soon"); 10]);
}

#[test]
fn a_quoted_default_may_hold_an_equals_sign() {
    expect_ops("# Vars: A=\"x B=2\", URL=http://example.org/?a=1&b=2", "$set C = 1", &[]);
}

#[test]
fn ops_at_the_margin_are_explained() {
    let skill = "main:\n$ depot.stock -> S\n$set A = 1\nemit(text=\"${NOW}\")\ndefault: main";
    let expected = [
        ("template-looks-like-target", "main"),
        ("unindented-op", "$ depot.stock -> S"),
        ("unindented-op", "$set A = 1"),
        ("unindented-op", "emit(text=\"${NOW}\")"),
        ("no-entry-target", "main"),
    ];
    expect(skill, &expected);
    expect("At ${NOW}, item(s) cost\n$ 5 each.\n```\n$set A = 1\n```", &[]);
}
