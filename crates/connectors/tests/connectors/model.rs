use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use skillfile_config::ModelProvider::{Anthropic, Gemini, Ollama, OpenAi};
use skillfile_config::{ModelConfig, ModelProvider};
use skillfile_connectors::Model;
use skillfile_lang::chat::Conversation;

use crate::support::{Mock, json_response};

const PROVIDERS: [ModelProvider; 4] = [Ollama, OpenAi, Anthropic, Gemini];
const KEY: &str = "sk-sesame";

async fn model(provider: ModelProvider, key: Option<&str>, status: u16, reply: Value) -> (Model, Mock) {
    let server = Mock::start(move |_| json_response(status, &reply)).await;
    (model_at(&server, provider, key), server)
}

fn model_at(server: &Mock, provider: ModelProvider, key: Option<&str>) -> Model {
    let api_key = key.map(Into::into);
    Model::new(ModelConfig { provider, base_url: server.url.clone(), default_model: "tiny:1b".into(), api_key })
}

fn answer(provider: ModelProvider, text: &str) -> Value {
    match provider {
        Ollama => json!({"message": {"role": "assistant", "content": text, "thinking": "hm"}, "done": true}),
        OpenAi => json!({"choices": [{"message": {"content": text, "refusal": null}, "finish_reason": "stop"}]}),
        Anthropic => json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}),
        Gemini => {
            let parts = json!([{"text": "hm", "thought": true}, {"text": text}]);
            json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]})
        }
    }
}

#[tokio::test]
async fn each_provider_gets_exactly_its_request() {
    let messages = json!([{"role": "user", "content": "hi"}]);
    for name in ["large:9b", "a::b", "qwen-max", "claude-x-high"] {
        let limited = json!({"model": name, "stream": false, "messages": messages, "max_tokens": 7});
        let ollama = json!({"model": name, "stream": false, "messages": messages, "options": {"num_predict": 7}});
        let contents = json!([{"role": "user", "parts": [{"text": "hi"}]}]);
        let gemini = json!({"contents": contents, "generationConfig": {"maxOutputTokens": 7}});
        for (provider, path, header, body) in [
            (Ollama, "/api/chat", "authorization", &ollama),
            (OpenAi, "/v1/chat/completions", "authorization", &limited),
            (Anthropic, "/v1/messages", "x-api-key", &limited),
            (Gemini, &format!("/v1beta/models/{name}:generateContent"), "x-goog-api-key", &gemini),
        ] {
            let (model, server) = model(provider, Some(KEY), 200, answer(provider, "hello")).await;
            assert_eq!(model.complete("hi", Some(name), Some(7)).await.unwrap(), "hello");
            let request = server.last();
            assert_eq!((request.uri.as_str(), &request.body), (path, body));
            assert_eq!(request.header(header).unwrap().trim_start_matches("Bearer "), KEY);
            assert_eq!(request.header("anthropic-version").is_some(), provider == Anthropic);
        }
    }
}

#[tokio::test]
async fn key_limit_and_answer_may_all_be_absent() {
    for provider in PROVIDERS {
        let (model, server) = model(provider, None, 200, answer(provider, "")).await;
        assert_eq!(model.complete("hi", None, None).await.unwrap(), "");
        let request = server.last();
        assert!(format!("{} {}", request.uri, request.body).contains("tiny:1b"));
        assert_eq!(request.header("authorization"), None);
        assert_eq!(request.body["max_tokens"].as_u64(), (provider == Anthropic).then_some(8192));
    }
}

#[tokio::test]
async fn reasoning_models_get_max_completion_tokens() {
    let (model, server) = model(OpenAi, None, 200, answer(OpenAi, "x")).await;
    model.complete("hi", Some("gpt-5-mini"), Some(7)).await.unwrap();
    let body = server.last().body;
    assert_eq!((&body["max_completion_tokens"], &body["max_tokens"]), (&json!(7), &Value::Null));
}

#[tokio::test]
async fn a_model_name_cannot_change_the_path() {
    let (model, server) = model(Gemini, None, 200, answer(Gemini, "x")).await;
    model.complete("hi", Some("models/../files?x#"), None).await.unwrap();
    assert_eq!(server.last().uri, "/v1beta/models/..%2Ffiles%3Fx%23:generateContent");
}

#[tokio::test]
async fn failures_carry_the_providers_words_without_the_key() {
    let wrong_key = json!({"error": {"message": format!("wrong key {KEY}")}});
    for (provider, status, reply, message) in [
        (Ollama, 500, json!({"error": "no memory"}), "model `tiny:1b`: HTTP 500 Internal Server Error: no memory"),
        (Ollama, 200, json!({"error": "no memory"}), ": no memory"),
        (OpenAi, 401, wrong_key.clone(), "HTTP 401 Unauthorized: wrong key [redacted]"),
        (OpenAi, 400, json!([wrong_key]), ": wrong key [redacted]"),
        (OpenAi, 200, wrong_key.clone(), ": wrong key [redacted]"),
        (OpenAi, 200, json!({"choices": [{"message": {"refusal": "I cannot"}}]}), "(refusal): I cannot"),
        (OpenAi, 200, json!({"choices": [{"finish_reason": "content_filter"}]}), "(content_filter)"),
        (OpenAi, 200, json!({}), "check `type` and `baseUrl`: {}"),
        (Anthropic, 403, wrong_key, ": wrong key [redacted]"),
        (Anthropic, 200, json!({"content": [], "stop_reason": "refusal"}), "(refusal)"),
        (Gemini, 200, json!({"promptFeedback": {"blockReason": "SAFETY"}}), "(SAFETY)"),
        (Gemini, 200, json!({"candidates": [{"finishReason": "OTHER", "finishMessage": "why"}]}), "(OTHER): why"),
    ] {
        let error = model(provider, Some(KEY), status, reply).await.0.complete("hi", None, None).await.unwrap_err();
        assert!(error.to_string().ends_with(message), "{error}");
    }
}

