//! Each case has one mistake, and so must give one problem: its message, and the text that it underlines.

use super::{in_target, problems};
use crate::limits;
use crate::tree::Skill;

fn check_skills(cases: &[(&str, &str, &str)]) {
    for (source, message, underlined) in cases {
        let skill = Skill::parse(source);
        assert_eq!(problems(&skill), [(*message, *underlined)], "in {source}");
        assert!(!skill.problems[0].remedy.is_empty());
    }
}

/// A sound op follows each case, and must be neither blamed nor lost.
fn check_ops(cases: &[(&str, &str, &str)]) {
    for (ops, message, underlined) in cases {
        let source = in_target(&format!("{ops}\n$set LAST = 1"));
        check_skills(&[(&source, message, underlined)]);
        let skill = Skill::parse(&source);
        assert_eq!(skill.targets[0].body.last().unwrap().span.of(&skill.text), "$set LAST = 1", "after {ops}");
    }
}

const MALFORMED_REFERENCE: &str = "this reference is malformed or not closed";
const NOT_CLOSED: &str = "this bracket is not closed";
const LEFT_OVER: &str = "this is left over after the op";

#[test]
fn values() {
    check_ops(&[
        (r#"emit(text="größe)"#, "this string does not end on its line", r#""größe)"#),
        ("emit(text=\"\"\"\n  a\n\n  b)", "this string never ends", r#"""""#),
        ("emit(text=\"\"\"\n${A[0]}\nb\n\"\"\")", MALFORMED_REFERENCE, "${A["),
        (r#"emit(text="${A + 1}")"#, MALFORMED_REFERENCE, "${A +"),
        (r#"emit(text="${A|}")"#, MALFORMED_REFERENCE, "${A|}"),
        (r#"shell(command="${H:-x}", unsafe=true)"#, MALFORMED_REFERENCE, "${H:"),
        (r#"$ a.b k="{{secret.${N}}}""#, "a secret needs a fixed name", "{{secret.$"),
        ("$set A = [a, b", NOT_CLOSED, "["),
        ("$set A = [a,", NOT_CLOSED, "["),
        ("$set A = [a,,b]", "a value is missing here", ","),
        ("$set A = {a}", "expected a key and a colon", "}"),
        ("$ json_parse [1,\n  2 [3]] -> R", "expected `,` or `]`", "["),
    ]);
}

#[test]
fn ops() {
    check_ops(&[
        ("! hello", "the `!` op is retired", "! hello"),
        (r#"emitt(text="a")"#, "there is no op `emitt`", "emitt"),
        ("A = 1", "`A = 1` is not an op", "A = 1"),
        ("while ${A}:\n  $ t", "`while ${A}:` is not an op", "while ${A}:"),
        ("$set A", "`$set A` needs `=` and a value", "A"),
        ("$set A.b = 1", "expected a variable's bare name", ".b = 1"),
        (r#"$append A, "x""#, "expected a variable's bare name", r#", "x""#),
        (r#"$append A = "x""#, "`$append A` needs a value, without `=`", "A"),
        (r#"$append A <"x" y>"#, LEFT_OVER, "y"),
        (r#"$set A = "a" + "b""#, LEFT_OVER, r#"+ "b""#),
        ("$set for = 1", "`for` is a reserved word and cannot name a variable", "for"),
    ]);
}

#[test]
fn calls() {
    check_ops(&[
        (r#"emit("a")"#, "this argument has no name", "\""),
        (r#"file_write(path="a" content="b")"#, "expected `,` or `)`", "c"),
        (r#"emit(txt="a")"#, "`emit` has no argument `txt`", "txt"),
        (r#"emit(text: "a")"#, "`text:` is not how an argument is given", "text"),
        (r#"emit(text="a""#, NOT_CLOSED, "("),
        (r#"emit(text="a","#, NOT_CLOSED, "("),
        (r#"fail(message="a") (fallback: "b")"#, "`fail` takes no `->`, retry or fallback", "fail"),
        (r#"emit(text="a") -> R"#, "`emit` has no result to bind", "emit"),
        (r#"file_write(path="a")"#, "`file_write` needs `content=`", "file_write"),
        ("shell(\n  cmd=\"a\",\n\n  timeout=1\n) -> R", "`shell` has no argument `cmd`", "cmd"),
        (r#"shell(command="echo it's")"#, "this command opens a `'` and does not close it", r#""echo it's""#),
        ("shell(argv=[])", "this command is empty", "shell"),
        ("shell(argv=${L})", "`argv=` takes a list in brackets", "${L}"),
        (r#"shell(argv=[a], unsafe=true)"#, "`argv=` starts no shell, so `unsafe=true` does not apply", "[a]"),
        (r#"shell(command="a", unsafe=${U})"#, "`unsafe=` is `true` or `false`", "${U}"),
        ("$ a.b x=1 x=2", "`x=` is given twice", "x"),
        ("$ a.b x=two words", "this argument has no name", "words"),
        ("$ a.b x= y=1", "a value is missing here", " "),
        ("$ a.b(x=1)", "expected a tool's name and a space", "a.b("),
        ("$ a.b timeout=0", "`timeout=` takes seconds, not `0`", "0"),
        ("$ a.b timeout=[1]", "`timeout=` takes seconds", "[1]"),
        ("$ a.b -> ${R}", "`->` needs a variable's name", "$"),
        ("$ a.b -> R (retry 3)", "this is not a retry", "(retry 3)"),
        ("$ json_parse -> R", "`json_parse` needs the text to parse", "json_parse"),
    ]);
}

#[test]
fn blocks() {
    check_ops(&[
        ("if ${A} = \"x\":\n  $ a\nelse:\n  $ b", "`=` does not compare", "="),
        ("if ${A} && ${B}:\n  $ a", "`&&` does not belong in a condition here", "&&"),
        ("if ${A} == yes:\n  $ a", "`yes` is neither quoted nor a reference", "yes"),
        ("if \"x\":\n  $ a", "a literal alone is not a condition", "\"x\""),
        ("if (${A}:\n  $ a", "this parenthesis is not closed", "("),
        ("if ${A} in [a, b:\n  if ${B}:\n    $ a\n  $ b", NOT_CLOSED, "["),
        ("if ${A}\n  $ a", "a colon is missing here", ""),
        ("if ${A}: $ a", "nothing may follow this colon", "$ a"),
        ("if ${A}:", "nothing is indented under this line", "if ${A}:"),
        ("if ${A}:\n  $ a\nelse if ${B}:\n  $ b", "there is no `else if`", "else if ${B}:"),
        ("if ${A}:\n    $ a\n else:\n    $ b", "this branch follows no `if`", "else:"),
        ("foreach X in L:\n  $ a", "`L` is not a list", "L"),
        ("foreach X of ${L}:\n  $ a", "this loop is malformed", "foreach X of ${L}:"),
    ]);
}

#[test]
fn layout() {
    check_skills(&[
        ("a:\n\t$ a\n    $ b", "this line is indented with a tab", "\t"),
        ("a:\n  if ${A}:\n\t$ a\n  $ b", "this line is indented with a tab", "\t"),
        ("a:\n  $ a\n\u{a0} $ b\n  $ c", "this line is indented with a no-break space", "\u{a0} "),
        ("a:\n   $ a\n    $ b\n    $ c", "this line is indented by 4 spaces, but its block by 3", "    "),
        ("a:\n    $ a\n   $ b\n    $ c", "this line is indented by 3 spaces, but its block by 4", "   "),
        ("a:\n  $ a\na:\n  $ b", "there already is a target `a`", "a"),
        ("default: a b", "`default:` names one target, once", "default: a b"),
        ("default: a\n  $ a\n  $ b", "this indented line belongs to no target", "  $ a"),
        ("else:\n  $ a", "this `else:` follows no target's ops", "else:"),
        ("if ${A}:\n  $ a", "this block stands outside any target", "if ${A}:"),
        ("Top\na:\n  $ a\nEnd\nof it", "the body text is in two places", "End"),
    ]);
}

#[test]
fn headers() {
    check_skills(&[
        (
            "# Status: Aproved\n# Status: Disabled",
            "`Aproved` is not a status: there are Draft, Approved and Disabled",
            "Aproved",
        ),
        ("# Status: Draft\n# Status: Approved", "this contradicts an earlier `# Status:`", "Status"),
        ("# Type: text", "`# Type:` is `procedural` or `data`", "text"),
        ("# Timeout: soon", "`# Timeout:` takes seconds, not `soon`", "soon"),
        ("# OnError: x", "there is no `# OnError:` header", "OnError"),
        ("# Vars: A, A=1", "`A` is declared twice", "A"),
        ("# Vars: a.b=1 , C", "`a.b` is not a variable's name", "a.b=1"),
        ("# Vars: A=\"x, B=2", "this string does not end on its line", "\"x, B=2"),
        ("# Vars: A=[x, B=2", NOT_CLOSED, "["),
        ("# Returns: A, errors", "every result already has a field `errors`", "errors"),
        ("# Requires: KEY", "this is nothing that a skill can require", "KEY"),
        ("# Triggers: daily", "`daily` is not a trigger", "daily"),
        ("# Output: agent", "`agent` needs to say where to", "agent"),
        ("# Output: slack: x", "`slack` is not a kind of output", "slack"),
    ]);
}

#[test]
fn advice_about_bash_is_for_scripts_only() {
    let remedy = |ops| Skill::parse(&in_target(ops)).problems.remove(0).remedy;
    assert!(remedy(r#"shell(command="${H:-x}", unsafe=true)"#).contains("$${"));
    assert!(remedy(r#"shell(command="${H:-x}")"#).contains("fallback"));
}

#[test]
fn independent_mistakes_are_all_reported() {
    let ops = "emit(\"a\")\nif ${A} = 1:\n    $set B\n    $ t\nforeach X in ${L}\n    ! x\n$set C = [";
    let skill = Skill::parse(&format!("# Type: x\n{}", in_target(ops)));
    let lines: Vec<_> = skill.problems.iter().map(|problem| skill.position(problem.span.start).line).collect();
    assert_eq!(lines, [1, 3, 4, 5, 7, 8, 9]);
}

#[test]
fn limits_are_named() {
    check_skills(&[(&"x".repeat(limits::SOURCE_BYTES + 1), "the source is over the limit of 4 MiB", "")]);
    let skill = Skill::parse(&in_target(&"?\n".repeat(2 * limits::PARSE_ERRORS)));
    assert_eq!(skill.problems.len(), limits::PARSE_ERRORS);
    assert!(skill.problems.last().unwrap().remedy.contains("too many errors"));
    let skill = Skill::parse(&format!("# Timeout: {}", "é".repeat(100_000)));
    assert!(skill.problems[0].message.len() < 1000);
}
