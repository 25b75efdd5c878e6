//! The text under review. Each of its lines stands behind a margin, so none can pass for a line of ours.

use skillfile_runtime::{DiffLine, Review};

use super::heading;
use crate::exit::Result;
use crate::output::{DIM, GREEN, PLAIN, RED, Stream, visible};

pub fn show_source(review: &Review) -> Result<()> {
    let mut page = heading(&format!("Text of `{}`", review.name));
    for (line, number) in review.document.skill.text.split_terminator('\n').zip(1..) {
        page += &format!("{} {}\n", margin(number), visible::exact(line));
    }
    if let Some(version) = review.approved_version.as_ref().filter(|_| !review.is_approved) {
        page += "\n";
        page += &heading(&format!("Changes from version {version}, which was approved last"));
        let hunks: Vec<String> = review.diff.iter().map(|hunk| hunk.iter().map(changed_line).collect()).collect();
        page += &if hunks.is_empty() { "  none\n".to_owned() } else { hunks.join("   …\n") };
    }
    Stream::Out.write(&(page + "\n"))
}

fn margin(number: usize) -> String {
    Stream::Out.paint(DIM, format!("{number:>4} |"))
}

fn changed_line(DiffLine { sign, number, text }: &DiffLine) -> String {
    let style = match sign {
        '-' => RED,
        '+' => GREEN,
        _ => PLAIN,
    };
    format!("{}{}\n", margin(*number), Stream::Out.paint(style, format!("{sign}{}", visible::exact(text))))
}
