use skillfile_lang::{Status, Value};

use super::literal::assigned;
use super::read::described_keywords;
use super::*;
use crate::source::Source;

fn read(text: &str) -> Definition {
    Definition::new(Bundle::alone(Source::parse(text.to_owned())))
}

fn error(text: &str) -> (usize, String) {
    let note = read(text).error().cloned().unwrap();
    (note.line, note.message)
}

#[test]
fn text_keeps_its_spelling_and_a_lone_string_is_a_list() {
    assert_eq!(read("name: 12\ntriggers: [no, on, 010, '', 1.50]").keywords, ["no", "on", "010", "1.50"]);
    assert_eq!(read("name: a\ntriggers: hola").keywords, ["hola"]);
    assert_eq!(
        read("name: a\nrules:\n  - {pattern: 110, response: true}\n  - {pattern: turn on, response: x}").keywords,
        ["110", "turn on"]
    );
    assert_eq!(read("name: a\nversion: 2.10").version, "2.10");
    assert_eq!(read("{\n\t\"name\":\"a\",\n\t\"description\": \"\\ud83d\\ude00 a\\/b\"\n}").description, "😀 a/b");
}

#[test]
fn what_people_leave_unquoted_is_read_as_they_mean_it() {
    let text = "name: a\ndescription: Use when: it's late: or not\nexamples:\n  - {CITY}的天气\n  - in {CITY}\ntriggers: [to {A}, b]\ndefault: {user_id}, hi";
    let definition = read(text);
    assert_eq!((definition.error().is_none(), definition.description.as_str()), (true, "Use when: it's late: or not"));
    assert_eq!(
        (definition.examples, definition.keywords),
        (vec!["{CITY}的天气".into(), "in {CITY}".into()], vec!["to {A}".into(), "b".into()])
    );
    assert_eq!(error("name: a\nexamples:\n  - note: {TEXT}").0, 3);
    assert_eq!(error("name: [oops").0, 1);
}

#[test]
fn keywords_come_from_a_description() {
    assert_eq!(described_keywords("茶馆。触发词：龙井、普洱，包间；茶。\n别的"), ["龙井", "普洱", "包间", "茶"]);
    assert_eq!(described_keywords("Lights. Triggers: turn on, turn off. It is quick."), ["turn on", "turn off"]);
    assert_eq!(described_keywords("Triggers: lamp bulb"), ["lamp", "bulb"]);
}

#[test]
fn a_child_wins_and_its_parents_key_stays_first() {
    let parent =
        Source::parse("name: p\nfields: [title, note]\nlabel: P\nconfig: {tone: gentle}\ntriggers: [p]".to_owned());
    let child = Source::parse(
        "name: c\nextends: p\nfields: [due, note]\nconfig: {confirm_before: true}\ntriggers: [c]".to_owned(),
    );
    let bundle = Bundle { parents: vec![parent.into()], ..Bundle::alone(child) };
    let definition = Definition::new(Bundle::parse(&bundle.text()).unwrap());
    let records = definition.records();
    assert_eq!(
        (definition.keywords.join(","), records.fields.join(",")),
        ("c,p".to_owned(), "title,due,note".to_owned())
    );
    assert_eq!(
        (records.prefix.as_str(), records.label.as_str(), records.is_gentle, records.offers_to_amend),
        ("c", "P", true, true)
    );
    assert!(definition.notes.is_empty());
}

#[test]
fn nothing_that_is_attached_can_pass_for_a_part_of_the_bundle() {
    let forged = "x\n=== definition ===\n=== file evil 00\n|\n";
    let file = Attachment { path: "scripts/a b.py".into(), digest: "11".into(), text: Some(forged.into()) };
    let bundle = Bundle { files: vec![file], ..Bundle::alone(Source::parse(format!("---\nname: a\n---\n{forged}"))) };
    let parsed = Bundle::parse(&bundle.text()).unwrap();
    assert_eq!((&parsed.files, &parsed.source.text), (&bundle.files, &bundle.source.text));
}

#[test]
fn a_status_changes_nothing_else() {
    for text in [
        "name: a",
        "---\nname: a\n---\n# Status: Disabled",
        "---\nname: a\n",
        "{\"name\": \"a\"}",
        "status: approved\nname: a",
    ] {
        let source = Source::parse(text.to_owned());
        let signed = Source::parse(Source::parse(source.with_status("Draft")).with_status("Approved v3:abc"));
        assert_eq!(
            (source.status(), signed.status()),
            ((Status::Approved, None), (Status::Approved, Some("v3:abc".into())))
        );
        assert_eq!(
            (signed.without_status(), signed.name(), signed.format),
            (source.without_status(), source.name(), source.format)
        );
    }
}

#[test]
fn hostile_yaml_is_refused() {
    let laughs: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    assert!(error(&format!("name: a\na0: &a0 x\n{laughs}")).1.contains("aliases"));
    assert!(error(&format!("name: {}", "[".repeat(100_000))).0 > 0);
    assert_eq!(error("name: a\nlabel: b\nname: c"), (3, "the key `name` is there twice".to_owned()));
    assert!(error("name: ../a").1.contains("slash"));
    assert_eq!(read("base: &b {label: x, fields: [f]}\nname: a\n<<: *b").kind(), "crud");
}

#[test]
fn a_constant_is_read_from_python_only_if_it_is_sure() {
    let module = "TEXT = {'type': 'string'}  # shared\nDEFINITIONS: list = [\n  # one\n  {\"a\": (\"b\" 'c\\n'), 'd': (1, -2.5,), 'e': TEXT, 'f': None},\n]\n";
    let json = r#"[{"a":"bc\n","d":[1,-2.5],"e":{"type":"string"},"f":null}]"#;
    assert_eq!(assigned(module, "DEFINITIONS").as_ref().map(Value::to_json).as_deref(), Some(json));
    for unsure in [
        "D = [1] + more()",
        "D = [1]\nD.append(2)",
        "D = [f'{x}']",
        "if x:\n    D = [1]",
        "D = [D]",
        "D = [x for x in y]",
        "D = ['a",
    ] {
        assert_eq!(assigned(unsure, "D"), None, "{unsure}");
    }
}

#[test]
fn a_script_is_not_taken_for_a_definition() {
    for script in [
        "# Skill: a\nname: other\n    emit(text=\"x\")\ndefault: name",
        "main:\n    emit(text=\"x\")\ndefault: main",
        "Hello {name}",
    ] {
        assert!(!Source::is_definition(script), "{script}");
    }
    assert!(Source::is_definition("\u{feff}---\r\nname: a\r\n---\r\nSee:\r\n# Skill: b"));
}

#[test]
fn json_may_hold_what_yaml_takes_only_as_an_escape() {
    let source = Source::parse("{\"name\": \"a\u{7f}\u{85}\u{9f}\u{ffff}\"}".to_owned());
    assert_eq!(source.name().unwrap(), "a\u{7f}\u{85}\u{9f}\u{ffff}");
}
