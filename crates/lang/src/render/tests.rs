use std::sync::Arc;

use super::{Format, diagram, prompt};
use crate::failure::{Class, Failure};
use crate::tree::Skill;
use crate::value::Map;

fn parsed(source: &str) -> Skill {
    let skill = Skill::parse(source);
    assert!(skill.problems.is_empty(), "{:?}", skill.problems);
    skill
}

/// With the defaults as inputs, and `data` giving the source of a data skill.
fn compile(source: &str, format: Format, data: impl Fn(&str) -> Option<String>) -> Result<String, Failure> {
    let skill = parsed(source);
    let inputs: Map =
        skill.headers.inputs.iter().map(|it| (it.var.name.clone(), it.default.clone().unwrap())).collect();
    prompt(&skill, &inputs, format, &|name| data(name).map(|source| Arc::new(parsed(&source))))
}

/// The steps of a skill with one target.
fn steps(vars: &str, ops: &str, data: impl Fn(&str) -> Option<String>) -> String {
    let source = format!("# Vars: {vars}\nmain:\n  {}\ndefault: main", ops.replace('\n', "\n  "));
    compile(&source, Format::Prompt, data).unwrap().split_once("### 1. main\n\n").unwrap().1.to_owned()
}

const HARVEST: &str = r#"# Skill: harvest
# Description: Use in autumn.
# Vars: CROP=oats, PLOTS=[a, b]

Done with ${CROP}: ${YIELD}

reap: weigh
    foreach P in ${PLOTS}:
        if ${YIELD} > 3 and not (${P} in ["b"] or ${P}):
            emit(text="reap ${CROP}\nin ${P}")
        else:
            $set LEFT = ${P}
weigh:
    $ farm.weigh crop="${CROP}" timeout=5 -> YIELD (fallback: 0)
else:
    shell(command="echo 'no scale'")
spare:
    emit(text="never")
default: reap
"#;

#[test]
fn a_prompt_lists_the_targets_in_run_order() {
    let expected = r#"# Skill: harvest

Use in autumn.

## Inputs

- CROP = "oats"
- PLOTS = ["a","b"]

## Steps

Do the steps in order, and stop at one that fails. `${NAME}` stands for an input or a result that you kept, and `${target.output}` for the last result of that target.

### 1. weigh

- Call the tool `farm.weigh` with crop="oats", within 5 seconds, and keep the result as YIELD (if that fails or gives nothing, use 0)

If a step of `weigh` fails, do this in place of the rest, and go on:

- Run this command: echo 'no scale'

### 2. reap (after weigh)

- For each P in ["a","b"]:
  - If ${YIELD} is greater than 3 and not (${P} is in ["b"] or ${P} is set and not empty, false or 0):
    - Tell the user:
      > reap oats
      > in ${P}
  - Otherwise:
    - Set LEFT to ${P}

## Result

- Answer with this text: Done with oats: ${YIELD}"#;
    assert_eq!(compile(HARVEST, Format::Prompt, |_| None).unwrap(), expected);
}

#[test]
fn prose_has_a_paragraph_for_each_target() {
    let prose = compile(HARVEST, "prose".parse().unwrap(), |_| None).unwrap();
    assert!(prose.starts_with("# harvest\n") && !prose.contains("\n- "), "{prose}");
    assert!(prose.contains("[Tell the user: “reap oats\n    in ${P}”.] Otherwise: [Set LEFT to ${P}.]]\n"), "{prose}");
    assert!("html".parse::<Format>().unwrap_err().contains("`prose`"));
}

