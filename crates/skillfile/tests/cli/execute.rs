use serde_json::json;

use crate::support::{Home, source};

#[test]
fn it_prints_what_is_emitted() {
    let home = Home::new().skill("s", "# Vars: A, B=2\nemit(text=\"${A}\")\nemit(text=\"${B}\")");
    let ran = home.run(&["execute", "s", "--input", "A=x=y", "--format", "prose"]).exits(0).prints("x=y\n2\n");
    assert_eq!(ran.stderr, "");
}

#[test]
fn a_body_text_takes_the_place_of_emissions_except_in_a_dry_run() {
    let text = "# Skill: s\n# Status: Approved\n\nGot ${V}.\n\nmain:\n    shell(command=\"echo it\") -> V\n    emit(text=\"aside\")\ndefault: main\n";
    let home = Home::new().allow("echo").file("home/skills/s.skill.md", text);
    home.run(&["execute", "s"]).exits(0).prints("Got it.\n");
    home.run(&["execute", "s", "--mechanical"]).exits(0).shows(&["Would run: echo it", "Got "]).lacks("Got it");
}

#[test]
fn an_error_names_its_class_and_place_and_keeps_the_output_so_far() {
    let home = Home::new().skill("s", "emit(text=\"partial\")\nshell(command=\"uname\")");
    home.run(&["execute", "s"]).exits(1).prints("partial\n").complains(&[
        "error[ShellBinaryNotAllowedError]",
        "at: s:5, target `main`",
        "SKILLSCRIPT_SHELL_ALLOWLIST",
    ]);
}

#[test]
fn what_went_otherwise_is_mentioned() {
    let fallback = "# Output: agent: ops\nshell(command=\"false\") -> V (fallback: \"spare\")\nemit(text=\"${V}\")";
    let home = Home::new().allow("false,sleep").skill("s", fallback);
    home.run(&["execute", "s"]).exits(0).prints("spare\n").complains(&["fallback \"spare\"", "delivered to `ops`"]);
    let home = home.skill("slow", "# Deadline: 2\nshell(command=\"sleep 60\")");
    home.run(&["execute", "slow"]).exits(1).complains(&["may have taken effect"]);
}

#[test]
fn json_and_trace_give_the_id_of_the_record() {
    let home = Home::new().skill("s", "emit(text=\"x\")");
    let ran = home.run(&["execute", "s", "--json", "--trace", "on"]).exits(0);
    let reply = ran.json();
    assert_eq!((&reply["transcript"], &reply["errors"]), (&json!(["x"]), &json!([])));
    assert_eq!(reply["trace_id"], home.run(&["fires", "s"]).json()[0]["trace_id"]);
    ran.complains(&[reply["trace_id"].as_str().unwrap()]);
}

#[test]
fn a_draft_is_refused_by_name_and_has_no_effect_by_path() {
    let home = Home::new().allow("touch").stored("s", "Draft", "emit(text=\"before\")\nshell(command=\"touch made\")");
    let home = home.env("SKILLSCRIPT_FS_ALLOWLIST", ".");
    home.run(&["execute", "s"]).exits(1).prints("").complains(&["skillfile approve s"]);
    home.run(&["execute", "../home/skills/s.skill.md"]).exits(1).prints("before\n");
    assert!(!home.path("work/made").exists());
}

#[test]
fn a_word_means_the_stored_skill_whatever_lies_about() {
    let emitting = |text: &str| source("f", "Draft", &format!("emit(text=\"{text}\")"));
    let home = Home::new()
        .skill("a", "emit(text=\"stored a\")")
        .skill("b", "emit(text=\"stored b\")")
        .file("work/a", emitting("file a"))
        .file("work/b/inside", "")
        .file("work/c", emitting("file c"))
        .file("home/examples/d.skill.md", emitting("example d"));
    for (given, text) in
        [("a", "stored a"), ("./a", "file a"), ("b", "stored b"), ("c", "file c"), ("examples/d.skill.md", "example d")]
    {
        home.run(&["execute", given]).exits(0).prints(&format!("{text}\n"));
    }
    home.run(&["execute", "./b"]).exits(1).complains(&["./b", "directory"]);
}

#[test]
fn control_codes_reach_a_pipe_but_no_terminal() {
    let home = Home::new().env("NO_COLOR", "1").skill("s", "# Vars: A\nemit(text=\"${A}\")");
    let arguments = ["execute", "s", "--input", "A=\x1b[2J\u{9b}"];
    home.run(&arguments).prints("\x1b[2J\u{9b}\n");
    home.run_on_terminal(&arguments, "").prints("<U+001B>[2J<U+009B>\n");
    home.run(&["execute", "s", "--input", "\x1b[2J=1"]).exits(1).complains(&["<U+001B>"]).lacks("\x1b");
}

#[test]
fn the_deepest_nesting_fits_the_stack() {
    let home = Home::new().env("SKILLSCRIPT_MAX_RECURSION_DEPTH", "64");
    let body = "# Vars: NEXT=s, L=[1]\nforeach A in ${L}:\n    if ${A} == 1:\n        execute_skill(name=\"${NEXT}\")";
    let home = home.skill("s", body);
    home.run(&["execute", "s"]).exits(1).complains(&["RecursionDepthExceededError"]);
    assert_eq!(home.tool("execute_skill", json!({ "name": "s" }))["errors"][0]["class"], "RecursionDepthExceededError");

    let loops: String =
        (1..60).map(|depth| format!("{}parallel foreach X{depth} in [1]:\n", " ".repeat(depth - 1))).collect();
    let home = home.skill(
        "p",
        &format!("# Parallel: 2\n# Vars: NEXT=p\n{loops}{}execute_skill(name=\"${{NEXT}}\")", " ".repeat(59)),
    );
    home.run(&["execute", "p"]).exits(1).complains(&["RecursionDepthExceededError"]);
    assert_eq!(home.tool("execute_skill", json!({ "name": "p" }))["errors"][0]["class"], "RecursionDepthExceededError");
}
