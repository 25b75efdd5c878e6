//! What a skill and its children can touch, and what of that the operator has yet to allow.

use std::collections::{BTreeSet, VecDeque};

use skillfile_lang::Skill;
use skillfile_lang::builtin::is_mutating_name;
use skillfile_lang::manifest::{Assessment, Flow, Kind, Surroundings, is_fixed};

use super::drift::Pins;
use crate::{Document, Runtime};

struct Here<'a> {
    runtime: &'a Runtime,
    pins: &'a Pins,
}

/// These say when a skill starts, which is not up to it as a child.
fn is_of_a_child(kind: Kind) -> bool {
    !matches!(kind, Kind::Trigger | Kind::Caller)
}

impl Surroundings for Here<'_> {
    fn mutates(&self, connector: &str, tool: &str) -> bool {
        let configured = || {
            self.runtime.connectors().servers.get(connector).map_or(is_mutating_name(tool), |it| it.mutates(tool, None))
        };
        self.pins.get(&format!("{connector}.{tool}")).map_or_else(configured, |pin| pin.mutates)
    }

    fn is_inert(&self, skill: &str) -> bool {
        let child = self.runtime.find(skill).filter(|_| is_fixed(skill));
        child.is_some_and(|child| !child.effective().skill.manifest().items.iter().any(|item| is_of_a_child(item.kind)))
    }
}

impl Runtime {
    /// With each child as it would run now, or as it would once it is approved.
    pub(super) fn assess(&self, name: &str, skill: &Skill, pins: &Pins) -> Assessment {
        let here = Here { runtime: self, pins };
        let mut whole = skill.assess(&here);
        for (child, skill) in self.descendants(name, skill) {
            let Assessment { permissions, flows } = skill.skill.assess(&here);
            whole
                .permissions
                .extend(permissions.into_iter().filter(|it| is_of_a_child(it.kind)).map(|it| it.through(&child)));
            whole.flows.extend(flows.into_iter().map(|flow| Flow {
                sentence: format!("In `{child}`: {}", flow.sentence),
                lines: Vec::new(),
                keys: flow.keys.map(|keys| keys.iter().map(|key| format!("{child}/{key}")).collect()),
            }));
        }
        whole.permissions.sort_by_key(|permission| permission.kind);
        whole
    }

    fn descendants(&self, name: &str, skill: &Skill) -> Vec<(String, std::sync::Arc<Document>)> {
        let children =
            |skill: &Skill| skill.manifest().subjects(Kind::Skill).into_iter().map(str::to_owned).collect::<Vec<_>>();
        let (mut seen, mut queue) = (BTreeSet::from([name.to_owned()]), VecDeque::from(children(skill)));
        let mut found = Vec::new();
        while let Some(child) = queue.pop_front() {
            if let Some(entry) = seen.insert(child.clone()).then(|| self.find(&child)).flatten() {
                queue.extend(children(&entry.effective().skill));
                found.push((child, entry.effective().clone()));
            }
        }
        found
    }

    /// Advice only: the gate decides, when the effect comes.
    pub fn lacking(&self, document: &Document) -> Vec<String> {
        let (settings, manifest) = (self.settings(), document.skill.manifest());
        let is_unlisted = |binary: &&str| is_fixed(binary) && !settings.shell_allowlist.iter().any(|it| it == binary);
        let binaries = manifest.binaries().into_iter().filter(is_unlisted);
        let mut lacking: Vec<_> =
            binaries.map(|it| format!("the program {it}: add it to SKILLSCRIPT_SHELL_ALLOWLIST")).collect();
        if manifest.of(Kind::Script).next().is_some() && !settings.unsafe_shell {
            lacking.push("bash scripts: set SKILLSCRIPT_ENABLE_UNSAFE_SHELL=true".to_owned());
        }
        let paths = &manifest.subjects(Kind::Read) | &manifest.subjects(Kind::Write);
        lacking.extend(paths.into_iter().filter(|path| is_fixed(path)).filter_map(|path| self.path_refusal(path)));
        let hosts: BTreeSet<_> = manifest.of(Kind::Request).filter_map(|it| self.url_refusal(&it.subject)).collect();
        lacking.extend(hosts.iter().map(|cause| format!("{cause}: add it to SKILLSCRIPT_HTTP_ALLOWLIST")));
        let secrets = manifest.subjects(Kind::Secret).into_iter().filter(|name| !settings.secrets.contains_key(*name));
        lacking.extend(secrets.map(|name| format!("the secret {name}: set SKILLSCRIPT_SECRET_{name}")));
        lacking
    }

    /// Of the children that it names.
    pub(super) fn unready_children(&self, document: &Document) -> Vec<String> {
        let describe = |name: &str| match self.find(name) {
            Some(child) => {
                child.clearance.as_ref().err().map(|reason| format!("the skill `{name}` cannot run: {reason}"))
            }
            None => Some(format!("the skill `{name}` is not stored")),
        };
        document
            .skill
            .manifest()
            .subjects(Kind::Skill)
            .into_iter()
            .filter(|name| is_fixed(name))
            .filter_map(describe)
            .collect()
    }
}
