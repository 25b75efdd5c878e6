use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{format, meaning};
use crate::tree::Skill;

#[test]
fn layout_is_made_uniform_and_the_rest_is_kept() {
    let source = [
        "",
        "#skill:  demo ",
        "#a  note:  kept",
        "",
        "",
        "Body  ${A}",
        "",
        "",
        "  goes on",
        "main :  load   # the goal",
        "  # why",
        "  $set  A=a  b",
        r#"  if ${A}=="x  y"  and not(${A}) :"#,
        r#"     http ( url = "https://a.test/" ,json={ a:[1,2] } )->R( retry:2 )(fallback:"")   # aligned"#,
        r#"     emit(text=""""#,
        "       two  ",
        "         lines",
        r#"     """)"#,
        "load:",
        r#"        $ a.b:c   x=1   y="2""#,
        "          -> B",
        "default:main",
    ];
    let expected = [
        "# Skill: demo",
        "#a  note:  kept",
        "",
        "Body  ${A}",
        "",
        "",
        "  goes on",
        "main: load   # the goal",
        "    # why",
        "    $set A = a  b",
        r#"    if ${A} == "x  y" and not (${A}):"#,
        r#"        http(url="https://a.test/", json={a: [1, 2]}) -> R (retry: 2) (fallback: "")   # aligned"#,
        r#"        emit(text=""""#,
        "          two  ",
        "            lines",
        r#"        """)"#,
        "load:",
        r#"    $ a.b:c x=1 y="2""#,
        "      -> B",
        "default: main",
        "",
    ];
    assert_eq!(format(&source.join("\r\n")).unwrap(), expected.join("\n"));
}

#[test]
fn a_page_around_the_skill_and_a_broken_skill_are_left_alone() {
    let page = |ops: &str| format!("# Title  \n\n\n```skill\nmain:\n{ops}\ndefault: main\n```\n  after  ");
    assert_eq!(format(&page(" emit( text=a )")).unwrap(), page("    emit(text=a)"));
    assert!(format("main:\n    emit(\n").unwrap_err().starts_with("line 2: "));
}

/// `~` is a place for any spaces, `^` a new line in the same op, and a line that ends in `:` opens a block.
const LINES: &[&str] = &[
    r#"emit~(~text~=~"a  #b"~)~"#,
    "emit(text=bare  words)~# note",
    "$set~ A~=~x  y # z",
    "$set A~=~${A}~ scope=skill-local ~# note",
    r#"$set A = [~1~,~"é"~,^  {~k~:~${A|join:",  "}~}~,^]"#,
    "$append A~ <${A}>",
    "$append~ A~ 'x'~",
    r#"$~ a.b-c~ x-y=1~ z="2"^  w=[a,b]~->~R~(~fallback:~""~)"#,
    r#"$ json_parse {"a":~1,^   "b": 2^}~-> R"#,
    r#"shell(~command="a  'b c'"~,~unsafe="false",~approved~=~"""r^  s"""~)~(~retry:~2~)"#,
    r#"emit(text="""  ^    a  ^^      # b^  """~)"#,
    r#"emit(text="""first^ ^ second""")"#,
    "# note  ",
    "",
    r#"if ~${A}~==~"x"~ or ~not ~(~${A|length}~>=~-1~)~:"#,
    r#"if ${A} in [a,^    b]~:"#,
    "parallel ~foreach ~X ~in ~${A} ~limit=2~:",
];

fn source(lines: Vec<(&str, usize, Vec<usize>)>, step: usize) -> String {
    let (mut text, mut level) = ("#vars:  A \n\n\nBody ${A}\n\nmain:\n".to_owned(), 1);
    for (line, closes, gaps) in lines {
        let (margin, mut gaps) = (" ".repeat(level * step), gaps.into_iter().cycle());
        let spaced: String =
            line.split('~').flat_map(|part| [part.to_owned(), " ".repeat(gaps.next().unwrap())]).collect();
        text += &format!("{margin}{}\n", spaced.replace('^', &format!("\n{margin}")));
        if line.ends_with(':') {
            level += 1;
            text += &format!("{}emit(text=in)\n", " ".repeat(level * step));
        }
        level = level.saturating_sub(closes / 2).max(1);
    }
    text + &" ".repeat(step) + "emit(text=end)\ndefault: main"
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn formatting_keeps_meaning_and_comments_and_is_idempotent(
        lines in prop::collection::vec((select(LINES), 0..4_usize, prop::collection::vec(0..3_usize, 5)), 0..12),
        step in 1..9_usize,
    ) {
        let source = source(lines, step);
        prop_assume!(Skill::parse(&source).problems.is_empty());
        let formatted = format(&source).map_err(|cause| TestCaseError::fail(format!("{cause}:\n{source}")))?;
        prop_assert_eq!(meaning(&formatted), meaning(&source));
        prop_assert_eq!(formatted.matches("# note").count(), source.matches("# note").count());
        let ink = |text: &str| text.split_whitespace().collect::<String>().to_lowercase();
        prop_assert_eq!(ink(&formatted), ink(&source));
        prop_assert_eq!(format(&formatted), Ok(formatted.clone()));
    }
}

#[test]
fn meaning_tells_values_and_structure_apart() {
    let with = |ops: &str| meaning(&format!("main:\n    if ${{NOW}}:\n        emit(text=\"a\")\n{ops}\ndefault: main"));
    assert_eq!(with("    emit(text=\"b c\")"), with("    emit( text=\"b c\" )"));
    assert_ne!(with("    emit(text=\"b c\")"), with("    emit(text=\"b  c\")"));
    assert_ne!(with("    emit(text=\"b c\")"), with("        emit(text=\"b c\")"));
}
