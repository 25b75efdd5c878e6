//! What the catalogue does for definitions and native skills, beyond what it does for every skill.

use std::path::Path;
use std::sync::Arc;

use skillfile_kinds::{Bundle, Diagnostic, NativeSkill, Shelf, Source};
use skillfile_lang::lint::Severity;

use crate::Runtime;
use crate::document::Document;
use crate::error::{Error, Result};
use crate::store::{Change, Version};

impl Runtime {
    /// A script or a definition, whichever the text is. A definition gets the parents and the scripts that it has here.
    pub fn document(&self, text: &str) -> Arc<Document> {
        if Bundle::split(text).is_some() || Source::is_definition(text) {
            self.catalogue().definitions.resolve(text)
        } else {
            Document::new(text)
        }
    }

    /// Likewise, for a file. A definition's parents and scripts are those beside it.
    pub fn read_document(&self, path: &Path) -> Result<Arc<Document>> {
        let script = Document::read(path)?;
        let is_data = path
            .extension()
            .is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it.eq_ignore_ascii_case(known)));
        if path.to_string_lossy().ends_with(".skill.md")
            || !(is_data || path.ends_with("SKILL.md") || Source::is_definition(&script.source))
        {
            return Ok(script);
        }
        let path = std::path::absolute(path).map_err(|error| Error::at(path, error))?;
        Shelf::of_file(&path).map(Document::of).map_err(|problem| Error::Refused(problem.to_string()))
    }

    /// For as long as this process lives. The program is trusted, so the skill needs no approval.
    pub fn register(&self, skill: impl NativeSkill + 'static) -> Result<()> {
        let definition = skill.profile().definition();
        let name = definition.name.clone();
        if let Some(note) = definition.error() {
            return Err(Error::Refused(format!("`{name}` cannot be registered: {}", note.message)));
        } else if self.find(&name).is_some() && self.catalogue().definitions.native(&name).is_none() {
            return Err(Error::Refused(format!("`{name}` cannot be registered: a stored skill has that name")));
        }
        self.catalogue().definitions.register(Document::of(Arc::new(definition.into())), Arc::new(skill));
        Ok(())
    }

    /// As of the last listing: the files that are meant as skills, and are not in the catalogue.
    pub fn stray_definitions(&self) -> Vec<Diagnostic> {
        let (definitions, entries) = (&self.catalogue().definitions, self.listed().1);
        let hidden = entries.iter().filter(|entry| entry.current.definition.is_none()).filter_map(|script| {
            let message = format!("it is not loaded, because a script is called `{}` too", script.name);
            Some(Diagnostic { path: definitions.hidden(&script.name)?, line: 0, severity: Severity::Warning, message })
        });
        definitions.strays().into_iter().chain(hidden).collect()
    }

    /// Those, and the first error of each definition that is in it.
    pub fn unusable_definitions(&self) -> Vec<Diagnostic> {
        let first_error = |entry: &Arc<crate::Entry>| {
            entry.current.shelved.as_ref()?.diagnostics().find(|it| it.severity == Severity::Error)
        };
        self.stray_definitions().into_iter().chain(self.listed().1.iter().filter_map(first_error)).collect()
    }

    /// The text that a person last approved, if anybody has.
    pub(crate) fn approved_text(&self, name: &str, log: &[Version]) -> Option<Vec<u8>> {
        let mut life = log.iter().rev().take_while(|version| version.change != Some(Change::Deleted));
        let last = life.find(|version| matches!(version.change, Some(Change::Approved | Change::Reapproved)))?;
        Some(self.catalogue().store.text(name, &last.content_hash).ok().flatten().unwrap_or_default())
    }

    /// An approval pins a definition's parents and scripts. The error completes "it may not run: …".
    pub(super) fn check_parts(&self, name: &str, document: &Document, log: &[Version]) -> Result<(), String> {
        let Some(bundle) = document.definition.as_ref().map(|definition| &definition.bundle) else { return Ok(()) };
        let has_pins = bundle.has_parts() || bundle.source.parent().is_some();
        let Some(approved) = has_pins.then(|| self.approved_text(name, log)).flatten() else { return Ok(()) };
        let changed = bundle.changed_part(Bundle::parse(&String::from_utf8_lossy(&approved)).as_ref());
        changed.map_or(Ok(()), |part| Err(format!("`{part}` has changed since it was approved")))
    }

    /// The definitions that take in this one's keys.
    pub(crate) fn heirs(&self, name: &str) -> Result<Vec<String>> {
        let heirs = self.skills()?.into_iter().filter(|entry| entry.current.extends(name));
        Ok(heirs.map(|entry| entry.name.to_string()).collect())
    }
}
