//! `triggers`

use jiff::Timestamp;
use serde::Serialize;
use skillfile_lang::tree::TriggerSource;
use skillfile_runtime::{Entry, Runtime, Trigger, unix_ms};

use crate::exit::{Exit, Result};
use crate::output::table::{self, Cell, plain, styled};
use crate::output::{self, GREEN, RED, YELLOW};

pub const HELP: &str = "\
Triggers fire while `skillfile serve` runs. Times are in each skill's `# Timezone:`, or else in this machine's zone.

Examples:
  skillfile triggers
  skillfile triggers report --next 5 --after 2027-03-13T00:00Z
  skillfile triggers --pause trig-4";

#[derive(clap::Args)]
pub struct Triggers {
    /// Only those of this skill
    skill: Option<String>,
    /// How many fire times to show for each
    #[arg(long, value_name = "N", default_value = "3", value_parser = clap::value_parser!(u16).range(1..=1000))]
    next: u16,
    /// Show the fire times after this one [default: now]
    #[arg(long, value_name = "TIME", value_parser = time)]
    after: Option<Timestamp>,
    /// Stop this trigger from firing, also across restarts
    #[arg(long, value_name = "ID")]
    pause: Option<String>,
    /// Let a paused trigger fire again
    #[arg(long, value_name = "ID")]
    unpause: Option<String>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

/// Without an offset, it is in this machine's zone.
fn time(text: &str) -> std::result::Result<Timestamp, jiff::Error> {
    text.parse().or_else(|_| jiff::tz::TimeZone::system().to_timestamp(text.parse()?))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    #[serde(flatten)]
    trigger: Trigger,
    next_fires: Vec<String>,
}

impl Triggers {
    pub fn run(self, runtime: &Runtime) -> Result {
        self.skill.as_deref().map(|name| runtime.skill(name)).transpose()?;
        for (id, enabled) in [(&self.pause, false), (&self.unpause, true)] {
            let Some(id) = id else { continue };
            let missing =
                || Exit::MISSING.because(format!("there is no trigger `{id}`; `skillfile triggers` lists them"));
            runtime.set_trigger_enabled(id, enabled)?.ok_or_else(missing)?;
        }
        let after_ms = self.after.map_or_else(unix_ms, Timestamp::as_millisecond);
        let format = if self.json { "%FT%T%:z" } else { "%a %F %R %Z" };
        let list = |trigger| {
            let fires = runtime.next_fires(&trigger, after_ms, self.next.into());
            Listed { next_fires: fires.iter().map(|time| time.strftime(format).to_string()).collect(), trigger }
        };
        let listed: Vec<_> = runtime.triggers(self.skill.as_deref())?.into_iter().map(list).collect();
        if self.json {
            output::print_json(&listed)?;
        } else if listed.is_empty() {
            output::say(
                "No triggers. An approved skill gets one from a line such as `# Triggers: cron: 0 8 * * MON-FRI`.",
            )?;
        } else {
            table::print(["ID", "SKILL", "TRIGGER", "STATE", "NEXT"], listed.iter().flat_map(|it| rows(runtime, it)))?;
            if !runtime.has_server() {
                output::note("no server is up, so nothing fires; `skillfile serve` starts one");
            }
        }
        Ok(Exit::SUCCESS)
    }
}

fn rows(runtime: &Runtime, Listed { trigger, next_fires }: &Listed) -> Vec<[Cell; 5]> {
    let (settings, is_event) = (runtime.settings(), trigger.source == TriggerSource::Event);
    let is_hook = settings.hooks.contains_key(&trigger.name);
    let needs_inputs =
        |entry: &Entry| (is_hook || !is_event) && entry.current.skill.headers.inputs.iter().any(|it| it.is_required());
    let state = match runtime.find(&trigger.skill_name) {
        _ if trigger.awaiting_approval => styled(YELLOW, "waits for approval"),
        _ if !trigger.enabled => styled(YELLOW, "paused"),
        entry if entry.as_ref().is_none_or(|it| it.clearance.is_err()) => styled(YELLOW, "its skill may not run"),
        Some(entry) if entry.current.program().is_err() => styled(RED, "fails: its skill has errors"),
        Some(entry) if needs_inputs(&entry) => styled(RED, "fails: an input has no default"),
        _ if is_event && !is_hook && !settings.event_ingress => styled(YELLOW, "events are turned off"),
        _ if !is_event && skillfile_lang::cron::check(&trigger.name).is_err() => styled(YELLOW, "not a schedule"),
        _ => styled(GREEN, "active"),
    };
    let first = match next_fires.first() {
        _ if is_event && is_hook => format!("on POST /hooks/{}", trigger.name),
        _ if is_event => "on POST /event".to_owned(),
        time => time.cloned().unwrap_or_default(),
    };
    let what = format!("{}: {}", trigger.source.as_str(), trigger.name);
    let later = next_fires.iter().skip(1).map(|time| [plain(""), plain(""), plain(""), plain(""), plain(time)]);
    [[plain(&trigger.id), plain(&trigger.skill_name), plain(what), state, plain(first)]]
        .into_iter()
        .chain(later)
        .collect()
}
