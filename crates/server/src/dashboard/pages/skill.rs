//! One skill: a form to run it, its latest runs, its text and its versions.

use maud::{Markup, html};
use skillfile_lang::tree::{Input, InputType};
use skillfile_lang::{Value, visible};
use skillfile_runtime::{Entry, Result, RunFilter};

use crate::dashboard::view::{
    Page, Visit, ago, card, empty, encoded, graph, kind_badge, path, prose, run_table, skill_badges, source,
};

const VERSIONS: usize = 20;

pub(super) fn page(visit: &Visit, name: &str) -> Result<Page> {
    let (runtime, entry) = (&visit.runtime, visit.runtime.skill(name)?);
    let shown = visit.query.get("version").map(|version| runtime.version(name, version)).transpose()?;
    let shown = shown.as_ref().unwrap_or(&entry.current);
    let runs = runtime.run_summaries(&RunFilter { skill: Some(name.to_owned()), status: None }, 0, 5)?;
    let (review, of_skill) = (path("review", name), format!("?skill={}", encoded(name)));
    let history = html! { a href={ "/runs" (of_skill) } { "All runs" } a href={ "/activity" (of_skill) } { "Charts" } };
    let latest = match runs.is_empty() {
        true => {
            empty("No runs yet", html! { "Once it is approved, run it from here, from an agent or from a trigger." })
        }
        false => run_table(&runs),
    };
    let approval = html! {
        .body.stack {
            a.button href=(review) { "See what it can touch" }
            @if entry.clearance.is_ok() {
                (visit.form("revoke", &[("name", name)], html! {
                    button.danger data-ask="Stop this skill until it is approved again?" { "Revoke approval" }
                }))
            }
            a href={ "/audit" (of_skill) } { "Decisions on this skill" }
        }
    };
    let body = html! {
        (visit.done())
        header.heading {
            p.crumbs { a href="/skills" { "Skills" } " / " (visible::exact(name)) }
            h1 { (visible::exact(name)) " " (skill_badges(&entry)) " " (kind_badge(&entry.current)) }
            @if let Some(description) = &entry.current.skill.headers.description {
                p.muted { (visible::line(description)) }
            }
        }
        @if let Err(reason) = &entry.clearance {
            p.notice.warn { "It may not run: " (prose(reason)) ". " a href=(review) { "Review it" } }
        } @else if entry.proposed.is_some() {
            p.notice {
                "An edit is waiting, while the approved version keeps running. " a href=(review) { "Review the edit" }
            }
        }
        .columns {
            div {
                @if entry.clearance.is_ok() { (card("Run it", html! {}, run_form(visit, &entry))) }
                (card("Latest runs", history, latest))
                @if !shown.skill.targets.is_empty() { (card("Steps", html! {}, graph::draw(&shown.skill))) }
                (card(
                    if shown.hash == entry.current.hash { "Source" } else { "Source of another version" },
                    html! { code { (shown.version()) } },
                    source::listing(&shown.skill, &[]),
                ))
            }
            aside {
                (card("Approval", html! {}, approval))
                (card("Versions", html! {}, versions(&entry)))
            }
        }
    };
    Ok(Page::new("Skills", name, body))
}

fn run_form(visit: &Visit, entry: &Entry) -> Markup {
    let controls = html! {
        .fields { @for input in &entry.current.skill.headers.inputs { (field(input)) } }
        div { button.primary { "Run" } }
    };
    html! { .body { (visit.form("run", &[("name", &entry.name)], controls)) } }
}

/// Left empty, it sends nothing, so that the skill's own default applies.
fn field(input: &Input) -> Markup {
    let (name, required) = (format!("input.{}", input.var.name), input.is_required());
    let default = input.default.as_ref().map(|default| visible::line(&default.to_text())).filter(|it| !it.is_empty());
    let choices = match &input.kind {
        Some(InputType::Enum(choices)) => choices.clone(),
        Some(InputType::Bool) => vec!["true".into(), "false".into()],
        _ => Vec::new(),
    };
    html! {
        label.field {
            span {
                (input.var.name.as_str()) " "
                small.muted {
                    @if let Some(kind) = input.kind.as_ref().filter(|_| choices.is_empty()) {
                        (kind) (if required { ", " } else { "" })
                    }
                    @if required { "required" }
                }
            }
            @match &input.kind {
                _ if !choices.is_empty() => select name=(name) required[required] {
                    option value="" { (default.map_or("Choose".to_owned(), |it| format!("Default: {it}"))) }
                    @for choice in &choices { option value=(choice.as_str()) { (visible::exact(choice)) } }
                },
                Some(InputType::Int) => { input type="number" name=(name) required[required] placeholder=[default]; },
                Some(InputType::Number) => {
                    input type="number" step="any" name=(name) required[required] placeholder=[default];
                },
                Some(InputType::List | InputType::Object) => {
                    textarea name=(name) rows="2" required[required] placeholder=(default.unwrap_or("JSON".to_owned()))
                        {}
                },
                _ => { input name=(name) required[required] placeholder=[default]; },
            }
        }
    }
}

fn versions(entry: &Entry) -> Markup {
    let versions = entry.versions();
    html! {
        ul.rows.checks {
            @for version in versions.iter().rev().take(VERSIONS) {
                li {
                    a href={ "?version=" (encoded(&version.version)) } { code { (version.version) } }
                    span.muted { (ago(version.changed_at.saturating_mul(1000))) }
                    p.muted.word {
                        @match version.change {
                            Some(change) => (Value::from_serialize(&change).to_text().replace("_", " ").as_str()),
                            None => (version.status),
                        }
                        @if let Some(by) = &version.changed_by { " by " (visible::line(by)) }
                    }
                }
            }
            @if versions.len() > VERSIONS { li.muted { "and " (versions.len() - VERSIONS) " older" } }
        }
    }
}
