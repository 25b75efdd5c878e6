use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::{Value, json};
use skillfile_config::{Framing, Transport};
use skillfile_connectors::McpClient;

use crate::support::{call, eventually};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faulty_server.py");

fn server(habits: &[&str]) -> McpClient {
    program("python3", habits)
}

fn program(command: &str, habits: &[&str]) -> McpClient {
    let transport = Transport::Stdio {
        command: command.into(),
        args: [SERVER].iter().chain(habits).map(|&arg| arg.into()).collect(),
        env: [("TOKEN".to_owned(), "hunter2-hunter2".into())].into(),
        framing: if habits.contains(&"lsp") { Framing::Lsp } else { Framing::Newline },
    };
    McpClient::new("mock", transport, &[("PATH".into(), std::env::var("PATH").unwrap()), ("TOKEN".into(), "x".into())])
}

async fn ask(client: &McpClient, tool: &str) -> Value {
    serde_json::from_str(&call(client, tool, "{}").await.unwrap().texts[0]).unwrap()
}

/// Sends a call to a running server and drops it.
fn abandon(client: &McpClient, tool: &str, arguments: &str) {
    assert!(call(client, tool, arguments).now_or_never().is_none());
}

async fn assert_ends(pid: &Value) {
    let state = || std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    eventually("the process ends", || matches!(state().stdout.trim_ascii(), [] | [b'Z', ..])).await;
}

