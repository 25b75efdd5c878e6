use super::installation::STORED;
use super::{Fake, expect, expect_ops, findings, only_remedy, source};
use crate::lint::check;
use crate::tree::Skill;

fn rules_found(ops: &str, installation: &Fake) -> Vec<&'static str> {
    check(&Skill::parse(&source("", ops)), installation).iter().map(|it| it.rule).collect()
}

#[test]
fn secrets_stand_only_in_commands_and_connector_arguments() {
    let misplaced = |headers: &str, ops: &str| {
        let skill = source(&format!("# Requires: secret.K\n# Vars: A\n{headers}"), ops).replace('@', "{{secret.K}}");
        let found = findings(&skill);
        assert!(found.iter().all(|it| it.rule == "secret-use-only" || !it.blocks_storing()), "{found:#?}");
        found.iter().filter(|it| it.rule == "secret-use-only").count()
    };
    for ops in [
        r#"shell(command="echo @ key=@")"#,
        r#"shell(argv=["echo", "@"])"#,
        r#"shell(command="@", unsafe=true)"#,
        r#"$ depot.stock headers={"a": ["@"]}"#,
    ] {
        assert_eq!(misplaced("", ops), 0, "{ops}");
    }
    for ops in [
        r#"shell(command="@ x")"#,
        r#"shell(argv=["/bin/@"])"#,
        r#"shell(command="echo ${A|fallback:"@"}")"#,
        r#"shell(command="echo") -> R (fallback: "@")"#,
        r#"$ depot.stock timeout="@""#,
        r#"$ llm prompt="@""#,
        r#"$ data_write content="@""#,
        r#"$ json_parse "@" -> R"#,
        r#"execute_skill(name="greet", inputs={"WHO": "@"})"#,
        r#"file_write(path="/a", content="@")"#,
        r#"notify(agent="a", message="@")"#,
        r#"$set B = "@""#,
        "if ${A} == \"@\":\n    $set B = 1",
    ] {
        assert_eq!(misplaced("", ops), 1, "{ops}");
    }
    for outside in ["# Output: file: /@", "# Vars: B=@", "The key is @."] {
        assert_eq!(misplaced(outside, "$set C = 1"), 1, "{outside}");
    }
}

#[test]
fn credentials_are_found_by_name_or_shape_and_never_quoted() {
    for ops in [
        r#"$ depot.stock headers={"Authorization": "plum"}"#,
        r#"$set DB_PASSWORD = "plum""#,
        r#"shell(command="echo https://example.org/?api_key=plum")"#,
        r#"emit(text="use sk-plum0123456789abcdefghij")"#,
    ] {
        let found = findings(&source("", ops));
        assert_eq!(found.iter().map(|it| it.rule).collect::<Vec<_>>(), ["credential-in-args"], "{ops}");
        assert!(!found[0].message.contains("plum"));
    }
    let harmless =
        r#"$ depot.stock token="${T}" maxTokens=5 auth=true url="/?token=${T}" a="task-0123456789abcdefghij""#;
    expect_ops("# Vars: T, PAGE_TOKEN=\"\"", harmless, &[]);
}

#[test]
fn a_bare_tool_goes_to_the_primary_connector() {
    assert_eq!(only_remedy(&source("", "$ stock")), "Write `$ depot.stock`.");
    let mut installation = Fake::new();
    installation.connectors[0].name = "primary".to_owned();
    assert_eq!(rules_found("$ stock\n$ count", &installation), ["missing-required-connector-arg"]);
}

#[test]
fn arguments_are_checked_only_against_a_known_schema() {
    expect_ops("", "$ mail.send", &[("disallowed-tool", "send")]);
    let mut installation = Fake::new();
    installation.connectors[0].tools = None;
    assert_eq!(rules_found("$ depot.count size=1", &installation), ["unverified-qualified-tool"]);
}

#[test]
fn the_gate_decides_which_tools_mutate() {
    let mut installation = Fake::new();
    installation.mutating = Some(true);
    assert_eq!(rules_found("$ depot.stock", &installation), ["unconfirmed-mutation"]);
    installation.mutating = Some(false);
    assert!(rules_found("$ depot.delete_row", &installation).is_empty());

    let write = r#"file_write(path="/a", content="b", approved="")"#;
    let ops = format!("foreach X in [a]:\n    {write}");
    let expected = [("unconfirmed-mutation", "file: /b"), ("unconfirmed-mutation", write)];
    expect_ops("# Output: file: /b", &ops, &expected);
    expect_ops("# Output: file: /b\n# Autonomous: true", &ops, &[]);
}

#[test]
fn commands_are_marked_at_the_word_in_question() {
    expect_ops("", r#"shell(command="uname -s")"#, &[("shell-binary-not-allowed", "uname")]);
    expect_ops("", r#"shell(argv=["uname", "-s"])"#, &[("shell-binary-not-allowed", "uname")]);
    let quoted = r#"shell(command="echo '${V}' \"${V}\" ${V|shell} -x=${V} 'a ${V}'")"#;
    expect_ops("# Vars: V=a b", quoted, &[]);
    let script = r#"shell(command="echo $(date) $$(UP) $(DOWN)", unsafe=true)"#;
    let skill = source("", script);
    let ambiguous = findings(&skill).into_iter().filter(|it| it.rule == "unsafe-shell-ambiguous-subst");
    assert_eq!(ambiguous.map(|it| it.span.of(&skill)).collect::<Vec<_>>(), ["$(DOWN)"]);
}

#[test]
fn a_child_is_checked_as_far_as_the_source_tells() {
    let misspelt = [("missing-skill-input", "\"greet\""), ("unknown-skill-input", "who")];
    expect_ops("", r#"execute_skill(name="greet", who="Ada")"#, &misspelt);
    expect_ops("# Vars: V", r#"execute_skill(name="greet", inputs=${V})"#, &[]);
    expect_ops("# Vars: V", r#"execute_skill(name="greet", inputs={"${V}": "Ada"})"#, &[]);
    expect_ops("# Vars: V", "execute_skill(name=\"${V}\") -> R\nemit(text=\"${R.ANY}\")", &[]);
    let reads = "execute_skill(name=\"greet\", WHO=\"Ada\") -> R\n$set A = \"${R.errors} ${R.final_vars.WHO}\"";
    expect_ops("", reads, &[("unexported-final-var-access", "${R.final_vars.WHO}")]);
    expect(STORED[0].1, &[]);
}

#[test]
fn the_store_is_read_once_a_child_and_listed_only_for_a_suggestion() {
    let installation = Fake::new();
    assert!(rules_found(&"inline(skill=\"house-style\")\n".repeat(50), &installation).is_empty());
    assert_eq!(installation.store_reads.replace(0), 1);
    assert_eq!(rules_found(&"inline(skill=\"absent\")\n".repeat(50), &installation).len(), 50);
    assert_eq!(installation.store_reads.get(), 2);
}
