use std::sync::Arc;

use skillfile_lang::Status;
use skillfile_lang::lint::{Finding, errors_in_text};
use skillfile_lang::suggest::shortened;
use skillfile_runtime::{Entry, Runtime};

use crate::exit::{Exit, Result};
use crate::output::table::{self, Cell, plain, styled};
use crate::output::{DIM, GREEN, RED, YELLOW, say, warn};

pub const HELP: &str = "\
Examples:
  skillfile list
  skillfile list --status Draft    What waits for approval, edits included";

const DESCRIPTION_LETTERS: usize = 100;
const PROBLEMS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct List {
    /// Only those with this status
    #[arg(long, value_name = "Draft|Approved|Disabled")]
    status: Option<Status>,
}

impl List {
    pub fn run(self, runtime: &Runtime) -> Result {
        let mut entries = runtime.skills()?;
        mention_unusable(runtime);
        if entries.is_empty() {
            say("No skills yet. `skillfile init` adds examples; `skillfile serve` lets an agent write its own.")?;
            return Ok(Exit::SUCCESS);
        }
        if let Some(status) = self.status {
            entries.retain(|entry| entry.with_status(status).is_some());
            if entries.is_empty() {
                say(format!("No skill is {status}. `skillfile list` shows them all."))?;
                return Ok(Exit::SUCCESS);
            }
        }
        table::print(["NAME", "STATUS", "DESCRIPTION"], entries.iter().map(row))?;
        if entries.iter().any(|entry| entry.newest().status() == Status::Draft) {
            say("")?;
            say("`skillfile approve NAME` shows a Draft or a waiting edit for review.")?;
        }
        Ok(Exit::SUCCESS)
    }
}

/// After a listing.
pub fn mention_unusable(runtime: &Runtime) {
    let problems = runtime.unusable_definitions();
    problems.iter().take(PROBLEMS_SHOWN).for_each(|problem| warn(&problem.to_string()));
    if problems.len() > PROBLEMS_SHOWN {
        warn(&format!("and {} more; `skillfile lint` has them all", problems.len() - PROBLEMS_SHOWN));
    }
}

/// What keeps a skill from running takes the place of its description.
fn row(entry: &Arc<Entry>) -> [Cell; 3] {
    let (status, skill) = (entry.current.status(), &entry.current.skill);
    let kind =
        entry.current.definition.as_ref().map(|definition| format!("({}) ", definition.kind())).unwrap_or_default();
    let description = kind
        + &shortened(&skill.headers.description.as_deref().unwrap_or_default().replace('\n', " "), DESCRIPTION_LETTERS);
    let error = errors_in_text(skill).into_iter().find(Finding::blocks_storing);
    let (style, remark, text) = match (error, &entry.clearance, status) {
        (Some(error), ..) => (RED, ", broken", format!("line {}: {}", error.line, error.message)),
        (_, Err(reason), Status::Approved) => (RED, ", cannot run", reason.clone()),
        (.., Status::Approved) => (GREEN, "", description),
        (.., Status::Draft) => (YELLOW, "", description),
        (.., Status::Disabled) => (DIM, "", description),
    };
    let edit = if entry.proposed.is_some() { ", edit waiting" } else { "" };
    [plain(&entry.name), styled(style, format!("{status}{remark}{edit}")), plain(text)]
}
