use std::path::Path;

use skillfile_lang::lint::Severity;
use skillfile_runtime::{Approval, Runtime, Trigger};

use super::lint::{require_sound, show_findings};
use crate::exit::{Error, Exit, Result};
use crate::output::{Stream, note, say};
use crate::review::{self, Consent};
use crate::signals::interruptible;

pub const HELP: &str = "\
It shows the text, what an edit changes, and all that the skill may touch. On a terminal it then asks.
Only the text that was shown is approved.

Examples:
  skillfile approve report
  skillfile approve report --hash 3f2a9c41d07b --yes    A text that you have already read";

/// The length of a version.
const SHORTEST_HASH: usize = 12;

#[derive(clap::Args)]
pub struct Approve {
    /// A stored skill
    name: String,
    /// Refuse any text but the one whose SHA-256 starts with these 12 or more digits
    #[arg(long, value_parser = hash_prefix)]
    hash: Option<String>,
    /// Approve the current text, and leave an edit beside it waiting
    #[arg(long)]
    current: bool,
    /// Approve this waiting trigger and no other [default: all that are shown, or none with --hash]
    #[arg(long = "trigger", value_name = "ID")]
    triggers: Vec<String>,
    /// Leave all waiting triggers waiting
    #[arg(long, conflicts_with = "triggers")]
    no_triggers: bool,
    #[command(flatten)]
    consent: Consent,
}

fn hash_prefix(text: &str) -> std::result::Result<String, String> {
    match (SHORTEST_HASH..=64).contains(&text.len()) && text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        true => Ok(text.to_ascii_lowercase()),
        false => Err(format!("give {SHORTEST_HASH} to 64 hexadecimal digits")),
    }
}

impl Approve {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let name = &self.name;
        let entry = runtime.skill(name).map_err(|error| match Path::new(name).is_file() {
            true => Error::from(error).remedy(format!(
                "Only a stored skill is approved: copy the file to {}.",
                runtime.settings().skills_dir.display()
            )),
            false => error.into(),
        })?;
        let document = if self.current { &entry.current } else { entry.newest() };
        if let Some(hash) = self.hash.as_ref().filter(|hash| !document.hash.starts_with(*hash)) {
            let cause = format!("`{name}` was not approved: its hash is {}, not {hash}", document.hash);
            return Err(Exit::FAILURE.because(cause).remedy("Read the text as it is now: leave out `--hash`."));
        }
        let mut findings = require_sound(runtime, &document.skill, name, "approved").await?;
        if runtime.settings().secured_mode {
            review::require_private_key(runtime)?;
        }
        let mut triggers = runtime.triggers(Some(name))?;
        triggers.retain(|trigger| !trigger.declarative);
        if let Some(id) = self.triggers.iter().find(|id| !triggers.iter().any(|trigger| trigger.id == **id)) {
            return Err(Exit::FAILURE.because(format!("`{name}` has no registered trigger `{id}`")));
        }
        // A hash stands for a text that was read earlier, and says nothing of a trigger.
        let takes_all = self.hash.is_none() && self.triggers.is_empty() && !self.no_triggers;
        let left: Vec<_> = triggers
            .extract_if(.., |it| it.awaiting_approval && !takes_all && !self.triggers.contains(&it.id))
            .collect();

        review::show_source(&entry, document)?;
        // The errors that are left are the operator's to lift, and the summary says how.
        findings.retain(|finding| finding.severity == Severity::Warning && finding.rule != "draft-with-trigger");
        show_findings(Stream::Out, &findings, &document.skill, name)?;
        review::show_summary(runtime, name, document, &triggers)?;

        for Trigger { id, source, name, .. } in &left {
            note(&format!("the trigger `{} {name}` goes on waiting; `--trigger {id}` approves it", source.as_str()));
        }
        let waiting: Vec<_> = triggers.into_iter().filter(|it| it.awaiting_approval).collect();
        let needs_signature = runtime.keys().can_sign() && !runtime.is_signed(&entry);
        if entry.clearance.is_ok() && document.hash == entry.current.hash && waiting.is_empty() && !needs_signature {
            say(format!("`{name}` is already approved."))?;
            return Ok(Exit::SUCCESS);
        }
        self.consent.require(runtime, &format!("Approve `{name}`?")).await?;
        let approval = Approval { name: name.clone(), document: document.clone(), triggers: waiting, must_sign: false };
        let version = interruptible(runtime.approve(approval)).await??.version;
        let done = if runtime.keys().can_sign() { "Approved and signed" } else { "Approved" };
        say(format!("{done} `{name}`, now version {version}. `skillfile execute {name}` runs it."))?;
        Ok(Exit::SUCCESS)
    }
}
