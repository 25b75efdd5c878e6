//! Anthropic's Messages API.

use super::*;

/// A limit is required, and a much higher one is too long for a reply that is not streamed.
const MAX_TOKENS: i64 = 8192;

pub(super) struct Anthropic;

impl Format for Anthropic {
    fn request(&self, ask: &Ask<'_>, messages: Vec<Value>) -> Value {
        object! {
            "model": ask.model,
            "stream": false,
            "max_tokens": ask.max_tokens().unwrap_or(MAX_TOKENS),
            "system": ask.instructions(),
            "messages": Value::list(messages),
            "tools": ask.tools(Vendor::Anthropic),
            "output_config": ask.strict_schema(Vendor::Anthropic).map(|schema| object! {
                "format": object! { "type": "json_schema", "schema": schema },
            }),
        }
    }

    fn rebuild(&self, turn: &Turn) -> Value {
        let text = unless_empty(&turn.text).map(|text| object! { "type": "text", "text": text });
        let calls = turn.calls.iter().map(|call| {
            object! { "type": "tool_use", "id": call.id.clone(), "name": call.name.clone(), "input": arguments_object(call) }
        });
        object! { "role": "assistant", "content": Value::list(text.into_iter().chain(calls)) }
    }

    fn results(&self, results: &[CallResult]) -> Vec<Value> {
        let blocks = results.iter().map(|result| {
            object! {
                "type": "tool_result",
                "tool_use_id": result.id.clone(),
                // An error must have content.
                "content": unless_empty(&result.content).unwrap_or_else(|| marked_content(result)),
                "is_error": result.is_error.then_some(true),
            }
        });
        vec![object! { "role": "user", "content": Value::list(blocks) }]
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let content = body.get("content").filter(|content| matches!(content, Value::List(_)))?;
        let blocks = items_at(body, "content");
        let uses = blocks.iter().filter(|block| text_at(block, "type") == "tool_use");
        let input = ["usage/input_tokens", "usage/cache_creation_input_tokens", "usage/cache_read_input_tokens"];
        let turn = Turn {
            text: text_of_blocks(blocks),
            calls: uses.map(|it| call(text_at(it, "id"), text_at(it, "name"), it.get("input"))).collect(),
            fault: None,
            input_tokens: tokens(body, &input),
            output_tokens: tokens(body, &["usage/output_tokens"]),
            raw: object! { "role": "assistant", "content": content.clone() },
        };
        let explanation = text_at(body, "stop_details/explanation");
        let end = match text_at(body, "stop_reason") {
            "" | "end_turn" | "tool_use" | "stop_sequence" => End::Whole,
            reason @ ("max_tokens" | "model_context_window_exceeded") => End::cut_off(reason),
            reason @ "refusal" => End::declined(reason, explanation),
            reason => End::unknown(reason, explanation),
        };
        Some(Reply { turn, end })
    }
}
