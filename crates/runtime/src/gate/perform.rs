//! Carries out an effect that has passed the gate.

use base64::Engine;
use futures_util::FutureExt;
use skillfile_connectors::{ConnectorError, ToolResult};
use skillfile_effects::command::{self, Command, CommandError, Family};
use skillfile_effects::files::FileError;

use skillfile_lang::{Class, Failure, Value, limits};

use super::{Act, Actor, Cleared, Risk};
use crate::Runtime;

impl Runtime {
    /// The value is scrubbed of secrets.
    pub(crate) async fn perform(&self, actor: Actor<'_>, cleared: Cleared<'_>) -> Result<Value, Failure> {
        let Actor { run, family, site } = actor;
        let value = match cleared.act {
            Act::Command(argv) => return self.command(&argv, family).await,
            Act::FileRead { path, base64, fence } => {
                let (path, fence) = (path.clone(), fence.clone());
                return self.blocking(move |runtime| runtime.read_file(&path, base64, fence.as_deref())).await;
            }
            Act::FileWrite { path, content, fence } => {
                let (path, content, fence) = (path.clone(), content.clone(), fence.clone());
                let written = Value::object([("path", path.clone().into()), ("bytes", content.len().into())]);
                self.blocking(move |runtime| {
                    runtime.gate().files.within(fence.as_deref()).write(&path, content.as_bytes())
                })
                .await
                .map_err(file_failure)?;
                written
            }
            Act::Builtin(tool, arguments) => self.builtin(tool, arguments, &run.id, site).await?,
            Act::Tool { client, connector, tool, arguments } => {
                let cut_off = |error: ConnectorError| Failure {
                    uncertain: error.outcome_unknown() && cleared.risk != Risk::None,
                    ..connector_failure(error)
                };
                let result = client.call(tool, &arguments, site.skill.author.as_deref()).await.map_err(cut_off)?;
                if result.is_error {
                    let cause = self.gate().scrub_value(tool_value(result)).to_text();
                    return Err(Failure::op(format!("`{connector}.{tool}` failed: {}", clip(&cause))));
                }
                tool_value(result)
            }
            Act::Notify { agent, message, options } => self.notify(actor, agent, message, options)?,
            Act::Deliver { agent, kind, content } => self.deliver(actor, agent, kind, content)?,
            Act::Http(request, fetch) => return self.send_http(request, *fetch).await,
            Act::Defined(effect, secrets) => self.perform_defined(actor, effect, secrets).boxed().await?,
            Act::OfTheRun => Value::Null,
            Act::Lookup { namespace, key } => {
                let (namespace, key) = (namespace.clone(), key.clone());
                self.blocking(move |runtime| runtime.lookup(&namespace, &key)).await?
            }
        };
        Ok(self.gate().scrub_value(value))
    }

    async fn command(&self, argv: &[String], family: &Family) -> Result<Value, Failure> {
        let program = argv.first().map_or("", String::as_str);
        let (env, sandbox) = (self.environment_for(program), self.sandbox_for(program));
        let spec = Command { argv, env: &env, max_output: limits::VALUE_BYTES - 2, family, sandbox };
        let output = command::run(spec).await.map_err(|error| match error {
            CommandError::OutputTooLarge { .. } => Failure::too_large("the command's output", limits::VALUE_BYTES),
            CommandError::Sandbox { .. } => Failure::op(error).remedy("`skillfile doctor` checks the sandbox."),
            CommandError::Io { .. } => self.suspect_sandbox(program, &error.to_string(), Failure::op(error)),
            other => Failure::op(other),
        })?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(&self.gate().scrubber.scrub_bytes(bytes)).into_owned();
        let stderr = if output.status.success() { String::new() } else { text(&output.stderr_tail) };
        if let Some(ending) = output.ending(program, &stderr) {
            return Err(self.suspect_sandbox(program, &stderr, Failure::op(ending)));
        }
        let stdout = text(&output.stdout);
        Ok(stdout.strip_suffix('\n').unwrap_or(&stdout).into())
    }

    fn read_file(&self, path: &str, base64: bool, fence: Option<&str>) -> Result<Value, Failure> {
        let bytes = self.gate().files.within(fence).read(path, limits::VALUE_BYTES).map_err(file_failure)?;
        let bytes = self.gate().scrubber.scrub_bytes(&bytes);
        if base64 {
            return Ok(base64::engine::general_purpose::STANDARD.encode(bytes).into());
        }
        std::str::from_utf8(&bytes).map(Value::from).map_err(|error| {
            Failure::op(format!("{path} is not UTF-8 text: {error}")).remedy(r#"Read it with `encoding="base64"`."#)
        })
    }
}

pub(super) fn connector_failure(error: ConnectorError) -> Failure {
    Failure::op(&error).retry_after(error.retry_after)
}

fn file_failure(error: FileError) -> Failure {
    Failure::new(if error.refused() { Class::PathNotAllowed } else { Class::Op }, error.to_string())
}

/// A tool can fail with a whole page of text.
fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(4096)]
}

/// Text that is JSON gives its value. Structured content is used when the text is missing or only describes it.
pub(super) fn tool_value(result: ToolResult) -> Value {
    let parse =
        |text: &str| text.trim_start().starts_with(['{', '[', '"']).then(|| Value::from_json(text).ok()).flatten();
    let raw = |json: &serde_json::value::RawValue| Value::from_json(json.get()).unwrap_or_else(|_| json.get().into());
    let structured = result.structured.as_deref().map(raw);
    // The Python SDK sends a list as one text block for each item, and whole under this key.
    let wrapped = structured.as_ref().and_then(Value::as_object).filter(|fields| fields.len() == 1);
    if let Some(whole) = wrapped.and_then(|fields| fields.get("result")).filter(|whole| whole.as_str().is_none()) {
        return whole.clone();
    }
    let from_text = match result.texts.as_slice() {
        [] if result.other.is_empty() => Value::Null,
        [] => Value::list(result.other.iter().map(|block| raw(block))),
        [text] => match parse(text) {
            Some(value) => return value,
            None => Value::infer(text.as_str().into()),
        },
        texts => match texts.iter().map(|text| parse(text)).collect::<Option<Vec<_>>>() {
            Some(values) => return Value::list(values),
            None => texts.join("\n").into(),
        },
    };

    // SDKs wrap a plain result, as in `{"content": "…"}`.
    match wrapped.and_then(|fields| fields.values().next()) {
        Some(only @ (Value::Text(_) | Value::Number(_) | Value::Bool(_))) if only.to_text() == from_text.to_text() => {
            only.clone()
        }
        _ => structured.unwrap_or(from_text),
    }
}
