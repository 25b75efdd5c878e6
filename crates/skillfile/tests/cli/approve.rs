use std::io::Write;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Home, read_until};

const EMIT: &str = "emit(text=\"ran\")";

#[test]
fn it_shows_all_that_the_skill_may_touch() {
    let home = Home::new().allow("echo").skill("child", EMIT);
    let work = home.path("work").display().to_string();
    let body = format!(
        "# Requires: secret.DOOR\n# Autonomous: true\n# Triggers: cron: 0 6 * * *\n# Output: agent: ops\n\
         shell(argv=[\"echo\", \"{{{{secret.DOOR}}}}\"])\nshell(command=\"uname\")\nexecute_skill(name=\"child\")\n\
         file_read(path=\"{work}/in\") -> V\nfile_write(path=\"{work}/../out\", content=\"${{V}}\")"
    );
    let home = home.env("SKILLSCRIPT_FS_ALLOWLIST", &work).stored("s", "Draft", &body);
    home.run(&["approve", "s"])
        .exits(0)
        .shows(&[
            "Runs programs  echo {{secret.DOOR}}\n                 uname",
            "Uses secrets   DOOR (given to echo)",
            "Sends to       ops",
        ])
        .shows(&["Uses skills    child", "Has triggers   cron 0 6 * * *", "Autonomous     yes", "Reads files"])
        .shows(&["the program uname:", "/../out`: it is outside the allowlist", "SKILLSCRIPT_SECRET_DOOR", "warning["])
        .lacks("the program echo")
        .lacks("/in`:");
}

#[test]
fn nothing_in_the_text_is_hidden() {
    let home = Home::new().stored("s", "Draft", "emit(text=\"a\x1b[8m\u{202e}\u{200b}\u{e0041}é漢\")");
    home.run(&["approve", "s"]).exits(0).shows(&["a<U+001B>[8m<U+202E><U+200B><U+E0041>é漢"]).lacks("\x1b");
}

#[test]
fn an_edit_is_shown_as_a_diff_and_runs_once_approved() {
    let home = Home::new().skill("s", "emit(text=\"old\")");
    home.propose("s", "emit(text=\"new\")");
    home.run(&["list", "--status", "Draft"]).shows(&["Approved, edit waiting"]);
    let diff = "4 |-    emit(text=\"old\")\n   4 |+    emit(text=\"new\")\n";
    home.run(&["approve", "s"]).exits(0).shows(&[diff]).lacks("|-# Status");
    home.run(&["execute", "s"]).prints("new\n");
    home.run(&["approve", "s"]).exits(0).shows(&["already approved"]);
}

#[test]
fn a_terminal_is_asked() {
    let home = Home::new().stored("s", "Draft", EMIT).stored("t", "Draft", EMIT);
    for refusal in ["n\n", "\n", "yesterday\n", "\x04"] {
        home.run_on_terminal(&["approve", "s"], refusal).exits(1).shows(&["[y/N]", "nothing was approved"]);
    }
    let (mut running, mut screen) = home.start_on_terminal(&["approve", "s"]);
    read_until(&mut screen, "[y/N]");
    running.signal(Signal::INT);
    running.finish().exits(130);
    home.run(&["execute", "s"]).exits(1);

    home.run_on_terminal(&["approve", "s"], "Y\n").exits(0);
    home.run_on_terminal(&["approve", "t", "--yes"], "").exits(0).lacks("[y/N]");
    home.run(&["execute", "s"]).prints("ran\n");
}

#[test]
fn a_text_that_changes_during_the_question_is_not_approved() {
    let home = Home::new().stored("s", "Draft", EMIT);
    let (running, mut screen) = home.start_on_terminal(&["approve", "s"]);
    read_until(&mut screen, "[y/N]");
    home.propose("s", "emit(text=\"swapped\")");
    screen.write_all(b"y\n").unwrap();
    read_until(&mut screen, "has changed since it was shown");
    running.finish().exits(1);
    home.run(&["execute", "s"]).exits(1);
}

#[test]
fn a_hash_pins_the_text() {
    let home = Home::new().stored("s", "Draft", EMIT);
    let hash = home.run(&["sign", "s"]).json()["content_hash"].as_str().unwrap().to_owned();
    home.run(&["approve", "s", "--hash", "000000000000"]).exits(1).complains(&[&hash]);
    home.run(&["execute", "s"]).exits(1);
    home.run(&["approve", "s", "--hash", &hash[..12].to_uppercase()]).exits(0).shows(&[&hash]);
}

#[test]
fn lint_errors_stop_it() {
    let home = Home::new().stored("s", "Draft", "emit(text=\"${NOPE}\")");
    home.run(&["approve", "s"]).exits(1).complains(&["--> s:4:18", "not approved"]);
    assert!(home.read("home/skills/s.skill.md").contains("Draft"));
}

#[test]
fn a_registered_trigger_is_shown_and_approved() {
    let home = Home::new().skill("s", EMIT);
    home.tool("register_trigger", json!({ "skill_name": "s", "source": "cron", "name": "5 4 * * *" }));
    let is_waiting = || home.tool("list_triggers", json!({}))[0]["awaitingApproval"] == true;
    assert!(is_waiting());
    home.run(&["approve", "s"]).exits(0).shows(&["cron 5 4 * * * (trig-1, NEW"]);
    assert!(!is_waiting());
}

#[test]
fn secured_mode_needs_the_key() {
    let home = Home::new().secured().skill("s", EMIT);
    home.run(&["approve", "s"]).exits(66).complains(&["no private key", "skillfile init"]);
    home.run(&["reapprove"]).exits(66).complains(&["public key"]);
    home.run(&["init"]).exits(0);
    home.run(&["list"]).shows(&["Approved, cannot run", "no signature"]);
    home.run(&["approve", "s"]).exits(0).shows(&["Approved and signed"]);
    home.run(&["execute", "s"]).prints("ran\n");
}

#[test]
fn the_current_text_can_be_approved_past_a_waiting_edit() {
    let home = Home::new().skill("s", EMIT);
    home.propose("s", "emit(text=\"edit\")");
    home.run(&["disable", "s"]).exits(0);
    home.run(&["approve", "s", "--current"]).exits(0).lacks("\"edit\"");
    home.run(&["execute", "s"]).prints("ran\n");
    home.run(&["approve", "s"]).exits(0);
    home.run(&["execute", "s"]).prints("edit\n");
}

#[test]
fn reapprove_signs_only_current_approved_texts() {
    let home = Home::new().secured().skill("s", EMIT).stored("draft", "Draft", EMIT);
    home.run(&["init"]).exits(0);
    home.propose("s", "emit(text=\"edit\")");
    home.run(&["reapprove"]).exits(0).shows(&["1 skill.", "What `s` may touch"]);
    home.run_on_terminal(&["reapprove", "--apply"], "n\n").exits(1);
    home.run(&["execute", "s"]).exits(1);

    let home = home.skill("broken", "emit(text=\"${NOPE}\")");
    home.run(&["reapprove", "--apply"]).exits(1).shows(&["Signed `s`"]).complains(&["`broken` was not signed"]);
    home.run(&["execute", "s"]).prints("ran\n");
    home.run(&["list"]).shows(&["edit waiting"]);
    home.run(&["reapprove", "draft", "--apply"]).exits(0).shows(&["Nothing to sign"]);
    home.run(&["execute", "draft"]).exits(1);
}
