//! One run, and what a person can do about it.

use maud::{Markup, html};
use skillfile_lang::{Map, visible};
use skillfile_runtime::{Result, RunRecord, RunStatus, Runtime};

use super::timeline;
use crate::dashboard::actions::place;
use crate::dashboard::view::{
    Page, Visit, ago, block, card, duration, encoded, moment, origin, path, prose, run_badge, skill_link, source, value,
};

pub(super) fn page(visit: &Visit, id: &str) -> Result<Page> {
    let run = visit.runtime.run_record(id)?;
    let version = format!("{}?version={}", path("skills", &run.skill_name), encoded(&run.skill_version));
    let facts = html! {
        ul.rows.checks {
            li { span.muted { "Skill" } (skill_link(&run.skill_name)) }
            li { span.muted { "Version" } a href=(version) { code { (run.skill_version) } } }
            li {
                span.muted { "From" }
                span {
                    (origin(run.door, run.identity.caller.as_deref()))
                    @if !run.door.is_attended() { " " code { (visible::line(&run.trigger.name)) } }
                }
            }
            li { span.muted { "Started" } (moment(run.fired_at_ms)) }
            @if let Some(ms) = run.duration_ms { li { span.muted { "Took" } span { (duration(ms)) } } }
            @for message in run.messages.iter().take(20) {
                li {
                    span.muted { "Message to " (visible::line(&message.agent)) } span { (message.state.as_str()) }
                    @if let Some(error) = &message.last_error { p.muted { (visible::line(error)) } }
                }
            }
        }
        .body.stack.ruled {
            @if run.status.has_ended() {
                button type="button" data-fetch={ (path("runs", id)) "/replay" } data-into="replayed" { "Replay" }
                small.muted { "Runs the recorded text on the recorded results. It has no effect." }
            } @else {
                (visit.form("cancel", &[("run", id)], html! {
                    button.danger data-ask="End this run where it stands?" { "Cancel run" }
                }))
            }
        }
    };
    let body = html! {
        header.heading {
            p.crumbs { a href="/runs" { "Runs" } " / " (visible::line(id)) }
            h1 { (visible::exact(&run.skill_name)) " " (run_badge(run.status)) }
        }
        .columns {
            div {
                (decision(visit, &run))
                #replayed aria-live="polite" {}
                @for error in run.errors.iter().rev().take(20) {
                    .notice.bad[!error.handled] {
                        strong { (error.failure.class.name().as_str()) }
                        @if let Some(line) = error.line { " at line " (line) }
                        @if error.handled { ", handled" }
                        p { (prose(&error.failure.message)) }
                        p.muted { (prose(&error.failure.remediation)) }
                    }
                }
                @if let Some(output) = output(&run.outputs, &run.emissions) { (card("Output", html! {}, output)) }
                (card("Timeline", html! {}, timeline::draw(&run)))
                @for (title, fields) in [("Inputs", &run.inputs), ("Event", &run.event)] {
                    @if !fields.is_empty() { (card(title, html! {}, named(fields))) }
                }
            }
            aside {
                @if run.is_successful_agent_run() { (card("Do it without a model", html! {}, crystallize(visit, id))) }
                (card("Details", html! {}, facts))
            }
        }
    };
    let page = Page::new("Runs", &format!("Run of {}", run.skill_name), body);
    Ok(if matches!(run.status, RunStatus::Running | RunStatus::Queued) { page.live(500) } else { page })
}

fn crystallize(visit: &Visit, id: &str) -> Markup {
    html! {
        .body.stack {
            p.muted { "The calls that worked become a Draft script, which you review next." }
            (visit.form("crystallize", &[("run", id)], html! {
                label.field { "Name of the skill" input name="name" required autocomplete="off" spellcheck="false"; }
                button.primary { "Turn into a skill" }
            }))
        }
    }
}

pub(super) async fn replay(runtime: &Runtime, id: &str) -> Result<Page> {
    Ok(Page::part(match runtime.replay(id).await {
        Ok(replayed) if replayed.matches => html! { p.notice.good { "The replay ends exactly as the run did." } },
        Ok(replayed) => html! {
            p.notice.warn { "The replay differs from the run. One that was cut off cannot match." }
            @if let Some(output) = output(&replayed.outcome.outputs, &replayed.outcome.transcript) {
                (card("Output of the replay", html! {}, output))
            }
        },
        Err(error) => html! { p.notice.bad { (prose(&error.to_string())) } },
    }))
}

fn output(outputs: &Map, emissions: &[skillfile_lang::Text]) -> Option<Markup> {
    let emitted = match outputs.get("text").and_then(skillfile_lang::Value::as_str) {
        Some(reply) if emissions.is_empty() => reply.to_owned(),
        _ => emissions.iter().map(|it| it.as_str()).collect::<Vec<_>>().join("\n"),
    };
    let is_news = |it: &skillfile_lang::Value| {
        !it.is_blank() && it.to_text() != emitted.as_str() && *it != skillfile_lang::Value::list(emissions.to_vec())
    };
    let others: Map =
        outputs.iter().filter(|(_, it)| is_news(it)).map(|(name, it)| (name.clone(), it.clone())).collect();
    (!emitted.is_empty() || !others.is_empty())
        .then(|| html! { @if !emitted.is_empty() { .body { (block(&emitted)) } } (named(&others)) })
}

fn named(fields: &Map) -> Markup {
    html! {
        dl.permissions {
            @for (name, it) in fields.iter().take(100) { div { dt { (visible::line(name)) } dd { (value(it)) } } }
        }
    }
}

fn decision(visit: &Visit, run: &RunRecord) -> Markup {
    let place = place(run);
    let shown = [("run", run.trace_id.as_str()), ("place", place.as_str())];
    let note = run.note.as_deref().unwrap_or_default();
    let ask = |title, body| html! { section.card.asks { header { h2 { (title) } } .body.stack { (body) } } };
    match run.status {
        RunStatus::Waiting => ask(
            "It waits for your answer",
            html! {
                .question { @for line in note.split('\n') { p { (source::exact(line)) } } }
                @if let Some(at) = run.expires_at_ms { p.muted { "Without an answer it fails " (ago(at)) "." } }
                (visit.form("confirm", &shown, html! {
                    // In an `input`, Enter would press the first button, which says yes.
                    label.field { "Reason, if you deny it" textarea name="comment" rows="1" {} }
                    .buttons {
                        button.primary name="answer" value="yes" {
                            "Confirm"
                        } button.danger name="answer" value="no" { "Deny" }
                    }
                }))
            },
        ),
        RunStatus::Uncertain => ask(
            "Did this take place?",
            html! {
                p.muted { "The run was cut off inside an effect. Find out whether it happened, and say so." }
                @for effect in run.in_doubt() {
                    (block(&effect.body))
                    @if let Some(request) = &effect.request { (value(request)) }
                    (visit.form("resume", &[shown[0], shown[1], ("effect", &effect.key)], html! {
                        label.field {
                            "Its result, if it happened" textarea name="result" rows="1" placeholder="JSON or text" {}
                        }
                        .buttons {
                            button name="decision" value="skip" { "It happened: go on" }
                            button name="decision" value="retry" { "It did not: do it again" }
                        }
                    }))
                }
            },
        ),
        RunStatus::Interrupted => ask(
            "It was interrupted",
            html! {
                p.muted { (prose(note)) }
                (visit.form("resume", &shown, html! { div { button.primary { "Resume" } } }))
            },
        ),
        _ => html! {},
    }
}
