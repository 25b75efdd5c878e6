//! What holds for every rule.

use super::{Fake, findings, source};
use crate::limits;
use crate::lint::report::{FINDINGS_PER_RULE, SUGGESTIONS_PER_RULE};
use crate::lint::rule::Check;
use crate::lint::{Finding, Severity, brief, check, errors_in_text, explain, reference_page, render, rules};
use crate::tree::Skill;

#[test]
fn each_bad_example_gets_its_finding_and_each_good_one_is_clean() {
    for rule in rules::ALL {
        let mut installation = Fake::new();
        installation.model.take_if(|_| rule.id == "model-not-configured");
        let bad = check(&Skill::parse(rule.bad), &installation);
        let own = bad.iter().find(|it| it.rule == rule.id);
        assert!(
            own.is_some_and(|it| !it.remediation.is_empty() && it.span.end > it.span.start),
            "{}: {bad:#?}",
            rule.id
        );
        if rule.severity == Severity::Error {
            assert!(bad.iter().all(|it| it.rule == rule.id || !it.blocks_storing()), "{}: {bad:#?}", rule.id);
        }
        let good = check(&Skill::parse(rule.good), &installation);
        assert!(good.iter().all(|it| it.rule != rule.id && !it.blocks_storing()), "{}: {good:#?}", rule.id);
    }
}

#[test]
fn only_errors_that_need_no_installation_stop_a_run() {
    for rule in rules::ALL {
        let stops = errors_in_text(&Skill::parse(rule.bad)).iter().any(|it| it.rule == rule.id);
        assert_eq!(
            stops,
            rule.severity == Severity::Error && !matches!(rule.check, Check::Installed(_)),
            "{}",
            rule.id
        );
    }
}

#[test]
fn errors_that_the_operator_lifts_do_not_block_storing() {
    let found = findings(&source("# Status: Disabled", r#"shell(command="ls", unsafe=true, approved="a")"#));
    let errors: Vec<_> = found.iter().filter(|it| it.severity == Severity::Error).map(|it| it.rule).collect();
    assert_eq!(errors, ["status-disabled", "shell-binary-not-allowed", "unsafe-shell-disabled"]);
    assert!(!found.iter().any(Finding::blocks_storing));
}

#[test]
fn every_prefix_of_every_example_lints_and_renders() {
    let installation = Fake::new();
    for example in rules::ALL.iter().map(|rule| rule.bad.replace('o', "ö").replace("cömmand", "command")) {
        for (cut, _) in example.char_indices() {
            let skill = Skill::parse(&example[..cut]);
            let found = check(&skill, &installation);
            assert!(found.iter().all(|it| skill.text.get(it.span.range()).is_some()), "{:?}", skill.text);
            assert_eq!(render(&found, &skill, "x", false).matches("= help: ").count(), found.len());
        }
    }
}

#[test]
fn findings_and_suggestions_are_bounded() {
    let found = findings(&source("# Vars: TOTAL", &"emit(text=\"${TOTL}\")\n".repeat(2 * FINDINGS_PER_RULE)));
    assert_eq!(found.len(), FINDINGS_PER_RULE);
    assert_eq!(found.iter().filter(|it| it.remediation.contains("Did you mean")).count(), SUGGESTIONS_PER_RULE);
    assert!(found[FINDINGS_PER_RULE - 1].remediation.ends_with("more findings than can be listed."));
}

#[test]
fn a_source_that_the_parser_gave_up_on_gets_only_its_problems() {
    let oversized = findings(&"x".repeat(limits::SOURCE_BYTES + 1));
    assert_eq!(oversized.iter().map(|it| it.rule).collect::<Vec<_>>(), ["parse-error"]);
    let ops = format!("emit(text=\"${{LATE}}\")\n{}$set LATE = 1", "what\n".repeat(limits::PARSE_ERRORS));
    assert!(findings(&source("", &ops)).iter().all(|it| it.rule == "parse-error"));
}

#[test]
fn the_manual_has_each_rule_once() {
    let brief = brief();
    for rule in rules::ALL {
        assert_eq!(brief.matches(&format!("\n- {}: ", rule.id)).count(), 1, "{}", rule.id);
        assert!(explain(rule.id).is_some_and(|section| section.contains(rule.bad) && section.contains(rule.good)));
    }
    assert_eq!(explain("no-such-rule"), None);
}

#[test]
fn reference_page_is_current() -> std::io::Result<()> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/lint-rules.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, reference_page())?;
    }
    assert!(std::fs::read_to_string(path)? == reference_page(), "run this test with UPDATE_DOCS=1");
    Ok(())
}
