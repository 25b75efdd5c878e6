//! The log of what people have decided. Nothing is ever removed from it.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;
use skillfile_lang::Status;
use sql::{OptionalExtension, params};

use super::Terms;
use crate::error::{Error, Result};
use crate::journal::{json_column, recovery};
use crate::{Document, Entry, Runtime, to_json, unix_ms};

const COMMENT_BYTES: usize = 10_000;

#[derive(Debug, Clone, Default, Serialize)]
pub struct AuditEntry {
    pub id: i64,
    pub at_ms: i64,
    pub action: String,
    pub skill: String,
    /// Of the text that was decided on.
    pub hash: Option<String>,
    pub by: String,
    pub detail: Option<String>,
}

impl AuditEntry {
    pub(crate) fn new(action: &str, skill: &str, hash: &str, by: &str, detail: Option<String>) -> Self {
        let (action, skill, hash, by) = (action.to_owned(), skill.to_owned(), Some(hash.to_owned()), by.to_owned());
        Self { id: 0, at_ms: unix_ms(), action, skill, hash, by, detail }
    }

    /// `terms` take the place of the skill's earlier ones.
    pub(crate) fn write(&self, connection: &sql::Connection, terms: Option<&Terms>) -> sql::Result<()> {
        let Self { at_ms, action, skill, hash, by, detail, .. } = self;
        let sql = "INSERT INTO decisions (at_ms, action, skill, hash, decided_by, detail, terms) VALUES (?, ?, ?, ?, ?, ?, ?)";
        connection.execute(sql, params![at_ms, action, skill, hash, by, detail, terms.map(to_json)]).map(drop)
    }
}

fn from_row(row: &sql::Row<'_>) -> sql::Result<AuditEntry> {
    let (id, at_ms, action, skill, hash, by, detail) = row.try_into()?;
    Ok(AuditEntry { id, at_ms, action, skill, hash, by, detail })
}

impl Runtime {
    /// It is on disk when this returns.
    pub(crate) fn record_decision(&self, entry: &AuditEntry, terms: Option<&Terms>) -> Result<()> {
        self.journal()?.with(|connection| entry.write(connection, terms))
    }

    /// The newest first. `before` is an entry's id.
    pub fn audit_log(&self, skill: Option<&str>, before: Option<i64>, limit: usize) -> Result<Vec<AuditEntry>> {
        let of_skill = if skill.is_some() { "skill = ?1" } else { "CAST(?1 AS TEXT) IS NULL" };
        let sql = format!("SELECT * FROM decisions WHERE {of_skill} AND id < ?2 ORDER BY id DESC LIMIT ?3");
        let values = params![skill, before.unwrap_or(i64::MAX), i64::try_from(limit).unwrap_or(i64::MAX)];
        self.journal()?.with(|connection| connection.prepare_cached(&sql)?.query_map(values, from_row)?.collect())
    }

    /// Those of the latest approval, unless that has been withdrawn.
    pub(crate) fn terms<'e>(&self, entry: &'e Entry) -> Result<Option<&'e Terms>> {
        if entry.terms.get().is_none() {
            let sql = "SELECT terms FROM decisions WHERE skill = ? AND terms IS NOT NULL ORDER BY id DESC LIMIT 1";
            let read = |it: &mut sql::Connection| {
                it.query_row(sql, [entry.name.as_str()], |row| json_column(row, 0)).optional()
            };
            let _ = entry.terms.set(self.journal()?.with(read)?);
        }
        Ok(entry.terms.get().and_then(Option::as_ref))
    }

    /// The last word on this text, if that was a no.
    pub fn rejection(&self, name: &str, document: &Document) -> Result<Option<AuditEntry>> {
        let sql = "SELECT * FROM decisions WHERE skill = ? AND hash = ? AND action IN ('rejected', 'approved') ORDER BY id DESC LIMIT 1";
        let last = self.journal()?.with(|it| it.query_row(sql, [name, &document.hash], from_row).optional())?;
        Ok(last.filter(|entry| entry.action == "rejected"))
    }

    /// The skills whose newest text neither runs nor has been turned down.
    pub fn awaiting_review(&self) -> Result<Vec<Arc<Entry>>> {
        let mut entries = self.skills()?;
        entries
            .retain(|it| it.proposed.is_some() || (it.clearance.is_err() && it.current.status() != Status::Disabled));
        let sql = "SELECT skill, hash FROM decisions WHERE action = 'rejected'";
        let rejected: HashSet<(String, String)> =
            self.journal()?.with(|it| it.prepare_cached(sql)?.query_map([], |row| row.try_into())?.collect())?;
        entries.retain(|entry| !rejected.contains(&(entry.name.to_string(), entry.newest().hash.clone())));
        Ok(entries)
    }

    /// Turns down the newest text, which stays where it is. `hash` is the start of the hash of the text that was read.
    pub async fn reject(&self, name: &str, hash: Option<&str>, comment: &str, by: Option<String>) -> Result<()> {
        let entry = self.skill(name)?;
        let refusal = match () {
            () if hash.is_some_and(|hash| !entry.newest().hash.starts_with(hash)) => {
                "has changed since it was shown".to_owned()
            }
            () if entry.proposed.is_none() && entry.clearance.is_ok() => {
                format!("is approved, and no edit waits; `skillfile revoke {name}` stops it")
            }
            () if comment.len() > COMMENT_BYTES => format!("takes a comment of at most {COMMENT_BYTES} bytes"),
            () => {
                let (by, comment) =
                    (by.unwrap_or_else(|| self.user()), Some(comment.to_owned()).filter(|it| !it.is_empty()));
                let decision = AuditEntry::new("rejected", name, &entry.newest().hash, &by, comment);
                return self.blocking(move |runtime| runtime.record_decision(&decision, None)).await;
            }
        };
        Err(Error::Refused(format!("nothing was rejected: `{name}` {refusal}")))
    }

    /// Disables a skill, and cancels each of its runs that has not ended.
    pub async fn revoke(&self, name: &str, by: Option<String>) -> Result<()> {
        let (skill, by) = (name.to_owned(), by.unwrap_or_else(|| self.user()));
        let open = self.blocking(move |runtime| {
            runtime.withdraw(&skill, Status::Disabled, "revoked", &by)?;
            runtime.journal()?.with(|connection| recovery::open_of(connection, &skill))
        });
        let open = open.await?;
        // One that ends by itself meanwhile is refused, which is just as good.
        for ended in futures_util::future::join_all(open.iter().map(|id| self.stop_run(id))).await {
            match ended {
                Ok(record) if !record.status.has_ended() => {
                    let id = record.trace_id;
                    return Err(Error::Refused(format!(
                        "`{name}` is revoked, but the process of run {id} has not answered"
                    )));
                }
                Ok(_) | Err(Error::Refused(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
