//! What needs a person.

use std::cmp::Reverse;

use maud::html;
use skillfile_lang::visible;
use skillfile_runtime::{Result, RunFilter, RunStatus, RunSummary, unix_ms};

use super::DAY_MS;
use crate::dashboard::view::{Page, Visit, ago, badge, card, empty, heading, number, path, run_table, short, table};

/// Of each kind.
const SHOWN: usize = 8;
/// Runs are counted up to this.
const COUNTED: usize = 100;

pub(super) fn page(visit: &Visit) -> Result<Page> {
    let runtime = &visit.runtime;
    let mut reviews = runtime.awaiting_review()?;
    for (name, _) in runtime.skills_with_registered_triggers()?.iter().filter(|(_, waits)| *waits) {
        let entry = reviews.iter().all(|it| it.name != name.as_str()).then(|| runtime.find(name));
        reviews.extend(entry.flatten());
    }
    let changed_at =
        |entry: &skillfile_runtime::Entry| entry.log.last().map_or(0, |it| it.changed_at).max(entry.updated_at);
    reviews.sort_by_key(|entry| Reverse(changed_at(entry)));

    let runs = |status| runtime.run_summaries(&RunFilter { skill: None, status: Some(status) }, 0, COUNTED);
    let (waiting, uncertain, mut failed) =
        (runs(RunStatus::Waiting)?, runs(RunStatus::Uncertain)?, runs(RunStatus::Failed)?);
    let mut interrupted = runs(RunStatus::Interrupted)?;
    // Whoever killed a command knows of it.
    interrupted.retain(|run| run.door != skillfile_runtime::Door::Cli);
    failed.retain(|run| run.fired_at_ms + run.duration_ms.unwrap_or_default() > unix_ms() - DAY_MS);
    let amount =
        |runs: &[RunSummary]| if runs.len() == COUNTED { format!("{}+", COUNTED - 1) } else { number(runs.len()) };
    let groups = [
        ("Waiting for your answer", "waiting", &waiting),
        ("Cut off inside an effect", "uncertain", &uncertain),
        ("Interrupted", "interrupted", &interrupted),
        ("Failed in the last day", "failed", &failed),
    ];
    let tiles = [
        ("To review", number(reviews.len()), "/skills?show=review", "info"),
        ("To confirm", amount(&waiting), "/runs?status=waiting", "warn"),
        ("Uncertain", amount(&uncertain), "/runs?status=uncertain", "warn"),
        ("Failed in the last day", amount(&failed), "/runs?status=failed", "bad"),
    ];
    let review_rows = html! {
        @for entry in reviews.iter().take(SHOWN) {
            tr {
                td.wide {
                    a.name.cover href=(path("review", &entry.name)) { (visible::exact(&entry.name)) }
                    p.muted { (short(entry.newest().skill.headers.description.as_deref().unwrap_or_default(), 160)) }
                }
                td {
                    @if entry.proposed.is_some() { (badge("info", "Edit")) }
                    @else if entry.clearance.is_ok() { (badge("info", "New trigger")) }
                    @else { (badge("warn", "Not approved")) }
                }
                td.muted { (ago(changed_at(entry).saturating_mul(1000))) }
            }
        }
    };
    let body = html! {
        (visit.done())
        (heading("Inbox", "What is waiting for a person."))
        .figures {
            @for (label, amount, link, tone) in &tiles {
                a class={ "figure " (if amount == "0" { "" } else { tone }) } href=(link) {
                    span.muted { (label) } strong { (amount) }
                }
            }
        }
        @if !reviews.is_empty() {
            (card("Skills to review", html! {
                a href="/skills?show=review" { "See all" }
            }, table(&["Skill", "Change", "Written"], review_rows)))
        }
        @for (title, status, runs) in groups.iter().filter(|(_, _, runs)| !runs.is_empty()) {
            (card(title, html! {
                a href={ "/runs?status=" (status) } { "See all" }
            }, run_table(&runs[..runs.len().min(SHOWN)])))
        }
        @if reviews.is_empty() && groups.iter().all(|(_, _, runs)| runs.is_empty()) {
            section.card {
                (empty("Nothing needs you", html! {
                    "Point an agent at this server's " code {
                        "/rpc"
                    } " and ask it for a skill. Its draft appears here, "
                    "and does nothing until you approve it."
                }))
            }
        }
    };
    Ok(Page::new("Inbox", "Inbox", body).live(5000))
}
