//! `http()`: where its secrets may go, and its response as a value.

use secrecy::ExposeSecret;
use skillfile_connectors::fetch::{Fetch, FetchError, Fetched, Url};
use skillfile_lang::effect::{Argument, Piece, secret_marker};
use skillfile_lang::filter::url_encode;
use skillfile_lang::http::{Request, is_mutation};
use skillfile_lang::{Class, Failure, Value, limits};

use super::arguments;
use super::secrets::Resolver;
use crate::Runtime;

/// A shorter one, such as `api/v1`, holds no token, and hiding it would garble results.
const SHORTEST_SECRET_PATH: usize = 12;

impl Runtime {
    pub(super) fn prepare_http(&self, request: &Request, secrets: Resolver<'_>) -> Result<Fetch, Failure> {
        // No secret but one at its start may shape the host, so the host is judged before any other is filled in.
        let unbound = Resolver { bindings: &[], ..secrets };
        let start = url_with(request, &unbound, |_| Ok("x".to_owned()))?;
        let destination = self.connectors().fetcher.prepare(request.method, &start, &[], None).map_err(failure)?;
        let secrets = Resolver { destination: Some(destination.url()), ..secrets };
        let url = url_with(request, &secrets, |name| secrets.value(name).map(|it| url_encode(it).into()))?;
        if Url::parse(&url).ok().map(|url| url.origin()) != Some(destination.url().origin()) {
            return Err(Failure::new(Class::InvalidInput, "a secret cannot be part of a URL's host"));
        }

        let value = |argument: &Argument| arguments::exact(argument, &secrets);
        let headers = request.headers.iter().map(|(name, it)| Ok((name.to_string(), value(it)?.to_text().into())));
        let mut headers: Vec<(String, String)> = headers.collect::<Result<_, Failure>>()?;
        let (body, kind) = match (&request.json, &request.body) {
            (Some(json), _) => (Some(value(json)?.to_json()), "application/json"),
            (None, body) => (body.as_ref().map(|it| secrets.open(it)).transpose()?, "text/plain; charset=utf-8"),
        };
        if body.is_some() && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
            headers.push(("content-type".to_owned(), kind.to_owned()));
        }
        self.connectors().fetcher.prepare(request.method, &url, &headers, body).map_err(failure)
    }

    pub(super) async fn send_http(&self, request: &Request, mut fetch: Fetch) -> Result<Value, Failure> {
        let hidden = self.secret_path(request);
        let hide = |text: String| match &hidden {
            Some((path, marker)) => text.replace(path, marker),
            None => text,
        };
        let has_secret = |text: &str| self.gate().scrub(text) != text || hide(text.to_owned()) != text;
        let sent = self.connectors().fetcher.send(&mut fetch, limits::HTTP_BODY_BYTES, has_secret).await;
        let is_unknown = matches!(&sent, Err(FetchError::Failed(cause)) if cause.outcome_unknown());
        let judged = sent.map_err(failure).and_then(|Fetched { status, headers, body, retry_after }| {
            let headers = Value::object(headers.into_iter().map(|(name, value)| (name, hide(value).into())));
            let texts = [("headers", headers)].into_iter().chain(body.map(|body| ("body", hide(body).into())));
            let texts = texts.map(|(name, value)| (name, self.gate().scrub_value(value)));
            request.judge(Value::object([("status", i64::from(status).into())].into_iter().chain(texts)), retry_after)
        });
        let may_have_acted = is_mutation(request.method) && (is_unknown || fetch.is_answered());
        judged.map_err(|it| Failure { uncertain: it.uncertain || may_have_acted, message: hide(it.message), ..it })
    }

    /// Of a secret that is the URL's start, as a webhook's is: what follows the host, which servers echo without the
    /// rest, and the marker to show in its place.
    fn secret_path(&self, request: &Request) -> Option<(String, String)> {
        let Some(Piece::Secret(name)) = request.url.0.first() else { return None };
        let url = Url::parse(self.settings().secrets.get(name.as_str())?.expose_secret()).ok()?;
        let path = url.query().map_or(url.path().to_owned(), |query| format!("{}?{query}", url.path()));
        let path = path.trim_matches('/');
        (path.len() >= SHORTEST_SECRET_PATH).then(|| (path.to_owned(), secret_marker(name)))
    }

    /// Why a request to this URL, which is given as written, is sure to be refused.
    pub fn url_refusal(&self, url: &str) -> Option<String> {
        let (scheme, rest) = url.split_once("://")?;
        let authority =
            rest.split(['/', '?', '#']).next().filter(|it| !it.contains(['$', '{']) && !scheme.contains(['$', '{']))?;
        self.connectors()
            .fetcher
            .prepare("GET", &format!("{scheme}://{authority}"), &[], None)
            .err()
            .map(|it| it.to_string())
    }
}

/// `later` gives the text for a secret that is not the URL's start.
fn url_with(
    request: &Request,
    secrets: &Resolver<'_>,
    later: impl Fn(&str) -> Result<String, Failure>,
) -> Result<String, Failure> {
    let pieces = request.url.0.iter().enumerate().map(|(index, piece)| match piece {
        Piece::Text(text) => Ok(text.to_string()),
        Piece::Secret(name) if index == 0 => secrets.value(name).map(str::to_owned),
        Piece::Secret(name) => later(name),
    });
    pieces.collect()
}

/// The host and the port that a request goes to.
pub(super) fn place(url: &Url) -> (&str, u16) {
    (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

fn failure(error: FetchError) -> Failure {
    match error {
        FetchError::NotAllowed(cause) => Failure::new(Class::HostNotAllowed, cause)
            .remedy("The operator lists hosts in SKILLSCRIPT_HTTP_ALLOWLIST, and must name a private one in full."),
        FetchError::Malformed(cause) => Failure::new(Class::InvalidInput, cause),
        FetchError::TooLarge => Failure::too_large("the response", limits::HTTP_BODY_BYTES),
        FetchError::Failed(cause) => Failure::op(cause),
    }
}
