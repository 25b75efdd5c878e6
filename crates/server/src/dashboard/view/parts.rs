//! Cards, badges and tables that several pages have.

use maud::{Markup, html};
use skillfile_lang::{Status, visible};
use skillfile_runtime::{Document, Door, Entry, RunStatus, RunSummary};

use super::{CALLER, ago, duration, path, short};

pub(in crate::dashboard) fn heading(title: &str, lead: &str) -> Markup {
    html! { header.heading { h1 { (title) } p.muted { (lead) } } }
}

pub(in crate::dashboard) fn card(title: &str, aside: Markup, body: Markup) -> Markup {
    html! { section.card { header { h2 { (title) } .aside { (aside) } } (body) } }
}

/// `next` says what to do about it.
pub(in crate::dashboard) fn empty(title: &str, next: Markup) -> Markup {
    html! { .empty { strong { (title) } p.muted { (next) } } }
}

/// `tone` is `good`, `warn`, `bad`, `info` or `plain`.
pub(in crate::dashboard) fn badge(tone: &str, text: &str) -> Markup {
    html! { span class={ "badge " (tone) } { (text) } }
}

pub(in crate::dashboard) fn table(columns: &[&str], rows: Markup) -> Markup {
    html! { table { thead { tr { @for column in columns { th scope="col" { (column) } } } } tbody { (rows) } } }
}

pub(in crate::dashboard) fn figure(label: &str, amount: &str) -> Markup {
    html! { .figure { span.muted { (label) } strong { (amount) } } }
}

pub(in crate::dashboard) fn skill_link(name: &str) -> Markup {
    html! { a.name href=(path("skills", name)) { (visible::exact(name)) } }
}

pub(in crate::dashboard) fn skill_badges(entry: &Entry) -> Markup {
    html! {
        @match entry.current.status() {
            _ if entry.clearance.is_ok() => (badge("good", "Approved")),
            Status::Disabled => (badge("plain", "Disabled")),
            Status::Draft => (badge("warn", "Draft")),
            Status::Approved => (badge("warn", "Needs approval")),
        }
        @if entry.proposed.is_some() { " " (badge("info", "Edit waiting")) }
    }
}

pub(in crate::dashboard) fn kind(document: &Document) -> &'static str {
    match document.kind() {
        "crud" => "CRUD",
        "subagent" => "agent",
        other => other,
    }
}

pub(in crate::dashboard) fn kind_badge(document: &Document) -> Markup {
    html! { @if document.definition.is_some() { span.badge.word.plain { (kind(document)) } } }
}

pub(in crate::dashboard) fn run_badge(status: RunStatus) -> Markup {
    let tone = match status {
        RunStatus::Finished => "good",
        RunStatus::Failed | RunStatus::Missed => "bad",
        RunStatus::Waiting | RunStatus::Uncertain | RunStatus::Interrupted => "warn",
        RunStatus::Running | RunStatus::Queued => "info",
        RunStatus::Cancelled | RunStatus::Skipped => "plain",
    };
    html! { span class={ "badge word " (tone) } { (status.as_str()) } }
}

pub(in crate::dashboard) fn origin(door: Door, caller: Option<&str>) -> &'static str {
    if door == Door::Cli && caller == Some(CALLER) { CALLER } else { door.as_str() }
}

pub(in crate::dashboard) fn run_table(runs: &[RunSummary]) -> Markup {
    let rows = html! {
        @for run in runs {
            tr {
                td.wide {
                    a.name.cover href=(path("runs", &run.id)) { (visible::exact(&run.skill)) }
                    @if let Some(note) = &run.note { p.muted { (short(note, 160)) } }
                }
                td { (run_badge(run.status)) }
                td.muted { (origin(run.door, run.caller.as_deref())) }
                td.muted { (run.duration_ms.map(duration).unwrap_or_default()) }
                td.muted { (ago(run.fired_at_ms)) }
            }
        }
    };
    table(&["Run of", "Status", "From", "Took", "Started"], rows)
}
