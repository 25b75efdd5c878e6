//! Every change to a stored skill: writing, approving, withdrawing and deleting.

use std::sync::Arc;

use skillfile_lang::Status;
use skillfile_lang::lint::Finding;
use skillfile_lang::suggest::excerpt;

use super::{entry, is_storable, standing};
use crate::document::Document;
use crate::error::{Error, Result};
use crate::review::Terms;
use crate::store::{Change, Current, Update, Version};
use crate::{AuditEntry, Entry, Runtime, Trigger};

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
    /// Why the skill's standing approval does not cover it.
    pub held_back: Vec<String>,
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
    /// Later edits run unreviewed if they are no wider, and pass the tests as they are now.
    pub standing: bool,
    /// For the audit log. `None` is the account that this process runs under.
    pub by: Option<String>,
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
        if !(is_valid || self.find(name).is_some()) || name.len() > NAME_LENGTH {
            return Err(Error::Refused(format!(
                "`{}` cannot name a skill: use up to {NAME_LENGTH} ASCII letters, digits, `_`, `-` and `.`, with a letter or digit first",
                excerpt(name)
            )));
        }
        let source = source.to_owned();
        let document = self.blocking(move |runtime| runtime.document(&source)).await;
        if let Some(other) = document.name().filter(|own| *own != name) {
            return Err(Error::Refused(format!(
                "the source says `{} {}`, but the name is `{name}`",
                if document.definition.is_some() { "name:" } else { "# Skill:" },
                excerpt(other)
            )));
        }
        if document.kind() == "native" {
            return Err(Error::Refused("only a program can register a native skill".to_owned()));
        }
        let mut findings = self.storable(&document).await?;
        findings.retain(|finding| finding.rule != "skill-name-collision");
        let (stored_as, is_client) = (name.to_owned(), matches!(writer, Writer::Client(_)));
        let decide = move |runtime: &Self, name: &str, state: &State| {
            runtime.decide_write(name, state, &document, overwrite, &writer)
        };
        let version = self.blocking(move |runtime| runtime.change(&stored_as, &decide)).await?;
        let written = Written { version, findings, held_back: Vec::new() };
        if is_client && written.version.change == Some(Change::Proposed) {
            self.approve_if_standing(name, written).await
        } else {
            Ok(written)
        }
    }

    async fn approve_if_standing(&self, name: &str, written: Written) -> Result<Written> {
        let entry = self.skill(name)?;
        let edit = entry.proposed.clone().filter(|edit| edit.hash == written.version.content_hash);
        let (Some(edit), Some(terms)) = (edit, self.standing_terms(&entry)?.cloned()) else { return Ok(written) };
        let held_back = self.beyond_standing(&entry, &edit, &terms).await?;
        if !held_back.is_empty() {
            return Ok(Written { held_back, ..written });
        }
        let author = written.version.changed_by.as_deref().unwrap_or_default();
        let detail = format!("an edit by {author}, no wider than version {}", entry.current.version());
        let decided = AuditEntry::new("approved", name, &edit.hash, "standing approval", Some(detail));
        let promote = move |runtime: &Self| {
            runtime.promote(&decided, &runtime.stamp_approved(&edit, false)?, &terms, Some(&entry))
        };
        Ok(Written { version: self.blocking(promote).await?, ..written })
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
            let action = if status == Status::Disabled { "disabled" } else { "withdrawn" };
            return self.blocking(move |runtime| runtime.withdraw(&name, status, action, &by)).await;
        }
        if self.settings().force_always_draft || self.settings().secured_mode {
            return Err(Error::Refused(format!(
                "only a person can approve a skill: ask them to run `skillfile approve {name}`"
            )));
        }
        let document = entry.newest().clone();
        self.storable(&document).await?;
        let approved = document.with_status(Status::Approved, None)?;
        let decided = AuditEntry::new("approved", &name, &document.hash, &by, Some("by a trusted client".to_owned()));
        let terms = Terms { tools: self.pin(&document.skill).await, ..Terms::default() };
        self.blocking(move |runtime| runtime.promote(&decided, &approved, &terms, None)).await
    }

    /// The skill stops first, so that a journal which cannot be written does not keep it running.
    pub(crate) fn withdraw(&self, name: &str, status: Status, action: &str, by: &str) -> Result<Version> {
        self.skill(name)?;
        let version = self.change(name, &|_, name, state| {
            let current = state.current.as_ref().ok_or_else(|| gone(name))?;
            Ok(Decision { change: Change::Withdrawn, document: current.with_status(status, None)?, by: by.to_owned() })
        })?;
        self.record_decision(&AuditEntry::new(action, name, &version.content_hash, by, None), Some(&Terms::default()))?;
        Ok(version)
    }

    /// The operator's approval of exactly this text. It is refused if the skill has changed since it was shown.
    pub async fn approve(&self, approval: Approval) -> Result<Version> {
        let Approval { name, document, standing, .. } = &approval;
        self.storable(document).await?;
        let tests = if *standing { self.read_tests(&self.tests_of(name))? } else { None };
        if let Some(failed) = self.test_results(document, tests.clone().map(Ok)).await.iter().find(|test| !test.passed)
        {
            return Err(Error::Refused(format!(
                "a standing approval rests on the tests of `{name}`, and `{}` fails",
                failed.name
            )));
        }
        // A connector that is down just now does not undo an earlier pin.
        let mut tools = self.terms(&*self.skill(name)?)?.map(|terms| terms.tools.clone()).unwrap_or_default();
        tools.extend(self.pin(&document.skill).await);
        let terms = Terms { standing: *standing, tests, tools, ..Terms::default() };
        let triggers =
            approval.triggers.iter().map(|it| format!("with the trigger {} {}", it.source.as_str(), it.name));
        let details: Vec<_> = standing.then(|| "standing".to_owned()).into_iter().chain(triggers).collect();
        let (by, detail) =
            (approval.by.clone().unwrap_or_else(|| self.user()), Some(details.join("; ")).filter(|it| !it.is_empty()));
        let decided = AuditEntry::new("approved", name, &document.hash, &by, detail);
        self.blocking(move |runtime| {
            let approved = runtime.stamp_approved(&approval.document, approval.must_sign)?;
            let version = runtime.promote(&decided, &approved, &terms, None)?;
            approval.triggers.iter().try_for_each(|shown| runtime.approve_trigger(shown))?;
            Ok(version)
        })
        .await
    }

    /// Whether the current text has a signature that secured mode would accept.
    pub fn is_signed(&self, entry: &Entry) -> bool {
        self.check_signature(&entry.name, &entry.current, &entry.log).is_ok()
    }

    /// Its log and its texts stay.
    pub fn delete(&self, name: &str) -> Result<Version> {
        self.skill(name)?;
        let version = self.change(name, &|runtime, name, state| {
            let document = state.current.clone().ok_or_else(|| gone(name))?;
            Ok(Decision { change: Change::Deleted, document, by: runtime.user() })
        })?;
        self.record_decision(
            &AuditEntry::new("deleted", name, &version.content_hash, &self.user(), None),
            Some(&Terms::default()),
        )?;
        self.forget_triggers(name)
            .and_then(|()| self.clear_state(name))
            .and_then(|()| self.forget_crystal(name))
            .map(|()| version)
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

    /// `decided` has the hash of the text that was shown. With `over`, the skill must still be as that has it. The decision
    /// is recorded first, so that no approved text lacks its terms.
    fn promote(
        &self,
        decided: &AuditEntry,
        approved: &Arc<Document>,
        terms: &Terms,
        over: Option<&Entry>,
    ) -> Result<Version> {
        let is_shown = |hash: &String| decided.hash.as_ref() == Some(hash);
        self.change(&decided.skill, &|runtime, name, state| {
            let current = state.current.as_ref().ok_or_else(|| gone(name))?;
            let proposal = standing::proposal(current, &state.log);
            let is_proposal = proposal.is_some_and(|it| is_shown(&it.content_hash));
            let has_moved =
                over.is_some_and(|over| over.current.hash != current.hash || over.log.len() != state.log.len());
            if has_moved || !(is_proposal || is_shown(&current.hash)) {
                return Err(Error::Refused(format!(
                    "`{name}` has changed since it was shown, so nothing was approved"
                )));
            }
            // Its `# Status:` line changes, and its hash with that.
            let stored_as = format!("stored as version {}", approved.version());
            let detail =
                Some(decided.detail.as_ref().map_or(stored_as.clone(), |detail| format!("{detail}; {stored_as}")));
            runtime.record_decision(
                &AuditEntry { detail, ..decided.clone() },
                Some(&Terms { signed_hash: approved.signed_hash(), ..terms.clone() }),
            )?;
            let change = if proposal.is_some() && !is_proposal { Change::Reapproved } else { Change::Approved };
            Ok(Decision { change, document: approved.clone(), by: decided.by.clone() })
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
            Ok(Update { current, versions, files: Vec::new() })
        })?;
        self.roll().ring_servers();
        made.ok_or_else(|| self.no_such_skill(name))
    }
}

fn gone(name: &str) -> Error {
    Error::NotFound(format!("`{name}` has just been deleted"))
}
