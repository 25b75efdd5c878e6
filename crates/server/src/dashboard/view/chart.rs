//! Bars over time. The drawing stretches to any width, so its labels are outside it.

use maud::{Markup, html};
use skillfile_runtime::Period;

use super::{count, duration, moment, number, utc};

/// Of durations that are in order.
pub(in crate::dashboard) fn percentile(sorted: &[i64], percent: usize) -> Option<i64> {
    sorted.get(sorted.len() * percent / 100).copied()
}

pub(in crate::dashboard) fn runs(periods: &[Period]) -> Markup {
    let bar =
        |it: &Period| ([it.runs as i64, it.failed as i64], format!("{}, {} failed", count(it.runs, "run"), it.failed));
    bars(periods, [("runs", "Runs"), ("failed", "Failed")], bar, |top| number(top as usize))
}

pub(in crate::dashboard) fn latency(periods: &[Period]) -> Markup {
    let bar = |it: &Period| match [95, 50].map(|percent| percentile(&it.durations_ms, percent)) {
        [Some(slow), Some(median)] => ([slow, median], format!("median {}, 95% {}", duration(median), duration(slow))),
        _ => ([0, 0], "no runs".to_owned()),
    };
    bars(periods, [("slow", "95th percentile"), ("runs", "Median")], bar, duration)
}

/// Two series, as class and name. The second is drawn over the first.
fn bars(
    periods: &[Period],
    series: [(&str, &str); 2],
    bar: impl Fn(&Period) -> ([i64; 2], String),
    unit: impl Fn(i64) -> String,
) -> Markup {
    let bars: Vec<_> = periods.iter().map(bar).collect();
    let top = round_up(bars.iter().map(|(heights, _)| heights[0]).max().unwrap_or_default());
    let name = format!("{} and {}, over time", series[0].1, series[1].1);
    html! {
        figure.chart {
            .scale.muted { span { (unit(top)) } span { (unit(top / 2)) } span { "0" } }
            svg viewBox={ "0 0 " (periods.len() * 10) " 100" } preserveAspectRatio="none" role="img" aria-label=(name) {
                @for y in [0, 50, 100] { path.rule d={ "M0 " (y) "H" (periods.len() * 10) } {} }
                @for (index, (period, (heights, words))) in periods.iter().zip(&bars).enumerate() {
                    g {
                        title { (utc(period.start_ms)) ": " (words) }
                        @for ((class, _), amount) in series.iter().zip(heights).filter(|(_, amount)| **amount > 0) {
                            @let height = (amount * 100 / top).max(1);
                            rect class=(class) x=(index * 10 + 1) y=(100 - height) width="8" height=(height) {}
                        }
                    }
                }
            }
            figcaption.muted {
                @if let Some(first) = periods.first() { (moment(first.start_ms)) }
                span.legend { @for (class, name) in series { span class=(class) { (name) } } }
                span { "Now" }
            }
        }
    }
}

/// To a number whose half is round too.
fn round_up(highest: i64) -> i64 {
    let unit = 10_i64.pow(highest.max(1).ilog10());
    [2, 4, 6, 8].into_iter().map(|step| step * unit).find(|top| *top >= highest).unwrap_or(10 * unit)
}
