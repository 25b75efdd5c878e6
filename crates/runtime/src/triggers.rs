//! Triggers: those in the headers of approved skills, and those that clients register.

use std::collections::BTreeSet;
use std::fs;

use serde::{Deserialize, Serialize};
use skillfile_lang::suggest::excerpt;
use skillfile_lang::tree::TriggerSource;
use skillfile_lang::{Text, cron};
use sql::{Connection, params};

use crate::document::sha256;
use crate::error::{Error, Result};
use crate::journal::is_imported;
use crate::{Runtime, unix_ms};

const COLUMNS: &str = "skill, source, name, declarative, enabled, approved, registered_at, expires_at";

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trigger {
    pub id: String,
    pub skill_name: String,
    pub source: TriggerSource,
    /// The cron expression, or the event's name in lower case.
    pub name: String,
    /// It comes from a `# Triggers:` header.
    pub declarative: bool,
    pub enabled: bool,
    /// A client registered it, and no person has approved it yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaiting_approval: bool,
    /// Unix seconds, like `expires_at`.
    pub registered_at: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<i64>,
    /// Of an active schedule, in Unix seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_fire_at: Option<i64>,
    /// The inputs that an event can carry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<Vec<Text>>,
}

#[derive(Debug, Deserialize)]
pub struct NewTrigger {
    pub skill_name: String,
    pub source: TriggerSource,
    pub name: String,
    pub expires_at: Option<i64>,
}

/// Skillscript's `triggers.json`.
#[derive(Deserialize)]
struct TriggersFile {
    triggers: Vec<FileTrigger>,
}

#[derive(Deserialize)]
struct FileTrigger {
    id: String,
    registered_at: i64,
    enabled: Option<bool>,
    #[serde(flatten)]
    trigger: NewTrigger,
}

fn number(id: &str) -> Option<i64> {
    id.strip_prefix("trig-")?.parse().ok()
}

/// Events ignore case, and cron the spaces between its fields.
pub(crate) fn normal_name(source: TriggerSource, name: &str) -> String {
    match source {
        TriggerSource::Cron => name.split_whitespace().collect::<Vec<_>>().join(" "),
        TriggerSource::Event => name.trim().to_lowercase(),
    }
}

/// The same for as long as the header has that trigger.
pub(crate) fn header_id(skill: &str, source: TriggerSource, name: &str) -> String {
    format!("trig-h{}", &sha256([skill, source.as_str(), name].join("\n"))[..10])
}

impl Runtime {
    /// Of one skill, or of all.
    pub fn triggers(&self, skill: Option<&str>) -> Result<Vec<Trigger>> {
        let (paused, registered): (Vec<_>, Vec<_>) = self.stored_triggers()?.into_iter().partition(|it| it.declarative);
        let entries = match skill {
            Some(name) => self.find(name).into_iter().collect(),
            None => self.skills()?,
        };
        let mut triggers = Vec::new();
        for entry in entries.iter().filter(|entry| entry.clearance.is_ok()) {
            for declared in &entry.current.skill.headers.triggers {
                let name = normal_name(declared.source, &declared.name.text);
                let id = header_id(&entry.name, declared.source, &name);
                triggers.push(Trigger {
                    enabled: paused.iter().all(|stored| stored.id != id || stored.enabled),
                    id,
                    skill_name: entry.name.to_string(),
                    source: declared.source,
                    name,
                    declarative: true,
                    awaiting_approval: false,
                    registered_at: entry.updated_at,
                    expires_at: None,
                    params: None,
                    next_fire_at: None,
                });
            }
        }
        let mut seen = BTreeSet::new();
        triggers.retain(|trigger| seen.insert(trigger.id.clone()));
        triggers.extend(registered.into_iter().filter(|trigger| skill.is_none_or(|name| trigger.skill_name == name)));
        for trigger in triggers.iter_mut().filter(|trigger| trigger.source == TriggerSource::Event) {
            let entry = self.find(&trigger.skill_name);
            trigger.params =
                entry.map(|it| it.current.skill.headers.inputs.iter().map(|it| it.var.name.clone()).collect());
        }
        for trigger in &mut triggers {
            trigger.next_fire_at = self.next_fires(trigger, unix_ms(), 1).first().map(|it| it.timestamp().as_second());
        }
        Ok(triggers)
    }

