//! `disable` and `delete`

use skillfile_lang::Status;
use skillfile_runtime::Runtime;

use crate::exit::{Exit, Result};
use crate::output::{self, say};

pub const DISABLE_HELP: &str = "\
It holds from a running server's next call on. `skillfile approve NAME` undoes it.

Example:
  skillfile disable report";

pub const DELETE_HELP: &str = "\
Its triggers go with it. Its past versions and runs stay on record.

Examples:
  skillfile delete report
  skillfile delete report --force";

#[derive(clap::Args)]
pub struct Disable {
    /// A stored skill
    name: String,
}

impl Disable {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let name = &self.name;
        runtime.set_status(name, Status::Disabled, None).await?;
        say(format!("Disabled `{name}`. `skillfile approve {name}` lets it run again."))?;
        warn_of(&runtime.dependents(name)?);
        Ok(Exit::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Delete {
    /// A stored skill
    name: String,
    /// Delete it even if other skills use it
    #[arg(short, long)]
    force: bool,
}

impl Delete {
    pub fn run(self, runtime: &Runtime) -> Result {
        let name = &self.name;
        runtime.skill(name)?;
        let dependents = runtime.dependents(name)?;
        if !dependents.is_empty() && !self.force {
            let cause = format!("`{name}` was not deleted: it is used by {}", dependents.join(", "));
            return Err(Exit::FAILURE.because(cause).remedy("Change those first, or pass `--force`."));
        }
        runtime.delete(name)?;
        say(format!("Deleted `{name}`."))?;
        warn_of(&dependents);
        Ok(Exit::SUCCESS)
    }
}

pub(super) fn warn_of(dependents: &[String]) {
    if !dependents.is_empty() {
        output::warn(&format!("these skills fail where they use it: {}", dependents.join(", ")));
    }
}
