use std::path::Path;

use skillfile_runtime::{Approval, Runtime, Trigger};

use super::lint::refuse_unsound;
use crate::exit::{Error, Exit, Result};
use crate::output::{note, say};
use crate::review::{self, Consent};
use crate::signals::interruptible;

pub const HELP: &str = "\
It shows the text, what an edit changes, and all that the skill may touch. On a terminal it then asks.
Only the text that was shown is approved.

Examples:
  skillfile approve report
  skillfile approve report --hash 3f2a9c41d07b --yes    A text that you have already read
  skillfile approve report --standing                   And its edits, while they are no wider";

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
    /// Let later edits run unreviewed if they may touch nothing more and pass today's tests
    #[arg(long)]
    standing: bool,
    /// End a standing approval, which otherwise goes on
    #[arg(long, conflicts_with = "standing")]
    no_standing: bool,
    #[command(flatten)]
    consent: Consent,
}

pub(super) fn hash_prefix(text: &str) -> std::result::Result<String, String> {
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
        let reviewed = interruptible(runtime.review(&entry, document)).await??;
        refuse_unsound(&reviewed.lint, &document.skill, name, "approved")?;
        if runtime.settings().secured_mode {
            review::require_private_key(runtime)?;
        }

        let mut triggers = reviewed.triggers.clone();
        if let Some(id) = self.triggers.iter().find(|id| !triggers.iter().any(|trigger| trigger.id == **id)) {
            return Err(Exit::FAILURE.because(format!("`{name}` has no registered trigger `{id}`")));
        }
        // A hash stands for a text that was read earlier, and says nothing of a trigger.
        let takes_all = self.hash.is_none() && self.triggers.is_empty() && !self.no_triggers;
        let left: Vec<_> = triggers
            .extract_if(.., |it| it.awaiting_approval && !takes_all && !self.triggers.contains(&it.id))
            .collect();

        review::show(runtime, &reviewed)?;
        for Trigger { id, source, name, .. } in &left {
            note(&format!("the trigger `{} {name}` goes on waiting; `--trigger {id}` approves it", source.as_str()));
        }
        let waiting: Vec<_> = triggers.into_iter().filter(|it| it.awaiting_approval).collect();
        let needs_signature = runtime.keys().can_sign() && !runtime.is_signed(&entry);
        let standing = self.standing || (reviewed.standing && !self.no_standing);
        let has_new_terms = self.standing || standing != reviewed.standing || reviewed.has_new_pins;
        if reviewed.is_approved && waiting.is_empty() && !needs_signature && !has_new_terms {
            say(format!("`{name}` is already approved."))?;
            return Ok(Exit::SUCCESS);
        }
        if standing {
            let tests = if reviewed.tests.is_empty() {
                "; it has no tests to hold them to"
            } else {
                " and pass its tests as they are now"
            };
            note(&format!("this approval is standing: edits run unreviewed if they add nothing to the above{tests}"));
        }
        self.consent.require(runtime, &format!("Approve `{name}`?")).await?;
        let approval = Approval {
            name: name.clone(),
            document: document.clone(),
            triggers: waiting,
            must_sign: false,
            standing,
            by: None,
        };
        let version = interruptible(runtime.approve(approval)).await??.version;
        let done = if runtime.keys().can_sign() { "Approved and signed" } else { "Approved" };
        say(format!("{done} `{name}`, now version {version}. `skillfile execute {name}` runs it."))?;
        Ok(Exit::SUCCESS)
    }
}
