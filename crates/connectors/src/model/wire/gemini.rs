//! Gemini's `generateContent`.

use super::*;

/// What Gemini takes in place of a signature, for a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) struct Gemini;

impl Format for Gemini {
    fn request(&self, ask: &Ask<'_>, messages: Vec<Value>) -> Value {
        let config = object! {
            "maxOutputTokens": ask.max_tokens(),
            "responseMimeType": ask.schema().map(|_| "application/json"),
            "responseJsonSchema": ask.schema().cloned(),
        };
        object! {
            "systemInstruction": ask.instructions().map(|text| object! { "parts": Value::list([text_part(text)]) }),
            "contents": Value::list(messages),
            "tools": ask.tools(Vendor::Gemini).map(|tools| Value::list([object! { "functionDeclarations": tools }])),
            "generationConfig": Some(config).filter(|config| config.as_object().is_some_and(|it| !it.is_empty())),
        }
    }

    fn user(&self, text: &Text) -> Value {
        object! { "role": "user", "parts": Value::list([text_part(text.clone())]) }
    }

    fn rebuild(&self, turn: &Turn) -> Value {
        let calls = turn.calls.iter().enumerate().map(|(index, call)| {
            object! {
                "functionCall": object! { "id": call.id.clone(), "name": call.name.clone(), "args": arguments_object(call) },
                "thoughtSignature": (index == 0).then_some(NO_SIGNATURE),
            }
        });
        object! { "role": "model", "parts": Value::list(unless_empty(&turn.text).map(text_part).into_iter().chain(calls)) }
    }

    fn results(&self, results: &[CallResult]) -> Vec<Value> {
        let parts = results.iter().map(|result| {
            let response =
                Value::object([(if result.is_error { "error" } else { "output" }, result.content.clone().into())]);
            let answer = object! { "id": unless_empty(&result.id), "name": result.name.clone(), "response": response };
            object! { "functionResponse": answer }
        });
        vec![object! { "role": "user", "parts": Value::list(parts) }]
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        ["candidates", "promptFeedback", "usageMetadata"].iter().find_map(|field| body.get(field))?;
        let parts = items_at(body, "candidates/0/content/parts");
        let spoken = parts.iter().filter(|part| !part.get("thought").is_some_and(Value::is_truthy));
        let calls = parts.iter().filter_map(|part| at(part, "functionCall"));
        let turn = Turn {
            text: spoken.map(|part| text_at(part, "text")).collect(),
            calls: calls.map(|it| call(text_at(it, "id"), text_at(it, "name"), it.get("args"))).collect(),
            fault: None,
            input_tokens: tokens(body, &["usageMetadata/promptTokenCount", "usageMetadata/toolUsePromptTokenCount"]),
            output_tokens: tokens(body, &["usageMetadata/candidatesTokenCount", "usageMetadata/thoughtsTokenCount"]),
            raw: at(body, "candidates/0/content").map(|content| with_role(content, "model")).into(),
        };
        Some(Reply { turn, end: end(body) })
    }
}

fn text_part(text: Text) -> Value {
    object! { "text": text }
}

fn end(body: &Value) -> End {
    let Some(candidate) = at(body, "candidates/0") else {
        let reason = at(body, "promptFeedback/blockReason").and_then(Value::as_str).unwrap_or("no candidates");
        return End::declined(reason, text_at(body, "promptFeedback/blockReasonMessage"));
    };
    let explanation = text_at(candidate, "finishMessage");
    match text_at(candidate, "finishReason") {
        "" | "STOP" => End::Whole,
        reason @ ("MAX_TOKENS" | "CONTINUATION") => End::cut_off(reason),
        reason @ ("SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
        | "MODEL_ARMOR") => End::declined(reason, explanation),
        reason => End::unknown(reason, explanation),
    }
}
