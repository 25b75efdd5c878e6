//! Who may call at all. A browser sends a request wherever a page says, and a hostile name can be made to resolve to
//! this machine, so listening on loopback does not keep web pages out by itself.

use std::net::IpAddr;

use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, Request, Uri};
use secrecy::{ExposeSecret, SecretString};
use skillfile_config::Settings;
use skillfile_lang::suggest::excerpt;
use subtle::ConstantTimeEq;

use super::{Refusal, hooks};
use crate::a2a::CARD_PATHS;

/// `is_page` is for what the dashboard answers, which asks for a login or the token itself.
pub(super) fn check<B>(settings: &Settings, request: &Request<B>, is_page: bool) -> Result<(), Refusal> {
    let path = request.uri().path();
    // A signature is proof from anywhere, and a probe learns nothing.
    if path.starts_with(hooks::PREFIX) || path == "/healthz" {
        return Ok(());
    }
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header(HOST);
    // An address cannot be rebound, so any is fine.
    if let Some(host) = host.filter(|host| !is_ours(settings, host, |_| true)) {
        return Err(Refusal::new(403, format!("the host `{}` is not in SKILLSCRIPT_ALLOWED_HOSTS", excerpt(host))));
    }
    if let Some(origin) = header(ORIGIN) {
        let page = origin.split_once("://").map_or("", |(_, authority)| authority);
        if Some(page) != host && !is_ours(settings, page, |address| address.is_loopback()) {
            return Err(Refusal::new(403, format!("pages from `{}` may not call this server", excerpt(origin))));
        }
        // For this type a browser asks first on behalf of any other origin, and we never say yes.
        if request.method() != Method::GET && !header(CONTENT_TYPE).is_some_and(|it| it.starts_with("application/json"))
        {
            return Err(Refusal::new(403, "a page must send `Content-Type: application/json`"));
        }
    }
    // The card is how a client learns that it needs a token.
    if CARD_PATHS.contains(&path) && !settings.a2a_skills.is_empty() {
        return Ok(());
    }
    let own_token = settings.event_token.as_ref().filter(|_| path == "/event");
    match own_token.or(settings.auth_token.as_ref()) {
        Some(token) if !is_page && !presents(request.headers(), request.uri(), token) => Err(Refusal::new(
            401,
            format!(
                "send the {} token as `Authorization: Bearer …`",
                if own_token.is_some() { "event" } else { "server's" }
            ),
        )),
        _ => Ok(()),
    }
}

fn is_ours(settings: &Settings, authority: &str, accept_address: fn(IpAddr) -> bool) -> bool {
    let Ok(authority) = authority.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']).trim_end_matches('.');
    let is_named = |known: &str| known.eq_ignore_ascii_case(name);
    name.parse().is_ok_and(accept_address)
        || is_named("localhost")
        || is_named(&settings.host)
        || settings.allowed_hosts.iter().any(|allowed| is_named(allowed))
}

/// As a bearer token, as `?token=`, or as the cookie `skillscript_dash`.
pub(crate) fn presents(headers: &HeaderMap, uri: &Uri, token: &SecretString) -> bool {
    let token = token.expose_secret().as_bytes();
    let values = |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    let bearer = values(AUTHORIZATION)
        .filter_map(|it| it.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let in_query = uri.query().into_iter().flat_map(|it| it.split('&')).filter_map(|it| it.strip_prefix("token="));
    let in_cookie =
        values(COOKIE).flat_map(|it| it.split(';')).filter_map(|it| it.trim().strip_prefix("skillscript_dash="));
    let encoded =
        in_query.chain(in_cookie).map(|value| percent_encoding::percent_decode_str(value).collect::<Vec<u8>>());
    bearer.map(|(_, value)| value.trim().into()).chain(encoded).any(|presented| presented.ct_eq(token).into())
}
