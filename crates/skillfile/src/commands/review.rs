//! `review`, `reject`, `revoke` and `decisions`

use skillfile_runtime::Runtime;

use super::approve::hash_prefix;
use crate::exit::{Exit, Result};
use crate::output::{self, say, words};
use crate::signals::interruptible;

pub const REVIEW_HELP: &str = "\
It shows what `approve` would, and changes nothing.

Examples:
  skillfile review report
  skillfile review report --json | jq .added";

pub const REJECT_HELP: &str = "\
The agent finds the comment in `skill_preflight`. An approved version goes on running.

Example:
  skillfile reject report --comment 'Write only under /srv/reports'";

pub const REVOKE_HELP: &str = "\
Unlike `disable`, it also cancels the skill's runs that are under way or waiting. `skillfile approve NAME` undoes it.

Example:
  skillfile revoke report";

pub const DECISIONS_HELP: &str = "\
Examples:
  skillfile decisions
  skillfile decisions report --json";

#[derive(clap::Args)]
pub struct Review {
    /// A stored skill
    name: String,
    /// Review the current text rather than an edit beside it
    #[arg(long)]
    current: bool,
    /// Print the review as JSON
    #[arg(long)]
    json: bool,
}

impl Review {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let (name, entry) = (&self.name, runtime.skill(&self.name)?);
        let document = if self.current { &entry.current } else { entry.newest() };
        let review = interruptible(runtime.review(&entry, document)).await??;
        if self.json {
            return output::print_json(&review).map(|()| Exit::SUCCESS);
        }
        crate::review::show(runtime, &review)?;
        let current = if self.current { " --current" } else { "" };
        say(match (review.is_approved, review.standing) {
            (true, true) => format!("`{name}` is approved, and so is any edit that is no wider."),
            (true, false) => format!("`{name}` is approved."),
            _ => format!("To approve this text: skillfile approve {name}{current} --hash {}", review.version),
        })?;
        Ok(Exit::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Reject {
    /// A stored skill
    name: String,
    /// What its author should change
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    comment: String,
    /// Refuse any text but the one whose SHA-256 starts with these 12 or more digits
    #[arg(long, value_parser = hash_prefix)]
    hash: Option<String>,
}

impl Reject {
    pub async fn run(self, runtime: &Runtime) -> Result {
        runtime.reject(&self.name, self.hash.as_deref(), &self.comment, None).await?;
        say(format!("Rejected the newest text of `{}`.", self.name)).map(|()| Exit::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Revoke {
    /// A stored skill
    name: String,
}

impl Revoke {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let name = &self.name;
        runtime.revoke(name, None).await?;
        say(format!("Revoked `{name}`, and none of its runs goes on. `skillfile approve {name}` lets it run again."))?;
        super::withdraw::warn_of(&runtime.dependents(name)?);
        Ok(Exit::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Decisions {
    /// Only those on this skill
    name: Option<String>,
    /// How many, the newest first
    #[arg(long, default_value_t = 50)]
    limit: usize,
    /// Print them as JSON
    #[arg(long)]
    json: bool,
}

impl Decisions {
    pub fn run(self, runtime: &Runtime) -> Result {
        let entries = runtime.audit_log(self.name.as_deref(), None, self.limit)?;
        if self.json {
            return output::print_json(&entries).map(|()| Exit::SUCCESS);
        }
        if entries.is_empty() {
            say("Nothing has been decided yet.")?;
        }
        for entry in entries {
            let version = entry.hash.as_deref().and_then(|hash| hash.get(..12)).unwrap_or_default();
            let detail = entry.detail.map(|detail| format!(" ({detail})")).unwrap_or_default();
            say(format!(
                "{}  {:<9}  {} {version}, by {}{detail}",
                words::time(entry.at_ms),
                entry.action,
                entry.skill,
                entry.by
            ))?;
        }
        Ok(Exit::SUCCESS)
    }
}
