//! The text under review. Each of its lines stands behind a margin, so none can pass for a line of ours.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};
use skillfile_lang::Skill;
use skillfile_runtime::{Document, Entry};

use super::heading;
use crate::exit::Result;
use crate::output::{DIM, GREEN, PLAIN, RED, Stream, visible};

/// After this, the diff is still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);
const CONTEXT_LINES: usize = 2;

/// `document` is the entry's current text or its waiting edit.
pub fn show_source(entry: &Entry, document: &Document) -> Result<()> {
    let mut page = heading(&format!("Text of `{}`", entry.name));
    for (index, line) in document.skill.text.split_terminator('\n').enumerate() {
        page += &format!("{} {}\n", margin(index), visible::exact(line));
    }
    if document.hash != entry.current.hash {
        let current = &entry.current;
        page += "\n";
        page += &heading(&format!("Changes from version {} ({})", current.version(), current.status()));
        page += &changes(&without_status(&current.skill), &without_status(&document.skill));
    }
    Stream::Out.write(&(page + "\n"))
}

fn margin(index: usize) -> String {
    Stream::Out.paint(DIM, format!("{:>4} |", index + 1))
}

/// An edit is always a Draft, which is no change of its author's.
fn without_status(skill: &Skill) -> String {
    let mut text = skill.text.clone();
    if let Some(line) = skill.headers.line("Status") {
        text.replace_range(line.span.range(), "# Status: …");
    }
    text
}

fn changes(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_terminator('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
    let show = |change: similar::Change<&str>| {
        let (sign, style) = match change.tag() {
            ChangeTag::Equal => (' ', PLAIN),
            ChangeTag::Delete => ('-', RED),
            ChangeTag::Insert => ('+', GREEN),
        };
        let index = change.new_index().or(change.old_index()).unwrap_or_default();
        format!("{}{}\n", margin(index), Stream::Out.paint(style, format!("{sign}{}", visible::exact(change.value()))))
    };
    let hunks = diff.grouped_ops(CONTEXT_LINES);
    let hunks = hunks.iter().map(|hunk| hunk.iter().flat_map(|op| diff.iter_changes(op)).map(show).collect::<String>());
    let shown = hunks.collect::<Vec<_>>().join("   …\n");
    if shown.is_empty() { "  none\n".to_owned() } else { shown }
}
