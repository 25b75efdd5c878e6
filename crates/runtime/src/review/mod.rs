//! All that a person needs to know before approving a text, and what an approval goes on meaning afterwards.

mod audit;
mod diff;
mod drift;
mod reach;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub use audit::AuditEntry;
pub use diff::DiffLine;
use drift::Pins;
use serde::{Deserialize, Serialize};
use skillfile_lang::Status;
use skillfile_lang::lint::Finding;
use skillfile_lang::manifest::{Assessment, Kind, Permission, gone, wider};

use crate::error::Result;
use crate::store::Change;
use crate::{Document, Entry, Runtime, TestResult, Trigger};

/// Longer than a connector is ever waited for.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, Serialize)]
pub struct Review {
    pub name: String,
    pub hash: String,
    pub version: String,
    /// This is the text that runs.
    pub is_approved: bool,
    /// The last approved one, which `added`, `removed`, `diff` and new flows are measured against.
    pub approved_version: Option<String>,
    pub manifest: Vec<Permission>,
    pub added: Vec<Permission>,
    pub removed: Vec<Permission>,
    pub flows: Vec<ReviewedFlow>,
    pub diff: Vec<Vec<DiffLine>>,
    pub lint: Vec<Finding>,
    pub tests: Vec<TestResult>,
    /// The approved skills that name this one.
    pub callers: Vec<String>,
    /// What the settings do not allow yet.
    pub lacking: Vec<String>,
    /// How its tools have changed since they were pinned.
    pub drift: Vec<String>,
    /// Approving it would pin a tool, a parent or a script that is not pinned as it is now.
    #[serde(skip)]
    pub has_new_pins: bool,
    pub warnings: Vec<String>,
    /// Those that clients have registered.
    pub triggers: Vec<Trigger>,
    pub rejection: Option<AuditEntry>,
    pub standing: bool,
    #[serde(skip)]
    pub document: Arc<Document>,
}

#[derive(Debug, Serialize)]
pub struct ReviewedFlow {
    pub sentence: String,
    pub lines: Vec<usize>,
    pub is_new: bool,
}

/// What an approval holds on to, besides the text. Empty ones end those before them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub(crate) signed_hash: String,
    pub(crate) standing: bool,
    /// The text of the tests that an edit must pass under a standing approval.
    pub(crate) tests: Option<String>,
    pub(crate) tools: Pins,
}

struct Comparison {
    manifest: Vec<Permission>,
    added: Vec<Permission>,
    removed: Vec<Permission>,
    flows: Vec<ReviewedFlow>,
}

impl Runtime {
    /// `document` is the entry's current text or its waiting edit.
    pub async fn review(&self, entry: &Entry, document: &Arc<Document>) -> Result<Review> {
        self.review_within(entry, document, PATIENCE).await
    }

    /// It goes on without the connectors that have not answered in that time, and says so.
    pub async fn review_within(&self, entry: &Entry, document: &Arc<Document>, patience: Duration) -> Result<Review> {
        let (name, skill) = (entry.name.to_string(), &document.skill);
        let (lint, pins) =
            tokio::join!(self.lint_within(skill, patience), tokio::time::timeout(patience, self.pin(skill)));
        let (pins, terms) = (pins.unwrap_or_default(), self.terms(entry)?.cloned().unwrap_or_default());
        let approved = self.last_approved(entry);
        let Comparison { manifest, added, removed, flows } =
            self.compare(&name, approved.as_ref(), document, &pins).await;
        let mut warnings = self.unready_children(document);
        let tools = manifest.iter().filter(|it| it.kind == Kind::Tool && it.via.is_none()).map(|it| &it.spelt);
        let unpinned: BTreeSet<_> = tools.filter(|tool| !pins.contains_key(*tool)).collect();
        warnings.extend(
            unpinned
                .iter()
                .map(|tool| format!("`{tool}` is not listed by a connector just now, so it could not be checked")),
        );
        if manifest.iter().any(|it| matches!(it.kind, Kind::Program | Kind::Script | Kind::Code)) {
            warnings.extend(self.sandbox_warning());
        }
        let (mut callers, heirs) = self
            .blocking({
                let name = name.clone();
                move |runtime| Result::<_>::Ok((runtime.dependents(&name)?, runtime.heirs(&name)?))
            })
            .await?;
        warnings.extend(heirs.iter().map(|heir| inherited_by(heir)));
        callers.retain(|caller| self.find(caller).is_some_and(|caller| caller.clearance.is_ok()));
        let mut triggers = self.triggers(Some(&name))?;
        triggers.retain(|trigger| !trigger.declarative);
        let path = self.tests_of(&name);
        let has_parts = document.definition.as_ref().is_some_and(|definition| definition.bundle.has_parts());
        let has_unpinned_parts = has_parts && self.approved_text(&name, &entry.log).is_none();
        Ok(Review {
            hash: document.hash.clone(),
            version: document.version().to_owned(),
            is_approved: entry.clearance.is_ok() && document.hash == entry.current.hash,
            approved_version: approved.as_ref().map(|it| it.version().to_owned()),
            diff: approved.map(|it| diff::hunks(&it.skill, skill)).unwrap_or_default(),
            tests: self.test_results(document, self.read_tests(&path).transpose()).await,
            lacking: self.lacking(document),
            drift: drift::describe(skill, &terms.tools, &pins),
            has_new_pins: has_unpinned_parts || pins.iter().any(|(tool, pin)| terms.tools.get(tool) != Some(pin)),
            rejection: self.rejection(&name, document)?,
            standing: self.standing_terms(entry)?.is_some(),
            document: document.clone(),
            name,
            manifest,
            added,
            removed,
            flows,
            lint,
            callers,
            warnings,
            triggers,
        })
    }

