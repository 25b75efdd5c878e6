use std::convert::Infallible;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::body::Body;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::{Value, json};
use skillfile_config::Transport;
use skillfile_connectors::McpClient;

use crate::support::{Mock, Received, call, eventually, json_response, raw};

fn client(url: &str, pinned: Option<&str>) -> McpClient {
    let transport = Transport::Http {
        endpoint: format!("{url}/mcp?key=sesame-url").into(),
        headers: [("Authorization".to_owned(), "Bearer sesame-header".into())].into(),
        identity_header: Some("X-Agent".into()),
        client_name: Some("tester".into()),
        client_version: None,
        protocol_version: pinned.map(str::to_owned),
    };
    McpClient::new("web", transport, &[])
}

fn reply(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

fn events(body: impl Into<Body>) -> Response {
    ([("content-type", "text/event-stream; charset=utf-8")], body.into()).into_response()
}

/// Numbers its sessions. The tool `forget` ends all that exist.
async fn legacy_server() -> Mock {
    let (newest, forgotten) = (AtomicU32::new(0), AtomicU32::new(0));
    Mock::start(move |request| {
        let (id, body) = (&request.body["id"], &request.body);
        if body["method"] == "initialize" {
            let session = [("mcp-session-id", (newest.fetch_add(1, Ordering::SeqCst) + 1).to_string())];
            return (session, json_response(200, &reply(id, json!({"protocolVersion": "2025-06-18"})))).into_response();
        }
        let session = request.header("mcp-session-id").unwrap();
        if session.parse::<u32>().unwrap() <= forgotten.load(Ordering::SeqCst) {
            return StatusCode::NOT_FOUND.into_response();
        }
        let done = |id: &Value| reply(id, json!({"content": [{"type": "text", "text": session}]}));
        if let Some(last) = request.header("last-event-id") {
            return events(format!("data: {}\n\n", done(&last.parse().unwrap())));
        }
        match body["params"]["name"].as_str() {
            None => StatusCode::ACCEPTED.into_response(),
            Some("stream") => {
                let ping = json!({"jsonrpc": "2.0", "id": "p", "method": "ping"});
                events(format!(": hello\r\n\r\ndata: {ping}\r\n\r\nevent: message\r\ndata: {}\r\n\r\n", done(id)))
            }
            Some("resume") => events(format!("id: {id}\nretry: 1\ndata:\n\n")),
            Some("cut") => events(": nothing\n\n"),
            Some("hang") => events(Body::from_stream(stream::pending::<Result<String, Infallible>>())),
            Some("gateway") => (StatusCode::BAD_GATEWAY, "upstream gone").into_response(),
            Some("page") => "<html>".into_response(),
            Some(tool) => {
                if tool == "forget" {
                    forgotten.store(newest.load(Ordering::SeqCst), Ordering::SeqCst);
                }
                json_response(200, &done(id))
            }
        }
    })
    .await
}

fn modern(request: &Received) -> Response {
    let (id, body) = (&request.body["id"], &request.body);
    let version = body["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
    if version.is_none() || version != request.header("mcp-protocol-version") {
        return json_response(400, &json!({"id": id, "error": {"code": -32022, "message": "Unsupported version"}}));
    }
    assert_eq!(request.header("mcp-method"), body["method"].as_str());
    let properties = json!({
        "city": {"x-mcp-header": "City"},
        "gone": {"x-mcp-header": "Gone"},
        "page": {"properties": {"size": {"x-mcp-header": "Size"}}},
    });
    let result = match body["method"].as_str().unwrap() {
        "server/discover" => json!({"supportedVersions": ["2026-07-28"]}),
        "tools/list" => json!({"tools": [{"name": "find", "inputSchema": {"properties": properties}}], "ttlMs": 0}),
        _ => json!({"resultType": "complete", "content": [{"type": "text", "text": "found"}]}),
    };
    json_response(200, &reply(id, result))
}

#[tokio::test]
async fn a_legacy_session_is_opened_used_and_closed() {
    let server = legacy_server().await;
    let client = client(&server.url, None);
    for tool in ["plain", "resume", "stream"] {
        assert_eq!(call(&client, tool, "{}").await.unwrap().texts, ["1"], "{tool}");
    }
    assert_eq!(server.last().body, json!({"jsonrpc": "2.0", "id": "p", "result": {}}));
    client.shutdown().await;
    assert_eq!(server.last().method, Method::DELETE);
    let received = server.received();
    assert_eq!(received[0].body["params"]["clientInfo"]["name"], "tester");
    assert_eq!(received[1].body["method"], "notifications/initialized");
    for request in &received[1..] {
        assert_eq!(request.header("mcp-protocol-version"), Some("2025-06-18"));
        assert_eq!(request.header("authorization"), Some("Bearer sesame-header"));
        assert_eq!(request.header("accept"), Some("application/json, text/event-stream"));
    }
}

#[tokio::test]
async fn calls_share_one_new_session_after_a_404() {
    let server = legacy_server().await;
    let client = client(&server.url, None);
    call(&client, "forget", "{}").await.unwrap();
    let (first, second) = tokio::join!(call(&client, "plain", "{}"), call(&client, "plain", "{}"));
    assert_eq!([first.unwrap().texts, second.unwrap().texts], [["2"], ["2"]]);
}

#[tokio::test]
async fn each_identity_has_its_own_session_up_to_a_limit() {
    let server = legacy_server().await;
    let client = client(&server.url, None);
    for n in (1..=256).chain([1, 257]) {
        let identity = format!("agent-{n}");
        assert_eq!(client.call("plain", &raw("{}"), Some(&identity)).await.unwrap().texts, [n.to_string()]);
    }
    let closed = || server.received().into_iter().find(|request| request.method == Method::DELETE);
    eventually("a session is closed", || closed().is_some()).await;
    assert_eq!(closed().unwrap().header("x-agent"), Some("agent-1"));
}

#[tokio::test]
async fn a_call_without_an_answer_is_never_repeated() {
    let server = legacy_server().await;
    let client = client(&server.url, None);
    for (tool, message) in [("cut", "without a reply"), ("gateway", "502 Bad Gateway: upstream"), ("page", "<html>")] {
        let error = call(&client, tool, "{}").await.unwrap_err();
        assert!(error.to_string().contains(message) && error.outcome_unknown(), "{error}");
        assert_eq!(server.received().iter().filter(|request| request.body["params"]["name"] == tool).count(), 1);
    }
}

#[tokio::test]
async fn a_dropped_call_is_cancelled() {
    let server = legacy_server().await;
    let client = client(&server.url, None);
    tokio::select! {
        _ = call(&client, "hang", "{}") => panic!("answered"),
        () = eventually("the call arrives", || server.received().len() == 3) => {}
    }
    eventually("the cancellation arrives", || server.last().body["method"] == "notifications/cancelled").await;
    assert_eq!(server.last().body["params"]["requestId"], server.received()[2].body["id"]);
}

#[tokio::test]
async fn a_modern_server_gets_routing_headers() {
    for (pinned, requests) in [(None, 5), (Some("2026-07-28"), 3)] {
        let server = Mock::start(modern).await;
        let client = client(&server.url, pinned);
        let arguments = r#"{"city": "Åbo", "gone": null, "page": {"size": 123456789012345678901}}"#;
        assert_eq!(call(&client, "find", arguments).await.unwrap().texts, ["found"]);
        let last = server.last();
        let headers = ["mcp-name", "mcp-param-city", "mcp-param-gone", "mcp-param-size"].map(|name| last.header(name));
        assert_eq!(headers, [Some("find"), Some("=?base64?w4Vibw==?="), None, Some("123456789012345678901")]);
        call(&client, "find", "{}").await.unwrap();
        assert_eq!(server.received().len(), requests);
    }
}

#[tokio::test]
async fn errors_hold_no_credentials() {
    let server = Mock::start(|request| {
        let token = request.header("authorization").unwrap().trim_start_matches("Bearer ");
        (StatusCode::UNAUTHORIZED, format!("bad {token} at {}", request.uri)).into_response()
    })
    .await;
    let error = client(&server.url, None).tools().await.unwrap_err().to_string();
    assert_eq!(error, "connector `web`: cannot connect: HTTP 401 Unauthorized: bad [redacted] at /mcp?key=[redacted]");

    let unlistening = tokio::net::TcpSocket::new_v4().unwrap();
    unlistening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", unlistening.local_addr().unwrap());
    let error = call(&client(&url, None), "plain", "{}").await.unwrap_err();
    assert!(error.to_string().contains(&format!("cannot reach {url}: ")) && !error.outcome_unknown(), "{error}");
}

#[tokio::test]
async fn redirects_stay_within_the_origin() {
    let redirect = |to: &str| (StatusCode::TEMPORARY_REDIRECT, [("location", to)]).into_response();
    let near = Mock::start(move |r| if r.uri == "/mcp/" { modern(r) } else { redirect("/mcp/") }).await;
    let target = format!("{}/mcp/", near.url);
    let far = Mock::start(move |_| redirect(&target)).await;
    assert!(client(&far.url, None).tools().await.unwrap_err().to_string().contains("HTTP 307"));
    assert!(near.received().is_empty());
    assert_eq!(client(&near.url, None).tools().await.unwrap().len(), 1);
}
