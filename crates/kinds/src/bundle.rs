//! A definition with its parents and its scripts, as one text. That text is what is hashed, signed, reviewed and
//! journaled, so an approval covers all that decides what the skill does.

use std::fmt::Write;
use std::sync::Arc;

use skillfile_lang::{Status, Text};

use crate::definition::Attachment;
use crate::source::Source;

/// Every line after it starts with `=== ` or `|`, so nothing that is attached can pass for it.
const MARK: &str = "\n=== definition ===\n";

#[derive(Debug, Clone)]
pub struct Bundle {
    pub source: Arc<Source>,
    /// The nearest first.
    pub parents: Vec<Arc<Source>>,
    pub files: Vec<Attachment>,
}

impl Bundle {
    pub fn alone(source: Source) -> Self {
        Self { source: Arc::new(source), parents: Vec::new(), files: Vec::new() }
    }

    /// The definition's own text, and what follows it. `None` if the text is no bundle.
    pub fn split(text: &str) -> Option<(&str, &str)> {
        let (own, attached) = text.ends_with('\n').then(|| text.rsplit_once(MARK)).flatten()?;
        attached
            .split_terminator('\n')
            .all(|line| line.starts_with("=== ") || line.starts_with('|'))
            .then_some((own, attached))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (own, attached) = Self::split(text)?;
        let (mut bundle, mut lines) =
            (Self::alone(Source::parse(own.to_owned())), attached.split_terminator('\n').peekable());
        while let Some(heading) = lines.next() {
            let content: Vec<_> = std::iter::from_fn(|| lines.next_if(|line| line.starts_with('|'))).collect();
            let text = content.iter().map(|line| line.get(2..).unwrap_or_default()).collect::<Vec<_>>().join("\n");
            match heading.strip_prefix("=== file ").and_then(|it| it.rsplit_once(' ')) {
                Some((path, digest)) => {
                    let text = (!content.is_empty()).then(|| text.into());
                    bundle.files.push(Attachment { path: path.into(), digest: digest.into(), text });
                }
                None => bundle.parents.push(Arc::new(Source::parse(text))),
            }
        }
        Some(bundle)
    }

    /// With `own` in place of the definition's own text.
    pub fn text_with(&self, own: &str) -> String {
        let mut text = [own, MARK].concat();
        let mut attach = |heading: std::fmt::Arguments<'_>, content: Option<&str>| {
            // Writing to a string cannot fail.
            let _ = writeln!(text, "=== {heading}");
            content.into_iter().flat_map(|it| it.split('\n')).for_each(|line| _ = writeln!(text, "| {line}"));
        };
        for parent in &self.parents {
            // Without its signature, so that approving it again changes no child.
            let name = parent.name().map_or("", Text::as_str);
            attach(
                format_args!("extends {}", name.escape_debug()),
                Some(&parent.with_status(parent.status().0.as_str())),
            );
        }
        for file in &self.files {
            attach(format_args!("file {} {}", file.path, file.digest), file.text.as_deref());
        }
        text
    }

    pub fn text(&self) -> String {
        self.text_with(self.source.original())
    }

    /// For a person to read.
    pub fn shown(&self) -> String {
        let own = &self.source.text;
        if self.has_parts() { self.text_with(own) } else { own.clone() }
    }

    pub fn with_source(&self, source: Source) -> Self {
        Self { source: Arc::new(source), ..self.clone() }
    }

    /// Whether it takes in more than its own text.
    pub fn has_parts(&self) -> bool {
        !self.parents.is_empty() || !self.files.is_empty()
    }

    /// A parent or a script that is not as `approved` has it.
    pub fn changed_part(&self, approved: Option<&Self>) -> Option<Text> {
        let (parents, files) = approved.map_or((&[][..], &[][..]), |it| (&it.parents, &it.files));
        let text = |parents: &[Arc<Source>], index: usize| parents.get(index).map(|it| it.without_status());
        let index =
            (0..parents.len().max(self.parents.len())).find(|it| text(parents, *it) != text(&self.parents, *it));
        let parent = index.and_then(|index| self.parents.get(index).or(parents.get(index))?.name());
        let is_new = |file: &&Attachment| !files.iter().any(|it| it.path == file.path && it.digest == file.digest);
        parent.or(self.files.iter().find(is_new).map(|file| &file.path)).cloned()
    }

    /// The first parent that is not approved. It would otherwise be a way to change an approved skill.
    pub fn unapproved_parent(&self) -> Option<(&Text, Status)> {
        let mut parents = self.parents.iter().filter_map(|parent| Some((parent.name()?, parent.status().0)));
        parents.find(|(_, status)| *status != Status::Approved)
    }
}