#[tokio::test]
async fn every_kind_of_server_gets_exact_arguments() {
    for habits in [&[][..], &["old"], &["modern"], &["lsp"], &["noisy"], &["noisy", "lsp"]] {
        let result =
            call(&server(habits), "echo", "{\r\n\"n\": 123456789012345678901234567890,\n\"s\": \"é\\n\"}").await;
        let echoed = result.unwrap().structured.unwrap();
        assert_eq!(echoed.get(), r#"{"n": 123456789012345678901234567890, "s": "é\n"}"#, "{habits:?}");
    }
}

#[tokio::test]
async fn results_keep_every_block() {
    let client = server(&[]);
    let content = json!([{"type": "text", "text": "a"}, {"type": "image"}, {"type": "text", "text": "b"}]);
    let result = call(&client, "reply", &json!({"content": content, "isError": true}).to_string()).await.unwrap();
    assert!(result.is_error && result.structured.is_none());
    assert_eq!(result.texts, ["a", "b"]);
    assert_eq!(result.other[0].get(), r#"{"type": "image"}"#);
}

#[tokio::test]
async fn bad_replies_fail_only_their_call() {
    let client = server(&[]);
    let pid = ask(&client, "pid").await;
    for (tool, arguments, message, unknown) in [
        ("absent", "{}", "connector `mock`: Unknown tool (error -32602)", false),
        ("nan", "{}", "not valid JSON", true),
        ("reply", r#"{"content": 5}"#, "malformed", true),
        ("reply", r#"{"resultType": "input_required"}"#, "further input", false),
    ] {
        let error = call(&client, tool, arguments).await.unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
        assert_eq!(error.outcome_unknown(), unknown, "{error}");
    }
    assert_eq!(ask(&client, "pid").await, pid);
}

#[tokio::test]
async fn tools_are_paged_cached_and_refreshed() {
    let client = server(&[]);
    let tools = client.tools().await.unwrap();
    let hints: Vec<_> = tools.iter().map(|t| (t.name.as_str(), t.read_only, t.destructive, t.idempotent)).collect();
    assert_eq!(hints, [("echo", None, None, None), ("wipe", Some(false), Some(true), None)]);
    assert!(std::sync::Arc::ptr_eq(&tools, &client.tools().await.unwrap()));
    ask(&client, "grow").await;
    assert_eq!(client.tools().await.unwrap().len(), 3);
    call(&client, "die", "{}").await.unwrap_err();
    assert_eq!(client.tools().await.unwrap().len(), 2);
    assert!(server(&["circular"]).tools().await.unwrap_err().to_string().contains("repeats a page"));
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_overlap_and_large_ones_do_not_interleave() {
    let client = std::sync::Arc::new(server(&["threads"]));
    let echoes = (0..40).map(|n| {
        let (client, arguments) = (client.clone(), format!(r#"{{"v": "{}"}}"#, n.to_string().repeat(100_000)));
        tokio::spawn(async move {
            assert_eq!(call(&client, "echo", &arguments).await.unwrap().structured.unwrap().get(), arguments);
        })
    });
    let (waited, released) = tokio::join!(ask(&client, "wait"), async {
        join_all(echoes).await.into_iter().for_each(Result::unwrap);
        ask(&client, "release").await
    });
    assert_eq!(waited, released);
}

#[tokio::test]
async fn a_server_that_breaks_fails_its_call_and_is_restarted() {
    let client = server(&[]);
    for (tool, message) in [
        ("die", "the server exited (exit status: 3); it last printed: fatal: bad token [redacted]"),
        ("close_stdout", "closed its stdout"),
        ("huge", "limit of 64 MiB"),
    ] {
        let pid = ask(&client, "pid").await;
        let error = call(&client, tool, "{}").await.unwrap_err();
        assert!(error.to_string().contains(message) && error.outcome_unknown(), "{error}");
        assert_ne!(ask(&client, "pid").await, pid);
        assert_ends(&pid).await;
    }
}

#[tokio::test]
async fn a_call_that_the_server_never_read_goes_to_its_successor() {
    let client = server(&[]);
    for tool in ["last", "close_stdin", "last"] {
        let pid = ask(&client, tool).await;
        assert_ne!(ask(&client, "pid").await, pid);
        assert_ends(&pid).await;
    }
}

#[tokio::test]
async fn a_hung_server_is_replaced_for_the_next_call() {
    let client = server(&[]);
    let pid = ask(&client, "pid").await;
    abandon(&client, "wait", "{}");
    assert_ne!(ask(&client, "pid").await, pid);
    assert_ends(&pid).await;
}

#[tokio::test]
async fn a_busy_server_finishes_its_other_calls() {
    let client = server(&[]);
    let pid = ask(&client, "pid").await;
    let (slow, successor) = tokio::join!(biased; call(&client, "sleep", r#"{"seconds": 3}"#), async {
        abandon(&client, "pid", "{}");
        ask(&client, "pid").await
    });
    assert_eq!(slow.unwrap().texts, [pid.to_string()]);
    assert_ne!(successor, pid);
    assert_ends(&pid).await;
}

#[tokio::test]
async fn a_dropped_call_is_cancelled_and_a_healthy_server_kept() {
    let client = server(&["threads"]);
    ask(&client, "pid").await;
    abandon(&client, "wait", "{}");
    let seen = ask(&client, "seen").await;
    assert_eq!(seen[3]["params"]["name"], "wait");
    assert_eq!(seen[4]["method"], "notifications/cancelled");
    assert_eq!(seen[4]["params"]["requestId"], seen[3]["id"]);
}

#[tokio::test]
async fn requests_from_the_server_are_answered() {
    let answers = ask(&server(&[]), "ask").await;
    assert_eq!(answers[0], json!({"jsonrpc": "2.0", "id": "a", "result": {}}));
    assert_eq!(answers[1]["error"]["code"], -32601);
}

#[tokio::test]
async fn a_failed_start_says_why() {
    let secrets = ["broken", "data/file.txt", "--api-key", "sesame-1", "--token=sesame-2", "db://u:sesame-3@h/d"];
    for (client, message) in [
        (program("skillfile-absent", &[]), "cannot start `skillfile-absent`: No such file"),
        (server(&secrets), "data/file.txt --api-key [redacted] --token=[redacted] db://u:[redacted]@h/d"),
        (server(&["modern", "future"]), r#"no revision in common; the server offers ["2099-01-01"]"#),
    ] {
        let error = call(&client, "pid", "{}").await.unwrap_err();
        assert!(error.to_string().contains(message) && !error.outcome_unknown(), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn start_up_is_bounded() {
    let client = server(&["mute"]);
    let error = tokio::time::timeout(Duration::from_secs(31), client.tools()).await.unwrap().unwrap_err();
    assert_eq!(error.to_string(), "connector `mock`: cannot connect: no answer within 30 s");
}

#[tokio::test]
async fn children_get_only_the_given_environment() {
    let env = ask(&server(&[]), "env").await;
    assert_eq!(env["TOKEN"], "hunter2-hunter2");
    assert!(std::env::var("CARGO_MANIFEST_DIR").is_ok() && env["CARGO_MANIFEST_DIR"].is_null());
}

#[tokio::test]
async fn shutdown_and_drop_end_the_whole_group() {
    for polite in [true, false] {
        let client = server(&["stubborn", "threads"]);
        let pids = [ask(&client, "pid").await, ask(&client, "fork").await];
        if polite {
            let (waiting, ()) = tokio::join!(biased; call(&client, "wait", "{}"), client.shutdown());
            assert!(waiting.unwrap_err().to_string().contains("was stopped"));
        } else {
            drop(client);
        }
        join_all(pids.iter().map(assert_ends)).await;
    }
}
