//! Connectors and the model. The page comes from the journal, and then asks after each one by itself.

use maud::{Markup, html};
use skillfile_config::{Service, Transport};
use skillfile_lang::visible;
use skillfile_runtime::{ConnectorCall, Result, Runtime};

use crate::dashboard::view::chart::percentile;
use crate::dashboard::view::{Page, Visit, ago, badge, card, count, duration, empty, heading, path, prose, short};

pub(super) fn page(visit: &Visit) -> Result<Page> {
    let wiring = &visit.runtime.config().wiring;
    let asking =
        |url: &str| html! { div data-load=(url) aria-live="polite" { p.body { (badge("plain", "Checking…")) } } };
    let body = html! {
        (heading("Connectors", "The MCP servers and the model that skills can call."))
        @for (name, connector) in &wiring.connectors {
            @let transport = match &connector.service {
                Service::Mcp(Transport::Stdio { .. }) => "MCP over stdio",
                Service::Mcp(Transport::Http { .. }) => "MCP over HTTP",
                built_in => built_in.class(),
            };
            (card(&visible::line(name), html! { (transport) }, html! {
                (asking(&format!("{}/tools", path("connectors", name))))
                (record(&visit.runtime.connector_calls(name)?))
            }))
        }
        @if let Some(model) = &wiring.model {
            (card("Model", html! { code { (visible::line(&model.default_model)) } }, asking("/connectors/model")))
        }
        @if wiring.connectors.is_empty() {
            section.card {
                (empty("No connectors", html! {
                    "Add an MCP server to " code { "connectors.json" } " in the home, and restart."
                }))
            }
        }
    };
    Ok(Page::new("Connectors", "Connectors", body))
}

fn record(calls: &[ConnectorCall]) -> Markup {
    let mut took: Vec<_> = calls.iter().map(|call| call.duration_us / 1000).collect();
    took.sort_unstable();
    html! {
        p.body.ruled.muted {
            @match (calls.first(), percentile(&took, 50)) {
                (Some(last), Some(median)) => {
                    "Last " (count(calls.len(), "call")) ": " (calls.iter().filter(|call| call.failed).count())
                    " failed, median "
                    (duration(median)) ". The latest was " (ago(last.at_ms)) "."
                },
                _ => "No calls are on record.",
            }
        }
    }
}

pub(super) async fn tools(runtime: &Runtime, name: &str) -> Page {
    Page::part(match runtime.tools(name).await {
        Err(cause) => down(&cause),
        Ok(tools) => html! {
            details {
                summary.body { (badge("good", "Answers")) " " (count(tools.len(), "tool")) }
                ul.rows.checks.ruled {
                    @for tool in &tools {
                        li {
                            code { (visible::exact(&tool.name)) }
                            @if tool.mutating { (badge("warn", "Mutates")) }
                            p.muted { (short(tool.description.as_deref().unwrap_or_default(), 300)) }
                        }
                    }
                }
            }
        },
    })
}

pub(super) async fn model(runtime: &Runtime) -> Page {
    Page::part(match runtime.models().await {
        Ok(models) => html! { p.body { (badge("good", "Answers")) " " (count(models.len(), "model")) } },
        // The cause may hold the provider's URL, and that a password.
        Err(_) => down("`skillfile doctor` says why."),
    })
}

fn down(cause: &str) -> Markup {
    html! { p.body { (badge("bad", "Does not answer")) " " span.muted { (prose(cause)) } } }
}
