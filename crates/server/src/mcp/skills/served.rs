//! One knowledge skill as a host gets it.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};
use skillfile_kinds::{Folder, skill_md};
use skillfile_runtime::{Entry, sha256};

pub(super) const SCHEME: &str = "skill://";
pub(super) const PAGE: &str = "SKILL.md";

/// What a host must accept, the page included.
const FILES: usize = 512;
const BYTES: usize = 16 << 20;
const DESCRIPTION_LETTERS: usize = 1024;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'/');

pub(super) struct Served<'a> {
    path: &'a str,
    folder: Option<&'a Folder>,
    page: Cow<'a, str>,
    front_matter: Json,
}

/// As a host reads it, which is without our leniency.
fn front_matter(page: &str) -> Option<Json> {
    let mut lines = page.lines();
    lines.next().filter(|first| *first == "---")?;
    let keys: String = lines.take_while(|line| line.trim_end() != "---").flat_map(|line| [line, "\n"]).collect();
    let options = serde_saphyr::options! { strict_booleans: true };
    serde_saphyr::from_str_with_options(&keys, options).ok()
}

impl<'a> Served<'a> {
    /// A page that a host would refuse is served as `skillfile export` writes it.
    pub(super) fn new(path: &'a str, entry: &'a Entry) -> Option<Self> {
        let (own, definition) = (entry.current.own_source(), entry.current.definition.as_deref()?);
        let conforms = |keys: &Json| {
            let letters = keys["description"].as_str().map_or(0, |text| text.chars().count());
            keys["name"].as_str() == path.rsplit('/').next() && (1..=DESCRIPTION_LETTERS).contains(&letters)
        };
        let (front_matter, page) = match front_matter(own).filter(conforms) {
            Some(keys) if definition.bundle.parents.is_empty() => (keys, own.into()),
            _ => {
                let page = skill_md(&definition.tool(), Some(definition));
                (front_matter(&page)?, page.into())
            }
        };
        Some(Self { path, folder: entry.current.resources(), page, front_matter })
    }

    fn uri(&self, file: &str) -> String {
        format!("{SCHEME}{}/{}", self.path, utf8_percent_encode(file, RESERVED))
    }

    pub(super) fn read(&self, file: &str) -> Option<Vec<u8>> {
        if file == PAGE { Some(self.page.as_bytes().to_vec()) } else { self.folder?.read(file).ok() }
    }

    /// Its page, for `resources/list`.
    pub(super) fn resource(&self) -> Json {
        json!({
            "uri": self.uri(PAGE),
            "name": self.front_matter["name"],
            "description": self.front_matter["description"],
            "mimeType": "text/markdown",
            "size": self.page.len(),
        })
    }

    /// For `skills/list` and `skills/get`. The list of files must be complete, so without one there is no entry.
    pub(super) fn entry(&self) -> Option<Json> {
        let files = self.files().inspect_err(|cause| tracing::warn!(skill = self.path, "not served over MCP: {cause}"));
        Some(json!({ "uri": self.uri(PAGE), "frontmatter": self.front_matter, "resources": files.ok()? }))
    }

    fn files(&self) -> Result<Vec<Json>, String> {
        let describe = |file: &str, bytes: &[u8]| json!({ "uri": self.uri(file), "digest": format!("sha256:{}", sha256(bytes)), "size": bytes.len() });
        let (mut files, mut total) = (vec![describe(PAGE, self.page.as_bytes())], self.page.len());
        for (file, bytes) in self.folder.into_iter().flat_map(Folder::contents) {
            let bytes = bytes.map_err(|failure| failure.message)?;
            total += bytes.len();
            if files.len() == FILES || total > BYTES {
                return Err(format!("it is over the limit of {FILES} files or of {} MiB", BYTES >> 20));
            }
            files.push(describe(&file, &bytes));
        }
        Ok(files)
    }
}