    /// The skills that have an active trigger for this event, whose name is in lower case.
    pub(crate) fn listeners(&self, event: &str) -> Result<BTreeSet<String>> {
        let mut skills = self.declaring(event)?;
        let sql = "SELECT skill, declarative, enabled AND approved FROM triggers
                   WHERE source = 'event' AND name = ? AND coalesce(expires_at > unixepoch(), true) ORDER BY declarative DESC";
        let stored: Vec<(String, bool, bool)> =
            self.with_triggers(|it| it.prepare_cached(sql)?.query_map([event], |row| row.try_into())?.collect())?;
        for (skill, is_from_header, is_active) in stored {
            match (is_from_header, is_active) {
                (true, false) => _ = skills.remove(&skill),
                (false, true) => _ = skills.insert(skill),
                _ => {}
            }
        }
        Ok(skills)
    }

    /// Unless the operator trusts clients, it waits for `skillfile approve`. Registering it again changes nothing
    /// but its expiry, and a later expiry needs approval again.
    pub fn register_trigger(&self, new: &NewTrigger) -> Result<Trigger> {
        self.skill(&new.skill_name)?;
        let name = normal_name(new.source, &new.name);
        let checked = match new.source {
            TriggerSource::Cron => cron::check(&name),
            TriggerSource::Event if name.is_empty() || name.len() > 256 => Err("a name has 1 to 256 bytes".to_owned()),
            TriggerSource::Event => Ok(()),
        };
        checked.map_err(|cause| {
            Error::Refused(format!("`{}` is no {} trigger: {cause}", excerpt(&name), new.source.as_str()))
        })?;
        if new.expires_at.is_some_and(|expiry| expiry <= unix_ms() / 1000) {
            return Err(Error::Refused("`expires_at` is in the past; it takes Unix seconds".to_owned()));
        }
        let trusted = !self.settings().force_always_draft;
        if new.source == TriggerSource::Event {
            self.claim_event(new, &name, trusted)?;
        }
        let sql = &format!(
            "INSERT INTO triggers AS old ({COLUMNS}) VALUES (?1, ?2, ?3, false, true, ?4, unixepoch(), ?5)
             ON CONFLICT (skill, source, name, declarative) DO UPDATE SET expires_at = ?5,
                 approved = ?4 OR (old.approved AND (old.expires_at IS NULL OR coalesce(?5 <= old.expires_at, false)))
             RETURNING number"
        );
        let values = params![new.skill_name, new.source.as_str(), name, trusted, new.expires_at];
        let number: i64 = self.change_triggers(|connection| connection.query_row(sql, values, |row| row.get(0)))?;
        self.trigger(&format!("trig-{number}"))?
            .ok_or_else(|| Error::NotFound("the trigger has just been removed".to_owned()))
    }

    /// An event belongs to one skill. A trusted client takes it over from another, and any other client must not.
    fn claim_event(&self, new: &NewTrigger, name: &str, trusted: bool) -> Result<()> {
        let is_rival =
            |it: &Trigger| it.source == TriggerSource::Event && it.name == name && it.skill_name != new.skill_name;
        for rival in self.triggers(None)?.into_iter().filter(is_rival) {
            if !trusted {
                return Err(Error::Refused(format!(
                    "the event `{name}` belongs to `{}` ({})",
                    rival.skill_name, rival.id
                )));
            } else if !rival.declarative {
                self.unregister_trigger(&rival.id)?;
            }
        }
        Ok(())
    }

    /// It goes on waiting if its expiry is no longer the one that was shown.
    pub(crate) fn approve_trigger(&self, shown: &Trigger) -> Result<()> {
        let sql = "UPDATE triggers SET approved = true WHERE number = ? AND expires_at IS NOT DISTINCT FROM ?";
        self.change_triggers(|connection| connection.execute(sql, [number(&shown.id), shown.expires_at])).map(drop)
    }

    /// Whether there was such a trigger.
    pub fn unregister_trigger(&self, id: &str) -> Result<bool> {
        if let Some(trigger) = self.trigger(id)?.filter(|trigger| trigger.declarative) {
            return Err(Error::Refused(format!(
                "this trigger is in the `# Triggers:` line of `{}`: edit that, or pause it with set_trigger_enabled",
                trigger.skill_name
            )));
        }
        let sql = "DELETE FROM triggers WHERE number = ? AND NOT declarative";
        self.change_triggers(|connection| connection.execute(sql, [number(id)])).map(|removed| removed > 0)
    }

