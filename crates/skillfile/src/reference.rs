//! The argument that is a file or a stored name.

use std::path::PathBuf;
use std::sync::Arc;

use skillfile_runtime::{Document, Entry, Runtime};

use crate::exit::Result;

#[derive(clap::Args)]
pub struct Reference {
    /// The name of a stored skill, or the path of a .skill.md file
    #[arg(value_name = "SKILL")]
    given: PathBuf,
}

pub enum Found {
    Stored(Arc<Entry>),
    File(Arc<Document>),
}

impl Reference {
    /// A bare word means the stored skill if there is one, whatever lies in the working directory.
    pub fn find(&self, runtime: &Runtime) -> Result<Found> {
        let text = self.text();
        let is_word = !text.contains('/') && self.without_extension().is_none();
        let is_file = self.given.is_file();
        if let Some(entry) = (is_word || !is_file).then(|| runtime.find(&text)).flatten() {
            return Ok(Found::Stored(entry));
        }
        if is_word && !is_file {
            return Ok(Found::Stored(runtime.skill(&text)?));
        }
        let in_home = runtime.settings().home.join(&self.given);
        let is_example = !is_file && self.given.starts_with("examples") && in_home.is_file();
        Ok(Found::File(Document::read(if is_example { &in_home } else { &self.given })?))
    }

    pub fn text(&self) -> String {
        self.given.display().to_string()
    }

    /// Where `compile` records what went into the prompt, unless it is told otherwise.
    pub fn sidecar(&self) -> PathBuf {
        match self.without_extension() {
            Some(stem) => format!("{stem}.skill.provenance.json").into(),
            None => self.given.with_added_extension("provenance.json"),
        }
    }

    fn without_extension(&self) -> Option<&str> {
        let text = self.given.to_str()?;
        text.strip_suffix(".skill.md").or_else(|| text.strip_suffix(".skill"))
    }
}

impl Found {
    /// The text that runs.
    pub fn current(&self) -> &Arc<Document> {
        match self {
            Self::Stored(entry) => &entry.current,
            Self::File(document) => document,
        }
    }

    /// The text that is being worked on: an edit that waits for approval, if there is one.
    pub fn newest(&self) -> &Arc<Document> {
        match self {
            Self::Stored(entry) => entry.newest(),
            Self::File(document) => document,
        }
    }
}
