//! Charts of runs, failures and latency.

use maud::html;
use skillfile_lang::visible;
use skillfile_runtime::{HealthFilter, Period, Result, unix_ms};

use super::{DAY_MS, HOUR_MS};
use crate::dashboard::view::{Page, Visit, card, chart, duration, empty, figure, heading, number};

const RANGES: [(&str, &str); 4] = [("hour", "Hour"), ("", "Day"), ("week", "Week"), ("month", "30 days")];

pub(super) fn page(visit: &Visit) -> Result<Page> {
    let (length_ms, count, each) = match visit.query.get("range") {
        Some("hour") => (HOUR_MS / 30, 30, "Every 2 minutes"),
        Some("week") => (6 * HOUR_MS, 28, "Every 6 hours"),
        Some("month") => (DAY_MS, 30, "Each day, in UTC"),
        _ => (HOUR_MS, 24, "Each hour"),
    };
    let (skill, start_ms) = (visit.query.get("skill"), (unix_ms() / length_ms + 1 - count) * length_ms);
    let periods = visit.runtime.activity(skill, start_ms, length_ms, count as usize)?;
    let (runs, failed) = periods.iter().fold((0, 0), |(runs, failed), it| (runs + it.runs, failed + it.failed));
    let skills = Vec::from_iter(skill.map(str::to_owned));
    let saved =
        visit.runtime.health(&HealthFilter { skills, since_ms: Some(start_ms), ..<_>::default() })?.tokens_saved;
    let took = |percent| overall(&periods, percent).map_or("–".to_owned(), duration);
    let lead =
        skill.map_or("The runs of all skills.".to_owned(), |name| format!("The runs of {}.", visible::exact(name)));
    let body = html! {
        (heading("Activity", &lead))
        .toolbar { (visit.tabs("range", &RANGES)) }
        .figures {
            (figure("Runs", &number(runs)))
            (figure("Failed", &format!("{:.1}%", failed as f64 * 100.0 / runs.max(1) as f64)))
            (figure("Median", &took(50)))
            (figure("95th percentile", &took(95)))
            (figure("Tokens saved", &number(usize::try_from(saved).unwrap_or_default())))
        }
        @if runs == 0 {
            section.card {
                (empty("No runs in this time", html! {
                    "Pick a longer range, or run a " a href="/skills" { "skill" } "."
                }))
            }
        } @else {
            (card("Runs and failures", html! { (each) }, chart::runs(&periods)))
            (card("Latency", html! { "Of up to 100 runs for each bar" }, chart::latency(&periods)))
        }
    };
    Ok(Page::new("Activity", "Activity", body).live(30_000))
}

/// A sampled run of a busy period stands for more runs than one of a quiet period.
fn overall(periods: &[Period], percent: u8) -> Option<i64> {
    let weighted = periods
        .iter()
        .flat_map(|it| it.durations_ms.iter().map(|ms| (*ms, it.runs as f64 / it.durations_ms.len() as f64)));
    let mut sample: Vec<_> = weighted.collect();
    sample.sort_unstable_by_key(|(ms, _)| *ms);
    let mut below = sample.iter().map(|(_, weight)| weight).sum::<f64>() * f64::from(percent) / 100.0;
    sample.into_iter().find_map(|(ms, weight)| {
        below -= weight;
        (below < 0.0).then_some(ms)
    })
}
