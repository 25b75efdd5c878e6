use serde_json::json;

use crate::support::Home;

const EMIT: &str = "emit(text=\"x\")";

#[test]
fn init_gives_a_working_home_and_replaces_nothing() {
    let home = Home::new().file("home/connectors.json", "{}");
    home.run(&["list"]).exits(0).shows(&["skillfile init"]);
    home.run(&["init"]).exits(0).shows(&["added skill hello-world"]);
    home.run(&["init"]).exits(0).shows(&["already set up"]);
    assert_eq!(home.read("home/connectors.json"), "{}");
    home.run(&["execute", "hello-world"]).exits(0).prints("Hello, world!\n");
}

#[test]
fn list_aligns_its_columns_and_shows_what_is_broken() {
    let home =
        Home::new().skill("日報", &format!("# Description: Use \x1b[2J.\n{EMIT}")).stored("off", "Disabled", EMIT);
    home.run(&["list"])
        .exits(0)
        .prints("NAME  STATUS    DESCRIPTION\noff   Disabled\n日報  Approved  Use <U+001B>[2J.\n");
    home.run(&["list", "--status", "disabled"]).shows(&["off"]).lacks("日報");
    home.run(&["list", "--status", "Draft"]).exits(0).shows(&["No skill is Draft"]);
    home.skill("bad", "emit(text=\"${NOPE}\")").run(&["list"]).exits(0).shows(&["Approved, broken", "NOPE", "off"]);
}

#[test]
fn disable_holds_until_the_next_approval() {
    let home = Home::new().skill("child", EMIT).skill("parent", "execute_skill(name=\"child\")");
    home.run(&["disable", "child"]).exits(0).complains(&["parent"]);
    home.run(&["execute", "child"]).exits(1).complains(&["Disabled"]);
    home.run(&["approve", "child"]).exits(0);
    home.run(&["execute", "child"]).prints("x\n");
}

#[test]
fn delete_minds_dependents() {
    let home = Home::new().skill("child", EMIT).skill("parent", "execute_skill(name=\"child\")");
    home.run(&["delete", "child"]).exits(1).complains(&["parent", "--force"]);
    home.run(&["execute", "child"]).exits(0);
    home.run(&["delete", "child", "-f"]).exits(0);
    home.run(&["delete", "parent"]).exits(0);
    home.run(&["list"]).shows(&["No skills yet"]);
}

#[test]
fn shell_audit_lists_only_what_is_safe_to_paste() {
    let odd = "# Vars: P\nshell(argv=[\"${P}\"])\nshell(argv=[\"a,rm\"])\nshell(command=\"tac y\")";
    let home = Home::new().allow("tac").skill("a", "shell(command=\"tac x\")\nshell(command=\"df\")").skill("b", odd);
    let binaries = json!([{ "binary": "df", "used_by": ["a"] }, { "binary": "tac", "used_by": ["a", "b"] }]);
    assert_eq!(
        home.run(&["shell-audit", "--json"]).exits(0).complains(&["`${P}`", "`a,rm`"]).json(),
        json!({ "skills_scanned": 2, "binaries": binaries, "allowlist_value": "df,tac" })
    );
    home.run(&["shell-audit"]).shows(&["df       no", "tac      yes", "SKILLSCRIPT_SHELL_ALLOWLIST=df,tac\n"]);
}
