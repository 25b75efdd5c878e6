//! One stored skill.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use skillfile_lang::manifest::Kind;
use skillfile_lang::tree::{OutputKind, TriggerSource};
use skillfile_lang::{Class, Failure, Skill, Status, Text};

use crate::document::Document;
use crate::error::Error;
use crate::review::Terms;
use crate::store::{Change, Version};

#[derive(Debug)]
pub struct Entry {
    pub name: Text,
    /// The text that runs, if any does.
    pub current: Arc<Document>,
    /// An edit that waits for approval, while `current` stays as it is.
    pub proposed: Option<Arc<Document>>,
    /// Oldest first.
    pub log: Vec<Version>,
    /// Unix seconds.
    pub updated_at: i64,
    /// Whoever wrote it first.
    pub author: Option<Text>,
    /// Whether `current` may run, or why not.
    pub clearance: Result<(), String>,
    listings: OnceLock<Listings>,
    /// Of its latest approval. An approval changes the log, and so makes a new entry.
    pub(crate) terms: OnceLock<Option<Terms>>,
}

#[derive(Debug)]
struct Listings {
    current: String,
    proposed: Option<String>,
    fingerprint: [u8; 8],
}

/// Who a skill is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    /// It delivers to an agent.
    Augmenting,
    /// An agent may call it.
    Template,
    /// It runs from its triggers.
    Headless,
}

impl Category {
    pub fn of(skill: &Skill) -> Self {
        let outputs = |kind| skill.headers.outputs.iter().any(|output| output.kind == kind);
        match (outputs(OutputKind::Agent), outputs(OutputKind::Template) || skill.headers.triggers.is_empty()) {
            (true, _) => Self::Augmenting,
            (_, true) => Self::Template,
            _ => Self::Headless,
        }
    }
}

/// The first writer since the name was last deleted.
pub(super) fn author(log: &[Version]) -> Option<&str> {
    let life = log.rsplit(|version| version.change == Some(Change::Deleted)).next()?;
    life.first().filter(|first| matches!(first.change, None | Some(Change::Written)))?.changed_by.as_deref()
}

impl Entry {
    pub(super) fn new(
        name: &str,
        current: Arc<Document>,
        proposed: Option<Arc<Document>>,
        log: Vec<Version>,
        updated_at: i64,
        clearance: Result<(), String>,
    ) -> Self {
        let author = author(&log).map(Text::from);
        Self {
            name: name.into(),
            current,
            proposed,
            log,
            updated_at,
            author,
            clearance,
            listings: OnceLock::new(),
            terms: OnceLock::new(),
        }
    }

    pub(super) fn unreadable(name: &str, cause: &Error) -> Self {
        Self::new(name, Document::unreadable(cause), None, Vec::new(), 0, Err(format!("it cannot be read: {cause}")))
    }

    /// What an author goes on from, and what `approve` approves.
    pub fn newest(&self) -> &Arc<Document> {
        self.proposed.as_ref().unwrap_or(&self.current)
    }

    /// What is handed on to be followed: the approved text for as long as there is one, and otherwise the newest.
    pub fn effective(&self) -> &Arc<Document> {
        if self.clearance.is_ok() { &self.current } else { self.newest() }
    }

    /// The log, with the current text at its end if an editor put that there.
    pub fn versions(&self) -> Vec<Version> {
        let is_logged = self.log.iter().any(|version| version.content_hash == self.current.hash);
        let found = (!is_logged).then(|| Version::found(&self.name, &self.current, self.updated_at));
        self.log.iter().cloned().chain(found).collect()
    }

    /// The text that has this status, if one does.
    pub fn with_status(&self, status: Status) -> Option<&Arc<Document>> {
        [self.newest(), &self.current].into_iter().find(|document| document.status() == status)
    }

    pub(crate) fn refusal(&self) -> Option<Failure> {
        let reason = self.clearance.as_ref().err()?;
        // A text that cannot be parsed may be a Draft for that reason alone.
        let problem = self.current.skill.problems.first().map(|it| format!("; it also has an error: {}", it.message));
        let message = format!("`{}` may not run: {reason}{}", self.name, problem.unwrap_or_default());
        let remedy = format!("A person approves it with `skillfile approve {}`.", self.name);
        Some(Failure::new(Class::ApprovalRejected, message).remedy(remedy))
    }

    /// The JSON that `skill_list` gives for `document`, which is `current` or `proposed`.
    pub fn listing(&self, document: &Arc<Document>) -> &str {
        let listings = self.listings();
        listings.proposed.as_ref().filter(|_| !Arc::ptr_eq(document, &self.current)).unwrap_or(&listings.current)
    }

    pub(super) fn fingerprint(&self) -> [u8; 8] {
        self.listings().fingerprint
    }