    pub fn set_trigger_enabled(&self, id: &str, enabled: bool) -> Result<Option<Trigger>> {
        let Some(trigger) = self.trigger(id)? else { return Ok(None) };
        let sql = &format!(
            "INSERT INTO triggers ({COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5, ?4, unixepoch(), NULL)
             ON CONFLICT (skill, source, name, declarative) DO UPDATE SET enabled = ?5"
        );
        let values = params![trigger.skill_name, trigger.source.as_str(), trigger.name, trigger.declarative, enabled];
        self.change_triggers(|connection| connection.execute(sql, values))?;
        self.trigger(id)
    }

    pub(crate) fn forget_triggers(&self, skill: &str) -> Result<()> {
        self.change_triggers(|connection| connection.execute("DELETE FROM triggers WHERE skill = ?", [skill])).map(drop)
    }

    fn trigger(&self, id: &str) -> Result<Option<Trigger>> {
        Ok(self.triggers(None)?.into_iter().find(|trigger| trigger.id == id))
    }

    fn stored_triggers(&self) -> Result<Vec<Trigger>> {
        let sql = "SELECT number, skill, '\"' || source || '\"', name, declarative, enabled, NOT approved, registered_at, expires_at
                   FROM triggers WHERE coalesce(expires_at > unixepoch(), true) ORDER BY number";
        let trigger = |row: &sql::Row<'_>| {
            let (skill_name, name, declarative): (String, String, bool) = (row.get(1)?, row.get(3)?, row.get(4)?);
            let source = crate::journal::json_column(row, 2)?;
            Ok(Trigger {
                id: if declarative {
                    header_id(&skill_name, source, &name)
                } else {
                    format!("trig-{}", row.get::<i64>(0)?)
                },
                skill_name,
                source,
                name,
                declarative,
                enabled: row.get(5)?,
                awaiting_approval: row.get(6)?,
                registered_at: row.get(7)?,
                expires_at: row.get(8)?,
                next_fire_at: None,
                params: None,
            })
        };
        self.with_triggers(|connection| connection.prepare_cached(sql)?.query_map([], trigger)?.collect())
    }

    fn change_triggers<T>(&self, work: impl FnOnce(&mut Connection) -> sql::Result<T>) -> Result<T> {
        self.with_triggers(work).inspect(|_| self.roll().ring_servers())
    }

    /// The first use takes over Skillscript's `triggers.json`, which is left as it is.
    pub(crate) fn with_triggers<T>(&self, work: impl FnOnce(&mut Connection) -> sql::Result<T>) -> Result<T> {
        let (journal, path) = (self.journal()?, &self.settings().triggers_file);
        if path.exists() && !journal.with(|connection| is_imported(connection, "triggers"))? {
            let json = fs::read(path).map_err(|error| Error::at(path, error))?;
            let file = serde_json::from_slice(&json).map_err(|error| Error::at(path, error))?;
            journal.with(|connection| import(connection, &file))?;
        }
        journal.with(work)
    }
}

fn import(connection: &mut Connection, file: &TriggersFile) -> sql::Result<()> {
    let transaction = connection.write_transaction()?;
    if transaction.execute("INSERT OR IGNORE INTO imports VALUES ('triggers')", [])? > 0 {
        for FileTrigger { id, registered_at, enabled, trigger } in &file.triggers {
            let name = normal_name(trigger.source, &trigger.name);
            transaction.execute(
                "INSERT OR IGNORE INTO triggers
                 VALUES (coalesce((SELECT CAST(?1 AS BIGINT) WHERE ?1 NOT IN (SELECT number FROM triggers)),
                                  (SELECT coalesce(max(number), 0) + 1 FROM triggers)),
                         ?2, ?3, ?4, false, ?5, true, ?6, ?7)",
                params![
                    number(id),
                    trigger.skill_name,
                    trigger.source.as_str(),
                    name,
                    enabled.unwrap_or(true),
                    registered_at,
                    trigger.expires_at
                ],
            )?;
        }
    }
    transaction.commit()
}
