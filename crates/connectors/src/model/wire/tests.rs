use ModelProvider::{Anthropic, Gemini, Ollama, OpenAi};
use serde_json::{Value as Json, json};
use skillfile_lang::chat::ToolSpec;

use super::*;

const BIG: &str = "123456789012345678901234567890";

fn conversation(messages: Vec<Message>) -> Conversation {
    let tools = vec![ToolSpec { name: "f".into(), description: "d".into(), parameters: Value::Null }];
    Conversation { model: None, instructions: "Be brief.".into(), tools, messages }
}

fn sent(provider: ModelProvider, model: &str, conversation: &Conversation) -> String {
    request(provider, &Ask { model, conversation, purpose: Purpose::Turn, at_vendor: false }).to_json()
}

fn messages(provider: ModelProvider, messages: Vec<Message>) -> Vec<Json> {
    let conversation = Conversation { messages, ..Conversation::default() };
    let body: Json = serde_json::from_str(&sent(provider, "m", &conversation)).unwrap();
    body[if provider == Gemini { "contents" } else { "messages" }].as_array().unwrap().clone()
}

fn read(provider: ModelProvider, body: &Json) -> Reply {
    reply(provider, body.to_string().replace("4242", BIG).as_bytes()).unwrap()
}

fn results(ids: [&str; 2]) -> Message {
    let result = |id: &str, content: &str, is_error| CallResult {
        id: id.into(),
        name: "f".into(),
        content: content.into(),
        is_error,
    };
    Message::Results(vec![result(ids[0], "yes", false), result(ids[1], "no", true)])
}

/// A turn with a thought, a text, two calls and fields that we do not know; and a reply that holds it.
fn busy_turn(provider: ModelProvider) -> (Json, Json) {
    let arguments = json!({"n": 4242});
    match provider {
        Gemini => {
            let turn = json!({"role": "model", "parts": [
                {"text": "hm", "thought": true},
                {"text": "On it."},
                {"functionCall": {"id": "a", "name": "f", "args": arguments}, "thoughtSignature": "c2ln", "new": null},
                {"functionCall": {"name": "f"}},
            ]});
            let usage = json!({"promptTokenCount": 7, "candidatesTokenCount": 2, "thoughtsTokenCount": 3});
            (turn.clone(), json!({"candidates": [{"content": turn, "finishReason": "STOP"}], "usageMetadata": usage}))
        }
        Anthropic => {
            let content = json!([
                {"type": "thinking", "thinking": "hm", "signature": "c2ln"},
                {"type": "new", "text": "hm"},
                {"type": "text", "text": "On it."},
                {"type": "tool_use", "id": "a", "name": "f", "input": arguments},
                {"type": "tool_use", "id": "b", "name": "f", "input": {}},
            ]);
            let usage = json!({"input_tokens": 1, "cache_read_input_tokens": 6, "output_tokens": 5});
            let body = json!({"content": content, "stop_reason": "tool_use", "usage": usage});
            (json!({"role": "assistant", "content": content}), body)
        }
        OpenAi => {
            let turn = json!({"role": "assistant", "content": "On it.", "reasoning_content": "hm", "tool_calls": [
                {"id": "a", "function": {"name": "f", "arguments": "{ \"n\": 4242 }"}, "extra_content": {"x": 1}},
                {"id": "b", "function": {"name": "f", "arguments": ""}},
            ]});
            let usage = json!({"prompt_tokens": 7, "completion_tokens": 5});
            (turn.clone(), json!({"choices": [{"message": turn, "finish_reason": "tool_calls"}], "usage": usage}))
        }
        Ollama => {
            let turn = json!({"role": "assistant", "content": "On it.", "thinking": "hm", "tool_calls": [
                {"id": "a", "function": {"index": 0, "name": "f", "arguments": arguments}},
                {"function": {"name": "f", "arguments": null}},
            ]});
            (turn.clone(), json!({"message": turn, "done_reason": "stop", "prompt_eval_count": 7, "eval_count": 5}))
        }
    }
}

