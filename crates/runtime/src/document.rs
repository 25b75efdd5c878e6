//! A skill's text, with its hashes and its tree.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub use skillfile_kinds::sha256;
use skillfile_kinds::{Bundle, Definition, Shelved, Source};
use skillfile_lang::tree::{Problem, ProblemKind};
use skillfile_lang::{Failure, Program, Skill, Span, Status, limits};

use crate::error::{Error, Result};

#[derive(Debug)]
pub struct Document {
    /// Exactly as stored, unless that is not UTF-8. A definition's has its parents and its scripts after it.
    pub source: String,
    /// Hex SHA-256 of the stored bytes.
    pub hash: String,
    pub skill: Arc<Skill>,
    /// `None` for a script.
    pub definition: Option<Arc<Definition>>,
    /// Where a definition was read from, unless that was a record.
    pub(crate) shelved: Option<Arc<Shelved>>,
    /// False if `source` is not all that is stored, so that writing it back would lose something.
    pub(crate) intact: bool,
    program: OnceLock<Result<Arc<Program>, Failure>>,
}

/// Reads one byte past the limit on sources, which is enough to refuse a larger one.
pub(crate) fn read_source(path: &Path) -> io::Result<Vec<u8>> {
    // Without the flag, a pipe that has a skill's name would hang every listing.
    let file = File::options().read(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32).open(path)?;
    read_limited(file)
}