    fn last_approved(&self, entry: &Entry) -> Option<Arc<Document>> {
        if entry.clearance.is_ok() {
            return Some(entry.current.clone());
        }
        // In secured mode, a text that was only found with that header has not been approved by anybody.
        let counts = |change| change != Some(Change::Found) || !self.settings().secured_mode;
        let mut life = entry.log.iter().rev().take_while(|version| version.change != Some(Change::Deleted));
        let last = life.find(|version| version.status == Status::Approved && counts(version.change))?;
        self.version(&entry.name, &last.content_hash).ok()
    }

    async fn compare(&self, name: &str, old: Option<&Arc<Document>>, new: &Arc<Document>, pins: &Pins) -> Comparison {
        let (name, old, new, pins) = (name.to_owned(), old.cloned(), new.clone(), pins.clone());
        self.blocking(move |runtime| {
            let Assessment { permissions: manifest, flows } = runtime.assess(&name, &new.skill, &pins);
            let before = old.as_ref().map(|old| runtime.assess(&name, &old.skill, &pins)).unwrap_or_default();
            let (was_open, is_open) = (old.as_ref().unwrap_or(&new).skill.open_to_all(), new.skill.open_to_all());
            let (these, those) = (manifest.iter().chain(&is_open), before.permissions.iter().chain(&was_open));
            let known: BTreeSet<_> = before.flows.iter().filter_map(|flow| flow.keys.as_ref()).flatten().collect();
            let flows = flows.into_iter().map(|flow| ReviewedFlow {
                is_new: flow.keys.is_none_or(|keys| keys.iter().any(|key| !known.contains(key))),
                sentence: flow.sentence,
                lines: flow.lines,
            });
            let (added, removed) = (wider(these.clone(), those.clone()), gone(those, these));
            Comparison { added, removed, flows: flows.collect(), manifest }
        })
        .await
    }

    /// Tests that cannot be run count as one that has failed.
    pub(crate) async fn test_results(&self, document: &Document, yaml: Option<Result<String>>) -> Vec<TestResult> {
        let results = match yaml {
            None => return Vec::new(),
            Some(Ok(yaml)) => self.test(document, &yaml, None).await,
            Some(Err(error)) => Err(error),
        };
        results.unwrap_or_else(|error| {
            vec![TestResult { name: "the tests".to_owned(), passed: false, failures: vec![error.to_string()] }]
        })
    }

    /// A standing approval holds only for the text that it was given to, or has passed on to.
    pub(crate) fn standing_terms<'e>(&self, entry: &'e Entry) -> Result<Option<&'e Terms>> {
        let holds = |terms: &&Terms| {
            terms.standing && entry.clearance.is_ok() && terms.signed_hash == entry.current.signed_hash()
        };
        Ok(self.terms(entry)?.filter(holds))
    }

    /// Why a standing approval does not cover this edit. It does if there is nothing.
    pub(crate) async fn beyond_standing(
        &self,
        entry: &Entry,
        edit: &Arc<Document>,
        terms: &Terms,
    ) -> Result<Vec<String>> {
        let Comparison { added, flows, .. } = self.compare(&entry.name, Some(&entry.current), edit, &terms.tools).await;
        let own = added.iter().filter(|permission| permission.via.is_none() && permission.kind != Kind::Confirm);
        let mut reasons: Vec<_> = own.map(|it| format!("{}: {}", it.kind.label(), it.what)).collect();
        reasons.extend(flows.into_iter().filter(|flow| flow.is_new).map(|flow| flow.sentence));
        if edit.definition.is_some() || entry.current.definition.is_some() {
            let name = entry.name.clone();
            reasons.extend(
                self.blocking(move |runtime| runtime.heirs(&name)).await?.iter().map(|heir| inherited_by(heir)),
            );
        }
        let tests = self.test_results(edit, terms.tests.clone().map(Ok)).await;
        let failed = tests.iter().filter(|test| !test.passed);
        reasons.extend(
            failed.map(|test| format!("The approved test `{}` fails: {}", test.name, test.failures.join("; "))),
        );
        reasons.extend(self.rejection(&entry.name, edit)?.map(|it| format!("{} has rejected this text.", it.by)));
        if self.settings().secured_mode && self.fleet().is_some() {
            // Terms are not signed, so whoever can write to the database could make any approval a standing one.
            reasons.push("In a fleet in secured mode, every edit needs a person's approval.".to_owned());
        } else if self.settings().secured_mode && !self.keys().can_sign() {
            reasons.push("In secured mode an edit needs a signature, and this process has no private key.".to_owned());
        }
        Ok(reasons)
    }
}

/// A key that does nothing in a parent, such as `tools` in a Rule, can widen its heir.
fn inherited_by(heir: &str) -> String {
    format!("`{heir}` extends it and takes in all its keys, also those that do nothing here.")
}
