use std::fs;
use std::path::{Path, PathBuf};

use super::{TOPICS, topic};
use crate::filter::FILTERS;
use crate::tree::{AMBIENT, HEADER_KEYS, Skill};
use crate::{Builtin, lint};

const UPDATE: &str = "UPDATE_DOCS=1 cargo test -p skillfile-lang help";

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The topics as one page, each a level lower. The last three have pages of their own.
fn manual() -> String {
    let mut page = format!(
        "# The skill language\n\n<!-- Generated from crates/lang/src/help by: {UPDATE} -->\n\n\
        Agents get the same text, by topic, from the MCP tool `help`.\n"
    );
    let names = TOPICS.iter().copied().filter(|name| !["definitions", "agents", "lint-codes"].contains(name)).map(Some);
    for name in [None].into_iter().chain(names) {
        page.push('\n');
        let mut in_code = false;
        for line in topic(name).unwrap().lines() {
            in_code ^= line.starts_with("```");
            page.extend([if line.starts_with('#') && !in_code { "#" } else { "" }, line, "\n"]);
        }
    }
    page
}

fn assert_sound(source: &str) {
    let findings = lint::errors_in_text(&Skill::parse(source));
    assert!(findings.is_empty(), "{findings:?} in {source}");
}

#[test]
fn the_page_in_docs_is_current() {
    let path = in_repository("docs/language.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, manual()).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == manual(), "docs/language.md is out of date; run {UPDATE}");
}

#[test]
fn every_skill_in_the_manual_is_sound() {
    let manual = manual();
    let skills: Vec<_> = manual.split("```skill\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(skills.len() > 10);
    skills.into_iter().for_each(assert_sound);
}

#[test]
fn every_example_is_sound_and_listed() {
    let readme = fs::read_to_string(in_repository("examples/README.md")).unwrap();
    for file in fs::read_dir(in_repository("examples")).unwrap().map(Result::unwrap) {
        if let Some(name) = file.file_name().to_str().unwrap().strip_suffix(".skill.md") {
            let source = fs::read_to_string(file.path()).unwrap();
            assert_sound(&source);
            assert!(source.starts_with(&format!("# Skill: {name}\n")));
            assert!(readme.contains(&format!("examples/{name}.skill.md")), "{name}");
        }
    }
}

#[test]
fn the_quick_start_is_short_and_complete() {
    let text = topic(None).unwrap();
    assert!(text.len() < 2800, "{} bytes", text.len());
    let names = FILTERS.iter().map(|filter| filter.name).chain(Builtin::ALL.map(Builtin::name));
    for name in names.chain(TOPICS.iter().copied()) {
        assert!(text.contains(name), "{name}");
    }
}

#[test]
fn the_manual_names_every_header_and_ambient_variable() {
    let manual = manual();
    for name in HEADER_KEYS.map(|key| format!("`# {key}:")).into_iter().chain(AMBIENT.map(|it| format!("${{{it}"))) {
        assert!(manual.contains(&name), "{name}");
    }
    assert_eq!(manual.matches("<!--").count(), 1, "a placeholder is left");
}

#[test]
fn lint_rules_are_topics() {
    assert!(topic(Some("lint-codes")).unwrap().contains("undeclared-var"));
    assert_eq!(topic(Some("undeclared-var")), Some(lint::explain("undeclared-var").unwrap()));
    assert_eq!(topic(Some("nothing")), None);
}
