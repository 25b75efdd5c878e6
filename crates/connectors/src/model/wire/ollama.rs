//! Ollama's own chat API. Its OpenAI-compatible one cannot set the size of the context.

use super::*;

/// Ollama reloads a model when the size changes, so it starts large and only doubles.
const SMALLEST_CONTEXT: usize = 16 << 10;
const LARGEST_CONTEXT: usize = 128 << 10;
const ANSWER_TOKENS: usize = 4096;
/// Low, as for JSON and Chinese.
const BYTES_PER_TOKEN: usize = 3;

pub(super) struct Ollama;

impl Format for Ollama {
    fn request(&self, ask: &Ask<'_>, messages: Vec<Value>) -> Value {
        let (messages, tools) = (ask.after_instructions(messages), Value::from(ask.tools(Vendor::OpenAi)));
        let options = match ask.purpose {
            Purpose::Turn => {
                Some(object! { "num_ctx": context_size(messages.to_json().len() + tools.to_json().len()) })
            }
            Purpose::Answer { .. } => ask.max_tokens().map(|limit| object! { "num_predict": limit }),
        };
        object! {
            "model": ask.model,
            "stream": false,
            "messages": messages,
            "tools": tools,
            "format": ask.schema().cloned(),
            "options": options,
        }
    }

    fn rebuild(&self, turn: &Turn) -> Value {
        let calls = turn.calls.iter().map(|call| {
            let function = object! { "name": call.name.clone(), "arguments": arguments_object(call) };
            object! { "id": call.id.clone(), "function": function }
        });
        object! { "role": "assistant", "content": turn.text.clone(), "tool_calls": list_unless_empty(calls) }
    }

    fn results(&self, results: &[CallResult]) -> Vec<Value> {
        let message = |result: &CallResult| {
            object! {
                "role": "tool",
                "tool_name": result.name.clone(),
                "tool_call_id": unless_empty(&result.id),
                "content": marked_content(result),
            }
        };
        results.iter().map(message).collect()
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let end = match text_at(body, "done_reason") {
            "" if body.get("done") == Some(&Value::Bool(false)) => End::unknown("not done", ""),
            "" | "stop" => End::Whole,
            reason @ "length" => End::cut_off(reason),
            reason => End::unknown(reason, ""),
        };
        let usage = (tokens(body, &["prompt_eval_count"]), tokens(body, &["eval_count"]));
        Some(Reply { turn: openai::turn(at(body, "message")?, usage), end })
    }
}

/// The default is often 4,096 tokens, past which Ollama drops the oldest messages and says nothing.
fn context_size(request_bytes: usize) -> usize {
    (request_bytes / BYTES_PER_TOKEN + ANSWER_TOKENS).next_power_of_two().clamp(SMALLEST_CONTEXT, LARGEST_CONTEXT)
}