#[test]
fn a_turn_is_read_exactly_and_goes_back_unchanged_even_through_the_journal() {
    for provider in [Gemini, Anthropic, OpenAi, Ollama] {
        let (raw, body) = busy_turn(provider);
        let Reply { turn, end } = read(provider, &body);
        assert_eq!((turn.text.as_str(), turn.input_tokens, turn.output_tokens, end.fault()), ("On it.", 7, 5, None));
        let arguments: Vec<_> = turn.calls.iter().map(|call| call.arguments.to_json()).collect();
        assert_eq!(arguments, [&format!(r#"{{"n":{BIG}}}"#), "{}"]);
        assert_eq!((turn.calls[0].id.as_str(), turn.calls[0].name.as_str()), ("a", "f"));

        let stored = serde_json::from_str(&serde_json::to_string(&turn).unwrap()).unwrap();
        let request = sent(provider, "m", &conversation(vec![Message::Model(stored)]));
        assert!(request.contains(&raw.to_string().replace("4242", BIG)) && request.contains("Be brief."), "{request}");
    }
}

#[test]
fn a_turn_without_a_vendor_is_rebuilt_and_every_call_is_answered() {
    let calls = [("a", "{\"n\":1}"), ("", "{oops")].map(|(id, text)| call(id, "f", Some(&text.into())));
    assert_eq!(calls[1].arguments, "{oops".into());
    let turn = Turn { calls: calls.into(), ..Turn::default() };
    let (b, n) = ("call_1_1", json!({"n": 1}));
    let openai = json!([
        {"role": "assistant", "tool_calls": [
            {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{\"n\":1}"}},
            {"id": b, "type": "function", "function": {"name": "f", "arguments": "{oops"}},
        ]},
        {"role": "tool", "tool_call_id": "a", "content": "yes"},
        {"role": "tool", "tool_call_id": b, "content": "Error: no"},
    ]);
    let ollama = json!([
        {"role": "assistant", "content": "", "tool_calls": [
            {"id": "a", "function": {"name": "f", "arguments": n}},
            {"id": b, "function": {"name": "f", "arguments": {}}},
        ]},
        {"role": "tool", "tool_name": "f", "tool_call_id": "a", "content": "yes"},
        {"role": "tool", "tool_name": "f", "tool_call_id": b, "content": "Error: no"},
    ]);
    let anthropic = json!([
        {"role": "assistant", "content": [
            {"type": "tool_use", "id": "a", "name": "f", "input": n},
            {"type": "tool_use", "id": b, "name": "f", "input": {}},
        ]},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "a", "content": "yes"},
            {"type": "tool_result", "tool_use_id": b, "content": "no", "is_error": true},
        ]},
    ]);
    let gemini = json!([
        {"role": "model", "parts": [
            {"functionCall": {"id": "a", "name": "f", "args": n}, "thoughtSignature": "skip_thought_signature_validator"},
            {"functionCall": {"id": b, "name": "f", "args": {}}},
        ]},
        {"role": "user", "parts": [
            {"functionResponse": {"id": "a", "name": "f", "response": {"output": "yes"}}},
            {"functionResponse": {"id": b, "name": "f", "response": {"error": "no"}}},
        ]},
    ]);
    for (provider, expected) in [(OpenAi, openai), (Ollama, ollama), (Anthropic, anthropic), (Gemini, gemini)] {
        let history = vec![Message::Model(Turn::default()), Message::Model(turn.clone()), results(["a", ""])];
        assert_eq!(json!(messages(provider, history)), expected);
    }
}

#[test]
fn a_call_that_its_vendor_gave_no_id_is_answered_without_one() {
    let turn = read(Gemini, &busy_turn(Gemini).1).turn;
    let sent = messages(Gemini, vec![Message::Model(turn), results(["a", ""])]);
    assert_eq!(sent[1]["parts"][1], json!({"functionResponse": {"name": "f", "response": {"error": "no"}}}));
}

#[test]
fn every_end_but_a_normal_one_is_a_fault() {
    let gemini = |reason| json!({"candidates": [{"finishReason": reason}]});
    let anthropic = |reason| json!({"content": [], "stop_reason": reason});
    let openai = |reason| json!({"choices": [{"message": {}, "finish_reason": reason}]});
    for (provider, body, expected) in [
        (Gemini, gemini("MAX_TOKENS"), "cut off at a token limit (MAX_TOKENS)"),
        (Gemini, gemini("SPII"), "declined to answer (SPII)"),
        (Gemini, gemini("MALFORMED_FUNCTION_CALL"), "did not end normally (MALFORMED_FUNCTION_CALL)"),
        (Gemini, json!({"promptFeedback": {"blockReason": "OTHER", "blockReasonMessage": "why"}}), "(OTHER): why"),
        (Gemini, json!({"usageMetadata": {}}), "(no candidates)"),
        (Anthropic, anthropic("model_context_window_exceeded"), "limit (model_context_window_exceeded)"),
        (Anthropic, anthropic("refusal"), "declined to answer (refusal)"),
        (Anthropic, anthropic("pause_turn"), "did not end normally (pause_turn)"),
        (OpenAi, openai("length"), "limit (length)"),
        (OpenAi, openai("novel"), "did not end normally (novel)"),
        (OpenAi, json!({"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]}), "(refusal): No."),
        (Ollama, json!({"message": {}, "done_reason": "length"}), "limit (length)"),
        (Ollama, json!({"message": {}, "done": false}), "(not done)"),
    ] {
        let fault = read(provider, &body).end.fault().unwrap();
        assert!(fault.ends_with(expected), "{fault}");
    }
}

#[test]
fn newer_gpt_models_get_tools_only_with_reasoning_off() {
    let is_off =
        |model, conversation: &Conversation| sent(OpenAi, model, conversation).contains(r#""reasoning_effort":"none""#);
    let with_tools = conversation(Vec::new());
    for model in ["gpt-5.6", "gpt-5.10-sol", "gpt-6-luna", "openai/gpt-6.2-sol", "ft:gpt-5.6-luna:org"] {
        assert!(is_off(model, &with_tools) && !is_off(model, &Conversation::default()), "{model}");
    }
    for model in ["gpt-5.5", "gpt-5-mini", "gpt-4o", "gpt-35-turbo", "gpt-oss-120b", "qwen3"] {
        assert!(!is_off(model, &with_tools), "{model}");
    }
}

#[test]
fn openai_itself_always_gets_max_completion_tokens() {
    let purpose = Purpose::Answer { max_tokens: Some(9), schema: None };
    let ask = Ask { model: "ft:o4-mini:x", conversation: &Conversation::default(), purpose, at_vendor: true };
    let body = request(OpenAi, &ask);
    assert_eq!((body.get("max_completion_tokens"), body.get("max_tokens")), (Some(&9_i64.into()), None));
}

#[test]
fn ollamas_context_grows_with_the_conversation() {
    for (bytes, tokens) in [(10, 16_384), (60_000, 32_768), (1_000_000, 131_072)] {
        let request = sent(Ollama, "m", &conversation(vec![Message::User("x".repeat(bytes).into())]));
        assert!(request.ends_with(&format!(r#""options":{{"num_ctx":{tokens}}}}}"#)));
    }
}
