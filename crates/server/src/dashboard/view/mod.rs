//! The parts that pages are made of. `maud` escapes every value, and nothing here asks it not to.

pub(super) mod chart;
pub(super) mod graph;
mod layout;
mod parts;
pub(super) mod source;
mod words;

pub(super) use layout::{Page, brand, document};
use maud::{Markup, html};
pub(super) use parts::*;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use skillfile_runtime::Runtime;
pub(super) use words::*;

use super::Fields;

/// The identity of the runs that are started here.
pub(super) const CALLER: &str = "dashboard";

/// Rows to a page. A query asks for one more, to learn whether there is a next page.
pub(super) const ROWS: usize = 50;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(super) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(super) fn path(section: &str, name: &str) -> String {
    format!("/{section}/{}", encoded(name))
}

/// One request for a page, by somebody who may see it.
pub(super) struct Visit {
    pub(super) runtime: Runtime,
    pub(super) query: Fields,
    pub(super) is_operator: bool,
}

impl Visit {
    fn page(&self) -> usize {
        self.query.get("page").and_then(|page| page.parse::<u32>().ok()).unwrap_or(1).max(1) as usize
    }

    /// The rows on the pages before this one.
    pub(super) fn skip(&self) -> usize {
        (self.page() - 1).saturating_mul(ROWS)
    }

    /// This page with one field of its query changed. Another filter starts at the first page again.
    pub(super) fn with(&self, field: &str, value: &str) -> String {
        let is_kept = |name: &str| ![field, "page", "token", "done"].contains(&name);
        let kept = self.query.under("").filter(|(name, _)| is_kept(name));
        let pairs = kept.chain([(field, value)]).filter(|(_, value)| !value.is_empty());
        format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
    }

    /// `found` is how many rows there are from this page on.
    pub(super) fn pager(&self, found: usize) -> Markup {
        let page = self.page();
        html! {
            @if page > 1 || found > ROWS {
                nav.pager aria-label="Pages" {
                    span.muted { "Page " (page) }
                    @if page > 1 { a.button href=(self.with("page", &(page - 1).to_string())) { "Previous" } }
                    @if found > ROWS { a.button href=(self.with("page", &(page + 1).to_string())) { "Next" } }
                }
            }
        }
    }

    /// Links that set one field of the query, as pairs of value and label. The first is the default.
    pub(super) fn tabs(&self, field: &str, choices: &[(&str, &str)]) -> Markup {
        let chosen = self.query.get(field).unwrap_or_default();
        html! {
            nav.tabs aria-label=(field) {
                @for (value, label) in choices {
                    a href=(self.with(field, value)) aria-current=[(*value == chosen).then_some("true")] { (label) }
                }
            }
        }
    }

    /// A form for one of the operator's actions, with the `fixed` fields that say what the page showed.
    pub(super) fn form(&self, action: &str, fixed: &[(&str, &str)], controls: Markup) -> Markup {
        html! {
            form method="post" action={ "/do/" (action) } {
                fieldset disabled[!self.is_operator] {
                    @for (name, value) in fixed { input type="hidden" name=(name) value=(value); }
                    (controls)
                }
                p.answer role="alert" {}
            }
        }
    }

    /// What the action that led here has done.
    pub(super) fn done(&self) -> Markup {
        let message = match self.query.get("done") {
            Some("approved") => "Approved.",
            Some("rejected") => "Rejected. The agent sees your comment when it next checks the skill.",
            Some("revoked") => "Revoked. It does not run until it is approved again.",
            _ => return html! {},
        };
        html! { p.notice.good role="status" { (message) } }
    }
}
