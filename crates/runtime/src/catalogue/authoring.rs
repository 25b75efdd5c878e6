//! Every change to a stored skill: writing, approving, withdrawing and deleting.

use std::sync::Arc;

use skillfile_lang::Status;
use skillfile_lang::lint::Finding;
use skillfile_lang::suggest::excerpt;

use super::{entry, is_storable, standing};
use crate::document::Document;
use crate::error::{Error, Result};
use crate::store::{Change, Current, Update, Version};
use crate::{Runtime, Trigger};

const NAME_LENGTH: usize = 128;

/// Who changes a skill.
#[derive(Debug, Clone)]
pub enum Writer {
    /// An MCP client, with the identity that it came under.
    Client(Option<String>),
    /// `$ skill_write`, with the author of the skill that calls it.
    Skill(Option<String>),
}

#[derive(Debug)]
pub struct Written {
    pub version: Version,
    /// What lint has to say of it, none of which stops it from being stored.
    pub findings: Vec<Finding>,
}

/// What a person has seen, and now approves.
#[derive(Debug, Clone)]
pub struct Approval {
    pub name: String,
    pub document: Arc<Document>,
    /// The waiting triggers that are approved with it, as they were shown.
    pub triggers: Vec<Trigger>,
    /// Sign it even outside secured mode, and fail if there is no key.
    pub must_sign: bool,
}

/// A skill while the store is locked.
struct State {
    current: Option<Arc<Document>>,
    log: Vec<Version>,
}

/// What becomes of it.
struct Decision {
    change: Change,
    document: Arc<Document>,
    by: String,
}

impl Runtime {
    /// Stores a text that has no lint errors. Unless the operator trusts clients, it lands as a Draft, and beside
    /// any version that is not one.
    pub async fn write(&self, name: &str, source: &str, overwrite: bool, writer: Writer) -> Result<Written> {
        let is_valid = name.starts_with(|it: char| it.is_ascii_alphanumeric())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-.".contains(it));
        if !is_valid || name.len() > NAME_LENGTH {
            return Err(Error::Refused(format!(
                "`{}` cannot name a skill: use up to {NAME_LENGTH} ASCII letters, digits, `_`, `-` and `.`, with a letter or digit first",
                excerpt(name)
            )));
        }
        let document = Document::new(source);
        if let Some(other) = document.name().filter(|own| *own != name) {
            return Err(Error::Refused(format!(
                "the source says `# Skill: {}`, but the name is `{name}`",
                excerpt(other)
            )));
        }
        let mut findings = self.storable(&document).await?;
        findings.retain(|finding| finding.rule != "skill-name-collision");
        let name = name.to_owned();
        let decide = move |runtime: &Self, name: &str, state: &State| {
            runtime.decide_write(name, state, &document, overwrite, &writer)
        };
        let version = self.blocking(move |runtime| runtime.change(&name, &decide)).await?;
        Ok(Written { version, findings })
    }

    fn decide_write(
        &self,
        name: &str,
        state: &State,
        document: &Arc<Document>,
        overwrite: bool,
        writer: &Writer,
    ) -> Result<Decision> {
        let (Writer::Client(identity) | Writer::Skill(identity)) = writer;
        if state.current.is_some() && !overwrite {
            return Err(Error::Refused(format!("`{name}` already exists; pass overwrite=true to replace it")));
        }
        // Connectors see a skill's author, so another client must not write under that identity.
        if let (Some(author), Some(identity), Some(_)) = (entry::author(&state.log), identity, &state.current)
            && author != identity
        {
            return Err(Error::Refused(format!("`{name}` belongs to `{author}`, and `{identity}` cannot replace it")));
        }
        let by = identity.clone().unwrap_or_else(|| self.user());
        let settings = self.settings();
        let trusted = matches!(writer, Writer::Client(_)) && !settings.force_always_draft;
        let old_status = state.current.as_ref().map(|current| current.status());
        if trusted && !settings.secured_mode {
            // As in Skillscript, a skill that has been written before keeps its status.
            let status = old_status.filter(|_| !state.log.is_empty()).unwrap_or(document.status());
            let document =
                if status == document.status() { document.clone() } else { document.with_status(status, None)? };
            return Ok(Decision { change: Change::Written, document, by });
        }
        if trusted && old_status != Some(Status::Disabled) && self.clearance(name, document, &state.log).is_ok() {
            return Ok(Decision { change: Change::Written, document: document.clone(), by });
        }
        let change = if old_status.is_none_or(|old| old == Status::Draft) { Change::Written } else { Change::Proposed };
        Ok(Decision { change, document: document.with_status(Status::Draft, None)?, by })
    }

    /// `skill_status`. Any client may stop a skill; only a trusted one may start it.
    pub async fn set_status(&self, name: &str, status: Status, identity: Option<String>) -> Result<Version> {
        let entry = self.skill(name)?;
        let (name, by) = (name.to_owned(), identity.unwrap_or_else(|| self.user()));
        if status != Status::Approved {
            let decide = move |_: &Self, name: &str, state: &State| {
                let current = state.current.as_ref().ok_or_else(|| gone(name))?;
                Ok(Decision { change: Change::Withdrawn, document: current.with_status(status, None)?, by: by.clone() })
            };
            return self.blocking(move |runtime| runtime.change(&name, &decide)).await;
        }
        if self.settings().force_always_draft || self.settings().secured_mode {
            return Err(Error::Refused(format!(
                "only a person can approve a skill: ask them to run `skillfile approve {name}`"
            )));
        }
        let document = entry.newest().clone();
        self.storable(&document).await?;
        let approved = document.with_status(Status::Approved, None)?;
        self.blocking(move |runtime| runtime.promote(&name, &document, &approved, &by)).await
    }

