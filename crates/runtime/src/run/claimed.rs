//! A run from the queue. Starting it and resuming it are the same thing: a new one just has an empty record.

use std::sync::Arc;

use skillfile_lang::interpreter::{Cause, Context};
use skillfile_lang::{Class, Failure, Map, Status, Value};

use super::Admitted;
use super::ledger::{Ledger, journal_failure};
use super::live::Live;
use super::recording::Recording;
use crate::Runtime;
use crate::document::Document;
use crate::error::{Error, Result};
use crate::gate::Permit;
use crate::journal::queue::Claimed;
use crate::journal::{Durability, RunRow, recovery};
use crate::store::Change;

impl Runtime {
    /// After an error the run is still this process's: to try again if that is one of storage, and otherwise to end.
    pub(crate) async fn run_claimed(&self, claimed: &Claimed) -> Result<()> {
        let (journal, outages) = (self.journal()?, self.outages());
        let source = self.pinned(&claimed.skill, &claimed.source_hash)?;
        let (admitted, inputs, event) = match self.readmit(claimed, source) {
            Ok(admitted) => admitted,
            Err(failure) if self.outages() != outages => return Err(Error::Storage(failure.message)),
            Err(failure) => return self.end_unrun(claimed, failure).await,
        };
        let id = claimed.id.clone();
        let effects = match claimed.began_ms {
            Some(_) => self.blocking(move |runtime| runtime.journal()?.effects(&id)).await?,
            None => Vec::new(),
        };
        let context = Context {
            started_ms: claimed.began_ms.unwrap_or(claimed.claimed_ms),
            cause: Cause {
                kind: claimed.door.trigger_type().into(),
                name: claimed.trigger.clone().unwrap_or_default(),
                caller: Some(claimed.door.caller()),
                run_id: claimed.id.as_str().into(),
                fired_at_ms: claimed.fired_ms,
                event,
                context: claimed.context.clone(),
            },
            max_depth: claimed.max_depth as usize,
            max_deadline: self.settings().max_deadline,
        };
        // Its inputs and its event are in the journal already.
        let run = RunRow {
            id: claimed.id.clone(),
            caller: claimed.caller.clone(),
            ..self.new_run(&admitted, claimed.door, &Map::default(), claimed.fired_ms)
        };
        run.fence.owner.get_or_init(|| claimed.owner.clone());
        let recorded = effects.last().map_or(0, |effect| effect.number);
        let ledger = Ledger::claimed(self, journal, run, context.started_ms, recorded);
        let host = Live::new(self, &admitted.permit, ledger, Recording::new(effects));
        let finished = host.finish(admitted.run(&host, &inputs, &context).await).await;
        match finished.outcome.errors.iter().find(|error| error.failure.class == Class::Journal) {
            _ if finished.trace_id.is_some() => Ok(()),
            _ if self.outages() != outages && !self.parking().is_cancelled() => {
                Err(Error::Storage(format!("run {} has stopped while the database was away", claimed.id)))
            }
            // The disk may have refused its end too.
            error => error.map_or(Ok(()), |error| Err(Error::Refused(error.failure.message.clone()))),
        }
    }

    /// Puts a run that cannot go on here back, as if this process had died.
    pub(crate) async fn hand_back(&self, claimed: &Claimed) -> Result<()> {
        let (id, owner) = (claimed.id.clone(), claimed.owner.clone());
        let recover = move |it: &_| recovery::held_by(it, &id, &owner)?.map(|open| open.recover(it)).transpose();
        self.journal()?.transact(Durability::Written, 0, recover).await.map(drop)
    }

    fn readmit(&self, claimed: &Claimed, source: Arc<Document>) -> Result<(Admitted, Map, Map), Failure> {
        let fields = |json: &str| Value::from_json(json).map(|it| it.as_object().cloned().unwrap_or_default());
        let inputs = fields(&claimed.inputs).map_err(journal_failure)?;
        let event = claimed.event.as_deref().map(fields).transpose().map_err(journal_failure)?.unwrap_or_default();
        if !claimed.is_stored {
            return Ok((self.admit_source(&source, claimed.door), inputs, event));
        }
        self.check_still_approved(&claimed.skill, &source, claimed.fired_ms)?;
        let (name, author) = (claimed.skill.clone(), claimed.author.clone());
        let admitted =
            Admitted { recorded_as: name.clone(), name, source, is_stored: true, author, permit: Permit(Ok(())) };
        Ok((admitted, inputs, event))
    }

    pub(crate) async fn end_unrun(&self, claimed: &Claimed, failure: Failure) -> Result<()> {
        tracing::warn!(run = claimed.id, skill = %claimed.skill, cause = failure.message, "run refused");
        let (id, owner) = (claimed.id.clone(), claimed.owner.clone());
        let end = move |it: &_| recovery::held_by(it, &id, &owner)?.map_or(Ok(()), |open| open.end(it, failure));
        self.journal()?.transact(Durability::Written, 0, end).await
    }

    /// The text with this hash, which is mostly still the stored one.
    pub(crate) fn pinned(&self, name: &str, hash: &str) -> Result<Arc<Document>> {
        match self.find(name).filter(|entry| entry.current.hash == hash) {
            Some(entry) => Ok(entry.current.clone()),
            None => self.journal()?.source(hash).map(Document::new),
        }
    }

    /// A run keeps the text that it began with through later edits, but not through a withdrawal of that text.
    pub(crate) fn check_still_approved(&self, name: &str, source: &Document, since_ms: i64) -> Result<(), Failure> {
        let refusal = |cause: &str| {
            Err(Failure::new(Class::ApprovalRejected, format!("the run does not go on, because `{name}` {cause}")))
        };
        let Some(entry) = self.find(name) else { return refusal("has been deleted") };
        if let Err(reason) = &entry.clearance {
            return refusal(&format!("may no longer run: {reason}"));
        }
        if entry.current.hash == source.hash || entry.current.signed_hash() == source.signed_hash() {
            return Ok(());
        }
        // Whoever can write to a fleet's database can put any text into the journal.
        if self.settings().secured_mode
            && self.fleet().is_some()
            && (source.name() != entry.current.name() || self.keys().verify(source).is_err())
        {
            return refusal(&format!("has no signature on version {}", source.version()));
        }
        let later = entry.log.iter().rev().take_while(|it| {
            let approved_it = it.content_hash == source.hash && it.change != Some(Change::Deleted);
            it.changed_at >= since_ms / 1000 && !approved_it
        });
        let mut changes = later.map(|version| (version.change, version.status));
        match changes.any(|it| matches!(it, (Some(Change::Withdrawn | Change::Deleted), _) | (_, Status::Disabled))) {
            true => refusal(&format!("was withdrawn, and version {} has not been approved again", source.version())),
            false => Ok(()),
        }
    }
}