    fn listings(&self) -> &Listings {
        self.listings.get_or_init(|| {
            let current = self.describe(&self.current, self.clearance.is_ok());
            let proposed = self.proposed.as_ref().map(|proposed| self.describe(proposed, false));
            let digest = Sha256::new().chain_update(&self.current.hash).chain_update(&current).finalize();
            Listings { current, proposed, fingerprint: std::array::from_fn(|index| digest[index]) }
        })
    }

    fn describe(&self, document: &Document, gate_ok: bool) -> String {
        let (skill, headers) = (&document.skill, &document.skill.headers);
        let vars = headers.inputs.iter().map(|input| {
            let default = input.default.as_ref().map(|it| it.to_text());
            let mut var = json!({ "name": input.var.name, "required": input.is_required(), "default": default });
            input.kind.iter().for_each(|kind| var["type"] = kind.to_string().into());
            var
        });
        let triggers = headers.triggers.iter().map(|trigger| match trigger.source {
            TriggerSource::Cron => json!({ "kind": "cron", "expression": trigger.name.text }),
            TriggerSource::Event => json!({ "kind": "event", "event_name": trigger.name.text }),
        });
        let mut listing = document.contract();
        listing["vars"] = vars.collect();
        let mut own = json!({
            "name": self.name,
            "category": Category::of(skill),
            "description": headers.description.as_deref().unwrap_or_default(),
            "tags": headers.tags,
            "status": document.status(),
            "gate_ok": gate_ok,
            "output": document.outputs(|target| skill.spell(target)),
            "triggers": triggers.collect::<Json>(),
            "author": self.author,
        });
        if let (Json::Object(own), Json::Object(contract)) = (&mut own, listing) {
            own.extend(contract);
            let optional = [
                ("keywords", json!(headers.keywords)),
                ("examples", json!(headers.examples)),
                ("invocable_by", json!(headers.invocable_by)),
            ];
            own.extend(
                optional.into_iter().filter(|(_, list)| *list != json!([])).map(|(key, list)| (key.to_owned(), list)),
            );
            own.extend(
                self.proposed.as_ref().map(|proposed| ("pending_version".to_owned(), proposed.version().into())),
            );
            own.extend(document.definition.as_ref().map(|definition| ("kind".to_owned(), definition.kind().into())));
            own.extend(skill.problems.first().map(|problem| ("error".to_owned(), problem.message.as_str().into())));
        }
        own.to_string()
    }
}

impl Document {
    /// What it takes, returns, requires and touches, in Skillscript's shape.
    pub fn contract(&self) -> Json {
        let (headers, manifest) = (&self.skill.headers, self.skill.manifest());
        let requires = headers.inputs.iter().filter_map(|input| {
            let stored = input.stored.as_ref()?;
            let (fallback, raw) = (input.default.as_ref().map(|it| it.to_text()), input.span.of(&self.skill.text));
            Some(json!({ "namespace": stored.namespace, "key": stored.key, "target": input.var.name, "fallback": fallback, "raw": raw }))
        });
        let connectors: BTreeSet<_> = manifest.tools().into_iter().map(|(connector, _)| connector).collect();
        let mut builtins = manifest.subjects(Kind::Builtin);
        builtins.extend(manifest.of(Kind::Skill).map(|_| "execute_skill"));
        let ops = |kind| manifest.of(kind).filter(|item| !item.is_header).count();
        let mut contract = json!({ "vars": headers.inputs.iter().map(|input| &input.var.name).collect::<Vec<_>>(),
            "returns": headers.returns.iter().map(|var| &var.name).collect::<Vec<_>>(),
            "requires": requires.collect::<Json>(),
            "secret_requires": headers.secrets.iter().map(|name| &name.text).collect::<BTreeSet<_>>(),
            "effectful_footprint": {
                "connectors": connectors,
                "builtins": builtins,
                "shell_binaries": manifest.binaries(),
                "unsafe_shell": ops(Kind::Script),
                "file_writes": ops(Kind::Write),
                "file_reads": ops(Kind::Read),
                "notifies": ops(Kind::Notify), }, });

        for (key, kind) in [
            ("http", Kind::Request),
            ("confirms", Kind::Confirm),
            ("state", Kind::State),
            ("code", Kind::Code),
            ("records", Kind::Records),
        ] {
            let list: BTreeSet<_> = manifest.of(kind).map(|item| &item.spelt).collect();
            if !list.is_empty() {
                contract["effectful_footprint"][key] = json!(list);
            }
        }
        contract
    }

    /// The `# Output:` lines, with each target as `spell` gives it.
    pub(crate) fn outputs(&self, spell: impl Fn(&skillfile_lang::tree::Template) -> String) -> Json {
        let describe = |output: &skillfile_lang::tree::Output| match &output.target {
            Some(target) => json!({ "kind": output.kind, "target": spell(target) }),
            None => json!({ "kind": output.kind }),
        };
        self.skill.headers.outputs.iter().map(describe).collect()
    }
}
