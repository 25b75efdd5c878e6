//! A skill as a prompt for an agent, with a record of what went into it.

use std::cell::RefCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use skillfile_lang::filter::iso_time;
use skillfile_lang::interpreter::inputs;
use skillfile_lang::render::{self, Format};
use skillfile_lang::tree::{Part, Template};
use skillfile_lang::{Failure, Map, Text, Value};

use crate::catalogue::Entry;
use crate::document::Document;
use crate::{Runtime, VERSION, unix_ms};

#[derive(Debug)]
pub struct Compiled {
    pub rendered: String,
    pub resolved_variables: Map,
    pub target_order: Vec<Text>,
    /// The `# Output:` lines, with inputs filled in.
    pub outputs: Json,
    pub provenance: Provenance,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Provenance {
    pub provenance_version: String,
    pub language_version: String,
    pub compiler_version: String,
    pub compiled_at: String,
    pub source_skill: Origin,
    pub data_skills_inlined: Vec<Origin>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Origin {
    pub name: Option<String>,
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub content_hash: String,
}

#[derive(Debug, Serialize)]
pub struct Audit {
    pub audited_at: String,
    pub provenance: Provenance,
    pub findings: Vec<AuditFinding>,
    pub is_stale: bool,
}

#[derive(Debug, Serialize)]
pub struct AuditFinding {
    pub rule: &'static str,
    pub severity: &'static str,
    pub skill_name: String,
    pub recorded_content_hash: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_content_hash: Option<String>,
    pub message: String,
}

fn origin(name: Option<&str>, document: &Document) -> Origin {
    Origin {
        name: name.map(str::to_owned),
        version: document.version().to_owned(),
        content_hash: document.hash.clone(),
    }
}

fn now() -> String {
    iso_time(unix_ms()).unwrap_or_default().into()
}

impl Runtime {
    /// It has no effect, and reads only approved data skills. `approved` lets `# Requires:` read the data store.
    pub fn compile(
        &self,
        document: &Document,
        given: &Map,
        format: Format,
        approved: bool,
    ) -> Result<Compiled, Failure> {
        document.require_script("compiled")?;
        let skill = document.program()?.skill().clone();
        let mut resolved = Map::default();
        for (input, mut value) in skill.headers.inputs.iter().zip(inputs::given_values(&skill, given)?) {
            if let Some(stored) = input.stored.as_ref().filter(|_| approved && value.is_none()) {
                value =
                    inputs::stored_value(input, self.gate().scrub_value(self.lookup(&stored.namespace, &stored.key)?))?;
            }
            resolved.insert(input.var.name.clone(), inputs::or_default(input, value)?);
        }

        let inlined: RefCell<Vec<Arc<Entry>>> = RefCell::default();
        let rendered = render::prompt(&skill, &resolved, format, &|name| {
            let entry = self.find(name).filter(|entry| entry.current.skill.headers.is_data)?;
            let mut inlined = inlined.borrow_mut();
            if !inlined.iter().any(|known| known.name == name) {
                inlined.push(entry.clone());
            }
            entry.clearance.is_ok().then(|| entry.current.skill.clone())
        });
        let inlined = inlined.into_inner();
        if let Some(refusal) = inlined.iter().find_map(|entry| entry.refusal()) {
            return Err(refusal);
        }

        let fill_in = |target: &Template| {
            let part = |part: &Part| {
                let plain = match part {
                    Part::Ref(reference) if reference.is_plain() => &reference.var.name,
                    _ => "",
                };
                let alone = Template { parts: vec![part.clone()], span: target.span };
                resolved.get(plain).map_or_else(|| skill.spell(&alone).into(), Value::to_text)
            };
            target.parts.iter().map(part).map(String::from).collect()
        };
        Ok(Compiled {
            rendered: rendered?,
            target_order: skill
                .order()
                .targets
                .into_iter()
                .map(|index| skill.targets[index].name.text.clone())
                .collect(),
            outputs: match skill.headers.outputs.is_empty() {
                true => serde_json::json!([{ "kind": "text" }]),
                false => document.outputs(fill_in),
            },
            resolved_variables: resolved,
            provenance: Provenance {
                provenance_version: "1.0".to_owned(),
                language_version: "1.0".to_owned(),
                compiler_version: VERSION.to_owned(),
                compiled_at: now(),
                source_skill: origin(document.name(), document),
                data_skills_inlined: inlined.iter().map(|entry| origin(Some(&entry.name), &entry.current)).collect(),
            },
        })
    }

    /// Whether the data skills in a compiled prompt are still as they were.
    pub fn audit(&self, provenance: Provenance) -> Audit {
        let check = |recorded: &Origin| {
            let name = recorded.name.clone().unwrap_or_default();
            let current = self.find(&name).map(|entry| entry.current.hash.clone());
            let (rule, severity, message) = match &current {
                Some(hash) if *hash == recorded.content_hash => return None,
                Some(_) => ("stale-data-skill", "warning", format!("`{name}` has changed since; compile again")),
                None => ("missing-data-skill", "error", format!("`{name}` is no longer stored")),
            };
            let recorded_content_hash = recorded.content_hash.clone();
            Some(AuditFinding {
                rule,
                severity,
                skill_name: name,
                recorded_content_hash,
                current_content_hash: current,
                message,
            })
        };
        let findings: Vec<_> = provenance.data_skills_inlined.iter().filter_map(check).collect();
        Audit { audited_at: now(), is_stale: !findings.is_empty(), findings, provenance }
    }
}
