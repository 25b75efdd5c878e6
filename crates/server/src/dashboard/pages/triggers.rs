//! Schedules and events, by skill.

use std::collections::BTreeSet;

use maud::{Markup, html};
use skillfile_lang::tree::TriggerSource;
use skillfile_lang::visible;
use skillfile_runtime::{Result, Trigger};

use crate::dashboard::view::{Page, ROWS, Visit, ago, badge, empty, heading, moment, path, skill_link, table};

pub(super) fn page(visit: &Visit) -> Result<Page> {
    let (runtime, skills) = (&visit.runtime, visit.runtime.skills()?);
    let registered = runtime.skills_with_registered_triggers()?;
    let declaring = skills.iter().filter(|it| it.clearance.is_ok() && !it.current.skill.headers.triggers.is_empty());
    let names: BTreeSet<_> =
        declaring.map(|it| it.name.as_str()).chain(registered.iter().map(|it| it.0.as_str())).collect();
    // Fire times are worked out for this page's skills only.
    let mut triggers = Vec::new();
    for name in names.iter().skip(visit.skip()).take(ROWS) {
        triggers.extend(runtime.triggers(Some(name))?);
    }
    let body = html! {
        (heading("Triggers", "What runs skills while nobody is there."))
        section.card {
            @if triggers.is_empty() {
                (empty("No triggers", html! {
                    "An approved skill gets one from a line such as " code { "# Triggers: cron: 0 8 * * MON-FRI" } "."
                }))
            } @else {
                (table(&["Skill", "State", "Next", "Action"], html! {
                    @for trigger in &triggers { (row(visit, trigger)) }
                }))
            }
        }
        (visit.pager(names.len().saturating_sub(visit.skip())))
    };
    Ok(Page::new("Triggers", "Triggers", body))
}

fn row(visit: &Visit, trigger: &Trigger) -> Markup {
    let (settings, is_event) = (visit.runtime.settings(), trigger.source == TriggerSource::Event);
    let is_hook = is_event && settings.hooks.contains_key(&trigger.name);
    let (tone, state) = match visit.runtime.find(&trigger.skill_name).filter(|it| it.clearance.is_ok()) {
        _ if trigger.awaiting_approval => ("warn", "Waits for approval"),
        _ if !trigger.enabled => ("plain", "Paused"),
        None => ("warn", "Skill may not run"),
        Some(entry) if entry.current.program().is_err() => ("bad", "Skill has errors"),
        Some(entry)
            if (is_hook || !is_event) && entry.current.skill.headers.inputs.iter().any(|it| it.is_required()) =>
        {
            ("bad", "An input has no default")
        }
        _ if is_event && !is_hook && !settings.event_ingress => ("warn", "Events are off"),
        _ if !is_event && trigger.next_fire_at.is_none() => ("warn", "Never fires"),
        _ => ("good", "Active"),
    };
    let (switch, enabled) = if trigger.enabled { ("Pause", "false") } else { ("Unpause", "true") };
    html! {
        tr {
            td.wide {
                (skill_link(&trigger.skill_name))
                p.muted { (trigger.source.as_str()) " " code { (visible::exact(&trigger.name)) } }
            }
            td { (badge(tone, state)) }
            td {
                @match trigger.next_fire_at.map(|at| at.saturating_mul(1000)) {
                    Some(at) => { (ago(at)) p.muted { (moment(at)) } },
                    None if is_event => span.muted { (if is_hook { "On its webhook" } else { "On POST /event" }) },
                    None => {},
                }
            }
            td {
                @if trigger.awaiting_approval { a.button href=(path("review", &trigger.skill_name)) { "Review" } }
                @else {
                    (visit.form("trigger", &[("id", &trigger.id), ("enabled", enabled)], html! { button { (switch) } }))
                }
            }
        }
    }
}
