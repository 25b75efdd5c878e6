//! All that a person needs to decide on one text. It stays on that text: its form names the hash that it shows.

use std::time::Duration;

use maud::{Markup, html};
use skillfile_lang::lint::Severity;
use skillfile_lang::visible;
use skillfile_runtime::{Error, Kind, Permission, Result, Review};

use crate::dashboard::actions::terms;
use crate::dashboard::view::source::{self, exact, line_links};
use crate::dashboard::view::{
    Page, Visit, ago, badge, card, count, graph, kind_badge, moment, path, prose, skill_link,
};

/// Enough for a connector that has listed its tools before. For any other, the page asks again by itself, with
/// `?complete=HASH`, and puts what that finds in place.
const CONNECTOR_WAIT: Duration = Duration::from_millis(10);

pub(super) async fn page(visit: Visit, name: String) -> Result<Page> {
    let entry = visit.runtime.blocking(move |it| it.skill(&name)).await?;
    let review = match visit.query.get("complete") {
        None => visit.runtime.review_within(&entry, entry.newest(), CONNECTOR_WAIT).await?,
        Some(hash) if hash == entry.newest().hash => visit.runtime.review(&entry, entry.newest()).await?,
        Some(_) => return Err(Error::NotFound("That text has been replaced.".to_owned())),
    };
    Ok(visit.runtime.clone().blocking(move |_| render(&visit, &review)).await)
}

fn render(visit: &Visit, review: &Review) -> Page {
    let (skill, is_edit) = (&review.document.skill, review.approved_version.is_some() && !review.is_approved);
    let marked: Vec<_> = review.flows.iter().flat_map(|flow| flow.lines.iter().copied()).collect();
    let change = match (review.added.len(), is_edit) {
        (_, false) => html! {},
        (0, true) => badge("plain", "Nothing new"),
        (added, true) => badge("warn", &format!("{added} new")),
    };
    let has_tools = review.manifest.iter().any(|it| it.kind == Kind::Tool);
    let complete = has_tools.then(|| format!("?complete={}", review.hash));
    let body = html! {
        header.heading {
            p.crumbs { a href="/" { "Inbox" } " / Review" }
            h1 {
                (visible::exact(&review.name)) " "
                @if review.is_approved { (badge("good", "Approved")) }
                @else if is_edit { (badge("info", "Edit")) }
                @else { (badge("warn", "Not approved")) }
                " " (kind_badge(&review.document))
            }
            @if let Some(description) = &skill.headers.description { p.muted { (exact(description)) } }
        }
        .columns data-complete=[complete] {
            #facts data-part {
                @if let Some(rejection) = &review.rejection {
                    p.notice.bad {
                        strong {
                            "Rejected " (ago(rejection.at_ms)) ". "
                        } (visible::lines(rejection.detail.as_deref().unwrap_or_default()))
                    }
                }
                @for warning in review.drift.iter().chain(&review.warnings) { p.notice.warn { (prose(warning)) } }
                (card("What it can touch", change, permissions(review, is_edit)))
                @if !skill.targets.is_empty() { (card("Steps", html! {}, graph::draw(skill))) }
                (card("Where data can flow", html! {}, flows(review, is_edit)))
                @if is_edit && !review.diff.is_empty() { (card("What changed", html! {}, difference(review))) }
                (card("Source", html! { code { (review.version) } }, source::listing(skill, &marked)))
            }
            aside {
                #checks data-part { (card("Checks", html! {}, checks(review))) }
                (card("Your decision", html! {}, decision(visit, review)))
            }
        }
    };
    Page::new("Inbox", &format!("Review {}", review.name), body)
}

fn permissions(review: &Review, is_edit: bool) -> Markup {
    let is_same = |one: &Permission, other: &Permission| {
        (one.kind.label(), &one.what, &one.via) == (other.kind.label(), &other.what, &other.via)
    };
    let mut groups: Vec<(&str, Vec<(&Permission, &str)>)> = Vec::new();
    let held = review
        .manifest
        .iter()
        .map(|it| (it, if is_edit && review.added.iter().any(|added| is_same(added, it)) { "added" } else { "" }));
    // That anybody may run it is in no manifest, and still has to show where it is new.
    let unlisted = review.added.iter().filter(|added| !review.manifest.iter().any(|it| is_same(added, it)));
    for (permission, change) in
        held.chain(unlisted.map(|it| (it, "added"))).chain(review.removed.iter().map(|it| (it, "removed")))
    {
        match groups.iter_mut().find(|(label, _)| *label == permission.kind.label()) {
            Some((_, group)) => group.push((permission, change)),
            None => groups.push((permission.kind.label(), vec![(permission, change)])),
        }
    }
    html! {
        @if review.manifest.is_empty() { p.body.muted { "Nothing. It only computes and gives text." } }
        dl.permissions {
            @for (label, group) in &groups {
                div {
                    dt { (label) }
                    dd { @for (permission, change) in group {
                        p class=(change) {
                            (described(permission))
                            @if *change == "added" { (badge("warn", "New")) }
                            @if *change == "removed" { (badge("plain", "Removed")) }
                            @match &permission.via {
                                Some(child) => span.lines.muted { "through " (skill_link(child)) },
                                None if *change == "removed" => {},
                                None => (line_links(&permission.lines)),
                            }
                        }
                    } }
                }
            }
        }
    }
}

