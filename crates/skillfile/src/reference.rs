//! The argument that is a file or a stored name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skillfile_runtime::{Document, Entry, Runtime};

use crate::exit::{Exit, Result};

#[derive(clap::Args)]
pub struct Reference {
    /// The name of a stored skill, or the path of its file
    #[arg(value_name = "SKILL")]
    given: PathBuf,
}

#[derive(clap::Args)]
pub struct References {
    /// Names of stored skills, their files, or folders of .skill.md files [default: all stored skills]
    #[arg(value_name = "SKILL")]
    given: Vec<PathBuf>,
}

impl References {
    pub fn is_given(&self) -> bool {
        !self.given.is_empty()
    }

    /// Whether this one was asked for by itself.
    pub fn names(&self, origin: &str) -> bool {
        self.given.iter().any(|given| given == Path::new(origin))
    }

    /// Each with its name or path.
    pub fn find(&self, runtime: &Runtime) -> Result<Vec<(String, Found)>> {
        if !self.is_given() {
            return Ok(runtime
                .skills()?
                .into_iter()
                .map(|entry| (entry.name.to_string(), Found::Stored(entry)))
                .collect());
        }
        let mut each = Vec::new();
        for given in &self.given {
            match given.read_dir().ok().filter(|_| runtime.find(&given.to_string_lossy()).is_none()) {
                Some(folder) => {
                    let files = folder
                        .flatten()
                        .map(|entry| entry.path())
                        .filter(|path| path.to_string_lossy().ends_with(".skill.md"));
                    each.extend(files.collect::<BTreeSet<_>>());
                }
                None => each.push(given.clone()),
            }
        }
        each.into_iter().map(|given| Reference { given }).map(|it| Ok((it.text(), it.find(runtime)?))).collect()
    }
}

pub enum Found {
    Stored(Arc<Entry>),
    File(Arc<Document>),
}

impl Reference {
    pub fn new(given: PathBuf) -> Self {
        Self { given }
    }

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
        Ok(Found::File(runtime.read_document(if is_example { &in_home } else { &self.given })?))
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

    /// Where its lines are: a definition's file, or else as it was asked for.
    pub fn origin(&self, given: &str) -> String {
        let path = self.newest().path().filter(|_| matches!(self, Self::Stored(_)));
        path.map_or_else(|| given.to_owned(), |path| path.display().to_string())
    }

    /// Saves `text` in place of the current one. `origin` is the path of a file.
    pub fn rewrite(&self, runtime: &Runtime, origin: &str, text: String) -> Result<()> {
        let old = self.current();
        if old.skill.headers.signature.is_some() {
            return Err(Exit::FAILURE
                .because("it is signed, and any change would void that")
                .remedy("Remove the signature from its `# Status:`, and approve it again afterwards."));
        }
        let new = old.with_text(text)?;
        match self {
            Self::Stored(entry) => runtime.rewrite(&entry.name, old, &new).map(drop)?,
            Self::File(_) => new.save(Path::new(origin))?,
        }
        Ok(())
    }

    /// The text that is being worked on: an edit that waits for approval, if there is one.
    pub fn newest(&self) -> &Arc<Document> {
        match self {
            Self::Stored(entry) => entry.newest(),
            Self::File(document) => document,
        }
    }
}
