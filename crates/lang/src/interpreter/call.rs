//! Ops that have a result: the request is built here, and the host answers it.

use std::fmt::Write;
use std::time::Duration;

use super::Machine;
use crate::effect::{Arguments, Effect, Host, Sealed, Site};
use crate::failure::{Class, Failure};
use crate::outcome::Fallback;
use crate::span::Span;
use crate::suggest::excerpt;
use crate::tree::{Action, Call, Expr, Shell, Template, ToolCall};
use crate::value::{Map, Value};
use crate::{Builtin, http, limits};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// An argument that is written as a path stays in its directory, as far as its text tells. Links are the program's to follow.
fn fenced(word: &Template, filled: Sealed) -> Result<Sealed, Failure> {
    let Some(fence) = word.fence().filter(|fence| fence.starts_with('/') || fence.starts_with("./")) else {
        return Ok(filled);
    };
    let (text, step) = (filled.to_string(), |depth: usize, part| match part {
        ".." => depth.checked_sub(1),
        "" | "." => Some(depth),
        _ => Some(depth + 1),
    });
    match text.strip_prefix(fence.as_str()).unwrap_or_default().split('/').try_fold(0, step) {
        Some(_) => Ok(filled),
        None => Err(Failure::new(
            Class::PathNotAllowed,
            format!("`{}` is outside {fence}, the directory that the skill names", excerpt(&text)),
        )),
    }
}

impl<'r, H: Host> Machine<'r, H> {
    pub(super) async fn call(&mut self, span: Span, call: &'r Call) -> Result<(), Failure> {
        let result = self.act(span, call).await;
        self.scope.charge(result.as_ref().map_or(0, Value::weight))?;
        // That a file was written, or that a person agreed, is no output of its target.
        if call.bind.is_none()
            && result.is_ok()
            && matches!(call.action, Action::FileWrite { .. } | Action::Confirm { .. })
        {
            return Ok(());
        }
        let Some(fallback) = &call.fallback else { return self.scope.bind_result(call.bind.as_ref(), result?) };
        let reason = match result {
            Ok(value) if !value.is_blank() => return self.scope.bind_result(call.bind.as_ref(), value),
            Ok(_) => "the result was empty".to_owned(),
            Err(failure) if failure.class.is_refusal() || failure.class.is_fatal() => return Err(failure),
            Err(failure) => failure.message,
        };
        let value = self.scope.binding(fallback)?;
        self.count_output(size_of::<Fallback>() + reason.len() + value.weight())?;
        let op_kind = call.action.kind_name().into();
        self.outcome.fallbacks.push(Fallback { target: self.target.into(), op_kind, value: value.clone(), reason });
        self.scope.bind_result(call.bind.as_ref(), value)
    }

    async fn act(&mut self, span: Span, call: &'r Call) -> Result<Value, Failure> {
        let scope = &mut self.scope;
        let room = &mut { limits::VALUE_BYTES };
        let effect = match &call.action {
            Action::JsonParse(operand) => return self.json_parse(operand),
            Action::Inline { skill } => return self.inline(span, call, skill).await,
            Action::ExecuteSkill { skill, inputs, arguments } => {
                return self.execute_skill(span, call, skill, inputs.as_ref(), arguments).await;
            }
            Action::Shell(Shell::Script(script)) => Effect::Script { script: scope.sealed(script, room)? },
            Action::Shell(Shell::Command(words) | Shell::Argv(words)) => {
                let fill = |word| scope.sealed(word, room).and_then(|filled| fenced(word, filled));
                Effect::Command { argv: words.iter().map(fill).collect::<Result<_, _>>()? }
            }
            Action::FileRead { path, encoding } => {
                let base64 = match encoding.as_ref().map(|it| scope.expr_text(it)).transpose()?.as_deref() {
                    None | Some("utf8") => false,
                    Some("base64") => true,
                    Some(other) => {
                        return Err(Failure::op(format!("`encoding=` is `utf8` or `base64`, not `{other}`")));
                    }
                };
                Effect::FileRead {
                    path: scope.expr_text(path)?,
                    base64,
                    fence: path.as_template().and_then(Template::fence),
                }
            }
            Action::FileWrite { path, content } => {
                let fence = path.as_template().and_then(Template::fence);
                Effect::FileWrite { path: scope.expr_text(path)?, content: scope.expr_text(content)?, fence }
            }
            Action::Notify { agent, message, options } => {
                let message = match message {
                    Some(message) => scope.expr_text(message)?,
                    None => self.outcome.transcript.join("\n").into(),
                };
                let options = options.iter().map(|it| Ok((it.name.text.clone(), scope.value(&it.value)?)));
                let options = options.collect::<Result<Map, Failure>>()?.into();
                Effect::Notify { agent: scope.expr_text(agent)?, message, options }
            }
            Action::Http(http) => Effect::Http(Box::new(scope.http_request(http, room)?)),
            Action::Confirm { message } => Effect::Confirm { message: scope.expr_text(message)? },
            Action::Tool(tool) => self.tool_effect(tool, room)?,
        };
        self.scope.charge(limits::VALUE_BYTES - *room)?;
        let site = self.site(span, call)?;
        let result = self.attempts(site, call.retries, &effect).await?;
        Ok(if matches!(effect, Effect::Http(_)) { http::with_json(result) } else { result })
    }

