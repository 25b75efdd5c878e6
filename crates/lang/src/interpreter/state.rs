//! What a skill keeps between its runs.

use super::{Machine, Stop};
use crate::effect::{Effect, Host};
use crate::failure::Failure;
use crate::span::Span;
use crate::tree::STATE;
use crate::value::Value;

pub(super) const KEY: &str = "#state";

impl<H: Host> Machine<'_, H> {
    pub(super) async fn load_state(&mut self) -> Result<(), Failure> {
        let program = &self.loaded.program;
        if program.reads_state || program.writes_state {
            let state = self
                .perform_for_header(KEY, Span::default(), &Effect::StateLoad { writes: program.writes_state })
                .await?;
            if program.reads_state {
                self.scope.bind(STATE, state)?;
            }
        }
        Ok(())
    }

    pub(super) async fn save_state(&mut self) -> Result<(), Stop> {
        let values = std::mem::take(&mut self.kept);
        if values.is_empty() {
            return Ok(());
        }
        let loaded = self.scope.get(STATE).filter(|_| self.loaded.program.reads_state);
        let seen = loaded.map(|state| {
            Value::object(values.keys().filter_map(|name| Some((name.clone(), state.get(name)?.clone()))))
        });
        let save = Effect::StateSave { values: values.into(), seen };
        let saved = self.perform_for_header("#state.save", Span::default(), &save).await;
        saved.map(drop).map_err(|failure| Stop { failure, op_kind: "state", span: Span::default() })
    }
}
