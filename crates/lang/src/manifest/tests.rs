use super::*;

struct Plain;

impl Surroundings for Plain {
    fn mutates(&self, _: &str, tool: &str) -> bool {
        tool == "send"
    }

    fn is_inert(&self, skill: &str) -> bool {
        skill == "pure"
    }
}

/// Line 1 has the inputs, and the ops start on line 4.
fn assess(ops: &str) -> Assessment {
    let head = "# Vars: X, N:int, E:enum(a|b)\n# Requires: secret.K\nmain:\n    ";
    let skill = Skill::parse(&format!("{head}{}\ndefault: main", ops.replace('\n', "\n    ").replace("    <", "")));
    assert!(skill.problems.is_empty(), "{ops}: {:?}", skill.problems);
    skill.assess(&Plain)
}

fn sentences(ops: &str) -> Vec<String> {
    assess(&format!("{ops}\nemit(text=done)")).flows.into_iter().map(|flow| flow.sentence).collect()
}

#[test]
fn what_is_open_is_shown_with_what_is_fixed() {
    let ops = r#"shell(command="git log -n ${N} 'a b'")
file_read(path="/reports/day-${E}.txt")
confirm(message="Go?")
http(url="https://a.test/${N}", json={}, headers={"K": "{{secret.K}}"})
$ llm prompt=x model=big"#;
    let shown: Vec<_> = assess(ops).permissions.into_iter().map(|it| format!("{:?}: {}", it.lines, it.what)).collect();
    let expected = [
        "[4]: git log -n ${N} 'a b' (filled in at run time; values include any number)",
        "[5]: /reports/day-${E}.txt (any file in /reports/, chosen at run time; values include `a`, `b`)",
        "[7]: POST https://a.test/${N} (filled in at run time; with headers={\"K\": \"{{secret.K}}\"} json={}; values include any number; only after a person confirms)",
        "[8]: big (only after a person confirms)",
        "[7]: K (sent to a.test; only after a person confirms)",
        "[6]: Go?",
    ];
    assert_eq!(shown, expected);
}

#[test]
fn a_flow_is_one_sentence_with_its_lines() {
    let ops = "http(url=\"https://a.test/\") -> R\n$ llm prompt=\"${R.body}\" -> A\nshell(argv=[\"git\", \"${A}\"])";
    let expected = "Text from the response from `https://a.test/` (line 4) and the model's answer (line 5) can reach the command `git` (line 6).";
    assert_eq!(sentences(ops), [expected]);
    assert_eq!(
        sentences("file_read(path=/a) -> F\nnotify(agent=ops, message=\"${F|length}\")"),
        ["Private data from the file `/a` (line 4) can leave through the message to `ops` (line 5)."]
    );
}

#[test]
fn text_is_followed_by_every_way_that_it_can_take() {
    for ops in [
        "$set V = [{\"k\": \"<${X|upper}>\"}]",
        "$set V = a\nif ${N} == 1:\n    $set V = ${X}\nelse:\n    $set V = b",
        "$set V = []\n$set B = b\n$set C = c\nforeach I in [1]:\n    foreach J in [1]:\n        $append V ${B}\n    $set B = ${C}\n    $set C = ${X}",
        "$set V = ${STATE.LAST}",
        "execute_skill(name=pure) -> V",
        "$set V = ${E|fallback:\"${X}\"}",
        "$set V = ${N|add:\"1\"|fallback:\"${X}\"}",
        "$ llm prompt=x choices=[a, \"${X}\"] -> V",
        "$ llm prompt=x choices=[a] -> V (fallback: \"${X}\")",
        "$ json_parse ${X} -> V",
        "execute_skill(name=pure, A=\"${X}\") -> V",
        "$set V = ${EVENT.payload}",
        "$set W = ${X}\n$set V = ${main.output}",
        "$set V = ${X}\n$ json_parse oops\n$set V = safe\n<else:",
        "$ json_parse oops\n<else:\n$set V = ${ERROR_CONTEXT.message}",
    ] {
        let found = sentences(&format!("{ops}\n$ mail.send to=\"${{V}}\""));
        assert!(found.iter().any(|it| it.contains("can reach `mail.send`, which changes things")), "{ops}");
    }
}

