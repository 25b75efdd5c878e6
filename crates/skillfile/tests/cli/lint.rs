use serde_json::json;

use crate::support::Home;

#[test]
fn a_finding_has_its_place() {
    let home = Home::new().skill("s", "emit(text=\"${NOPE}\")");
    home.run(&["lint", "s"]).exits(1).shows(&["error[undeclared-var]", "--> s:4:18", "^^^^", "s: 1 error"]);
    let report = home.run(&["lint", "s", "--json"]).exits(1).json();
    assert_eq!([&report["errorCount"], &report["warningCount"], &report["infoCount"]], [1, 0, 0]);
    let finding = ["rule", "severity", "block", "line", "column"].map(|key| report["findings"][0][key].clone());
    assert_eq!(json!(finding), json!(["undeclared-var", "error", "main", 4, 18]));
    home.run(&["execute", "s"]).exits(1).complains(&["--> s:4:18"]);
}

#[test]
fn only_errors_fail() {
    let home = Home::new().skill("clean", "emit(text=\"x\")").skill("s", "# Output: agent: ops\nemit(text=\"x\")");
    home.run(&["lint", "clean", "--human"]).exits(0).prints("clean: no findings\n");
    home.run(&["lint", "s"]).exits(0).shows(&["warning["]);
}

#[test]
fn authoring_commands_read_the_waiting_edit() {
    let home = Home::new().allow("echo").skill("s", "emit(text=\"old\")");
    home.propose("s", "shell(command=\"uname\") -> V\nemit(text=\"new ${V}\")");
    home.run(&["lint", "s"]).exits(1).shows(&["shell-binary-not-allowed"]);
    home.run(&["compile", "s"]).exits(0).shows(&["old"]).lacks("uname");
    home.run(&["diagram", "s"]).exits(0).shows(&["shell"]);
    home.run(&["execute", "s"]).exits(0).prints("old\n");
}
