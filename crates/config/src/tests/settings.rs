use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;

use super::*;

#[test]
fn defaults_deny_everything_and_need_no_home() {
    let user = TempDir::new().unwrap();
    let env = [("HOME".to_owned(), user.path().to_str().unwrap().to_owned())];
    let Config { settings, wiring } = Config::load_with(&Overrides::default(), env).unwrap();
    assert_eq!(settings.skills_dir, user.path().join(".skillscript/skills"));
    assert_eq!(settings.approval_key_file, user.path().join(".config/skillscript/approval.key"));
    assert_eq!((settings.host.as_str(), settings.port), ("127.0.0.1", 7878));
    assert_eq!((settings.op_timeout.as_secs(), settings.max_deadline, settings.max_recursion_depth), (300, None, 10));
    assert!(settings.force_always_draft && !settings.unsafe_shell && !settings.secured_mode && !settings.event_ingress);
    assert!(settings.shell_allowlist.is_empty() && settings.fs_allowlist.is_empty());
    assert!(wiring.model.is_none() && wiring.connectors.is_empty());
    assert!(!settings.home.exists());
}

#[test]
fn every_variable_takes_effect() {
    let variables = [
        ("HOST", "[::1]"),
        ("PORT", "9000"),
        ("SHELL_ALLOWLIST", " git, jq ,,"),
        ("ENABLE_UNSAFE_SHELL", "true"),
        ("FS_ALLOWLIST", "/srv/a/,~/b,c"),
        ("SECURED_MODE", "true"),
        ("FORCE_ALWAYS_DRAFT", "false"),
        ("APPROVAL_KEY_FILE", "~/k"),
        ("APPROVAL_PUBLIC_KEY_FILE", "/p"),
        ("APPROVAL_PASSCODE", "one"),
        ("DASHBOARD_AUTH_TOKEN", "two"),
        ("EVENT_INGRESS_ENABLED", "true"),
        ("EVENT_INGRESS_AUTH_TOKEN", "three"),
        ("MCP_CALLER_IDENTITY_HEADER", "X-Agent"),
        ("ALLOWED_HOSTS", "Skills.Example.com,10.0.0.7"),
        ("POLL_INTERVAL_SECONDS", "0.5"),
        ("ABSOLUTE_TIMEOUT_MS", "1500"),
        ("MAX_DEADLINE_SECONDS", "60"),
        ("MAX_RECURSION_DEPTH", "3"),
        ("SUPERVISOR_SKILL", "page"),
        ("SUPERVISOR_AGENT", "ops"),
        ("SECRET_DOOR", " spaced "),
    ];
    let home =
        variables.iter().fold(Home::new(), |home, (name, value)| home.var(&format!("SKILLSCRIPT_{name}"), value));
    let s = home.load().settings;
    assert_eq!((s.host.as_str(), s.port), ("::1", 9000));
    assert_eq!(s.shell_allowlist, ["git", "jq"]);
    assert_eq!(s.fs_allowlist, ["/srv/a".into(), "/users/me/b".into(), std::env::current_dir().unwrap().join("c")]);
    assert!(s.unsafe_shell && s.secured_mode && s.event_ingress && !s.force_always_draft);
    assert_eq!([s.approval_key_file, s.approval_public_key_file], ["/users/me/k", "/p"].map(PathBuf::from));
    let tokens = [s.approval_passcode, s.auth_token, s.event_token].map(|t| t.unwrap().expose_secret().to_owned());
    assert_eq!(tokens, ["one", "two", "three"]);
    assert_eq!(s.allowed_hosts, ["skills.example.com", "10.0.0.7"]);
    assert_eq!((s.op_timeout.as_millis(), s.max_deadline), (1500, Some(Duration::from_secs(60))));
    assert_eq!(s.max_recursion_depth, 3);
    let names = [s.caller_identity_header, s.supervisor_skill, s.supervisor_agent].map(Option::unwrap);
    assert_eq!(names, ["X-Agent", "page", "ops"]);
    assert_eq!(exposed(&s.secrets), [("DOOR", " spaced ")]);
}

#[test]
fn every_config_key_takes_effect() {
    let home = Home::new().var("DISK", "/disk").file(
        CONFIG,
        r#"{ "$schema": "x", "_note": "${UNSET}", "_note": 2, "mode": "serve", "pollIntervalSeconds": 30,
             "skillsDir": "${SKILLSCRIPT_HOME}/s", "traceDir": "t", "dataDbPath": "${DISK}/d.db", "memoryDbPath": "m",
             "triggersFilePath": "~/t.json", "connectorsConfigPath": "c.json", "absoluteTimeoutMs": 2e3,
             "maxDeadlineSeconds": 9, "maxRecursionDepth": 2, "shellAllowlist": ["df"], "fsAllowlist": ["work"],
             "enableUnsafeShell": true, "forceAlwaysDraft": false, "supervisorSkill": "page", "supervisorAgent": "ops",
             "dashboard": { "port": 81, "host": "0.0.0.0", "mcpCallerIdentityHeader": "X-Who" } }"#,
    );
    let s = home.load().settings;
    let paths = [s.skills_dir, s.trace_dir, s.data_db, s.triggers_file, s.connectors_file];
    assert_eq!(paths, ["s", "t", "/disk/d.db", "/users/me/t.json", "c.json"].map(|path| home.path(path)));
    assert_eq!((s.op_timeout.as_secs(), s.max_deadline.unwrap().as_secs(), s.max_recursion_depth), (2, 9, 2));
    assert_eq!((s.shell_allowlist, s.fs_allowlist), (vec!["df".to_owned()], vec![home.path("work")]));
    assert!(s.unsafe_shell && !s.force_always_draft);
    assert_eq!((s.host.as_str(), s.port), ("0.0.0.0", 81));
    let names = [s.caller_identity_header, s.supervisor_skill, s.supervisor_agent].map(Option::unwrap);
    assert_eq!(names, ["X-Who", "page", "ops"]);
}