/// The thing itself, and under it what qualifies it.
fn described(permission: &Permission) -> Markup {
    let Permission { spelt, note, .. } = permission;
    html! { span.what { code { (exact(spelt)) } @if !note.is_empty() { small.muted.word { (exact(note)) } } } }
}

fn flows(review: &Review, is_edit: bool) -> Markup {
    let (new, known): (Vec<_>, Vec<_>) = review.flows.iter().partition(|flow| flow.is_new);
    html! {
        @if review.flows.is_empty() {
            p.body.muted { "No untrusted text reaches an effect, and no private data leaves." }
        }
        ul.rows {
            @for flow in new.iter().chain(&known) {
                li {
                    span.sentence { (prose(&flow.sentence)) }
                    @if is_edit && flow.is_new { (badge("warn", "New")) }
                    @if let Some(line) = flow.lines.last() { a.lines href={ "#L" (line) } { "Show" } }
                }
            }
        }
    }
}

fn difference(review: &Review) -> Markup {
    html! {
        @for hunk in &review.diff {
            .source.hunk {
                @for line in hunk {
                    .line.added[line.sign == '+'].removed[line.sign == '-'] {
                        span.number { (line.number) } span.sign { (line.sign) } code { (exact(&line.text)) }
                    }
                }
            }
        }
    }
}

fn checks(review: &Review) -> Markup {
    let [errors, warnings, _] = Severity::counts(&review.lint);
    let failed = review.tests.iter().filter(|test| !test.passed).count();
    html! {
        ul.rows.checks {
            li {
                span { "Lint" }
                @if errors > 0 { (badge("bad", &count(errors, "error"))) }
                @else if warnings > 0 { (badge("warn", &count(warnings, "warning"))) }
                @else { (badge("good", "Clean")) }
                @for finding in review.lint.iter().filter(|it| it.severity != Severity::Info) {
                    p.muted { (prose(&finding.message)) " " (line_links(&[finding.line])) }
                }
            }
            li {
                span { "Tests" }
                @if review.tests.is_empty() { (badge("plain", "None")) }
                @else if failed > 0 { (badge("bad", &format!("{failed} of {} fail", review.tests.len()))) }
                @else { (badge("good", &format!("{} passed", review.tests.len()))) }
                @for test in review.tests.iter().filter(|test| !test.passed) {
                    p.muted { strong { (visible::line(&test.name)) } ": " (prose(&test.failures.join("; "))) }
                }
            }
            li {
                span { "Allowlists" }
                @if review.lacking.is_empty() { (badge("good", "Complete")) }
                @else { (badge("warn", &format!("{} lacking", review.lacking.len()))) }
                @for lack in &review.lacking { p.muted { (prose(lack)) } }
            }
            li {
                span { "Called by" } (badge("plain", &count(review.callers.len(), "skill")))
                @for caller in review.callers.iter().take(20) { p { (skill_link(caller)) } }
            }
        }
    }
}

fn decision(visit: &Visit, review: &Review) -> Markup {
    let shown = [("name", review.name.as_str()), ("hash", review.hash.as_str())];
    let waiting: Vec<_> = review.triggers.iter().filter(|it| it.awaiting_approval).collect();
    let approve = html! {
        @for trigger in &waiting {
            label.check {
                input type="checkbox" name={ "trigger." (trigger.id) } value=(terms(trigger)) checked;
                span {
                    "Also run it on " (trigger.source.as_str()) " " code { (exact(&trigger.name)) }
                    @if let Some(at) = trigger.expires_at { " until " (moment(at.saturating_mul(1000))) }
                }
            }
        }
        label.check {
            input type="checkbox" name="standing" checked[review.standing];
            span {
                "Standing approval" small.muted {
                    "Later edits run unreviewed if they touch nothing new and pass these tests."
                }
            }
        }
        button.primary { (if review.is_approved && waiting.is_empty() { "Approve again" } else { "Approve" }) }
    };
    let reject = html! {
        label.field {
            "Comment for the agent" textarea name="comment" rows="2" required placeholder="What should change?" {}
        }
        button.danger { "Reject" }
    };
    html! {
        .body.stack {
            p.muted {
                "It applies to version " code { (review.version) } " only."
                @if let Some(version) = review.approved_version.as_ref().filter(|_| !review.is_approved) {
                    " Last approved: " a href={ (path("skills", &review.name)) "?version=" (version) } {
                        code { (version) }
                    } "."
                }
            }
            (visit.form("approve", &shown, approve))
            @if !review.is_approved { hr; (visit.form("reject", &shown, reject)) }
        }
    }
}
