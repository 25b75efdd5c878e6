//! The client behind `http()`. It follows redirects itself, so that each hop is judged like the first.

mod reach;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
pub use reach::is_public;
use reach::{Lookup, NotPublic, Resolver};
pub use reqwest::Url;
use reqwest::header::{ACCEPT, ACCEPT_LANGUAGE, CONTENT_TYPE, HeaderMap, HeaderName, LOCATION, USER_AGENT};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, StatusCode};
use skillfile_config::HostRule;

use crate::error::ConnectorError;
use crate::web;

const REDIRECTS: usize = 10;
/// With these a request could reach another site than its URL says, or be framed in two ways.
const OURS_TO_SET: [&str; 6] =
    ["host", "content-length", "transfer-encoding", "connection", "upgrade", "accept-encoding"];
/// Any other header may be a credential.
const FOR_ANY_HOST: [HeaderName; 4] = [ACCEPT, ACCEPT_LANGUAGE, CONTENT_TYPE, USER_AGENT];

pub struct Fetcher {
    allowlist: Vec<HostRule>,
    lookup: Lookup,
    /// By whether the host is allowed only by a wildcard, whether it is this machine, and whether it takes TLS.
    clients: Mutex<HashMap<[bool; 3], Client>>,
}

/// A request whose first host is allowed.
pub struct Fetch {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<String>,
    is_answered: bool,
}

#[derive(Debug)]
pub struct Fetched {
    pub status: u16,
    /// In lower case, with the values of a repeated one joined.
    pub headers: Vec<(String, String)>,
    /// `None` if it is not text.
    pub body: Option<String>,
    pub retry_after: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("{0}")]
    NotAllowed(String),
    #[error("{0}")]
    Malformed(String),
    #[error("the response is too large")]
    TooLarge,
    #[error(transparent)]
    Failed(#[from] ConnectorError),
}

impl Fetch {
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Whether a server has dealt with the request, though what came after that decided the result: a further request, or
    /// a body that could not be read.
    pub fn is_answered(&self) -> bool {
        self.is_answered
    }
}

impl Fetcher {
    pub fn new(allowlist: Vec<HostRule>) -> Self {
        Self { allowlist, lookup: reach::system(), clients: Mutex::default() }
    }

