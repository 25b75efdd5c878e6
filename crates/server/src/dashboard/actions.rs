//! What the operator's buttons do. Each names what its page showed, and gives the page to go to.

use std::sync::Arc;
use std::time::Duration;

use skillfile_runtime::{
    Approval, Decision, Document, Door, Error, Request, RunFilter, RunRecord, RunStatus, RunSummary, Runtime, Subject,
    Trigger, unix_ms,
};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::Fields;
use super::view::{CALLER, path};
use crate::http::Refusal;

/// How long a button waits for a run, before it leaves the rest to the run's page.
const PATIENCE: Duration = Duration::from_millis(750);

pub(super) struct Call {
    pub(super) runtime: Runtime,
    pub(super) form: Fields,
    pub(super) by: &'static str,
    pub(super) interrupt: watch::Receiver<bool>,
}

/// Where a run stands, so that an answer to one question is never taken for the next.
pub(super) fn place(run: &RunRecord) -> String {
    format!("{}:{}", run.status.as_str(), run.ops.iter().filter(|op| op.duration_us.is_some()).count())
}

/// All of a waiting trigger that a client can change under the same id.
pub(super) fn terms(trigger: &Trigger) -> String {
    trigger.expires_at.map_or_else(|| "forever".to_owned(), |at| at.to_string())
}

impl Call {
    pub(super) async fn perform(self, action: &str) -> Result<String, Refusal> {
        match action {
            "approve" => self.approve().await,
            "reject" => self.reject().await,
            "revoke" => self.revoke().await,
            "run" => self.run().await,
            "confirm" => self.confirm().await,
            "resume" => self.resume().await,
            "cancel" => self.cancel().await,
            "crystallize" => self.crystallize().await,
            "trigger" => self.switch_trigger().await,
            _ => Err(Refusal::new(404, "there is no such action")),
        }
    }

    async fn approve(self) -> Result<String, Refusal> {
        let (name, document) = self.shown_text().await?;
        let skill = name.clone();
        let mut triggers = self.runtime.blocking(move |it| it.triggers(Some(&skill))).await?;
        triggers.retain(|it| self.form.get(&format!("trigger.{}", it.id)) == Some(&terms(it)));
        if triggers.len() != self.form.under("trigger.").count() {
            return Err(Refusal::new(409, "a trigger has changed since this page was opened; reload it"));
        }
        triggers.retain(|trigger| trigger.awaiting_approval);
        let (go, standing, by) = (path("skills", &name), self.form.get("standing").is_some(), Some(self.by.to_owned()));
        self.runtime.approve(Approval { name, document, triggers, must_sign: false, standing, by }).await?;
        Ok(format!("{go}?done=approved"))
    }

    async fn reject(self) -> Result<String, Refusal> {
        let (name, document) = self.shown_text().await?;
        let comment = self.form.required("comment")?;
        self.runtime.reject(&name, Some(&document.hash), comment, Some(self.by.to_owned())).await?;
        Ok("/?done=rejected".to_owned())
    }

    async fn revoke(self) -> Result<String, Refusal> {
        let name = self.form.required("name")?;
        self.runtime.revoke(name, Some(self.by.to_owned())).await?;
        Ok(format!("{}?done=revoked", path("skills", name)))
    }

    async fn run(self) -> Result<String, Refusal> {
        let (name, since_ms) = (self.form.required("name")?.to_owned(), unix_ms());
        let given = self.form.under("input.").filter(|(_, value)| !value.is_empty());
        let request = Request {
            subject: Subject::Stored(name.clone()),
            inputs: given.map(|(name, value)| (name.into(), value.into())).collect(),
            door: Door::Cli,
            caller: Some(CALLER.to_owned()),
            mechanical: false,
        };
        let runtime = self.runtime.clone();
        let finished = self.briefly(async move { runtime.execute(request).await }).await;
        if let Some(finished) = finished {
            let cause = finished.outcome.stopped_by().map_or("it did not start", |error| &error.failure.message);
            let id = finished.trace_id.as_ref().ok_or_else(|| Refusal::new(409, cause))?;
            return Ok(path("runs", id));
        }
        let filter = RunFilter { skill: Some(name.clone()), status: None };
        let runs = self.runtime.blocking(move |it| it.run_summaries(&filter, 0, 100)).await?;
        let is_this = |run: &&RunSummary| run.fired_at_ms >= since_ms && run.caller.as_deref() == Some(CALLER);
        // A run is not on record before its first effect.
        Ok(runs.iter().rfind(is_this).map_or_else(|| "/runs".to_owned(), |run| path("runs", &run.id)))
    }

