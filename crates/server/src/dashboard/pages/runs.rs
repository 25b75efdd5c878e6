//! The runs, newest first.

use maud::html;
use skillfile_runtime::{Result, RunFilter, RunStatus};

use crate::dashboard::view::{Page, ROWS, Visit, empty, heading, run_table};

pub(super) fn page(visit: &Visit) -> Result<Page> {
    let (skill, status) = (visit.query.get("skill"), visit.query.get("status"));
    let filter = RunFilter { skill: skill.map(str::to_owned), status: status.and_then(RunStatus::parse) };
    let runs = visit.runtime.run_summaries(&filter, visit.skip(), ROWS + 1)?;
    let body = html! {
        (heading("Runs", "Every run is recorded. This list keeps itself up to date."))
        form.toolbar.filters role="search" {
            input type="search" name="skill" value=[skill] aria-label="Skill" placeholder="A skill's name";
            select name="status" aria-label="Status" {
                option value="" { "Any status" }
                @for word in RunStatus::WORDS { option selected[status == Some(word)] { (word) } }
            }
            button { "Filter" }
        }
        section.card {
            @if !runs.is_empty() { (run_table(&runs[..runs.len().min(ROWS)])) }
            @else if skill.or(status).is_some() {
                (empty("No such runs", html! { a href="/runs" { "Show all runs" } }))
            }
            @else { (empty("No runs yet", html! { "Pick an approved " a href="/skills" { "skill" } " and run it." })) }
        }
        (visit.pager(runs.len()))
    };
    Ok(Page::new("Runs", "Runs", body).live(2000))
}
