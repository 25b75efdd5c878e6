//! What is around every page.

use maud::{DOCTYPE, Markup, html};
use skillfile_lang::visible;
use skillfile_runtime::{Error, VERSION};

use super::empty;

/// Each with its path, and the outline of its icon.
const SECTIONS: [(&str, &str, &str); 9] = [
    ("Inbox", "/", "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5"),
    ("Skills", "/skills", "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h4"),
    ("Runs", "/runs", "M7 4.5v15l12-7.5z"),
    ("Activity", "/activity", "M3 12h4l3-7 4 14 3-7h4"),
    ("Triggers", "/triggers", "M12 3a9 9 0 100 18 9 9 0 000-18zM12 7v5l3.5 2"),
    ("Connectors", "/connectors", "M9 3v5M15 3v5M6 8h12v3a6 6 0 01-12 0zM12 17v4"),
    ("Fleet", "/fleet", "M4 4h16v7H4zM4 13h16v7H4zM8 7.5h1M8 16.5h1"),
    ("Refused", "/refused", "M12 3l8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6zM9 12h6"),
    ("Audit log", "/audit", "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1"),
];

pub(in crate::dashboard) struct Page {
    /// Its place in the navigation. `None` for a part that another page loads into itself.
    section: Option<&'static str>,
    title: String,
    body: Markup,
    refresh_ms: Option<u32>,
}

impl Page {
    pub(in crate::dashboard) fn new(section: &'static str, title: &str, body: Markup) -> Self {
        Self { section: Some(section), title: visible::line(title), body, refresh_ms: None }
    }

    pub(in crate::dashboard) fn part(body: Markup) -> Self {
        Self { section: None, title: String::new(), body, refresh_ms: None }
    }

    pub(in crate::dashboard) fn problem(title: &str, error: &Error) -> Self {
        let body = html! { (visible::line(&error.to_string())) " " a href="/" { "Go to the inbox" } };
        Self::new("", title, html! { h1.unseen { (title) } section.card { (empty(title, body)) } })
    }

    /// It keeps itself up to date. No page with a decision on it may, or that could change under the pointer.
    pub(in crate::dashboard) fn live(self, every_ms: u32) -> Self {
        Self { refresh_ms: Some(every_ms), ..self }
    }

    pub(in crate::dashboard) fn render(self, is_operator: bool) -> Markup {
        let Some(section) = self.section else { return self.body };
        let body = html! {
            a.skip href="#main" { "Skip to the content" }
            header.side {
                a.brand href="/" { (brand()) }
                nav aria-label="Sections" {
                    @for (name, path, outline) in SECTIONS {
                        a href=(path) aria-current=[(name == section).then_some("page")] {
                            svg.icon viewBox="0 0 24 24" aria-hidden="true" { path d=(outline) {} }
                            (name)
                        }
                    }
                }
                .account {
                    span.muted.version { "v" (VERSION) }
                    button.quiet #theme type="button" { "Theme" }
                    @if is_operator {
                        form method="post" action="/logout" { button.quiet { "Log out" } p.answer role="alert" {} }
                    }
                }
            }
            .content {
                p.notice.bad #offline role="status" hidden {
                    "This page is out of date: the server is down, or the login has ended."
                }
                @if !is_operator {
                    p.notice {
                        "You can look, but not act. " a href="/login" { "Log in" } " to approve, run or confirm."
                    }
                }
                main #main tabindex="-1" data-refresh=[self.refresh_ms] { (self.body) }
            }
        };
        document(&self.title, "app", body)
    }
}

pub(in crate::dashboard) fn brand() -> Markup {
    html! { img src="/assets/icon.svg" alt="" width="26" height="26"; "Skillfile" }
}

pub(in crate::dashboard) fn document(title: &str, class: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Skillfile" }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/style.css";
                script src="/assets/app.js" {}
            }
            body class=(class) { (body) }
        }
    }
}
