//! Who is the operator: one-time links, the passcode, and the sessions that they give.
//!
//! A browser sends a cookie to every port of a host, so any server on this machine that the operator visits learns
//! it. The CSRF token is therefore given once, at login, and no page holds it: the cookie alone can only look.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::http::HeaderValue;
use axum::http::header::{COOKIE, HOST, ORIGIN, SET_COOKIE};
use axum::http::request::Parts;
use axum::response::Response;
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use skillfile_runtime::sha256;
use subtle::ConstantTimeEq;

use crate::http::{Refusal, json_reply};

/// Short, since the first one may stand in a log.
const LINK_LIFE: Duration = Duration::from_secs(10 * 60);
const LINK_SESSION: Duration = Duration::from_secs(12 * 3600);
/// As in Skillscript.
const PASSCODE_SESSION: Duration = Duration::from_secs(15 * 60);
/// Wrong passcodes in one `GUESS_WINDOW`, from all callers together.
const GUESSES: usize = 5;
const GUESS_WINDOW: Duration = Duration::from_secs(15 * 60);
/// Anybody may ask for the link to be printed, but not flood the output with it.
const ANNOUNCE_EVERY: Duration = Duration::from_secs(10);

/// Shows the operator, and nobody else, a link's path.
pub type Announce = Arc<dyn Fn(&str) + Send + Sync>;

pub(super) struct Login {
    /// With the port in it, or two dashboards on one host would log each other out.
    cookie: String,
    announce: OnceLock<Announce>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The code that is yet to be used, and when it was made.
    link: Option<(String, Instant)>,
    announced: Option<Instant>,
    /// By the hash of the cookie, so that the time of a look-up tells nothing.
    sessions: HashMap<String, Session>,
    wrong_guesses: Vec<Instant>,
}

#[derive(Clone)]
pub(super) struct Session {
    csrf: String,
    ends: Instant,
    /// For the audit log.
    by: &'static str,
}

impl State {
    fn link(&mut self) -> Result<String, Refusal> {
        let (code, _) = match self.link.take().filter(|(_, made)| made.elapsed() < LINK_LIFE) {
            Some(link) => self.link.insert(link),
            None => self.link.insert((random()?, Instant::now())),
        };
        // A fragment reaches no log, and a preview of the link does not use it up.
        Ok(format!("/login#{code}"))
    }
}

impl Login {
    pub(super) fn new(port: u16) -> Self {
        Self { cookie: format!("skillfile_session_{port}"), announce: OnceLock::new(), state: Mutex::default() }
    }

    pub(super) fn first_link(&self, announce: Announce) -> Option<String> {
        self.announce.get_or_init(|| announce);
        self.state.lock().link().ok()
    }

    pub(super) fn announce(&self) -> Result<(), Refusal> {
        let mut state = self.state.lock();
        if state.announced.is_some_and(|at| at.elapsed() < ANNOUNCE_EVERY) {
            return Err(Refusal::new(429, "a link has just been printed"));
        }
        state.announced = Some(Instant::now());
        let (link, announce) = (state.link()?, self.announce.get().cloned());
        // The output may be a pipe that nobody reads.
        std::thread::spawn(move || announce.map(|announce| announce(&link)));
        Ok(())
    }

    pub(super) fn redeem(&self, head: &Parts, code: &str) -> Result<Response, Refusal> {
        let link = self.state.lock().link.take_if(|(ours, made)| is_same(ours, code) && made.elapsed() < LINK_LIFE);
        link.ok_or_else(|| Refusal::new(401, "this link has been used, or has expired"))?;
        self.start(head, LINK_SESSION, "dashboard")
    }

    pub(super) fn unlock(&self, head: &Parts, passcode: &SecretString, guess: &str) -> Result<Response, Refusal> {
        let mut state = self.state.lock();
        state.wrong_guesses.retain(|at| at.elapsed() < GUESS_WINDOW);
        if state.wrong_guesses.len() >= GUESSES {
            return Err(Refusal::new(429, "too many wrong passcodes; wait 15 minutes, or use a link"));
        } else if !is_same(passcode.expose_secret(), guess) {
            state.wrong_guesses.push(Instant::now());
            tracing::warn!("a wrong passcode was given to the dashboard");
            return Err(Refusal::new(401, "that is not the passcode"));
        }
        drop(state);
        self.start(head, PASSCODE_SESSION, "dashboard, by passcode")
    }