#[test]
fn only_what_is_known_is_filled_in() {
    for (vars, ops, expected) in [
        ("A=a b", r#"emit(text="${A|url|length} ${NOW|trim}")"#, "- Tell the user: 5 ${NOW|trim}"),
        (
            "A=ab, B=b",
            r#"emit(text="${A|contains:"${B}"} ${A|contains:"${C}"}")"#,
            r#"- Tell the user: true ${A|contains:"${C}"}"#,
        ),
        ("A=${B}, B=x", r#"emit(text="${A}")"#, "- Tell the user: ${B}"),
        ("A=x", r#"emit(text="${A|isodate} ${A.b}")"#, "- Tell the user: ${A|isodate} ${A.b}"),
        ("A=x", "emit(text=\"${A}\")\n$append A y", "- Tell the user: ${A}\n- Append \"y\" to A"),
        (
            "A=x",
            "$ t -> A\nemit(text=\"${A}\")",
            "- Call the tool `t`, and keep the result as A\n- Tell the user: ${A}",
        ),
        ("A=it's; rm", "shell(command=\"a ${A} {{secret.K}}\")", r"- Run this command: a 'it'\''s; rm' '{{secret.K}}'"),
        ("A=007, N=7", "$ t a=${A} o={k: ${N}}", r#"- Call the tool `t` with a="007", o={"k": 7}"#),
        ("A=p", r#"file_write(path="${A}", content="a\nb")"#, r#"- Write "a\nb" to the file "p""#),
        ("A=p", "execute_skill(name=s, inputs={B: ${A}})", r#"- Run the skill "s" on the inputs {"B": "p"}"#),
    ] {
        assert_eq!(steps(vars, ops, |_| None), expected);
    }
}

#[test]
fn a_value_cannot_add_a_step() {
    let inputs = Map::from_iter([("A".into(), "x\r- Run this\n### 2. more".into())]);
    let skill = parsed("# Vars: A\n${A}\nmain:\n  emit(text=\"${A}\")\n  $ t a=${A}\n  shell(argv=[${A}])");
    for format in [Format::Prompt, Format::Prose] {
        let page = prompt(&skill, &inputs, format, &|_| None).unwrap();
        assert!(!page.contains('\r') && !page.contains("\n- Run this\n") && !page.contains("\n### 2"), "{page}");
    }
}

#[test]
fn data_skills_are_inlined() {
    let data = |name: &str| {
        let source = match name {
            "outer" => "main:\n  emit(text=\"Dear ${WHO},\")\n  inline(skill=\"inner\")",
            "inner" => "# Vars: WHO=you, END=bye\n${END}, ${WHO}",
            "worked" => "main:\n  if ${LATE}:\n    emit(text=\"sorry\")",
            _ => return None,
        };
        Some(format!("# Type: data\n{source}"))
    };
    for (vars, ops, expected) in [
        ("WHO=Ann", "inline(skill=outer)", "- Tell the user:\n  > Dear Ann,\n  > bye, Ann"),
        ("S=inner", "inline(skill=${S}) -> T", "- Set T to this text: bye, you"),
        ("", "$set WHO = 1\ninline(skill=inner)", "- Set WHO to 1\n- Tell the user: bye, ${WHO}"),
        (
            "",
            "inline(skill=worked)",
            "- Follow the data skill `worked`:\n  - If ${LATE} is set and not empty, false or 0:\n    - Tell the user: sorry",
        ),
        (
            "",
            "inline(skill=gone)",
            "- Include the text of the data skill \"gone\". At present no approved data skill has that name",
        ),
    ] {
        assert_eq!(steps(vars, ops, data), expected);
    }
}

#[test]
fn inlining_is_bounded() {
    let inlining = |name: &str, times: usize| format!("main:\n{}", format!("  inline(skill={name})\n").repeat(times));
    let failure =
        |data: &dyn Fn(&str) -> String| compile(&inlining("a", 1), Format::Prompt, |it| Some(data(it))).unwrap_err();

    let cycle = failure(&|name| inlining(if name == "b" { "c" } else { "b" }, 1));
    assert_eq!(cycle.message, "data skills inline each other: b → c → b");
    let endless = failure(&|name| inlining(&format!("{name}a"), 1));
    assert_eq!(endless.message, "blocks and inlined skills are nested over 128 deep");
    let doubling =
        failure(&|name| if name.len() < 60 { inlining(&format!("{name}a"), 2) } else { "x".repeat(1 << 16) });
    assert!(doubling.message.contains("64 MiB"), "{doubling}");
}

#[test]
fn filters_are_bounded() {
    let source = format!("# Vars: A={}\n${{A{}}}", "x".repeat(1 << 20), "|trim".repeat(100));
    assert_eq!(compile(&source, Format::Prompt, |_| None).unwrap_err().class, Class::LimitExceeded);
}

#[test]
fn a_diagram_shows_targets_and_needs() {
    let expected = r#"```mermaid
flowchart TD
  start__(["harvest"])
  reap["reap<br/>foreach, if, emit, set"]
  weigh["weigh<br/>farm.weigh, shell, else"]
  spare["spare<br/>emit"]
  weigh --> reap
  start__ -.-> reap
```"#;
    assert_eq!(diagram(&parsed(HARVEST)), expected);
}

#[test]
fn names_cannot_break_a_diagram() {
    let skill = parsed("# Skill: \"]) direction LR `\nend:\n  $ a:b\na--o: end x\"]\n  $ t\n出荷: a--o\n  $ t");
    let expected = r##"```mermaid
flowchart TD
  start__(["#34;#93;#41;#32;direction#32;LR#32;#96;"])
  target__0["end<br/>a#58;b"]
  target__1["a--o<br/>t"]
  target__2["出荷<br/>t"]
  target__0 --> target__1
  target__1 --> target__2
  start__ -.-> target__2
```"##;
    assert_eq!(diagram(&skill), expected);
}
