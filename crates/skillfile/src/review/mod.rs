//! What a person is shown and asked before a text is approved.

mod source;
mod summary;

use std::io::{self, IsTerminal};
use std::path::Path;

use skillfile_lang::lint::Severity;
use skillfile_runtime::{Review, Runtime};
pub use summary::show_summary;

use crate::commands::lint::show_findings;
use crate::exit::{Error, Exit, Result};
use crate::output::{BOLD, Stream, visible};
use crate::signals::interruptible;

/// The text comes first, so that what it may touch is still on the screen at the question.
pub fn show(runtime: &Runtime, review: &Review) -> Result<()> {
    source::show_source(review)?;
    // The other errors are the operator's to lift, and the summary says how.
    let mut findings = review.lint.clone();
    findings.retain(|it| it.blocks_storing() || (it.severity == Severity::Warning && it.rule != "draft-with-trigger"));
    show_findings(Stream::Out, &findings, &review.document.skill, &review.name)?;
    show_summary(runtime, review)
}

#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Consent {
    /// Off a terminal there is nobody to ask, and having run the command is the consent.
    pub async fn require(&self, runtime: &Runtime, question: &str) -> Result<()> {
        match if self.yes { None } else { ask(runtime, question).await? } {
            Some(false) => Err(Exit::FAILURE.because("nothing was approved")),
            _ => Ok(()),
        }
    }
}

/// `None` off a terminal.
pub async fn ask(runtime: &Runtime, question: &str) -> Result<Option<bool>> {
    let screen = [Stream::Err, Stream::Out].into_iter().find(|stream| stream.is_terminal());
    let Some(screen) = screen.filter(|_| io::stdin().is_terminal()) else { return Ok(None) };
    let lines: Vec<_> = question.lines().map(visible::exact).collect();
    let prompt = format!("{} [y/N] ", screen.paint(BOLD, lines.join("\n")));
    let answer = interruptible(runtime.blocking(move |_| {
        screen.write(&prompt).map(|()| io::stdin().lines().next().and_then(io::Result::ok).unwrap_or_default())
    }));
    Ok(Some(matches!(answer.await??.trim().to_lowercase().as_str(), "y" | "yes")))
}

pub fn require_private_key(runtime: &Runtime) -> Result<()> {
    let missing = || no_key("private", &runtime.settings().approval_key_file, "SKILLSCRIPT_APPROVAL_KEY_FILE");
    runtime.keys().can_sign().then_some(()).ok_or_else(missing)
}

pub fn require_public_key(runtime: &Runtime) -> Result<()> {
    let path = &runtime.settings().approval_public_key_file;
    let missing = || no_key("Ed25519 public", path, "SKILLSCRIPT_APPROVAL_PUBLIC_KEY_FILE");
    runtime.keys().can_verify().then_some(()).ok_or_else(missing)
}

fn no_key(kind: &str, path: &Path, setting: &str) -> Error {
    Exit::MISSING
        .because(format!("there is no {kind} key at {}", path.display()))
        .remedy(format!("Name yours in {setting}, or make a pair with `SKILLSCRIPT_SECURED_MODE=true skillfile init`."))
}

fn heading(text: &str) -> String {
    Stream::Out.paint(BOLD, visible::exact(text)) + "\n"
}
