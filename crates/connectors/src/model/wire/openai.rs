//! OpenAI's chat completions, which many other servers speak too.

use super::*;

pub(super) struct OpenAi;

impl Format for OpenAi {
    fn request(&self, ask: &Ask<'_>, messages: Vec<Value>) -> Value {
        let tools = ask.tools(Vendor::OpenAi);
        let generation = gpt_generation(ask.model);
        let reasons = generation >= Some((5, 0)) || ["o1", "o3", "o4"].iter().any(|name| ask.model.starts_with(name));
        // OpenAI takes the newer name for every model, and a reasoning model no other. Compatible servers may lack it.
        let newer_limit = ask.at_vendor || reasons;
        object! {
            "model": ask.model,
            "stream": false,
            "messages": ask.after_instructions(messages),
            // From GPT-5.6 on, this API takes tools only with reasoning turned off.
            "reasoning_effort": (tools.is_some() && generation >= Some((5, 6))).then_some("none"),
            "tools": tools,
            "max_completion_tokens": ask.max_tokens().filter(|_| newer_limit),
            "max_tokens": ask.max_tokens().filter(|_| !newer_limit),
            "response_format": ask.strict_schema(Vendor::OpenAi).map(|schema| object! {
                "type": "json_schema",
                "json_schema": object! { "name": "answer", "strict": true, "schema": schema },
            }),
        }
    }

    fn rebuild(&self, turn: &Turn) -> Value {
        let calls = turn.calls.iter().map(|call| {
            let function = object! { "name": call.name.clone(), "arguments": call.arguments.to_text() };
            object! { "id": call.id.clone(), "type": "function", "function": function }
        });
        object! { "role": "assistant", "content": unless_empty(&turn.text), "tool_calls": list_unless_empty(calls) }
    }

    fn results(&self, results: &[CallResult]) -> Vec<Value> {
        let message =
            |it: &CallResult| object! { "role": "tool", "tool_call_id": it.id.clone(), "content": marked_content(it) };
        results.iter().map(message).collect()
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let choice = at(body, "choices/0")?;
        let message = choice.get("message").unwrap_or(&Value::Null);
        let end = match (text_at(choice, "finish_reason"), text_at(message, "refusal")) {
            // All but the first three come from compatible servers.
            ("" | "stop" | "tool_calls" | "eos" | "eos_token" | "stop_sequence" | "end_turn", "") => End::Whole,
            (reason @ "length", "") => End::cut_off(reason),
            (reason @ "content_filter", "") => End::declined(reason, ""),
            (reason, "") => End::unknown(reason, ""),
            (_, refusal) => End::declined("refusal", refusal),
        };
        let usage = (tokens(body, &["usage/prompt_tokens"]), tokens(body, &["usage/completion_tokens"]));
        Some(Reply { turn: turn(message, usage), end })
    }
}

/// An assistant's message, which Ollama shapes alike. `usage` is the tokens in and out.
pub(super) fn turn(message: &Value, (input_tokens, output_tokens): (u64, u64)) -> Turn {
    let text = match message.get("content") {
        Some(Value::Text(text)) => text.clone(),
        _ => text_of_blocks(items_at(message, "content")),
    };
    let read = |it| call(text_at(it, "id"), text_at(it, "function/name"), at(it, "function/arguments"));
    let calls = items_at(message, "tool_calls").iter().map(read).collect();
    Turn { text, calls, fault: None, input_tokens, output_tokens, raw: with_role(message, "assistant") }
}

/// `(5, 6)` for `gpt-5.6-sol`, also behind a gateway's prefix or `ft:`. Azure spells 3.5 as `gpt-35`.
fn gpt_generation(model: &str) -> Option<(u32, u32)> {
    let name = model.split(['/', ':']).find_map(|part| part.strip_prefix("gpt-"))?;
    let version = name.split(|c: char| !c.is_ascii_digit() && c != '.').next().filter(|version| *version != "35")?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}
