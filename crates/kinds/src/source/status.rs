//! Where a definition says whether it is approved. It is a comment, so that other tools read the file as before.

use std::ops::Range;

use skillfile_lang::{Status, Text};

use super::{Format, Source};

const JSON_KEY: &str = "\"$status\":";

impl Source {
    /// A file that says nothing is the operator's own, and so is approved. The text is a signature.
    pub fn status(&self) -> (Status, Option<Text>) {
        let by_key = || ["$status", "status"].iter().find_map(|key| read(self.root.get(key)?.scalar()?));
        self.status_range()
            .and_then(|range| read(&self.text[range]))
            .or_else(by_key)
            .map_or((Status::Approved, None), |(status, signature)| (status, signature.map(Text::from)))
    }

    /// The text with this status, and with LF line ends.
    pub fn with_status(&self, status: &str) -> String {
        let mut text = self.text.clone();
        match (self.status_range(), self.format) {
            (Some(range), _) => text.replace_range(range, status),
            (None, Format::Json) => {
                let start = text.find('{').map_or(0, |brace| brace + 1);
                let rest = &text[start..];
                let indent = rest[..rest.len() - rest.trim_start().len()].to_owned();
                text.insert_str(start, &format!("{indent}{JSON_KEY} \"{status}\","));
            }
            (None, _) => text.insert_str(self.keys.start, &format!("# Status: {status}\n")),
        }
        text
    }

    /// What a signature covers.
    pub fn without_status(&self) -> String {
        self.with_status("")
    }

    fn status_range(&self) -> Option<Range<usize>> {
        let keys = &self.text[self.keys.clone()];
        let value = match self.format {
            Format::Json => {
                let first = keys.trim_start().strip_prefix('{')?.trim_start().strip_prefix(JSON_KEY)?;
                first.trim_start().strip_prefix('"')?.split('"').next().filter(|value| read(value).is_some())?
            }
            _ => {
                let values = keys.lines().filter_map(|it| it.strip_prefix("# Status:").or(it.strip_prefix("status:")));
                values.map(str::trim).find(|value| read(value).is_some())?
            }
        };
        // Nothing else on the line is part of it, since a signature does not cover the status.
        let start = value.as_ptr().addr() - self.text.as_ptr().addr();
        let word = value.find(' ').unwrap_or(value.len());
        Some(start..start + word + read(value)?.1.map_or(0, |signature| 1 + signature.len()))
    }
}

fn read(value: &str) -> Option<(Status, Option<&str>)> {
    let mut words = value.split(' ');
    let is_token = |it: char| it.is_ascii_alphanumeric() || it == '-' || it == '_';
    let is_signature = |word: &&str| word.strip_prefix("v3:").is_some_and(|token| token.chars().all(is_token));
    Some((words.next()?.parse().ok()?, words.next().filter(is_signature)))
}
