use super::connectors::{http, stdio};
use super::*;

#[track_caller]
fn assert_credentials(home: Home, expected: &[&str]) {
    let credentials = home.load().wiring.credentials;
    let mut found: Vec<_> = credentials.values().map(ExposeSecret::expose_secret).collect();
    found.sort_unstable();
    assert_eq!(found, expected);
}

#[test]
fn an_expanded_token_is_kept_once_under_its_variable() {
    let home = stdio(r#""command": "x", "env": {"AUTH": "Bearer ${GH_TOKEN}"}, "args": ["Authorization:${AUTH}"]"#);
    assert_eq!(exposed(&home.var("GH_TOKEN", "value-1").load().wiring.credentials), [("GH_TOKEN", "value-1")]);
}

#[test]
fn written_credentials_are_found() {
    let config = r#""command": "x", "env": {"PGPASSWORD": "value-1", "DB": "postgres://me:value-2@db/x"},
        "args": ["--api-key=value-3", "--token", "value-4", "X-Auth: Bearer value-5", "redis://:value-6@cache"]"#;
    assert_credentials(stdio(config), &["value-1", "value-2", "value-3", "value-4", "value-5", "value-6"]);
    let config = r#""endpoint": "https://a/?team=finance&access_token=value-1", "headers": {"X-Api-Key": "value-2"}"#;
    assert_credentials(http(config), &["value-1", "value-2"]);
}

#[test]
fn tokens_that_commands_inherit_are_found() {
    assert_credentials(Home::new().var("SKILLSCRIPT_CHILD_ENV", "GH_TOKEN").var("GH_TOKEN", "value-1"), &["value-1"]);
}

#[test]
fn ordinary_values_are_left_alone() {
    let config = r#""command": "x", "args": ["--key-file", "/etc/a.key", "/srv/notes", "https://example.com/auth"],
        "env": {"GIT_AUTHOR_NAME": "Somebody", "USE_AUTH": "false", "MAX_TOKENS": "100000", "SSH_AUTH_SOCK": "/run/a.sock"}"#;
    assert_credentials(stdio(config), &[]);
}

#[test]
fn neither_debug_output_nor_errors_show_a_secret() {
    let connectors = r#"{"substrate": {"local_model": {"type": "openai",
            "config": {"defaultModelTag": "m", "baseUrl": "http://me:hunter2@a", "apiKey": "hunter2"}}},
        "a": {"class": "RemoteMcpConnector", "config": {"command": "x", "args": ["${T}"], "env": {"A": "${T}"}}},
        "b": {"class": "HttpMcpConnector", "config": {"endpoint": "http://a/${T}", "headers": {"A": "${T}"}}}}"#;
    let dotenv =
        "T=hunter2\nSKILLSCRIPT_CHILD_ENV=T\nSKILLSCRIPT_SECRET_A=hunter2\nSKILLSCRIPT_APPROVAL_PASSCODE=hunter2";
    let home = Home::new().file(CONNECTORS, connectors).file(".env", dotenv);
    assert!(!format!("{:?}", home.load()).contains("hunter2"));

    let home = home
        .var("SKILLSCRIPT_PORT", "1 T=hunter2")
        .var("SKILLSCRIPT_AUTH_TOKEN", "hunter2")
        .var("SKILLSCRIPT_CHILD_ENV", "T=hunter2")
        .file(CONFIG, r#"{"maxRecursionDepth": "${T}", "mode": "${T}", "dashboard": "hunter2"}"#)
        .file(CONNECTORS, connectors.replace("http://", ""));
    let error = home.try_load().unwrap_err();
    assert_eq!(error.problems.len(), 8, "{error}");
    assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
}
