//! A run's effects, each with a bar for when it went on.

use maud::{Markup, html};
use skillfile_lang::visible;
use skillfile_runtime::{EffectRecord, RunRecord, RunStatus, unix_ms};

use crate::dashboard::view::{count, duration, prose, short, value};

/// The latest, since that is where a run is, or where it failed.
const SHOWN: usize = 200;

pub(super) fn draw(run: &RunRecord) -> Markup {
    let (hidden, shown) = run.ops.split_at(run.ops.len().saturating_sub(SHOWN));
    let is_running = run.status == RunStatus::Running;
    let end_of = |op: &EffectRecord| match op.duration_ms {
        None if is_running => unix_ms(),
        took => op.started_at_ms.saturating_add(took.unwrap_or_default()),
    };
    let start = shown.iter().map(|op| op.started_at_ms).min().unwrap_or_default();
    let length = (shown.iter().map(end_of).max().unwrap_or_default() - start).max(1);
    let percent = |ms: i64| ms.saturating_mul(100) / length;
    html! {
        @if shown.is_empty() { p.body.muted { "No effects are on record." } }
        @if !hidden.is_empty() {
            p.body.muted { (count(hidden.len(), "earlier effect")) " left out. " code { "skillfile show" } " has all." }
        }
        @for (number, op) in (hidden.len()..).zip(shown) {
            details.effect id={ "effect-" (number) } {
                summary {
                    span.what { span.muted { (visible::line(&op.target)) } code { (short(&op.body, 120)) } }
                    svg.track aria-hidden="true" {
                        rect.failed[op.errored].open[op.duration_ms.is_none()] rx="3" height="100%"
                            x={ (percent(op.started_at_ms - start).min(97)) "%" }
                            width={ (percent(end_of(op) - op.started_at_ms).max(3)) "%" } {}
                    }
                    span.took.muted.failed[op.errored] {
                        @match op.duration_ms {
                            Some(_) if op.errored => "failed",
                            Some(ms) => (duration(ms)),
                            None if is_running => "running",
                            None if run.status == RunStatus::Waiting => "waiting",
                            None => "cut off",
                        }
                    }
                }
                .body.stack {
                    @if let Some(error) = &op.error { p.notice.bad { (prose(&error.message)) } }
                    @if let Some(note) = &op.note { p.notice { (prose(note)) } }
                    @for (title, it) in [("Request", &op.request), ("Result", &op.result)] {
                        @if let Some(it) = it { h3 { (title) } (value(it)) }
                    }
                }
            }
        }
    }
}
