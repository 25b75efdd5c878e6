use skillfile_lang::Status;
use skillfile_runtime::{Approval, Runtime};

use crate::exit::{Exit, Result};
use crate::output::{self, say, words};
use crate::review::{self, Consent};
use crate::signals::interruptible;

pub const HELP: &str = "\
For moving a home to secured mode. It signs only a text that is marked Approved, never a Draft or a waiting edit.

Examples:
  skillfile reapprove                   Show what would be signed
  skillfile reapprove --apply
  skillfile reapprove report --apply";

#[derive(clap::Args)]
pub struct Reapprove {
    /// Only this skill
    name: Option<String>,
    /// Sign them; without this, nothing changes
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Reapprove {
    pub async fn run(self, runtime: &Runtime) -> Result {
        review::require_public_key(runtime)?;
        let mut entries = match &self.name {
            Some(name) => vec![runtime.skill(name)?],
            None => runtime.skills()?,
        };
        entries.retain(|entry| entry.current.status() == Status::Approved);
        let approved = entries.len();
        entries.retain(|entry| !runtime.is_signed(entry));
        if entries.is_empty() {
            say(match approved {
                0 => "Nothing to sign: only a skill that is marked Approved is. See `skillfile approve`.".to_owned(),
                _ => format!("Nothing to sign: {}, validly signed.", words::count(approved, "Approved skill")),
            })?;
            return Ok(Exit::SUCCESS);
        }

        let skills = words::count(entries.len(), "skill");
        say(format!("Marked Approved, with no valid signature: {skills}."))?;
        say("")?;
        for entry in &entries {
            review::show_summary(runtime, &interruptible(runtime.review(entry, &entry.current)).await??)?;
            if let Err(reason) = &entry.clearance {
                output::note(&format!("`{}` cannot run now: {reason}", entry.name));
            }
        }
        if !self.apply {
            say("Nothing was changed. `--apply` signs these texts; `skillfile approve NAME` shows one in full.")?;
            return Ok(Exit::SUCCESS);
        }

        review::require_private_key(runtime)?;
        self.consent.require(runtime, &format!("Sign {skills}?")).await?;
        let mut all_signed = true;
        for entry in &entries {
            let (name, document) = (entry.name.to_string(), entry.current.clone());
            let approval =
                Approval { name, document, triggers: Vec::new(), must_sign: true, standing: false, by: None };
            match interruptible(runtime.approve(approval)).await? {
                Ok(version) => say(format!("Signed `{}`, now version {}.", entry.name, version.version))?,
                Err(error) => {
                    all_signed = false;
                    output::complain("error", &format!("`{}` was not signed: {error}", entry.name), &[]);
                }
            }
        }
        Ok(Exit::success_if(all_signed))
    }
}