    async fn confirm(self) -> Result<String, Refusal> {
        let (shown, runtime) = (self.shown_run().await?, self.runtime.clone());
        let denial = match self.form.required("answer")? {
            "yes" => None,
            _ => Some(self.form.get("comment").unwrap_or_default().to_owned()),
        };
        let go = path("runs", &shown.trace_id);
        self.briefly(async move { runtime.confirm(&shown, denial.as_deref(), Some(self.by)).await })
            .await
            .transpose()?;
        Ok(go)
    }

    async fn resume(self) -> Result<String, Refusal> {
        let (shown, runtime) = (self.shown_run().await?, self.runtime.clone());
        let decision = match self.form.get("decision") {
            Some("retry") => Some(Decision::Retry),
            Some("skip") => Some(
                Decision::skip_with(self.form.get("result"))
                    .map_err(|it| Refusal::new(400, format!("the result {it}")))?,
            ),
            _ => None,
        };
        let (go, key) = (path("runs", &shown.trace_id), self.form.get("effect").map(str::to_owned));
        if shown.status == RunStatus::Uncertain && key.is_none() {
            return Err(Refusal::new(400, "`effect` is missing"));
        }
        self.briefly(async move { runtime.resume(&shown.trace_id, decision, key.as_deref(), Some(self.by)).await })
            .await
            .transpose()?;
        Ok(go)
    }

    async fn cancel(self) -> Result<String, Refusal> {
        Ok(path("runs", &self.runtime.cancel(self.form.required("run")?, Some(self.by)).await?.trace_id))
    }

    async fn crystallize(self) -> Result<String, Refusal> {
        let (run, name) = (self.form.required("run")?, self.form.required("name")?.trim());
        let made = self.runtime.crystallize(run, name, Some(self.by.to_owned())).await?;
        Ok(path("review", &made.name))
    }

    async fn switch_trigger(self) -> Result<String, Refusal> {
        let (id, enabled) = (self.form.required("id")?.to_owned(), self.form.required("enabled")? == "true");
        let trigger = self.runtime.blocking(move |it| it.set_trigger_enabled(&id, enabled)).await?;
        // The page that it came from.
        trigger.map(|_| String::new()).ok_or_else(|| Refusal::new(404, "that trigger is gone"))
    }

    async fn shown_text(&self) -> Result<(String, Arc<Document>), Refusal> {
        let (name, hash) = (self.form.required("name")?.to_owned(), self.form.required("hash")?);
        let entry = self.runtime.blocking(move |it| it.skill(&name)).await?;
        match entry.newest() {
            newest if newest.hash == hash => Ok((entry.name.to_string(), newest.clone())),
            _ => Err(Refusal::new(409, "the text has changed since this page was opened; reload it, and review that")),
        }
    }

    async fn shown_run(&self) -> Result<RunRecord, Refusal> {
        let id = self.form.required("run")?.to_owned();
        let run = self.runtime.blocking(move |it| it.run_record(&id)).await?;
        match place(&run) == self.form.required("place")? {
            true => Ok(run),
            false => Err(Refusal::new(409, "the run has moved on since this page was opened; reload it")),
        }
    }

    /// What `work` gives, if it ends soon. Otherwise it goes on by itself.
    async fn briefly<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> Option<T> {
        let mut interrupt = self.interrupt.clone();
        let task: JoinHandle<Option<T>> = tokio::spawn(async move {
            tokio::select! {
                done = work => Some(done),
                _ = interrupt.wait_for(|interrupted| *interrupted) => None,
            }
        });
        tokio::time::timeout(PATIENCE, task).await.ok()?.ok()?
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::NotFound(_) => 404,
            Error::Storage(_) => 503,
            _ => 409,
        };
        Self::new(status, error)
    }
}
