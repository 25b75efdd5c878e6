//! What skills tried, and the gate did not let through.

use maud::html;
use skillfile_lang::visible;
use skillfile_runtime::{Result, unix_ms};

use super::DAY_MS;
use crate::dashboard::view::{Page, ROWS, Visit, ago, empty, heading, path, prose, short, table};

pub(super) fn page(visit: &Visit) -> Result<Page> {
    let refused = visit.runtime.refused_effects(unix_ms() - 7 * DAY_MS, visit.skip(), ROWS + 1)?;
    let rows = html! {
        @for effect in refused.iter().take(ROWS) {
            tr {
                td { a.name.cover href=(path("runs", &effect.run)) { (visible::exact(&effect.skill)) } }
                td.wide {
                    code { (short(&effect.body, 200)) }
                    p { (prose(&short(&effect.failure.message, 400))) }
                    p.muted { (prose(&effect.failure.remediation)) }
                }
                td.muted { (ago(effect.at_ms)) }
            }
        }
    };
    let body = html! {
        (heading("Refused attempts", "What skills tried in the last week, and were not allowed to do."))
        section.card {
            @if refused.is_empty() {
                (empty("Nothing was refused", html! {
                    "A program, path, host or tool that is off your lists shows up here, with how to allow it."
                }))
            } @else { (table(&["Run of", "Attempt", "When"], rows)) }
        }
        (visit.pager(refused.len()))
    };
    Ok(Page::new("Refused", "Refused attempts", body))
}
