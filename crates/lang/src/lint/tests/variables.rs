use super::{expect, expect_ops, only_remedy, source};

#[test]
fn rules_see_into_every_kind_of_block() {
    let skill = r#"main:
    foreach X in ${LIST}:
        if ${X} == ${LEFT}:
            emit(text="${X|shout}")
        elif ${X}:
            $set Y = {"key": ["${X|fallback:"${INNER}"}"]}
        else:
            $ json_parse ${X} -> Z (fallback: "${SPARE}")
else:
    if ${ERROR_CONTEXT.kind}:
        emit(text="${HANDLED}")
default: main"#;
    let undeclared = |name| ("undeclared-var", name);
    let expected = [
        undeclared("LIST"),
        undeclared("LEFT"),
        ("unknown-filter", "shout"),
        undeclared("INNER"),
        undeclared("SPARE"),
        undeclared("HANDLED"),
    ];
    expect(skill, &expected);
}

#[test]
fn names_that_need_no_declaration() {
    expect_ops("", r#"emit(text="${NOW} ${EVENT.fired_at} ${ANY.x|trim|fallback:"-"}")"#, &[]);
    expect_ops("# Type: data", "emit(text=\"${OF_HOST}\")\n$append LIST 1", &[]);
    expect("probe:\n    $set A = 1\nshow: probe\n    emit(text=\"${probe.output} ${A}\")\ndefault: show", &[]);
    expect_ops("", r#"emit(text="${ERROR_CONTEXT.kind}")"#, &[("undeclared-var", "ERROR_CONTEXT")]);
    expect_ops("", r#"emit(text="${probe.output}")"#, &[("undeclared-var", "probe")]);
}

#[test]
fn targets_bind_in_the_order_that_they_run() {
    expect("late: early\n    $append L ${A}\nearly:\n    $set A = 1\n    $set L = []\ndefault: late", &[]);
    expect("a:\n    $ json_parse x\nelse:\n    $set V = 1\nb: a\n    emit(text=\"${V}\")\ndefault: b", &[]);
    let unordered = "a:\n    $set V = 1\nb:\n    emit(text=\"${V}\")\nall: b a\ndefault: all";
    expect(unordered, &[("used-before-bound", "V")]);
    assert_eq!(only_remedy(unordered), "Have this target need that one: add `needs: a`.");
    expect("a:\n    emit(text=\"${V}\")\nb:\n    $set V = 1\ndefault: b", &[("orphan-target", "a")]);
}

#[test]
fn a_binding_on_any_path_counts() {
    expect_ops("# Vars: GO", "if ${GO}:\n    $set L = []\n$append L 1\nemit(text=\"${L}\")", &[]);
    expect_ops(
        "",
        "$set L = null\nforeach X in [a]:\n    if ${L}:\n        $append L 1\n    else:\n        $set L = []",
        &[],
    );
    expect_ops("# Vars: N=0", "$append N 1\n$set S = \"0\"\n$append S 1", &[]);
}

#[test]
fn a_loop_drops_what_it_first_binds() {
    let outside = |name| ("used-outside-loop", name);
    expect_ops(
        "",
        "foreach X in [a]:\n    $set IN = 1\nif ${IN} or ${X}:\n    $set A = 1",
        &[outside("IN"), outside("X")],
    );
    expect_ops("# Returns: IN", "foreach X in [a]:\n    $set IN = 1", &[outside("IN")]);
    expect_ops(
        "",
        "foreach X in [a]:\n    foreach Y in [b]:\n        $set IN = ${X}\n    $set A = ${IN}",
        &[outside("IN")],
    );
    expect_ops(
        "",
        "foreach X in [a]:\n    $set A = ${PREVIOUS}\n    $set PREVIOUS = ${X}",
        &[("used-before-bound", "PREVIOUS")],
    );
    expect_ops("", "foreach X in [a]:\n    $set L = []\n$append L 1", &[("uninitialized-append", "L")]);
    expect_ops("", "$set X = 1\nforeach X in [a]:\n    $set IN = 1\nemit(text=\"${X} ${IN|fallback:\"-\"}\")", &[]);
    expect_ops("", "foreach X in [a]:\n    $set ROW = \"\"\n    $append ROW ${X}\n    emit(text=\"${ROW}\")", &[]);
}

#[test]
fn one_mistake_gives_one_finding() {
    expect_ops("", "$append L 1\n$append L 2\nemit(text=\"${L}\")", &[("uninitialized-append", "L")]);
    expect_ops("", "shel(command=\"echo\") -> R\nemit(text=\"${R}\")", &[("parse-error", "shel")]);
    expect_ops("# Vars: A:whole=3\n# Returns: A", "emit(text=\"${A}\")", &[("parse-error", "whole")]);
    expect_ops("", "$ depot count -> N", &[("connector-as-tool", "depot count")]);
    expect_ops("", "$ data_write contnt=\"x\" approved=\"a\"", &[("unknown-builtin-arg", "contnt")]);
    expect("first:\n    $set A = 1\nb: frist\n    emit(text=\"${A}\")\ndefault: b", &[("missing-dependency", "frist")]);
}

#[test]
fn remedies_name_what_was_meant() {
    let remedy = |ops| only_remedy(&source("# Vars: TOTAL", ops));
    assert!(remedy(r#"emit(text="${total}")"#).starts_with("Did you mean `TOTAL`? Declare it"));
    assert!(remedy(r#"emit(text="${TOTAL|lenght}")"#).starts_with("Did you mean `length`?"));
    assert_eq!(remedy(r#"emit(text="${main}")"#), "For the result of that target, write `${main.output}`.");
    assert_eq!(remedy(r#"emit(text="${secret.KEY}")"#), "A secret is written `{{secret.NAME}}`.");
    assert_eq!(remedy(r#"emit(text="$(TOTAL|trim)")"#), "Write `${TOTAL|trim}`.");
}

#[test]
fn calculations_are_told_from_text() {
    for sum in ["${T} + 1", "${T}+1", "2 * (${T} - ${T})", "${T} / 2", "\"${T} + 1\""] {
        expect_ops("# Vars: T", &format!("$set T = {sum}"), &[("no-arithmetic", sum)]);
    }
    for text in ["${T}-01", "${T}/${T}", "${T}%", "${T}*", "${T} + tax", "\"${T} + 1\""] {
        expect_ops("# Vars: T", &format!("$set U = {text}"), &[]);
    }
}