    /// The operator's approval of exactly this text. It is refused if the skill has changed since it was shown.
    pub async fn approve(&self, approval: Approval) -> Result<Version> {
        self.storable(&approval.document).await?;
        self.blocking(move |runtime| {
            let approved = runtime.stamp_approved(&approval.document, approval.must_sign)?;
            let version = runtime.promote(&approval.name, &approval.document, &approved, &runtime.user())?;
            approval.triggers.iter().try_for_each(|shown| runtime.approve_trigger(shown))?;
            Ok(version)
        })
        .await
    }

    /// Whether the current text has a signature that secured mode would accept.
    pub fn is_signed(&self, entry: &super::Entry) -> bool {
        self.check_signature(&entry.name, &entry.current, &entry.log).is_ok()
    }

    /// Its log and its texts stay.
    pub fn delete(&self, name: &str) -> Result<Version> {
        self.skill(name)?;
        let version = self.change(name, &|runtime, name, state| {
            let document = state.current.clone().ok_or_else(|| gone(name))?;
            Ok(Decision { change: Change::Deleted, document, by: runtime.user() })
        })?;
        self.forget_triggers(name).and_then(|()| self.clear_state(name)).map(|()| version)
    }

    /// Puts a text that means the same in place of the current one, as `fmt` and `lint --fix` do. It keeps its status.
    pub fn rewrite(&self, name: &str, old: &Document, new: &Arc<Document>) -> Result<Version> {
        self.change(name, &|runtime, name, state| {
            let current =
                state.current.as_ref().filter(|it| it.hash == old.hash && standing::proposal(it, &state.log).is_none());
            current.ok_or_else(|| {
                Error::Refused(format!("`{name}` has an edit that waits for approval, so it is left as it is"))
            })?;
            Ok(Decision { change: Change::Written, document: new.clone(), by: runtime.user() })
        })
    }

    /// Adds one of our own skills as approved, unless the name is or was in use.
    pub(crate) fn install(&self, name: &str, document: &Document) -> Result<bool> {
        let approved = self.stamp_approved(document, false)?;
        let installed = self.change(name, &|runtime, _, state| match (&state.current, state.log.is_empty()) {
            (None, true) => Ok(Decision { change: Change::Approved, document: approved.clone(), by: runtime.user() }),
            _ => Err(Error::Refused(String::new())),
        });
        match installed {
            Err(Error::Refused(_)) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// It is signed whenever there is a key, so that secured mode can be turned on later.
    fn stamp_approved(&self, document: &Document, must_sign: bool) -> Result<Arc<Document>> {
        let unsigned = document.with_status(Status::Approved, None)?;
        if must_sign || self.settings().secured_mode || self.keys().can_sign() {
            return unsigned.with_status(Status::Approved, Some(&self.keys().sign(&unsigned)?));
        }
        Ok(unsigned)
    }

    fn promote(&self, name: &str, shown: &Document, approved: &Arc<Document>, by: &str) -> Result<Version> {
        self.change(name, &|_, name, state| {
            let current = state.current.as_ref().ok_or_else(|| gone(name))?;
            let proposal = standing::proposal(current, &state.log);
            let is_proposal = proposal.is_some_and(|it| it.content_hash == shown.hash);
            if !is_proposal && current.hash != shown.hash {
                return Err(Error::Refused(format!(
                    "`{name}` has changed since it was shown, so nothing was approved"
                )));
            }
            let change = if proposal.is_some() && !is_proposal { Change::Reapproved } else { Change::Approved };
            Ok(Decision { change, document: approved.clone(), by: by.to_owned() })
        })
    }

    /// All findings, or an error with those that the author must mend first.
    async fn storable(&self, document: &Document) -> Result<Vec<Finding>> {
        let mut findings = self.lint(&document.skill).await;
        if findings.iter().any(Finding::blocks_storing) {
            findings.retain(Finding::blocks_storing);
            return Err(Error::Lint(findings));
        }
        Ok(findings)
    }

    /// `decide` runs while the store is locked, so it must not use the store.
    fn change(&self, name: &str, decide: &dyn Fn(&Self, &str, &State) -> Result<Decision>) -> Result<Version> {
        if !is_storable(name) {
            return Err(self.no_such_skill(name));
        }
        let mut made = None;
        self.catalogue().store.update(name, &mut |stored| {
            let state = State { current: stored.text.clone().map(Document::new), log: stored.log };
            let Decision { change, document, by } = decide(self, name, &state)?;
            let mut versions = Vec::new();
            let mut version = Version { changed_by: Some(by), ..Version::new(name, &document, change) };
            if let (Some(current), Some(text)) = (&state.current, stored.text) {
                if !state.log.iter().any(|it| it.content_hash == current.hash && it.change.is_some()) {
                    versions.push((Version::found(name, current, stored.updated_at), text));
                }
                version.previous_status = matches!(change, Change::Approved | Change::Reapproved | Change::Withdrawn)
                    .then(|| current.status());
                version.edit_of = (change == Change::Proposed).then(|| current.signed_hash());
            }
            versions.push((made.insert(version).clone(), document.source.clone().into_bytes()));
            let current = match change {
                Change::Proposed => Current::Keep,
                Change::Deleted => Current::Remove,
                _ => Current::Replace(document),
            };
            Ok(Update { current, versions })
        })?;
        self.roll().ring_servers();
        made.ok_or_else(|| self.no_such_skill(name))
    }
}

fn gone(name: &str) -> Error {
    Error::NotFound(format!("`{name}` has just been deleted"))
}