#[tokio::test]
async fn a_turn_is_retried_and_a_completion_is_not() {
    let busy = AtomicBool::new(false);
    let server = Mock::start(move |_| match busy.fetch_not(Ordering::Relaxed) {
        false => json_response(429, &json!({"error": {"message": "busy", "details": [{"retryDelay": "0s"}]}})),
        true => json_response(200, &answer(Gemini, "hello")),
    })
    .await;
    let model = model_at(&server, Gemini, None);
    assert_eq!(model.chat(&Conversation::default()).await.unwrap().text, "hello");
    assert!(model.complete("hi", None, None).await.unwrap_err().retry_after.is_some());
    assert_eq!(server.received().len(), 3);
}

#[tokio::test]
async fn a_failed_turn_says_what_to_do() {
    for (status, advice) in [(404, "may be retired; the default is `gemini-3.8-flash`"), (403, "set `GEMINI_API_KEY`")]
    {
        let error = model(Gemini, None, status, json!({})).await.0.chat(&Conversation::default()).await.unwrap_err();
        assert!(error.to_string().contains(advice), "{error}");
    }
    let refusal = json!({"choices": [{"message": {"refusal": KEY}}]});
    let turn = model(OpenAi, Some(KEY), 200, refusal).await.0.chat(&Conversation::default()).await.unwrap();
    assert_eq!(turn.fault.unwrap(), "model `tiny:1b`: the provider declined to answer (refusal): [redacted]");
}

#[tokio::test]
async fn embeddings_come_in_batches_and_in_order() {
    let vector = |text: &Value| json!([text.as_str().unwrap().trim().parse::<f32>().unwrap(), 1]);
    for (provider, path, padding, requests) in [
        (Ollama, "/api/embed", 0, 2),
        (OpenAi, "/v1/embeddings", 0, 2),
        (OpenAi, "/v1/embeddings", 4000, 5),
        (Gemini, "/v1beta/models/tiny:1b:batchEmbedContents", 0, 4),
    ] {
        let server = Mock::start(move |request| {
            let items = request.body[if provider == Gemini { "requests" } else { "input" }].as_array().unwrap().iter();
            let indexed = |(index, text)| json!({"index": index, "embedding": vector(text)});
            let valued = |item: &Value| json!({"values": vector(&item["content"]["parts"][0]["text"])});
            let reply = match provider {
                OpenAi => json!({"data": items.enumerate().rev().map(indexed).collect::<Value>()}),
                Gemini => json!({"embeddings": items.map(valued).collect::<Value>()}),
                _ => json!({"embeddings": items.map(vector).collect::<Value>()}),
            };
            json_response(200, &reply)
        })
        .await;
        let model = model_at(&server, provider, None);
        assert!(model.embed(&[]).await.unwrap().is_empty());
        let texts: Vec<_> = (0..301).map(|n| format!("{n:padding$}")).collect();
        let expected: Vec<_> = (0..301).map(|n| vec![n as f32, 1.0]).collect();
        assert_eq!(model.embed(&texts).await.unwrap(), expected);
        assert_eq!((server.last().uri.as_str(), server.received().len()), (path, requests));
    }
}

#[tokio::test]
async fn wrong_embeddings_are_an_error() {
    let item = json!({"index": 1, "embedding": [1]});
    for (provider, reply, message) in [
        (Ollama, json!({"embeddings": [[1]]}), "1 vectors for 2 texts"),
        (Ollama, json!({"embeddings": [[1], [1, 2]]}), "vectors of 1 and of 2 numbers"),
        (Ollama, json!({"embeddings": [[], []]}), "empty or out of range"),
        (Ollama, json!({"error": "no memory"}), ": no memory"),
        (OpenAi, json!({"data": [item, item]}), "not in this provider's format"),
    ] {
        let error = model(provider, None, 200, reply).await.0.embed(&["a".into(), "b".into()]).await.unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[tokio::test]
async fn models_are_listed() {
    for (provider, path, reply) in [
        (Ollama, "/api/tags", json!({"models": [{"name": "m"}]})),
        (OpenAi, "/v1/models", json!({"data": [{"id": "m"}]})),
        (Anthropic, "/v1/models?limit=1000", json!({"data": [{"id": "m"}]})),
        (Gemini, "/v1beta/models?pageSize=1000", json!({"models": [{"name": "models/m"}]})),
    ] {
        let (model, server) = model(provider, Some(KEY), 200, reply).await;
        assert_eq!(model.available().await.unwrap(), ["m"]);
        assert_eq!(server.last().uri, path);
        assert!(format!("{:?}", server.last().headers).contains(KEY));
    }
}

/// Proxy settings come from the environment, so the check runs in a child process.
#[tokio::test]
async fn loopback_bypasses_a_proxy() {
    let proxy = Mock::start(|_| json_response(502, &json!({}))).await;
    let mut child = tokio::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "model::models_are_listed"]).env_clear().env("HTTP_PROXY", &proxy.url);
    assert!(String::from_utf8_lossy(&child.output().await.unwrap().stdout).contains("1 passed"));
    assert!(proxy.received().is_empty());
}