    fn start(&self, head: &Parts, life: Duration, by: &'static str) -> Result<Response, Refusal> {
        let (id, csrf, now) = (random()?, random()?, Instant::now());
        let reply = self.with_cookie(json_reply(200, &json!({ "csrf": csrf, "go": "/" })), head, &id, life);
        let sessions = &mut self.state.lock().sessions;
        sessions.retain(|_, session| session.ends > now);
        sessions.insert(sha256(id), Session { csrf, ends: now + life, by });
        tracing::info!(by, "the operator has logged in");
        Ok(reply)
    }

    pub(super) fn log_out(&self, head: &Parts) -> Response {
        self.keys(head).for_each(|key| _ = self.state.lock().sessions.remove(&key));
        self.with_cookie(json_reply(200, &json!({ "csrf": "", "go": "/login" })), head, "", Duration::ZERO)
    }

    pub(super) fn session(&self, head: &Parts) -> Option<Session> {
        self.keys(head)
            .find_map(|key| self.state.lock().sessions.get(&key).filter(|it| it.ends > Instant::now()).cloned())
    }

    /// Who acts, if the request has both a session and that session's CSRF token.
    pub(super) fn operator(&self, head: &Parts) -> Result<&'static str, Refusal> {
        let session = self.session(head).ok_or_else(|| Refusal::new(401, "log in first"))?;
        match text(head, "x-csrf-token") {
            Some(token) if is_same(&session.csrf, token) => Ok(session.by),
            _ => Err(Refusal::new(403, "the CSRF token is missing or wrong; log in again")),
        }
    }

    fn keys<'a>(&'a self, head: &'a Parts) -> impl Iterator<Item = String> + 'a {
        let cookies = head.headers.get_all(COOKIE).into_iter().filter_map(|it| it.to_str().ok());
        let pairs = cookies.flat_map(|it| it.split(';')).filter_map(|it| it.trim().split_once('='));
        pairs.filter(|(name, _)| *name == self.cookie).map(|(_, id)| sha256(id))
    }

    fn with_cookie(&self, mut response: Response, head: &Parts, id: &str, life: Duration) -> Response {
        let secure =
            if text(head, ORIGIN.as_str()).is_some_and(|it| it.starts_with("https:")) { "; Secure" } else { "" };
        let (name, age) = (&self.cookie, life.as_secs());
        let cookie = format!("{name}={id}; Path=/; Max-Age={age}; HttpOnly; SameSite=Strict{secure}");
        response.headers_mut().extend(HeaderValue::try_from(cookie).ok().map(|cookie| (SET_COOKIE, cookie)));
        response
    }
}

/// Stricter than the listener's guard, which lets in any page on loopback and callers that name no origin.
pub(super) fn check_origin(head: &Parts) -> Result<(), Refusal> {
    let page = text(head, ORIGIN.as_str()).and_then(|origin| origin.split_once("://")).map(|(_, authority)| authority);
    match page.is_some() && page == text(head, HOST.as_str()) {
        true => Ok(()),
        false => Err(Refusal::new(403, "only the dashboard's own pages may do this: `Origin` must match `Host`")),
    }
}

/// Keeps a `?token=` for the pages that follow.
pub(super) fn token_cookie(token: &str) -> Option<HeaderValue> {
    let token = utf8_percent_encode(token, NON_ALPHANUMERIC);
    HeaderValue::try_from(format!("skillscript_dash={token}; Path=/; HttpOnly; SameSite=Strict")).ok()
}

fn text<'a>(head: &'a Parts, header: &str) -> Option<&'a str> {
    head.headers.get(header)?.to_str().ok()
}

/// Through hashes, so that not even the length shows.
fn is_same(ours: &str, given: &str) -> bool {
    sha256(ours).as_bytes().ct_eq(sha256(given).as_bytes()).into()
}

fn random() -> Result<String, Refusal> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| Refusal::new(503, format!("there is no randomness: {error}")))?;
    Ok(hex::encode(bytes))
}
