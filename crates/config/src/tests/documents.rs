//! The templates and the manual agree with the code.

use std::collections::BTreeSet;

use super::*;
use crate::{CONNECTORS_TEMPLATE, ENV_TEMPLATE};

const MANUAL: &str = include_str!("../../../../docs/configuration.md");

fn variables_in(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_uppercase() && !c.is_ascii_digit() && c != '_');
    words.filter(|word| word.starts_with("SKILLSCRIPT_") && !word.ends_with('_')).collect()
}

#[test]
fn the_templates_change_no_default() {
    let home = Home::new();
    let defaults = format!("{:?}", home.load());
    let home = home.file(".env", ENV_TEMPLATE).file(CONNECTORS, CONNECTORS_TEMPLATE);
    assert_eq!(format!("{:?}", home.load()), defaults);
}

#[test]
fn the_examples_in_the_templates_load_when_turned_on() {
    let connectors = CONNECTORS_TEMPLATE.replace("\"_", "\"").replace("\"about", "\"_about");
    let dotenv = ENV_TEMPLATE.replace("# SKILLSCRIPT_", "SKILLSCRIPT_");
    let config = Home::new().var("TICKETS_TOKEN", "t").file(".env", dotenv).file(CONNECTORS, connectors).load();
    assert_eq!(config.settings.shell_allowlist, ["git", "jq"]);
    assert_eq!(config.wiring.connectors.keys().collect::<Vec<_>>(), ["dns", "files", "monitoring", "tickets"]);
    assert!(config.wiring.model.is_some());
}

#[test]
fn the_manual_names_exactly_the_variables_that_are_read() {
    let source = concat!(include_str!("../resolve.rs"), include_str!("../child_env.rs"));
    assert_eq!(variables_in(MANUAL), variables_in(source));
}

#[test]
fn the_manual_names_every_config_key() {
    // A key that resembles no other is answered with the list of them all.
    let problems = Home::new().file(CONFIG, r#"{"?": 1, "dashboard": {"?": 1}, "sandbox": {"?": 1}}"#).problems();
    assert_eq!(problems.len(), 3);
    for (problem, prefix) in problems.iter().zip(["", "dashboard.", "sandbox."]) {
        for key in problem.split_once("expected ").unwrap().1.split(", ").map(|key| key.trim_matches('`')) {
            assert!(["`", "."].iter().any(|end| MANUAL.contains(&format!("`{prefix}{key}{end}"))), "{prefix}{key}");
        }
    }
}
