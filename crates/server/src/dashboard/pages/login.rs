//! All that somebody sees who has not logged in.

use maud::{Markup, html};

use crate::dashboard::view::{brand, document};

pub(in crate::dashboard) fn page(takes_passcode: bool) -> Markup {
    let body = html! {
        main {
            p.brand { (brand()) }
            section.card { .body.stack {
                h1 { "Log in" }
                p.muted {
                    "Open the link that " code { "skillfile dashboard" } " printed when it started. It works once."
                }
                noscript { p.notice.bad { "Logging in needs JavaScript." } }
                form #redeem method="post" action="/login" { input type="hidden" name="code"; p.answer role="alert" {} }
                @if takes_passcode {
                    form method="post" action="/unlock" {
                        fieldset {
                            label.field {
                                "Approval passcode" input type="password" name="passcode" required
                                autocomplete="current-password";
                            }
                            button.primary { "Unlock for 15 minutes" }
                        }
                        p.answer role="alert" {}
                    }
                }
                form method="post" action="/login/link" {
                    fieldset { button { "Ask the server for a new link" } }
                    p.answer role="alert" {}
                }
            } }
        }
    };
    document("Log in", "door", body)
}
