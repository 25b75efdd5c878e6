//! `resume`, `confirm` and `cancel`

use skillfile_runtime::{Decision, RunRecord, RunStatus, Runtime};

use super::show::timeline;
use crate::exit::{Exit, Result};
use crate::output;
use crate::signals::interruptible;

pub const RESUME_HELP: &str = "\
No finished effect is done again. An uncertain run was cut off inside an effect, which `skillfile show RUN` has:
find out whether that took place, and say so. It waits for the run, and exits with 0 if that finishes.

Examples:
  skillfile resume RUN --retry
  skillfile resume RUN --skip --result '{\"id\": 4711}'
  skillfile resume RUN --retry --effect 'main.0[2]'";

pub const CONFIRM_HELP: &str = "\
`skillfile runs --status waiting` lists the questions. It waits for the run to go on, and exits with 0 if that finishes,
or with 75 if it comes to another question.

Examples:
  skillfile confirm RUN
  skillfile confirm RUN --deny --comment 'not during the sale'";

pub const CANCEL_HELP: &str = "\
It works on a run that is queued, running or stopped, in any process of this home. Its commands are killed.

Example:
  skillfile runs --status running
  skillfile cancel RUN";

#[derive(clap::Args)]
pub struct Resume {
    /// The run's id, from `skillfile runs`
    #[arg(value_name = "RUN")]
    id: String,
    /// Do the uncertain effect again
    #[arg(long, conflicts_with = "skip")]
    retry: bool,
    /// Go on as if the uncertain effect had succeeded
    #[arg(long)]
    skip: bool,
    /// What the skipped effect gives, as JSON or else as text [default: null]
    #[arg(long, value_name = "VALUE", requires = "skip", conflicts_with = "retry")]
    result: Option<String>,
    /// Decide only on the effect with this key; the run goes on when none is left
    #[arg(long, value_name = "KEY")]
    effect: Option<String>,
    /// Print the run's record as JSON
    #[arg(long)]
    json: bool,
}

impl Resume {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let skip =
            Decision::skip_with(self.result.as_deref()).map_err(|it| Exit::USAGE.because(format!("--result {it}")))?;
        let decision = if self.skip { Some(skip) } else { self.retry.then_some(Decision::Retry) };
        let record = interruptible(runtime.resume(&self.id, decision, self.effect.as_deref(), None)).await??;
        let exit = conclude(&record, self.json)?;
        // A decision that leaves others open has done what it was asked to.
        Ok(if self.effect.is_some() && record.status == RunStatus::Uncertain { Exit::SUCCESS } else { exit })
    }
}

fn conclude(record: &RunRecord, json: bool) -> Result {
    if json { output::print_json(record) } else { timeline(record) }?;
    Ok(if record.status == RunStatus::Waiting {
        Exit::WAITING
    } else {
        Exit::success_if(record.status == RunStatus::Finished)
    })
}

#[derive(clap::Args)]
pub struct Confirm {
    /// The run's id, from `skillfile runs`
    #[arg(value_name = "RUN")]
    id: String,
    /// Say no, which fails the op
    #[arg(long)]
    deny: bool,
    /// Why not; the run's error has it
    #[arg(long, value_name = "TEXT", requires = "deny")]
    comment: Option<String>,
    /// Print the run's record as JSON
    #[arg(long)]
    json: bool,
}

impl Confirm {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let (shown, denial) = (runtime.run_record(&self.id)?, self.deny.then(|| self.comment.unwrap_or_default()));
        conclude(&interruptible(runtime.confirm(&shown, denial.as_deref(), None)).await??, self.json)
    }
}

#[derive(clap::Args)]
pub struct Cancel {
    /// The run's id, from `skillfile runs`
    #[arg(value_name = "RUN")]
    id: String,
}

impl Cancel {
    pub async fn run(self, runtime: &Runtime) -> Result {
        let (record, id) = (runtime.cancel(&self.id, None).await?, &self.id);
        crate::ran::mention_uncertain(&record.uncertain_effects);
        match record.status {
            RunStatus::Cancelled => {
                output::say(format!("Cancelled run {id} of `{}`.", record.skill_name)).map(|()| Exit::SUCCESS)
            }
            RunStatus::Running => {
                Err(Exit::FAILURE.because(format!("run {id} is told to stop, but its process has not answered")))
            }
            status => Err(Exit::FAILURE.because(format!("run {id} has ended by itself, as {}", status.as_str()))),
        }
    }
}