#[test]
fn each_layer_wins_over_the_one_below() {
    let home = Home::new().file(CONFIG, r#"{"dashboard": {"port": 1}}"#);
    assert_eq!(home.load().settings.port, 1);
    let home = home.file(".env", "SKILLSCRIPT_PORT=2").var("SKILLSCRIPT_PORT", "");
    assert_eq!(home.load().settings.port, 2);
    let mut home = home.var("SKILLSCRIPT_PORT", "3");
    assert_eq!(home.load().settings.port, 3);
    home.flags = Overrides { port: Some(4), host: Some("localhost".into()), ..Overrides::default() };
    let settings = home.load().settings;
    assert_eq!((settings.host.as_str(), settings.port), ("localhost", 4));
}

#[test]
fn a_lone_comma_empties_a_list() {
    let home = Home::new().file(CONFIG, r#"{"shellAllowlist": ["df"]}"#).var("SKILLSCRIPT_SHELL_ALLOWLIST", ",");
    assert!(home.load().settings.shell_allowlist.is_empty());
}

#[test]
fn booleans_have_several_spellings() {
    for (words, expected) in [(["TRUE", "1", "Yes", "on ", ""], true), (["False", "0", "NO", "off", " 0"], false)] {
        for word in words {
            let settings = Home::new().var("SKILLSCRIPT_FORCE_ALWAYS_DRAFT", word).load().settings;
            assert_eq!(settings.force_always_draft, expected, "{word}");
        }
    }
}

#[test]
fn all_problems_are_reported_with_their_place() {
    let home = Home::new()
        .var("SKILLSCRIPT_PORT", "70000")
        .var("SKILLSCRIPT_SHELL_ALOWLIST", "git")
        .var("SKILLSCRIPT_SECRETS_MAIL", "hunter2")
        .var("SKILLSCRIPT_ALLOWED_HOSTS", "a,https://b")
        .file(".env", "SKILLSCRIPT_SECURED_MODE=ture\nskillscript_host=a\nSKILLSCRIPT_POLL_INTERVAL_SECONDS=0")
        .file(
            CONFIG,
            "{\"maxRecursionDepth\": 1.5,\n\"skillDir\": \"x\", \"mode\": \"server\",\n\"fsAllowlist\": \"/a\"}",
        );
    assert_eq!(
        home.problems(),
        [
            r#"environment: `SKILLSCRIPT_PORT` must be a whole number from 1 to 65535, not "70000""#,
            "skillscript.config.json:3: `fsAllowlist` must be an array of strings",
            r#".env:1: `SKILLSCRIPT_SECURED_MODE` must be true or false (or 1/0, yes/no, on/off), not "ture""#,
            "environment: `SKILLSCRIPT_ALLOWED_HOSTS` item 2 must be a host name or an IP address, with no scheme or port",
            r#"skillscript.config.json:1: `maxRecursionDepth` must be a whole number from 1 to 4294967295, not "1.5""#,
            r#".env:3: `SKILLSCRIPT_POLL_INTERVAL_SECONDS` must be a positive number, not "0""#,
            r#"skillscript.config.json:2: `mode` cannot be "server"; did you mean `serve`?"#,
            "environment: `SKILLSCRIPT_SECRETS_MAIL` is not a known setting; did you mean `SKILLSCRIPT_SECRET_MAIL`?",
            "environment: `SKILLSCRIPT_SHELL_ALOWLIST` is not a known setting; did you mean `SKILLSCRIPT_SHELL_ALLOWLIST`?",
            ".env:2: `skillscript_host` is not a known setting; did you mean `SKILLSCRIPT_HOST`?",
            "skillscript.config.json:2: `skillDir` is not a known key; did you mean `skillsDir`?",
        ]
    );
}

#[test]
fn children_get_a_minimal_environment_plus_the_listed_names() {
    let home = Home::new()
        .var("LC_TIME", "fi_FI")
        .var("AWS_SECRET_ACCESS_KEY", "not-listed")
        .var("SKILLSCRIPT_CHILD_ENV", "HTTPS_PROXY,ABSENT")
        .file(".env", "HTTPS_PROXY=http://proxy");
    let env: Vec<_> = home.load().settings.child_env.iter().map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(
        env,
        ["HOME=/users/me", "HTTPS_PROXY=http://proxy", "LC_TIME=fi_FI", "PATH=/usr/local/bin:/usr/bin:/bin"]
    );
}

#[test]
fn children_cannot_be_given_our_secrets() {
    for name in ["SECRET_A", "DASHBOARD_AUTH_TOKEN", "EVENT_INGRESS_AUTH_TOKEN", "APPROVAL_PASSCODE"] {
        let problems = Home::new().var("SKILLSCRIPT_CHILD_ENV", &format!("SKILLSCRIPT_{name}")).problems();
        assert!(problems[0].contains(name) && problems[0].contains("never inherit"), "{problems:?}");
    }
}

#[test]
fn only_our_own_variables_must_be_utf8() {
    let home = Home::new();
    let flags = Overrides { home: Some(home.path("")), ..Overrides::default() };
    let garbage = || OsString::from_vec(vec![0xff]);
    let load = |name: OsString| Config::load_from_os(&flags, [(name, garbage())].into_iter());
    assert!(load("OTHER".into()).is_ok() && load(garbage()).is_ok());
    let error = load("SKILLSCRIPT_SECRET_A".into()).unwrap_err();
    assert_eq!(error.to_string(), "environment: `SKILLSCRIPT_SECRET_A` is not UTF-8");
}