fn read_limited(from: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4096);
    from.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Document {
    pub fn new(source: impl Into<Vec<u8>>) -> Arc<Self> {
        let bytes = source.into();
        if let Some((text, bundle)) =
            std::str::from_utf8(&bytes).ok().and_then(|text| Some((text, Bundle::parse(text)?)))
        {
            return Self::defined(text.to_owned(), Arc::new(Definition::new(bundle)), None);
        }
        let hash = sha256(&bytes);
        let mut intact = bytes.len() <= limits::SOURCE_BYTES;
        let (source, skill) = match String::from_utf8(bytes) {
            Ok(source) => {
                let skill = Skill::parse(&source);
                (source, skill)
            }
            Err(error) => {
                intact = false;
                let source = String::from_utf8_lossy(error.as_bytes()).into_owned();
                let mut skill = Skill::parse(&source);
                if let Some(at) = skill.text.find(char::REPLACEMENT_CHARACTER) {
                    let span = Span::new(at, at + char::REPLACEMENT_CHARACTER.len_utf8());
                    skill.problems = vec![problem(span, "the file is not UTF-8 text".to_owned(), "Save it as UTF-8.")];
                }
                (source, skill)
            }
        };
        Arc::new(Self {
            source,
            hash,
            skill: Arc::new(skill),
            definition: None,
            shelved: None,
            intact,
            program: OnceLock::new(),
        })
    }

    pub(crate) fn of(shelved: Arc<Shelved>) -> Arc<Self> {
        Self::defined(shelved.definition.bundle.text(), shelved.definition.clone(), Some(shelved))
    }

    /// A stored text. If it is a definition, its folder is that of `file`.
    pub(crate) fn beside(text: Vec<u8>, file: &Self) -> Arc<Self> {
        let plain = Self::new(text);
        match plain.definition.clone().zip(file.shelved.as_ref()) {
            Some((definition, shelved)) => Self::defined(
                plain.source.clone(),
                definition.clone(),
                Some(Arc::new(shelved.with_definition(definition))),
            ),
            None => plain,
        }
    }

    fn defined(source: String, definition: Arc<Definition>, shelved: Option<Arc<Shelved>>) -> Arc<Self> {
        let (hash, skill, intact) = (sha256(&source), Arc::new(definition.skill()), definition.bundle.source.is_intact);
        Arc::new(Self { source, hash, skill, definition: Some(definition), shelved, intact, program: OnceLock::new() })
    }

    /// What its author has written, and its file holds.
    pub fn own_source(&self) -> &str {
        self.definition.as_ref().map_or(&self.source, |definition| definition.bundle.source.original())
    }

    /// `script`, or the kind of a definition.
    pub fn kind(&self) -> &'static str {
        self.definition.as_ref().map_or("script", |definition| definition.kind())
    }

    /// The file of a definition.
    pub fn path(&self) -> Option<&Path> {
        self.shelved.as_ref().map(|shelved| shelved.path()).filter(|path| !path.as_os_str().is_empty())
    }

    pub(crate) fn extends(&self, name: &str) -> bool {
        self.definition.iter().flat_map(|it| &it.bundle.parents).any(|it| it.name().is_some_and(|it| it == name))
    }

    /// The folder whose files a knowledge skill gives on demand.
    pub fn resources(&self) -> Option<&skillfile_kinds::Folder> {
        self.shelved.as_ref()?.resources()
    }

    /// For what only a script can do, which `what` names.
    pub fn require_script(&self, what: &str) -> Result<(), Failure> {
        let refusal = || Failure::op(format!("only a script can be {what}, and this is a {} skill", self.kind()));
        if self.definition.is_none() { Ok(()) } else { Err(refusal()) }
    }

    /// Stands for a stored skill that cannot be read, so that it is listed with the cause and hides no other.
    pub(crate) fn unreadable(cause: &Error) -> Arc<Self> {
        let mut skill = Skill::default();
        skill.problems.push(problem(Span::default(), cause.to_string(), "Make the file readable."));
        let skill = Arc::new(skill);
        Arc::new(Self {
            source: String::new(),
            hash: sha256(""),
            skill,
            definition: None,
            shelved: None,
            intact: false,
            program: OnceLock::new(),
        })
    }

    pub fn read(path: &Path) -> Result<Arc<Self>> {
        File::open(path).and_then(read_limited).map(Self::new).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Error::NotFound(format!("there is no file {}", path.display())),
            _ => Error::at(path, error),
        })
    }

    pub fn version(&self) -> &str {
        &self.hash[..12]
    }

    /// What its `# Status:` line says.
    pub fn status(&self) -> Status {
        self.skill.headers.status
    }

    /// What its `# Skill:` line says.
    pub fn name(&self) -> Option<&str> {
        self.skill.headers.name.as_ref().map(|name| name.text.as_str())
    }

    pub fn program(&self) -> Result<Arc<Program>, Failure> {
        self.program.get_or_init(|| Program::check(self.skill.clone()).map(Arc::new)).clone()
    }

    /// What a signature covers: all but the `# Status:` and `# Tags:` headers. A line like them inside a string is
    /// no header, and stays.
    pub(crate) fn signed_text(&self) -> String {
        if let Some(Definition { bundle, .. }) = self.definition.as_deref() {
            return bundle.text_with(&bundle.source.without_status());
        }
        let unsigned = self.skill.headers.lines.iter().filter(|line| line.is("Status") || line.is("Tags"));
        let mut starts = unsigned.map(|line| line.span.start).peekable();
        let mut offset = 0;
        let kept = self.skill.text.split('\n').filter(|line| {
            let start = offset;
            offset += line.len() + 1;
            starts.next_if_eq(&start).is_none()
        });
        kept.collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn signed_hash(&self) -> String {
        sha256(self.signed_text())
    }

    /// Another text, which has LF line ends, with this one's BOM and CRLF.
    pub fn with_text(&self, mut text: String) -> Result<Arc<Self>> {
        if !self.intact {
            let cause = self.skill.problems.first().map_or("it cannot be read", |problem| &problem.message);
            return Err(Error::Refused(format!("the skill is left as it is: {cause}")));
        }
        if self.own_source().split('\n').next().is_some_and(|first| first.ends_with('\r')) {
            text = text.replace('\n', "\r\n");
        }
        let text = if self.source.starts_with('\u{feff}') { format!("\u{feff}{text}") } else { text };
        match &self.definition {
            Some(definition) => Ok(Self::new(definition.bundle.with_source(Source::parse(text)).text())),
            // It has been checked as a script, and would be stored as something else.
            None if Bundle::split(&text).is_some() => {
                Err(Error::Refused("a script cannot end with `=== definition ===` and what follows that".to_owned()))
            }
            None => Ok(Self::new(text)),
        }
    }

    /// Replaces a file, whose mode stays, or the one that it links to.
    pub fn save(&self, path: &Path) -> Result<()> {
        let saved = std::fs::canonicalize(path)
            .and_then(|path| crate::home::write_atomically(&path, self.own_source().as_bytes()));
        saved.map_err(|error| Error::at(path, error))
    }

    /// The same text with this `# Status:` and no other.
    pub(crate) fn with_status(&self, status: Status, signature: Option<&str>) -> Result<Arc<Self>> {
        let value = format!("{status}{}", signature.map(|it| format!(" {it}")).unwrap_or_default());
        let text = match &self.definition {
            Some(definition) => definition.bundle.source.with_status(&value),
            None => self.script_with(&format!("# Status: {value}")),
        };
        let changed = self.with_text(text)?;
        if changed.status() != status || (self.definition.is_some() && changed.name() != self.name()) {
            let remedy =
                if self.definition.is_some() { "take out its own status" } else { "give it a `# Skill: NAME` line" };
            return Err(Error::Refused(format!("the skill's status cannot be set: {remedy}")));
        }
        Ok(changed)
    }

    fn script_with(&self, line: &str) -> String {
        let headers = &self.skill.headers;
        let mut text = self.skill.text.clone();
        let existing: Vec<_> = headers.lines.iter().filter(|line| line.is("Status")).collect();
        for old in existing.iter().rev() {
            text.replace_range(old.span.range(), line);
        }
        if existing.is_empty() {
            match headers.line("Skill") {
                Some(name) => text.insert_str(name.span.end, &format!("\n{line}")),
                None => {
                    text.insert_str(headers.lines.first().map_or(0, |first| first.span.start), &format!("{line}\n"))
                }
            }
        }
        text
    }
}

fn problem(span: Span, message: String, remedy: &str) -> Problem {
    Problem { kind: ProblemKind::Syntax, span, message, remedy: remedy.to_owned() }
}