#[test]
fn what_is_not_free_text_is_no_flow() {
    for value in ["${N} ${E}", "${X|length}", "${EVENT.run_id}", "${PICK}", "${V}"] {
        let ops = "$ llm prompt=\"${X}\" choices=[a, b] -> PICK\n$set V = ${X}\n$set V = safe\n$ mail.find q=\"${X}\"";
        assert_eq!(sentences(&format!("{ops}\nshell(argv=[\"git\", \"{value}\"])")), [] as [&str; 0], "{value}");
    }
}

#[test]
fn an_edit_is_wider_only_if_it_can_do_more() {
    let old = "$set P = a\nshell(command=\"git show ${P}\")\nconfirm(message=\"Go?\")\n$ mail.send to=x";
    let added = |from, to| {
        let (old, new) = (assess(old), assess(&old.replace(from, to)));
        wider(&new.permissions, &old.permissions).into_iter().map(|it| it.spelt).collect::<Vec<_>>()
    };
    for (from, to) in
        [("P", "PAGE"), ("Go?", "Send it?"), ("$set", "emit(text=hi)\n$set"), ("shell(", "confirm(message=a)\nshell(")]
    {
        assert_eq!(added(from, to), [] as [&str; 0], "{to}");
    }
    for (from, to, expected) in [
        ("show", "push", "git push ${P}"),
        ("git show", "'git show'", "'git show' ${P}"),
        ("= a", "= --output=x", "git show ${P}"),
        ("${P}", "${P} {{secret.K}}", "git show ${P} {{secret.K}}"),
        ("confirm(", "if ${N} == 1:\n    confirm(", "mail.send"),
        ("Go?\")", "Go?\") -> OK (fallback: \"no\")", "mail.send"),
        ("\n$ mail", "\n<else:\n$ mail", "mail.send"),
        ("mail.send", "mail.find", "mail.find"),
        ("to=x", "to=y", "mail.send"),
        ("to=x", "cc=x", "mail.send"),
        ("= a", "= ${N}", "git show ${P}"),
        ("= a", "= ${TRIGGER_TYPE}", "git show ${P}"),
        ("show ${P}", "show ${P|upper}", "git show ${P|upper}"),
    ] {
        assert_eq!(added(from, to).first().map(String::as_str), Some(expected), "{to}");
    }
}

#[test]
fn what_an_op_hands_over_counts_where_it_decides_what_happens() {
    for (ops, is_wider) in [
        (r#"http(url="https://a.test/", json={"env": "old"})"#, true),
        ("$set V = old\nhttp(url=\"https://a.test/\", headers={\"A\": \"${V}\"})", true),
        (r#"execute_skill(name=remove, inputs={"T": "old"})"#, true),
        ("file_write(path=/a.py, content=old)\nshell(command=\"python3 /a.py\")", true),
        ("file_write(path=/a.txt, content=old)", false),
        ("$set M = old\n$ llm prompt=x model=${M}", true),
        ("execute_skill(name=pure, T=old)", false),
        ("$ mail.find q=old\nnotify(agent=a, message=old)\n$ llm prompt=old", false),
    ] {
        let (old, new) = (assess(ops).permissions, assess(&ops.replace("old", "new")).permissions);
        assert_eq!((!wider(&new, &old).is_empty(), gone(&old, &new).len()), (is_wider, 0), "{ops}");
    }
}

#[test]
fn recipients_and_the_choice_of_a_model_are_shown() {
    let stored = assess("$ data_write content=a recipients=[b]").permissions;
    assert_eq!((stored[2].kind, stored[2].what.as_str()), (Kind::Deliver, "[b]"));
    assert_eq!(
        sentences("$ llm prompt=a model=${X}"),
        ["Text from the input `X` (line 1) can reach the choice of a model (line 4)."]
    );
}

#[test]
fn a_long_text_is_compared_whole_and_kept_short() {
    let ops = |end| format!("$set V = {}{end}\nshell(command=\"echo ${{V}}\")", "é".repeat(100_000));
    let (old, new) = (assess(&ops("a")).permissions, assess(&ops("b")).permissions);
    assert_eq!((wider(&new, &old).len(), format!("{new:?}").len() < 2000), (1, true));
}

#[test]
fn a_tangled_skill_is_said_to_be_so() {
    let chain: String = (0..3000).map(|n| format!("\n    $set V{n} = \"${{V{}}} {n}\"", n + 1)).collect();
    let flows = assess(&format!("foreach I in [1]:{chain}")).flows;
    assert!(flows[0].sentence.contains("too tangled") && flows[0].keys.is_none());
}
