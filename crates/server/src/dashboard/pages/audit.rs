//! Every decision, with who made it and when.

use maud::html;
use skillfile_lang::visible;
use skillfile_runtime::Result;

use crate::dashboard::view::{Page, ROWS, Visit, empty, heading, moment, short, skill_link, table};

pub(super) fn page(visit: &Visit) -> Result<Page> {
    let (skill, before) = (visit.query.get("skill"), visit.query.get("before").and_then(|id| id.parse().ok()));
    let entries = visit.runtime.audit_log(skill, before, ROWS + 1)?;
    let rows = html! {
        @for entry in entries.iter().take(ROWS) {
            tr {
                td { span.badge.plain.word { (entry.action) } }
                td.wide {
                    (skill_link(&entry.skill))
                    @if let Some(hash) = &entry.hash { " " code.muted { (hash.get(..12).unwrap_or(hash)) } }
                    @if let Some(detail) = &entry.detail { p.muted { (short(detail, 1000)) } }
                }
                td.muted { (short(&entry.by, 60)) }
                td.muted { (moment(entry.at_ms)) }
            }
        }
    };
    let lead =
        skill.map_or("Every decision, newest first.".to_owned(), |it| format!("Decisions on {}.", visible::exact(it)));
    let body = html! {
        (heading("Audit log", &lead))
        section.card {
            @if entries.is_empty() {
                (empty("No decisions yet", html! {
                    "Approve or reject something in the " a href="/" { "inbox" } ", and it is recorded here."
                }))
            } @else { (table(&["Decision", "Skill", "By", "When"], rows)) }
        }
        @if entries.len() > ROWS {
            nav.pager aria-label="Pages" {
                a.button href=(visit.with("before", &entries[ROWS - 1].id.to_string())) { "Older" }
            }
        }
    };
    Ok(Page::new("Audit log", "Audit log", body))
}
