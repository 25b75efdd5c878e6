use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{SAMPLE, in_target, problems};
use crate::limits;
use crate::render::{Format, diagram, prompt};
use crate::span::Span;
use crate::tree::{Part, Skill};

const FRAGMENTS: &[&str] = &[
    "\"",
    "'",
    "\"\"\"",
    "\\",
    "${",
    "$(",
    "$$(",
    "{{secret.",
    "}",
    "{",
    ")",
    "(",
    "[",
    "]",
    "|",
    ":",
    ",",
    "=",
    "->",
    "#",
    "<",
    ">",
    ".",
    "\n",
    "\r",
    "\t",
    " ",
    "    ",
    "\u{a0}",
    "\u{3000}",
    "\u{2028}",
    "\u{feff}",
    "\0",
    "é",
    "İ",
    "🌍",
    "→",
    "\nelse:\n",
    "\n# Vars: ",
    "\n```skill\n",
    "\n```\n",
    "\n    if ",
    "\n    $append A <",
    "(fallback: ",
    "\\ud83c",
];

fn spans(skill: &Skill) -> Vec<Span> {
    let headers = &skill.headers;
    let mut spans: Vec<_> = skill.problems.iter().map(|problem| problem.span).collect();
    spans.extend(headers.lines.iter().flat_map(|line| [line.span, line.key.span, line.value]));
    spans.extend(headers.inputs.iter().flat_map(|input| [input.span, input.var.span]));
    spans.extend(headers.triggers.iter().map(|trigger| trigger.name.span));
    spans.extend(headers.outputs.iter().map(|output| output.span));
    spans.extend(skill.targets.iter().flat_map(|target| [target.span, target.name.span]));
    skill.each_op(&mut |_, op| spans.extend(op.binds().map(|var| var.span).into_iter().chain([op.span])));
    skill.each_template(&mut |template| {
        spans.push(template.span);
        template.each_part(&mut |part| match part {
            Part::Ref(reference) => spans.extend([reference.span, reference.var.span]),
            Part::Secret(name) => spans.push(name.span),
            Part::Text(_) => {}
        });
    });
    spans
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_mutated_source_gives_a_tree_with_true_spans(
        edits in prop::collection::vec((any::<Index>(), 0..12_usize, select(FRAGMENTS)), 1..12),
        end in prop::option::weighted(0.2, any::<Index>()),
    ) {
        let mut letters: Vec<char> = SAMPLE.chars().collect();
        for (place, removed, fragment) in edits {
            let start = place.index(letters.len());
            letters.splice(start..letters.len().min(start + removed.saturating_sub(4)), fragment.chars());
        }
        letters.truncate(end.map_or(letters.len(), |end| end.index(letters.len())));
        let skill = Skill::parse(&String::from_iter(letters));
        for span in spans(&skill) {
            prop_assert!(skill.text.get(span.range()).is_some(), "{span:?} in {}", skill.text);
        }
        prop_assert!(prompt(&skill, &<_>::default(), Format::Prompt, &|_| None).is_ok() || !skill.problems.is_empty());
        prop_assert_eq!(diagram(&skill).matches("```").count(), 2);
    }
}

/// A parser that went back over these would not finish. Each is a start, a piece to repeat, and an end.
#[test]
fn long_input_is_read_in_linear_time() {
    let cases = [
        ("", "$(a|f:", "", false),
        ("", "${ a|f:\"", "", false),
        ("", "$(a.b", "", true),
        ("", "{{ ", "", true),
        ("", "a: b\n", "default: a", false),
        ("", "# Tags: t§\n", "", true),
        ("", "# Returns: v§\n# Vars: v§\n", "", true),
        ("# Vars: A=", "1,", "", true),
        ("# Vars: A=x", ", y", "", true),
        ("# Vars: ", "v§=\"x,", "", false),
        ("# Vars: ", "v§={a:\"x},", "", false),
        ("a:\n  ! ", "\"\"\" ", "", false),
        ("a:\n  ! ", "\\\"\"\" ", "", false),
        ("a:\n  emit(text=", "\"", ")", true),
        ("a:\n  $ a.b", " k§=1", "", true),
        ("a:\n  shell(unsafe=true, command=\"", "$(a|f:$(b ", "\")", true),
        ("a:\n", "  $ json_parse {a:1, b:\n", "", true),
        ("a:\n", "  $set A = {a:1, b:\n", "", false),
        ("a:\n  if ${A}", " or ${A}", ":\n    $ t", true),
    ];
    for (start, piece, end, is_sound) in cases {
        let middle: String = (0..30_000).map(|count| piece.replace('§', &count.to_string())).collect();
        let skill = Skill::parse(&format!("{start}{middle}{end}"));
        assert_eq!(skill.problems.is_empty(), is_sound, "{piece}: {:?}", problems(&skill).first().map(|it| it.0));
    }
}

#[test]
fn deep_nesting_is_refused_within_a_small_stack() {
    let blocks = |opener: &str, depth: usize, last: &str| {
        (0..depth).map(|level| format!("{}{opener}\n", " ".repeat(level))).collect::<String>()
            + &" ".repeat(depth)
            + last
    };
    let run = move || {
        for ops in [
            format!("$set A = {}", "[".repeat(10_000)),
            format!("$set A = {}", "{a:".repeat(10_000)),
            format!("$set A = {}", "${A|f:\"".repeat(10_000)),
            format!("if {}${{A}}:\n  $ t", "(".repeat(10_000)),
            format!("if {}${{A}}:\n  $ t", "not ".repeat(10_000)),
            blocks("if ${A}:", 1000, "$ t"),
            blocks("foreach X in ${A}:", 1000, "$ t"),
        ] {
            let skill = Skill::parse(&in_target(&ops));
            let messages: Vec<_> = problems(&skill).into_iter().map(|(message, _)| message).collect();
            assert_eq!(messages, ["this is nested over 64 deep"], "{}", &ops[..30]);
        }
        assert!(!Skill::parse(&in_target(&blocks("loop:", 1000, "$ t"))).problems.is_empty());
        assert_eq!(problems(&Skill::parse(&in_target(&blocks("if ${A}:", limits::SOURCE_NESTING, "$ t")))), []);
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}
