//! What a skill gives back or delivers once its targets have run.

use super::{Machine, Stop};
use crate::effect::{Effect, Host};
use crate::failure::Failure;
use crate::tree::{Output, OutputKind};
use crate::value::{Text, Value};

impl<H: Host> Machine<'_, H> {
    /// A run that did not complete delivers nothing. It returns what it emitted, but never its body text, which may
    /// well speak of success.
    pub(super) async fn outputs(&mut self, completed: bool) -> Result<(), Stop> {
        let skill = self.skill;
        let body = match &skill.template {
            _ if !completed && (skill.template.is_some() || self.outcome.transcript.is_empty()) => return Ok(()),
            Some(template) => Some(self.scope.text(template).map_err(|failure| Stop {
                failure,
                op_kind: "template",
                span: template.span,
            })?),
            None if self.outcome.transcript.is_empty() => None,
            None => Some(self.outcome.transcript.join("\n").into()),
        };
        let result = match &body {
            Some(text) => text.clone().into(),
            None => self.scope.last_result().cloned().unwrap_or_else(|| "".into()),
        };
        if skill.headers.outputs.is_empty() {
            self.outcome.outputs.insert("text".into(), result);
            return Ok(());
        }
        for (index, output) in skill.headers.outputs.iter().enumerate() {
            let value = match output.kind {
                OutputKind::None => continue,
                OutputKind::Text | OutputKind::File => result.clone(),
                OutputKind::Agent | OutputKind::Template => body.clone().unwrap_or_default().into(),
            };
            match self.output(index, output, value, completed).await {
                Err(failure) if completed => return Err(Stop { failure, op_kind: "output", span: output.span }),
                _ => {}
            }
        }
        Ok(())
    }

    async fn output(&mut self, index: usize, output: &Output, value: Value, deliver: bool) -> Result<(), Failure> {
        let kind = output.kind;
        let Some(target) = &output.target else {
            self.outcome.outputs.insert(kind.as_str().into(), value);
            return Ok(());
        };
        let fence = target.fence();
        let (target, content): (Text, Text) = (self.scope.text(target)?, value.to_text());
        self.count_output(content.len())?;
        self.outcome.outputs.insert(format!("{}:{target}", kind.as_str()).into(), value);
        if !deliver {
            return Ok(());
        }
        let wakes = target.contains('@');
        let effect = match kind {
            OutputKind::File => Effect::FileWrite { path: target, content, fence },
            _ => Effect::Deliver { agent: target, kind, content },
        };
        let receipt = self.perform_for_header(&format!("#output.{index}"), output.span, &effect).await?;
        if kind != OutputKind::File && receipt.as_object().is_some() {
            let outcome = &mut self.outcome;
            if wakes { &mut outcome.agent_wake_receipts } else { &mut outcome.agent_delivery_receipts }.push(receipt);
        }
        Ok(())
    }
}
