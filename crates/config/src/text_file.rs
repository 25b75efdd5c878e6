use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use crate::error::Problems;

const MAX_BYTES: u64 = 1 << 20;

/// A configuration file, without its byte order mark.
pub(crate) struct TextFile {
    pub path: PathBuf,
    pub text: String,
}

impl TextFile {
    /// `None` if the file cannot be read; that is a problem unless it is merely absent and not `required`.
    pub fn read(path: PathBuf, required: bool, problems: &Problems) -> Option<Self> {
        let mut text = String::with_capacity(16 << 10);
        let message = match File::open(&path).and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text)) {
            Ok(size) if size as u64 > MAX_BYTES => "the file is larger than the limit of 1 MiB".to_owned(),
            Ok(_) => return Some(Self { path, text: text.trim_start_matches('\u{feff}').to_owned() }),
            Err(error) if error.kind() == io::ErrorKind::NotFound && !required => return None,
            Err(error) => format!("cannot read the file: {error}"),
        };
        problems.add(path.display(), message);
        None
    }
}
