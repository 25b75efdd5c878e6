//! The operator's pages. Every request comes through [`Dashboard::answer`], which checks who is asking.

mod actions;
mod login;
mod pages;
mod view;

use std::collections::BTreeMap;

use axum::body::{Body, HttpBody};
use axum::http::header::{self, HeaderName};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, Request, StatusCode};
use axum::response::{Html, IntoResponse, Response};
pub use login::Announce;
use login::Login;
use percent_encoding::percent_decode_str;
use serde_json::json;
use skillfile_runtime::{Error, Runtime};
use tokio::sync::watch;
use view::{Page, Visit};

use crate::http::{Refusal, body, guard, json_reply};

/// The first segment of each of our paths.
const SECTIONS: &str =
    "review skills runs activity triggers connectors fleet refused audit assets login logout unlock do";

const ASSETS: [(&str, &str, &str); 3] = [
    ("style.css", "text/css; charset=utf-8", include_str!("assets/style.css")),
    ("app.js", "text/javascript; charset=utf-8", include_str!("assets/app.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const PROTECTION: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

const FORM_BYTES: u64 = 1 << 20;

/// A query, or the fields of a form.
#[derive(Default, serde::Deserialize)]
struct Fields(BTreeMap<String, String>);

impl Fields {
    /// An empty field counts as none.
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn required(&self, name: &str) -> Result<&str, Refusal> {
        self.get(name).ok_or_else(|| Refusal::new(400, format!("`{name}` is missing")))
    }

    /// Those whose names start with `prefix`, without it.
    fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_str())))
    }
}

pub(crate) struct Dashboard {
    runtime: Runtime,
    login: Login,
}

impl Dashboard {
    pub(crate) fn new(runtime: Runtime, port: u16) -> Self {
        Self { runtime, login: Login::new(port) }
    }

    /// The path of a link that logs in once. `announce` gets it whenever the login page asks for one.
    pub(crate) fn first_link(&self, announce: Announce) -> Option<String> {
        self.login.first_link(announce)
    }

    pub(crate) fn owns(path: &str) -> bool {
        path == "/" || path.split('/').nth(1).is_some_and(|first| SECTIONS.split(' ').any(|it| it == first))
    }

    /// What an action starts goes on until `interrupt`, whether or not the browser waits for it.
    pub(crate) async fn answer(&self, request: Request<Body>, interrupt: watch::Receiver<bool>) -> Response {
        let (head, body) = request.into_parts();
        let segments = head.uri.path().split('/').filter(|segment| !segment.is_empty());
        let path: Vec<_> = segments.map(|it| percent_decode_str(it).decode_utf8_lossy().into_owned()).collect();
        let path: Vec<_> = path.iter().map(String::as_str).collect();
        let mut response = match head.method {
            Method::GET | Method::HEAD => self.show(&head, &path).await,
            Method::POST => self.act(&head, &path, body, interrupt).await.into_response(),
            _ => Refusal::new(405, "the dashboard takes GET and POST").into_response(),
        };
        for (name, value) in PROTECTION {
            response.headers_mut().insert(HeaderName::from_static(name), HeaderValue::from_static(value));
        }
        response
    }

    async fn show(&self, head: &Parts, path: &[&str]) -> Response {
        if let Some((_, kind, text)) = ASSETS.iter().find(|(name, ..)| path == ["assets", name]) {
            return ([(header::CONTENT_TYPE, *kind)], *text).into_response();
        }
        let (is_operator, has_token) = (self.login.session(head).is_some(), self.has_token(head));
        let query =
            Fields(form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect());
        let token = query.get("token").filter(|_| has_token).map(login::token_cookie);
        let mut response = if path == ["login"] || !(is_operator || has_token) {
            let status = if path == ["login"] { StatusCode::OK } else { StatusCode::UNAUTHORIZED };
            (status, Html(pages::login(self.takes_passcode(head)).into_string())).into_response()
        } else {
            let visit = Visit { runtime: self.runtime.clone(), query, is_operator };
            let (status, page) = match pages::show(visit, path).await {
                Ok(page) => (StatusCode::OK, page),
                Err(error @ Error::NotFound(_)) => (StatusCode::NOT_FOUND, Page::problem("Not found", &error)),
                Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, Page::problem("This cannot be shown", &error)),
            };
            (status, Html(page.render(is_operator).into_string())).into_response()
        };
        response.headers_mut().extend(token.flatten().map(|cookie| (header::SET_COOKIE, cookie)));
        response
    }

    async fn act(
        &self,
        head: &Parts,
        path: &[&str],
        body: Body,
        interrupt: watch::Receiver<bool>,
    ) -> Result<Response, Refusal> {
        login::check_origin(head)?;
        match path {
            ["login"] => self.login.redeem(head, read_form(body).await?.required("code")?),
            ["login", "link"] => self
                .login
                .announce()
                .map(|()| said("The link is on the server's terminal, or else in the file login-link in its home.")),
            ["unlock"] => match self.runtime.settings().approval_passcode.as_ref() {
                None => Err(Refusal::new(404, "no passcode is set")),
                Some(_) if !self.takes_passcode(head) => {
                    Err(Refusal::new(401, "the passcode needs the server's token"))
                }
                Some(passcode) => self.login.unlock(head, passcode, read_form(body).await?.required("passcode")?),
            },
            ["logout"] => self.login.operator(head).map(|_| self.login.log_out(head)),
            ["do", action] => {
                let by = self.login.operator(head)?;
                let call = actions::Call { runtime: self.runtime.clone(), form: read_form(body).await?, by, interrupt };
                Ok(json_reply(200, &json!({ "go": call.perform(action).await? })))
            }
            _ => Err(Refusal::new(404, "there is no such action")),
        }
    }

    /// MCP clients have it too, so it only ever lets somebody look.
    fn has_token(&self, head: &Parts) -> bool {
        self.runtime.settings().auth_token.as_ref().is_some_and(|it| guard::presents(&head.headers, &head.uri, it))
    }

    fn takes_passcode(&self, head: &Parts) -> bool {
        let settings = self.runtime.settings();
        settings.approval_passcode.is_some() && (settings.auth_token.is_none() || self.has_token(head))
    }
}

fn said(message: &str) -> Response {
    json_reply(200, &json!({ "said": message }))
}

async fn read_form(body: Body) -> Result<Fields, Refusal> {
    if body.size_hint().upper().is_none_or(|bytes| bytes > FORM_BYTES) {
        return Err(Refusal::new(413, format!("a form needs a Content-Length of at most {} MiB", FORM_BYTES >> 20)));
    }
    serde_json::from_slice(&body::read(body).await?)
        .map_err(|_| Refusal::new(400, "a form is a JSON object whose values are text"))
}
