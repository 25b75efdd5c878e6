//! HTTP plumbing shared by all clients.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Response, StatusCode, Url};
use serde_json::Value;

use crate::error::{ConnectorError, Result};

pub(crate) const MAX_MESSAGE_BYTES: usize = 64 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Node and uvicorn drop an idle connection after 5 s. A request that races with that has an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_REDIRECTS: usize = 5;

pub fn parse_url(setting: &str, text: &str) -> Result<Url> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| ConnectorError::unsent(format!("`{setting}` is not a URL that starts with http:// or https://")))
}

/// A client that talks to the origin of `url` and to no other.
pub fn client_for(url: &Url) -> Result<Client> {
    let origin = url.origin();
    let redirects = Policy::custom(move |attempt| {
        let keeps_body = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        if keeps_body && attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    build(builder_for(url).redirect(redirects))
}

pub fn builder_for(url: &Url) -> ClientBuilder {
    let builder = Client::builder()
        .user_agent(concat!("skillfile/", env!("CARGO_PKG_VERSION")))
        .referer(false)
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    match (is_loopback(url), url.scheme()) {
        // Reading the system's roots takes milliseconds, and nothing here can use them.
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy(),
        (false, _) => builder,
    }
}

pub fn build(builder: ClientBuilder) -> Result<Client> {
    builder.build().map_err(|error| ConnectorError::unsent(format!("cannot set up HTTP: {}", root_cause(&error))))
}

/// In seconds, or as a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(|| {
        let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(Duration::from_millis((time.as_millisecond() - jiff::Timestamp::now().as_millisecond()).try_into().ok()?))
    })
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    }
}

pub fn secret_header(name: &str, value: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(value.trim())
        .map_err(|_| ConnectorError::unsent(format!("the value for header `{name}` holds a control character")))?;
    value.set_sensitive(true);
    Ok(value)
}

pub async fn read_body(response: Response) -> Result<Vec<u8>> {
    read_up_to(response, MAX_MESSAGE_BYTES).await?.ok_or_else(oversized_message)
}

/// `None` if there is more.
pub async fn read_up_to(mut response: Response, limit: usize) -> Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(network_error)? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

pub(crate) fn oversized_message() -> ConnectorError {
    ConnectorError::unknown(format!("the server sent a message over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20))
}

/// Names the origin alone: the rest of a URL may hold a token.
pub fn network_error(error: reqwest::Error) -> ConnectorError {
    let origin = error.url().map_or_else(|| "the server".to_owned(), |url| url.origin().ascii_serialization());
    let error = error.without_url();
    if error.is_connect() || error.is_builder() {
        ConnectorError::unsent(format!("cannot reach {origin}: {}", root_cause(&error)))
    } else {
        ConnectorError::unknown(format!("the connection to {origin} broke: {}", root_cause(&error)))
    }
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}

pub(crate) fn status_error(status: StatusCode, body: &str) -> ConnectorError {
    let json = serde_json::from_str(body).unwrap_or_default();
    let message = match error_message(&json).unwrap_or(body.trim()) {
        _ if status.is_redirection() => {
            format!("HTTP {status}: only a 307 or 308 within the same origin is followed; configure the final URL")
        }
        "" => format!("HTTP {status}"),
        said => format!("HTTP {status}: {said}"),
    };
    // A gateway answers 5xx whether or not the server behind it acted.
    if status.is_server_error() { ConnectorError::unknown(message) } else { ConnectorError::refused(message) }
}

/// The text of an error body, in the shapes that JSON-RPC and the model providers use.
pub(crate) fn error_message(body: &Value) -> Option<&str> {
    ["/error/message", "/0/error/message", "/error"].iter().find_map(|path| body.pointer(path)?.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_is_recognised_in_every_spelling() {
        let check = |host: &str| is_loopback(&Url::parse(&format!("http://{host}:1/")).unwrap());
        for host in ["LocalHost", "localhost.", "a.localhost", "127.8.0.1", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0"] {
            assert!(check(host), "{host}");
        }
        for host in ["localhost.example", "notlocalhost", "192.0.2.1"] {
            assert!(!check(host), "{host}");
        }
    }
}
