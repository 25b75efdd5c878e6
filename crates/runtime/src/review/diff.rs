//! The lines in which two versions differ.

use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};
use skillfile_lang::Skill;

/// After this, the diff is still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);
const CONTEXT_LINES: usize = 2;

#[derive(Debug, Clone, Serialize)]
pub struct DiffLine {
    /// `+`, `-` or a space.
    pub sign: char,
    /// In the new text, or in the old one if it has been removed.
    pub number: usize,
    pub text: String,
}

/// An edit is always a Draft, which is no change of its author's.
fn without_status(skill: &Skill) -> String {
    let mut text = skill.text.clone();
    if let Some(line) = skill.headers.line("Status") {
        text.replace_range(line.span.range(), "# Status: …");
    }
    text
}

pub(super) fn hunks(old: &Skill, new: &Skill) -> Vec<Vec<DiffLine>> {
    let texts = [old, new].map(without_status);
    let [old, new] = texts.each_ref().map(|text| text.split_terminator('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old, &new);
    let line = |change: similar::Change<&str>| DiffLine {
        sign: match change.tag() {
            ChangeTag::Equal => ' ',
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
        },
        number: change.new_index().or(change.old_index()).unwrap_or_default() + 1,
        text: change.value().to_owned(),
    };
    let hunks = diff.grouped_ops(CONTEXT_LINES);
    hunks.iter().map(|hunk| hunk.iter().flat_map(|op| diff.iter_changes(op)).map(line).collect()).collect()
}