    /// The pause doubles, and is never less than the other side has asked for.
    async fn attempts(&mut self, mut site: Site<'r>, retries: u8, effect: &Effect) -> Result<Value, Failure> {
        let length = site.key.len();
        for number in 1..=retries {
            let failure = match self.perform(&site, effect).await {
                Err(failure) if failure.is_worth_retrying() => failure,
                other => return other,
            };
            let (backoff, asked) = ((FIRST_PAUSE * (1 << (number - 1))).min(LONGEST_PAUSE), failure.retry_after_ms);
            let least = Duration::from_millis(asked.unwrap_or_default()).max(backoff / 2);
            site.pause = Some((least, least + backoff / 2));
            site.key.truncate(length);
            let _ = write!(site.key, "~{number}");
            self.scope.steps += limits::STEPS_PER_EFFECT;
        }
        self.perform(&site, effect).await
    }

    fn tool_effect(&mut self, call: &ToolCall, room: &mut usize) -> Result<Effect, Failure> {
        // A schema means what it says: `"1"` stays text and `1` a number.
        let is_exact = |name: &str| call.builtin() == Some(Builtin::Llm) && matches!(name, "schema" | "choices");
        let arguments = call
            .arguments
            .iter()
            .map(|it| Ok((it.name.text.clone(), self.scope.argument(&it.value, is_exact(&it.name.text), room)?)));
        let arguments = arguments.collect::<Result<Arguments, Failure>>()?;
        Ok(match call.builtin() {
            Some(tool) => Effect::Builtin { tool, arguments },
            None => Effect::Tool { connector: call.connector_name().into(), tool: call.tool.text.clone(), arguments },
        })
    }

    fn json_parse(&mut self, operand: &Expr) -> Result<Value, Failure> {
        // In `{"n": ${N}}` the reference stands where JSON does, so its text is read as JSON if it is that.
        let as_json = |value: Value| value.as_str().and_then(|text| Value::from_json(text).ok()).unwrap_or(value);
        let value = if operand.as_template().is_some() {
            self.scope.value(operand)?
        } else {
            self.scope.build(operand, &as_json)?
        };
        let Some(text) = value.as_str() else { return Ok(value) };
        self.scope.charge(text.len())?;
        Value::from_json(text).map_err(|error| {
            Failure::op(format!("`json_parse` got text that is not JSON ({error}): `{}`", excerpt(text))).remedy(
                match text.trim_start().starts_with("```") {
                    true => "It is in a code fence. Ask the model for the JSON alone, without one.",
                    false => r#"Check where the text comes from, or add `(fallback: "…")`."#,
                },
            )
        })
    }

    pub(super) fn site(&mut self, span: Span, call: &Call) -> Result<Site<'r>, Failure> {
        let mut key = format!("{}{}.{}", self.key_prefix, self.target, call.index);
        for index in &self.loop_indices {
            // Writing to a string cannot fail.
            let _ = write!(key, "[{index}]");
        }
        let mut site = self.site_at(key, span);
        site.may_mutate |= call.approved.is_some();
        site.is_retried = call.retries > 0;
        // A person is not held to `# Timeout:`.
        site.timeout = site.timeout.filter(|_| !matches!(call.action, Action::Confirm { .. }));
        if let Some(timeout) = call.timeout.as_ref().and_then(Expr::as_template) {
            site.timeout = Some(self.seconds(timeout, "timeout=")?);
        }
        Ok(site)
    }

    fn site_at(&mut self, key: String, span: Span) -> Site<'r> {
        self.scope.steps += limits::STEPS_PER_EFFECT;
        self.plain_site(key, span)
    }

    pub(super) fn plain_site(&self, key: String, span: Span) -> Site<'r> {
        Site {
            key,
            skill: self.loaded,
            context: &self.context.cause.context,
            target: self.target,
            source: span.of(&self.skill.text),
            may_mutate: self.skill.headers.autonomous,
            timeout: self.timeout,
            deadline: self.deadline,
            is_retried: false,
            pause: None,
        }
    }

    pub(super) async fn perform_for_header(
        &mut self,
        key: &str,
        span: Span,
        effect: &Effect,
    ) -> Result<Value, Failure> {
        let mut site = self.site_at(format!("{}{key}", self.key_prefix), span);
        // The wait for another run's state is no op's own time.
        site.timeout = site.timeout.filter(|_| effect.op_kind() != "state");
        self.perform(&site, effect).await
    }

    async fn perform(&mut self, site: &Site<'r>, effect: &Effect) -> Result<Value, Failure> {
        // Boxed, or each level of children and branches would carry the host's large future.
        let result = Box::pin(self.host.perform(site, effect)).await;
        if let Some(line) = self.host.narrate(effect).filter(|_| result.is_ok()) {
            self.emit(line.into())?;
        }

        result
    }
}

impl Action {
    pub(super) fn kind_name(&self) -> &'static str {
        match self {
            Self::Shell(_) => "shell",
            Self::FileRead { .. } => "file_read",
            Self::FileWrite { .. } => "file_write",
            Self::Notify { .. } => "notify",
            Self::Http(_) => "http",
            Self::Confirm { .. } => "confirm",
            Self::Inline { .. } => "inline",
            Self::JsonParse(_) | Self::ExecuteSkill { .. } | Self::Tool(_) => "$",
        }
    }
}
