//! Runs `SKILLSCRIPT_SUPERVISOR_SKILL` once for each unattended run that went wrong.

use skillfile_lang::{Map, Value};

use crate::error::{Error, Result};
use crate::journal::{Door, Durability, RunRecord, RunRow, RunStatus, queue};
use crate::{Runtime, unix_ms};

impl Runtime {
    /// Why the supervisor cannot run, if one is set. Incidents then wait for it.
    pub(crate) fn supervisor_problem(&self) -> Option<String> {
        self.admit_stored(self.settings().supervisor_skill.as_ref()?, false).err().map(|failure| failure.message)
    }

    /// An incident is marked as handled in the transaction that queues its supervisor.
    pub(super) async fn supervise(&self, incidents: Vec<String>) -> Result<()> {
        let plan = move |runtime: &Self| -> Result<Vec<_>> {
            incidents.into_iter().map(|id| Ok((runtime.supervisor_run(&id)?, id))).collect()
        };
        let planned = self.blocking(plan).await?;
        let enqueue = move |connection: &_| {
            planned.iter().try_for_each(|(run, id)| match (queue::handle_incident(connection, id)?, run) {
                (true, Some(run)) => queue::enqueue(connection, run, &run.lane()),
                _ => Ok(()),
            })
        };
        self.journal()?.transact(Durability::Written, 0, enqueue).await
    }

    fn supervisor_run(&self, id: &str) -> Result<Option<RunRow>> {
        let Some(name) = &self.settings().supervisor_skill else { return Ok(None) };
        let is_reportable = |it: &RunRecord| it.door != Door::Supervisor && it.skill_name != *name;
        let Some(record) = self.find_run(id, false)?.filter(is_reportable) else { return Ok(None) };
        let admitted = self.admit_stored(name, false).map_err(|failure| Error::Refused(failure.message))?;
        let mut inputs = self.facts(&record);
        inputs.retain(|fact, _| admitted.source.skill.headers.inputs.iter().any(|input| input.var.name == *fact));
        let trigger = Some(record.skill_name.as_str().into());
        Ok(Some(RunRow { trigger, ..self.new_run(&admitted, Door::Supervisor, &inputs, unix_ms()) }))
    }

    /// Under Skillscript's names.
    fn facts(&self, record: &RunRecord) -> Map {
        let uncertain = &record.uncertain_effects;
        let outcome = match record.status {
            _ if !uncertain.is_empty() => "uncertain-effects",
            _ if record.deadline_exceeded => "deadline-exceeded",
            RunStatus::Failed => "errored",
            other => other.as_str(),
        };
        let errors = record.errors.iter().map(|it| format!("{}: {}", it.failure.class.name(), it.failure.message));
        let note = record.note.iter().map(|note| format!("{note}; see `skillfile show {}`", record.trace_id));
        let effects: Vec<_> = uncertain.iter().map(|it| format!("{} {}", it.op_kind, it.op)).collect();
        let facts: [(&str, Value); 11] = [
            ("FAILED_SKILL", record.skill_name.as_str().into()),
            ("TRACE_ID", record.trace_id.as_str().into()),
            ("OUTCOME", outcome.into()),
            ("FIRED_AT_MS", record.fired_at_ms.into()),
            ("DETECTED_AT_MS", unix_ms().into()),
            ("RAN_AS", record.identity.agent_id.as_deref().unwrap_or_default().into()),
            ("TRIGGER", format!("{}:{}", record.trigger.source, record.trigger.name).into()),
            ("DEADLINE_EXCEEDED", record.deadline_exceeded.into()),
            ("ERROR_SUMMARY", errors.chain(note).collect::<Vec<_>>().join(" | ").into()),
            ("UNCERTAIN_EFFECTS", effects.join(", ").into()),
            ("UNCERTAIN_EFFECTS_LIST", Value::from_serialize(uncertain)),
        ];
        let agent = self.settings().supervisor_agent.as_deref().map(|agent| ("SUPERVISOR_AGENT", agent.into()));
        facts.into_iter().chain(agent).map(|(name, value)| (name.into(), value)).collect()
    }
}
