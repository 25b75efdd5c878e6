//! The nodes that share the work, and how much of it waits.

use maud::html;
use skillfile_lang::visible;
use skillfile_runtime::Result;

use crate::dashboard::view::{Page, Visit, ago, empty, figure, heading, number, table};

pub(super) fn page(visit: &Visit) -> Result<Page> {
    let (database, status) = (visit.runtime.fleet_name(), visit.runtime.fleet_status()?);
    let lead =
        database.as_ref().map_or("This home has its own queue.".to_owned(), |it| format!("The nodes that share {it}."));
    let rows = html! {
        @for node in &status.nodes {
            tr {
                td.name { (visible::line(&node.host)) }
                td { (visible::line(&node.pid)) }
                td { (visible::line(&node.version)) }
                td { (number(node.runs)) }
                td.muted { (ago(node.started_ms)) }
                td.muted { (ago(node.heard_ms)) }
            }
        }
    };
    let body = html! {
        (heading("Fleet", &lead))
        .figures {
            (figure("Queued", &number(status.queued as usize)))
            (figure("Running", &number(status.running as usize)))
            @if database.is_some() { (figure("Nodes", &number(status.nodes.len()))) }
        }
        section.card {
            @if database.is_some() {
                (table(&["Node", "Process", "Version", "Runs", "Started", "Last heard"], rows))
            } @else {
                (empty("One machine", html! {
                    "With " code { "SKILLSCRIPT_DATABASE_URL" } ", several share their skills and runs through PostgreSQL."
                }))
            }
        }
    };
    Ok(Page::new("Fleet", "Fleet", body).live(2000))
}
