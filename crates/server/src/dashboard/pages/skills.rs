//! The catalogue, with search.

use maud::html;
use skillfile_lang::{Status, visible};
use skillfile_runtime::{Entry, Result};

use crate::dashboard::view::{Page, ROWS, Visit, ago, count, empty, heading, kind, path, short, skill_badges, table};

const VIEWS: [(&str, &str); 4] =
    [("", "All"), ("review", "To review"), ("approved", "Approved"), ("disabled", "Disabled")];

pub(super) fn page(visit: &Visit) -> Result<Page> {
    let (search, show) = (visit.query.get("q").unwrap_or_default(), visit.query.get("show"));
    let mut skills = if show == Some("review") { visit.runtime.awaiting_review()? } else { visit.runtime.skills()? };
    let words: Vec<_> = search.split_whitespace().take(10).map(str::to_lowercase).collect();
    skills.retain(|entry| match show {
        Some("approved") => entry.clearance.is_ok(),
        Some("disabled") => entry.current.status() == Status::Disabled,
        _ => true,
    } && words.iter().all(|word| mentions(entry, word)));
    let rest = skills.get(visit.skip()..).unwrap_or_default();
    let rows = html! {
        @for entry in rest.iter().take(ROWS) {
            @let headers = &entry.effective().skill.headers;
            tr {
                td.wide {
                    a.name.cover href=(path(if show == Some("review") { "review" } else { "skills" }, &entry.name)) {
                        (visible::exact(&entry.name))
                    }
                    @for tag in headers.tags.iter().take(5) { span.tag { (short(tag, 30)) } }
                    p.muted { (short(headers.description.as_deref().unwrap_or_default(), 160)) }
                }
                td.muted.word { (kind(entry.effective())) }
                td { (skill_badges(entry)) }
                td.muted { (ago(entry.updated_at.saturating_mul(1000))) }
            }
        }
    };
    let body = html! {
        (heading("Skills", &count(skills.len(), "skill")))
        .toolbar {
            (visit.tabs("show", &VIEWS))
            form role="search" {
                @if let Some(show) = show { input type="hidden" name="show" value=(show); }
                input type="search" name="q" value=(search) aria-label="Search skills"
                    placeholder="Search names, descriptions and tags";
            }
        }
        section.card {
            @if !rest.is_empty() { (table(&["Skill", "Kind", "Status", "Changed"], rows)) }
            @else if words.is_empty() && show.is_none() {
                (empty("No skills yet", html! {
                    "Ask an agent to write one, or run " code { "skillfile init" } " for examples."
                }))
            } @else {
                (empty("No skill matches", html! { "Try fewer words, or " a href="/skills" { "show all skills" } "." }))
            }
        }
        (visit.pager(rest.len()))
    };
    Ok(Page::new("Skills", "Skills", body))
}

fn mentions(entry: &Entry, word: &str) -> bool {
    let headers = &entry.effective().skill.headers;
    let mut texts = [&entry.name].into_iter().chain(&headers.description).chain(&headers.tags).chain(&headers.keywords);
    texts.any(|text| text.as_str().to_lowercase().contains(word))
}
