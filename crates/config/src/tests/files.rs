use super::*;

#[test]
fn dotenv_values_arrive_unchanged() {
    let lines = [
        ("pa$$word", "pa$$word"),
        ("${HOME}", "${HOME}"),
        ("a#b # c", "a#b # c"),
        ("  two words  ", "two words"),
        ("' padded '", " padded "),
        (r#""a\nb 'c'""#, r"a\nb 'c'"),
        ("a=b==", "a=b=="),
        ("\"", "\""),
        ("密码", "密码"),
    ];
    for (written, expected) in lines {
        let home = Home::new().file(".env", format!("# note\n\nexport SKILLSCRIPT_SECRET_A ={written}\n"));
        assert_eq!(exposed(&home.load().settings.secrets), [("A", expected)]);
    }
}

#[test]
fn dotenv_mistakes_name_their_line() {
    let text = "A=1\nhunter2\nA=2\nSKILLSCRIPT_SHELL_ALLOWLIST=git # mine\nSKILLSCRIPT_HOME=/elsewhere\n";
    assert_eq!(
        Home::new().file(".env", text).problems(),
        [
            ".env:2: expected `NAME=value` on one line, with a name of letters, digits and `_`",
            ".env:3: `A` is already set on line 1; set it once, with commas in a list",
            ".env:4: `SKILLSCRIPT_SHELL_ALLOWLIST` is followed by a comment; put comments on their own line",
            ".env:5: `SKILLSCRIPT_HOME` cannot be changed from .env; set it in the environment",
        ]
    );
}

#[test]
fn a_bom_crlf_and_trailing_spaces_change_nothing() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', " \t\r\n"));
    let config = Home::new()
        .file(".env", saved("SKILLSCRIPT_SECRET_A='x y'\nSKILLSCRIPT_PORT=81\n"))
        .file(CONFIG, saved("{\n\"maxRecursionDepth\": 4\n}\n"))
        .file(CONNECTORS, saved("{\"substrate\":\n{\"skill_store\": \"sqlite\"\n}}\n"))
        .load();
    assert_eq!(exposed(&config.settings.secrets), [("A", "x y")]);
    assert_eq!((config.settings.port, config.settings.max_recursion_depth), (81, 4));
    assert_ne!(config.wiring.skill_store, crate::SkillStoreKind::Filesystem);
}

#[test]
fn broken_json_is_reported_with_its_position() {
    for (text, expected) in [
        ("{\n  \"mode\": \"serve\",\n}", "3:1: invalid JSON: trailing comma"),
        ("[]", "1: the file must be a JSON object"),
        ("{\"mode\": \"serve\",\n\"mode\": \"serve\"}", "2: `mode` is given twice"),
        (
            r#"{"traceDir": "${HOMES}/t"}"#,
            "1: `traceDir` uses `${HOMES}`, which has no value in the environment or .env; did you mean `HOME`?",
        ),
    ] {
        assert_eq!(Home::new().file(CONFIG, text).problems(), [format!("{CONFIG}:{expected}")]);
    }
}

#[test]
fn unreadable_files_are_refused() {
    let home = Home::new().file(".env", b"\xff\xfeA\0").file(CONFIG, " ".repeat((1 << 20) + 1));
    assert_eq!(
        home.problems(),
        [
            ".env: cannot read the file: stream did not contain valid UTF-8",
            "skillscript.config.json: the file is larger than the limit of 1 MiB",
        ]
    );
}

#[test]
fn a_file_named_by_a_flag_must_exist_and_is_the_one_read() {
    let mut home = Home::new().file(CONFIG, "broken").file(CONNECTORS, "broken");
    home.flags.config_file = Some(home.path("a.json"));
    home.flags.connectors_file = Some(home.path("b.json"));
    let missing = |name| format!("{name}: cannot read the file: No such file or directory (os error 2)");
    assert_eq!(home.problems(), ["a.json", "b.json"].map(missing));

    let home = home.file("a.json", r#"{"connectorsConfigPath": "connectors.json"}"#).file("b.json", "{}");
    assert_eq!(home.load().settings.connectors_file, home.path("b.json"));
}

#[test]
fn a_relative_path_that_only_the_working_directory_has_is_refused() {
    let home = Home::new().file(CONFIG, r#"{"skillsDir": "src"}"#);
    assert!(
        home.problems()[0].contains("`skillsDir` is relative to the home, but exists only in the working directory")
    );
    std::fs::create_dir(home.path("src")).unwrap();
    assert_eq!(home.load().settings.skills_dir, home.path("src"));
}
