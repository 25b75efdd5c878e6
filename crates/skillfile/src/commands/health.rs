use skillfile_runtime::{HealthFilter, Runtime};

use crate::exit::{Exit, Result};
use crate::output::table::{self, Cell, plain, styled};
use crate::output::{self, PLAIN, RED, YELLOW, say, words};

pub const HELP: &str = "\
Examples:
  skillfile health --human
  skillfile health --skill report --since-ms 0    All of its runs";

#[derive(clap::Args)]
pub struct Health {
    /// Only this skill; repeat it for several
    #[arg(long, value_name = "NAME")]
    skill: Vec<String>,
    /// Only this connector; repeat it for several
    #[arg(long, value_name = "NAME")]
    connector: Vec<String>,
    /// When the window starts, in Unix milliseconds [default: 24 hours ago]
    #[arg(long, value_name = "MS")]
    since_ms: Option<i64>,
    /// Print tables instead of JSON
    #[arg(long)]
    human: bool,
}

impl Health {
    pub fn run(self, runtime: &Runtime) -> Result {
        let filter =
            HealthFilter { skills: self.skill, connectors: self.connector, since_ms: self.since_ms, until_ms: None };
        let health = runtime.health(&filter)?;
        if self.human {
            print_tables(&health).and_then(|()| print_open_ends(&health))
        } else {
            output::print_json(&health)
        }
        .map(|()| Exit::SUCCESS)
    }
}

fn print_tables(health: &skillfile_runtime::Health) -> Result<()> {
    let since = words::time(health.window_start_ms);
    if health.per_skill.is_empty() && health.per_connector.is_empty() {
        return say(format!("No runs since {since}. `--since-ms 0` counts all that are on record."));
    }
    say(format!("{} since {since}", words::count(health.total_fires as usize, "run")))?;
    if health.tokens_saved > 0 {
        say(format!(
            "{} saved by skills that were made from agents' runs",
            words::count(health.tokens_saved as usize, "token")
        ))?;
    }
    if !health.per_skill.is_empty() {
        let rows = health.per_skill.iter().map(|(name, skill)| {
            let classes = skill.error_categories.iter().flat_map(|(kind, classes)| {
                classes.iter().map(move |(class, count)| format!("{count} {class} ({kind})"))
            });
            let others = [
                (skill.uncertain_effect_count, "uncertain"),
                (skill.unfinished_count, "unfinished"),
                (skill.missed_count, "missed"),
                (skill.skipped_count, "skipped"),
            ];
            let others = others.into_iter().filter(|it| it.0 > 0).map(|(count, word)| format!("{count} {word}"));
            [
                plain(name),
                plain(skill.fire_count),
                failures(skill.error_count as usize),
                plain(if skill.fire_count == 0 {
                    "-".to_owned()
                } else {
                    format!("{:.1}%", skill.success_rate * 100.0)
                }),
                plain(skill.last_failure_ms.map(words::time).unwrap_or_default()),
                plain(classes.chain(others).collect::<Vec<_>>().join(", ")),
            ]
        });
        say("")?;
        table::print(["SKILL", "RUNS", "FAILED", "SUCCESS", "LAST FAILURE", "CAUSES"], rows)?;
    }
    if !health.per_connector.is_empty() {
        let rows = health.per_connector.iter().map(|(name, connector)| {
            let latency = &connector.latency_ms;
            let [p50, p95, p99] = [latency.p50, latency.p95, latency.p99].map(|ms| plain(words::duration(ms)));
            [plain(name), plain(connector.call_count), failures(connector.error_count), p50, p95, p99]
        });
        say("")?;
        table::print(["CONNECTOR", "CALLS", "FAILED", "P50", "P95", "P99"], rows)?;
    }
    Ok(())
}

fn print_open_ends(health: &skillfile_runtime::Health) -> Result<()> {
    if let Some(cause) = &health.supervisor_problem {
        output::warn(&format!(
            "the supervisor cannot run, and {} wait for it: {cause}",
            words::count(health.unreported_runs as usize, "report")
        ));
    }
    if !health.stopped_runs.is_empty() {
        let rows = health.stopped_runs.iter().map(|run| {
            [
                plain(&run.run_id),
                plain(&run.skill),
                styled(YELLOW, run.status.as_str()),
                plain(run.note.as_deref().unwrap_or_default()),
            ]
        });
        say("")?;
        table::print(["RUN THAT NEEDS A PERSON", "SKILL", "STATUS", "WHY"], rows)?;
    }
    if !health.undelivered_messages.is_empty() {
        let rows = health.undelivered_messages.iter().map(|it| {
            let cause = plain(it.last_error.as_deref().unwrap_or_default());
            [plain(it.count), plain(&it.skill), plain(&it.agent), styled(YELLOW, it.state.as_str()), cause]
        });
        say("")?;
        table::print(["UNDELIVERED", "SKILL", "TO", "STATE", "CAUSE"], rows)?;
    }
    Ok(())
}

fn failures(count: usize) -> Cell {
    styled(if count > 0 { RED } else { PLAIN }, count)
}
