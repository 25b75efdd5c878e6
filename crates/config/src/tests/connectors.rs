use super::*;
use crate::{ConnectorConfig, Framing, Service, Transport};

pub(super) fn with_entry(class: &str, config: &str, more: &str) -> Home {
    Home::new().file(CONNECTORS, format!(r#"{{"c": {{"class": "{class}", "config": {{{config}}}{more}}}}}"#))
}

pub(super) fn stdio(config: &str) -> Home {
    with_entry("RemoteMcpConnector", config, "")
}

pub(super) fn http(config: &str) -> Home {
    with_entry("HttpMcpConnector", config, "")
}

fn with_policy(policy: &str) -> Home {
    with_entry("RemoteMcpConnector", r#""command": "x""#, policy)
}

fn transport(home: &Home) -> Transport {
    let Service::Mcp(transport) = connector(home).service else { panic!("not MCP") };
    transport
}

pub(super) fn connector(home: &Home) -> ConnectorConfig {
    home.load().wiring.connectors.remove("c").unwrap()
}

#[test]
fn env_is_expanded_first_and_seen_by_the_other_keys() {
    let home = stdio(
        r#""command": "~/bin/x", "args": ["${GREETING}!", "${lower} ${ ${WHO}", ""],
           "env": {"GREETING": "hi ${WHO}", "_JAVA_OPTIONS": "-Xss1m", "_note": "${UNSET}"}"#,
    );
    let Transport::Stdio { command, args, env, framing } = transport(&home.var("WHO", "${HOME}")) else {
        panic!("not stdio")
    };
    assert_eq!((command.as_str(), framing), ("/users/me/bin/x", Framing::Newline));
    let args: Vec<_> = args.iter().map(ExposeSecret::expose_secret).collect();
    assert_eq!(args, ["hi ${HOME}!", "${lower} ${ ${HOME}", ""]);
    assert_eq!(exposed(&env), [("GREETING", "hi ${HOME}"), ("_JAVA_OPTIONS", "-Xss1m")]);
}

#[test]
fn lsp_framing_is_there_when_asked_for() {
    let transport = transport(&stdio(r#""command": "x", "framing": "lsp""#));
    assert!(matches!(transport, Transport::Stdio { framing: Framing::Lsp, .. }));
}

#[test]
fn every_http_key_takes_effect() {
    let home = http(
        r#""endpoint": "https://${SITE}/mcp", "headers": {"X-Team": "a", "_note": 1}, "identityHeader": "X-Who",
           "clientName": "n", "clientVersion": "2", "protocolVersion": "2025-06-18", "maxPoolSize": 64"#,
    );
    let Transport::Http { endpoint, headers, identity_header, client_name, client_version, protocol_version } =
        transport(&home.file(".env", "SITE=example.com"))
    else {
        panic!("not HTTP")
    };
    assert_eq!((endpoint.expose_secret(), exposed(&headers)), ("https://example.com/mcp", vec![("X-Team", "a")]));
    let rest = [identity_header, client_name, client_version, protocol_version].map(Option::unwrap);
    assert_eq!(rest, ["X-Who", "n", "2", "2025-06-18"]);
}

#[test]
fn policy_keys() {
    let open = connector(&with_policy(r#", "comment": "mine""#));
    assert_eq!((open.allowed_tools, open.mutating), (None, None));
    let shut = connector(&with_policy(r#", "allowed_tools": [], "mutating": false"#));
    assert_eq!((shut.allowed_tools, shut.mutating), (Some(vec![]), Some(false)));
    let some = connector(&with_policy(r#", "allowed_tools": ["a"], "mutating": {"_purge": true, "_note": "x"}"#));
    assert_eq!((some.allowed_tools, some.mutating), (Some(vec!["a".to_owned()]), None));
    assert_eq!(some.mutating_tools, [("_purge".to_owned(), true)].into());
}

#[test]
fn mistakes_are_named() {
    let named_llm = r#"{"llm": {"class": "RemoteMcpConnector", "config": {"command": "x"}}}"#;
    for (home, expected) in [
        (Home::new().file(CONNECTORS, named_llm), "`llm` is the name of a built-in connector"),
        (with_entry("HTTPMcpConector", "", ""), "did you mean `HttpMcpConnector`?"),
        (stdio(""), "`c.config` needs `command`"),
        (stdio(r#""command": "x", "args": ["a", 1]"#), "`c.config.args[1]` must be a string"),
        (stdio(r#""command": "x", "allowed_tools": []"#), "`c.config.allowed_tools` belongs beside `config`"),
        (stdio(r#""command": "x", "framing": "json""#), "expected `newline`, `lsp`"),
        (stdio(r#""command": "x", "env": {"A": "${UNSET}"}, "args": ["${A}"]"#), "`c.config.env.A` uses `${UNSET}`"),
        (stdio(r#""command": "x", "env": {"A": "1", "A": "2"}"#), "`c.config.env.A` is given twice"),
        (http(r#""endpoint": "example.com""#), "`c.config.endpoint` must be a URL"),
        (http(r#""endpoint": "http://a", "headers": {"A B": ""}"#), "must be an HTTP header name"),
        (http(r#""endpoint": "http://a", "headers": {"A": "1\n2"}"#), "must not hold a line break"),
        (with_policy(r#", "allowedTools": []"#), "did you mean `allowed_tools`?"),
        (with_policy(r#", "allowed_tools": null"#), "`c.allowed_tools` must be an array of strings"),
        (with_policy(r#", "mutating": {"a": "yes"}"#), "`c.mutating.a` must be true or false"),
    ] {
        let problems = home.problems();
        assert!(problems.len() == 1 && problems[0].contains(expected), "{problems:?}");
    }
}
