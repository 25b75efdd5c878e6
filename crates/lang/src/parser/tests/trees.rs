use super::{SAMPLE, in_target, problems, sketch};
use crate::tree::Skill;

fn sound(source: &str) -> Skill {
    let skill = Skill::parse(source);
    assert_eq!(problems(&skill), [], "in {source}");
    skill
}

fn check_ops(cases: &[(&str, &str)]) {
    for (ops, tree) in cases {
        assert_eq!(sketch::ops(&sound(&in_target(ops)).targets[0].body), *tree, "of {ops}");
    }
}

fn check_skills(cases: &[(&str, &str)]) {
    for (source, tree) in cases {
        assert_eq!(sketch::skill(&sound(source)), *tree, "of {source}");
    }
}

#[test]
fn strings() {
    check_ops(&[
        (r#"emit(text="a\tb\n\"c\" \\ \q")"#, "emit «a\tb\n\"c\" \\ \\q»"),
        (r#"emit(text='a\n "${X}"')"#, r#"emit «a\n "‹X›"»"#),
        (r#"emit(text="say "hi" now")"#, r#"emit «say "hi" now»"#),
        (r#"emit(text="a, b=c) -> D # e") # note"#, "emit «a, b=c) -> D # e»"),
        (r#"emit(text="")"#, "emit «»"),
        ("emit(text=\"\"\"\n    a\n\n      \"b\"\n    # c\n    \"\"\")", "emit «a\n\n  \"b\"\n# c»"),
        (r#"emit(text="""say "hi"""")"#, r#"emit «say "hi"»"#),
        (r#"$set L = ["\u00e9\ud83c\udf0d\/"]"#, "set L [«é🌍/»]"),
    ]);
}

#[test]
fn references() {
    check_ops(&[
        (r#"emit(text="${A.b.0|trim|head:"2"} $(B|url)")"#, "emit «‹A.b.0|trim|head:2› ‹B|url›»"),
        (r#"emit(text="${A|fallback:\"x|}\"}${ B | head:5 }")"#, "emit «‹A|fallback:x|}›‹B|head:5›»"),
        (r#"emit(text="${A|contains:"${B|trim}"}")"#, "emit «‹A|contains:‹B|trim››»"),
        (r#"emit(text="$5 ${} ${1} $(a b) $((1)) {{x}} $")"#, "emit «$5 ${} ${1} $(a b) $((1)) {{x}} $»"),
        ("$ a.b key={{ secret.K }}", "tool a.b; key=⟨K⟩"),
    ]);
}

#[test]
fn assignments() {
    check_ops(&[
        ("$set A = two words", "set A two words"),
        ("$set A=issue #5", "set A issue #5"),
        ("$set A = 0  # a counter", "set A 0"),
        ("$set A = ${B} # a copy", "set A ‹B›"),
        ("$set A = [warning] it's full", "set A [warning] it's full"),
        (r#"$set A = {"k": [1, "a, b"], j: {}}"#, "set A {k=[1; «a, b»]; j={}}"),
        ("$set A = [\n    a, # first\n\n    b,\n]", "set A [a; b]"),
        (r#"$append A <"x">"#, "append A «x»"),
        ("$append A <${X}>", "append A ‹X›"),
        ("$append A <b>x</b>", "append A <b>x</b>"),
    ]);
}

#[test]
fn calls() {
    check_ops(&[
        (r#"shell(command="echo 'a b' x${V|shell}  ''") -> R"#, "run echo; a b; x‹V›;  to R"),
        ("shell(argv=[\"ls\", ${D}],\n      timeout=2,\n) (fallback: none)", "run ls; ‹D› timeout 2 or none"),
        (r#"shell(command="a", unsafe=true, approved="ok")"#, "bash a approved «ok»"),
        (
            "$set V = 1\nshell(command=\"$(V) $(pwd) $(ls|wc) $${H} ${V|shell}\", unsafe=true)",
            "set V 1 / bash ‹V› $(pwd) $(ls|wc) ${H} ‹V|shell›",
        ),
        (r#"file_read(path="p", encoding=base64) -> R (fallback: [])"#, "read «p»; base64 to R or []"),
        (r#"file_write(path="p", content="c", approved="")"#, "write «p»; «c»"),
        (r#"notify(agent="a", message="m", event_type=x)"#, "notify «a»; «m»; event_type=x"),
        (r#"inline(skill="s") -> T"#, "inline «s» to T"),
        (r#"execute_skill(skill_name="s", inputs={"A": 1}, B=2)"#, "execute «s»; {A=1}; B=2"),
        ("$ execute_skill name=s A=1", "execute s; A=1"),
        (
            r#"$ a.b x=1, u=http://h/?q=1 t="x" timeout=${T} -> R"#,
            "tool a.b; x=1; u=http://h/?q=1; t=«x» timeout ‹T› to R",
        ),
        ("$ a.b x=1\n    y=2\n    -> R\n$ c", "tool a.b; x=1; y=2 to R / tool c"),
        (r#"$ json_parse {"a": "->"} -> R"#, r#"json «{"a": "->"}» to R"#),
        (r#"$ json_parse {"a": ${N}} -> R"#, "json {a=‹N›} to R"),
        ("$ json_parse [1, 2 -> R\n$ json_parse ${R}", "json [1, 2 to R / json ‹R›"),
    ]);
}

#[test]
fn blocks() {
    check_ops(&[
        ("if ${A} or not ${B} and (${C} or ${D}):\n  $ t", "if Any(‹A›, All(Not(‹B›), Any(‹C›, ‹D›))) (tool t)"),
        ("if not ${A} not in [a]: # why\n  $ t", "if Not(NotIn(‹A›, [a])) (tool t)"),
        (
            "if ${A}<=-2.5:\n  $ a\nelif \"x:\" != ${A|trim}:\n  $ b\nelse:\n  $ c",
            "if LessOrEqual(‹A›, -2.5) (tool a) else if NotEqual(«x:», ‹A|trim›) (tool b) else (tool c)",
        ),
        ("if ${A}:\n  if ${B}:\n    $ a\nelse:\n  $ b", "if ‹A› (if ‹B› (tool a)) else (tool b)"),
        ("foreach X in ${L|pluck:\"a\"}:\n  # nothing yet\n$ t", "each X ‹L|pluck:a› () / tool t"),
    ]);
}

#[test]
fn inputs() {
    check_skills(&[
        (
            r#"# Vars: A, B = dark green, C="x, y", D='', E=[a, "b, c", 3]"#,
            r#"A | B="dark green" | C="x, y" | D="" | E=["a","b, c","3"]"#,
        ),
        ("# Vars: TOWN=Bath, Somerset, ZONE=3", r#"TOWN="Bath, Somerset" | ZONE="3""#),
        ("# Vars: UNIT=kg, AMOUNT", r#"UNIT="kg" | AMOUNT"#),
        ("# Vars: UNIT=kg, n\n${n}", r#"UNIT="kg" | n | text ‹n›"#),
        (
            "# Vars: A=(x, y, z), B={name}, C='tis, D=1,000, E={x",
            r#"A="(x, y, z)" | B="{name}" | C="'tis" | D="1,000" | E="{x""#,
        ),
        (r#"# Vars: A={"a": 1, "b": 2}, B=${C}"#, r#"A="{\"a\": 1, \"b\": 2}" | B="${C}""#),
        ("# Vars: ()\n# Vars: (none)\n# Requires: none", ""),
        ("# Vars: A=1\n# Requires: user-var:k -> A (fallback: 2)", r#"A="2" from user-var:k"#),
    ]);
}

#[test]
fn headers() {
    check_skills(&[
        ("# skill: s\n#STATUS : aPPROVED v3:x\n# Owner: me\n# a remark", "name s Approved | signature v3:x"),
        ("# Tags: A, b\n# Tags: a\n# Type: Data\n# Autonomous: yes", "tag a | tag b | data | autonomous"),
        ("# Returns: A, B\n# Requires: secret.K, a.b", "returns A | returns B | requires K | requires a.b"),
        ("# Triggers: cron:\"0 8,9 * * MON,FRI\", event: e", "cron 0 8,9 * * MON,FRI | event e"),
        ("# Output: agent: ${A}, text\n# Output: file: /a,b", "to agent ‹A› | to text | to file /a,b"),
        ("# Timeout: 30s\n# Deadline: ${D}", "seconds 30s | seconds ‹D›"),
    ]);
}

#[test]
fn layout() {
    check_skills(&[
        ("\nMenu: soup\n\nwith\n  - bread\nNote:\n\n", "text Menu: soup\n\nwith\n  - bread\nNote:"),
        ("a: b c\n  $ t\nb: needs: c, d\n  needs: e\n  $ u", "a: b c (tool t) | b: c d e (tool u)"),
        ("a:\n  $ t\n\n# why\nelse:\n  $ u\ndefault: a\nDone", "text Done | a: (tool t) else (tool u) | goal a"),
        ("all: some\nsome: a\na:\n  $ t\ndefault: all", "all: some () | some: a () | a: (tool t) | goal all"),
        ("Prose\n```skill\na:\n  $ t\n```\nMore prose", "a: (tool t)"),
    ]);
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let clean = sketch::skill(&sound(SAMPLE));
    assert!(clean.contains("Привет, ‹ИМЯ|trim›! 🌍") && clean.contains("to 結果"), "{clean}");
    let outside_strings = |line: &str| if line.contains('行') { format!("{line}\n") } else { format!("{line} \t \n") };
    for source in [
        format!("\u{feff}{SAMPLE}"),
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace('\n', "\r"),
        SAMPLE.trim_end().to_owned(),
        SAMPLE.lines().map(outside_strings).collect(),
    ] {
        assert_eq!(sketch::skill(&sound(&source)), clean);
    }
}

#[test]
fn an_op_that_fails_still_binds_its_variable() {
    let skill = Skill::parse(&in_target("$set A \"x\"\nshel(command=\"a\",\n  x=1) -> B\nforeach C in ${L}\n  $ t"));
    assert_eq!(sketch::ops(&skill.targets[0].body), "invalid A () / invalid B () / invalid C (tool t)");
}