    /// All that can be checked without the network.
    pub fn prepare(
        &self,
        method: &str,
        url: &str,
        headers: &[(String, String)],
        body: Option<String>,
    ) -> Result<Fetch, FetchError> {
        let malformed = |error: ConnectorError| FetchError::Malformed(error.message);
        let url = web::parse_url("url=", url).map_err(malformed)?;
        self.judge(&url)?;
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            let parsed = HeaderName::try_from(name).ok().filter(|name| !OURS_TO_SET.contains(&name.as_str()));
            let parsed =
                parsed.ok_or_else(|| FetchError::Malformed(format!("a skill cannot set the header `{name}`")))?;
            let too_many = |_| FetchError::Malformed("there are too many headers".to_owned());
            map.try_insert(parsed, web::secret_header(name, value).map_err(malformed)?).map_err(too_many)?;
        }
        let method = method.parse().map_err(|_| FetchError::Malformed(format!("`{method}` is not a method")))?;
        Ok(Fetch { method, url, headers: map, body, is_answered: false })
    }

    /// Gives whether only a wildcard allows it.
    fn judge(&self, url: &Url) -> Result<bool, FetchError> {
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let wildcards = self.allowlist.iter().filter(|rule| rule.covers(host, port)).map(|rule| rule.is_wildcard);
        let is_private = || host.trim_matches(['[', ']']).parse().is_ok_and(|address| !reach::is_public(address));
        match wildcards.min() {
            None => {
                let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
                Err(FetchError::NotAllowed(format!("the host `{host}{port}` is not on the HTTP allowlist")))
            }
            Some(true) if is_private() => Err(FetchError::NotAllowed(NotPublic(host.to_owned()).to_string())),
            Some(is_wildcard) => Ok(is_wildcard),
        }
    }

    /// It sets no time limit: drop the future to end the request. Nothing that `has_secret` goes on to another origin.
    pub async fn send(
        &self,
        fetch: &mut Fetch,
        max_body: usize,
        has_secret: impl Fn(&str) -> bool,
    ) -> Result<Fetched, FetchError> {
        for hop in 0..=REDIRECTS {
            let mut request = self
                .client(&fetch.url)?
                .request(fetch.method.clone(), fetch.url.clone())
                .headers(fetch.headers.clone());
            if let Some(body) = &fetch.body {
                request = request.body(body.clone());
            }
            let response = request.send().await.map_err(|error| failure(error, hop))?;
            let status = response.status();
            let location =
                response.headers().get(LOCATION).filter(|_| matches!(status.as_u16(), 301..=303 | 307 | 308));
            let Some(location) = location.map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()) else {
                return read(response, max_body).await.inspect_err(|_| fetch.is_answered = true);
            };
            // Only these two say that the request has not been acted on.
            fetch.is_answered |= !matches!(status.as_u16(), 307 | 308);
            let next = fetch.url.join(&location).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            let next =
                next.ok_or_else(|| ConnectorError::unknown("the server redirects to something that is no HTTP URL"))?;
            // As browsers do.
            if (status == StatusCode::SEE_OTHER && fetch.method != Method::HEAD)
                || (status.as_u16() < 303 && fetch.method == Method::POST)
            {
                (fetch.method, fetch.body) = (Method::GET, None);
                fetch.headers.remove(CONTENT_TYPE);
            }
            if next.origin() != fetch.url.origin() {
                if [Some(location.as_str()), Some(next.as_str()), fetch.body.as_deref()]
                    .into_iter()
                    .flatten()
                    .any(&has_secret)
                {
                    return Err(FetchError::NotAllowed("a redirect would take a secret to another host".to_owned()));
                }
                let harmless = |name: HeaderName| Some((name.clone(), fetch.headers.get(name)?.clone()));
                let harmless = FOR_ANY_HOST.into_iter().filter_map(harmless);
                fetch.headers =
                    harmless.filter(|(_, value)| !has_secret(&String::from_utf8_lossy(value.as_bytes()))).collect();
            }
            self.judge(&next).map_err(|error| FetchError::NotAllowed(format!("after a redirect, {error}")))?;
            fetch.url = next;
        }
        Err(ConnectorError::unknown(format!("there were over {REDIRECTS} redirects")).into())
    }

    fn client(&self, url: &Url) -> Result<Client, FetchError> {
        let kind @ [is_public_only, ..] = [self.judge(url)?, web::is_loopback(url), url.scheme() == "https"];
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&kind) {
            return Ok(client.clone());
        }
        let resolver = Arc::new(Resolver { lookup: self.lookup.clone(), is_public_only });
        let builder = web::builder_for(url).redirect(Policy::none()).dns_resolver(resolver);
        // Behind a proxy we would not know the address.
        let client = web::build(if is_public_only { builder.no_proxy() } else { builder })?;
        Ok(clients.entry(kind).or_insert(client).clone())
    }
}

/// After a redirect, the first request has been answered, whatever becomes of this one.
fn failure(error: reqwest::Error, hop: usize) -> FetchError {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    match causes.find_map(|cause| cause.downcast_ref::<NotPublic>()) {
        Some(refusal) => FetchError::NotAllowed(refusal.to_string()),
        None if hop > 0 => ConnectorError::unknown(web::network_error(error).message).into(),
        None => web::network_error(error).into(),
    }
}

async fn read(response: reqwest::Response, max_body: usize) -> Result<Fetched, FetchError> {
    let (status, map) = (response.status().as_u16(), response.headers().clone());
    let joined =
        |name| map.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes())).collect::<Vec<_>>().join(", ");
    let (headers, retry_after) =
        (map.keys().map(|name| (name.to_string(), joined(name))).collect(), web::retry_after(&map));

    let bytes = web::read_up_to(response, max_body).await?.ok_or(FetchError::TooLarge)?;
    let kind = map.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default().to_ascii_lowercase();
    if !(kind.starts_with("text/") || kind.contains("charset=") || str::from_utf8(&bytes).is_ok()) {
        return Ok(Fetched { status, headers, body: None, retry_after });
    }
    // The client decodes the body by the charset in its headers.
    let mut whole = http::Response::new(bytes);
    *whole.headers_mut() = map;
    let body = reqwest::Response::from(whole).text().await.map_err(web::network_error)?;
    Ok(Fetched { status, headers, body: Some(body), retry_after })
}
