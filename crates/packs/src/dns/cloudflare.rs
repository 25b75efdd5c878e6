//! The DNS records of one zone in Cloudflare's API v4. Nothing here can delete one.

use std::collections::HashSet;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Client, Method, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use skillfile_connectors::web;

use super::record::{Record, RecordType};
use crate::{DnsConfig, PackError, Result};

const PER_PAGE: &str = "1000";
const MAX_PAGES: u64 = 1000;
const TIMEOUT: Duration = Duration::from_secs(30);
/// The pauses after a 429 that names none. Such a request was not acted on, so any may be sent again.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];
/// The rate limit can block for five minutes. Whether to wait that long is for the caller to say.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A bad token is answered with 400 and one of these, as well as with 401 and 403.
const BAD_TOKEN_CODES: [u64; 2] = [6003, 9106];

pub(super) struct Cloudflare {
    client: Client,
    records: Url,
    token: SecretString,
    authorization: HeaderValue,
}

impl Cloudflare {
    pub(super) fn new(base_url: &str, zone_id: &str, token: &SecretString) -> Result<Self> {
        let base = web::parse_url("baseUrl", base_url)?;
        Ok(Self {
            client: web::client_for(&base)?,
            records: below(&base, &["zones", identifier(DnsConfig::ZONE_ID, zone_id)?, "dns_records"]),
            token: token.clone(),
            authorization: web::secret_header("Authorization", &format!("Bearer {}", token.expose_secret()))?,
        })
    }

    /// From every page. `name` is a whole name.
    pub(super) async fn list(&self, kind: Option<RecordType>, name: Option<&str>) -> Result<Vec<Record>> {
        let filters = [("type", kind.map(RecordType::name)), ("name.exact", name)];
        let filters: Vec<_> = filters.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        let (mut records, mut seen) = (Vec::<Record>::new(), HashSet::new());
        for number in 1..=MAX_PAGES {
            let (page, pages) = self.page(number, &filters).await?;
            let before = records.len();
            // A record that is added meanwhile pushes another on to the next page.
            records.extend(page.into_iter().filter(|record| seen.insert(record.id.clone())));
            if pages.map_or(records.len() == before, |pages| number >= pages) {
                // A filter that the service does not know is ignored, and the wrong record must never be found.
                records.retain(|it| {
                    kind.is_none_or(|kind| it.kind == kind.name())
                        && name.is_none_or(|name| it.name.eq_ignore_ascii_case(name))
                });
                return Ok(records);
            }
        }
        Err(PackError::refused(format!("the zone has over {MAX_PAGES} pages of records")))
    }

    /// Its records, and how many pages there are if the answer says so.
    pub(super) async fn page(&self, number: u64, filters: &[(&str, &str)]) -> Result<(Vec<Record>, Option<u64>)> {
        let mut url = self.records.clone();
        let paging = [("page", &*number.to_string()), ("per_page", PER_PAGE)];
        url.query_pairs_mut().extend_pairs(filters).extend_pairs(paging);
        let (records, info) = self.send(Method::GET, url, None).await?;
        Ok((records, info["total_pages"].as_u64()))
    }

    pub(super) async fn get(&self, id: &str) -> Result<Record> {
        Ok(self.send(Method::GET, self.record_url(id)?, None).await?.0)
    }

    pub(super) async fn create(&self, fields: &Json) -> Result<Record> {
        Ok(self.send(Method::POST, self.records.clone(), Some(fields)).await?.0)
    }

    pub(super) async fn update(&self, id: &str, fields: &Json) -> Result<Record> {
        Ok(self.send(Method::PATCH, self.record_url(id)?, Some(fields)).await?.0)
    }

    fn record_url(&self, id: &str) -> Result<Url> {
        Ok(below(&self.records, &[identifier("record_id", id.trim())?]))
    }

    /// Gives `result` and `result_info`. Only a request with a body can have an unknown outcome.
    async fn send<T: DeserializeOwned>(&self, method: Method, url: Url, body: Option<&Json>) -> Result<(T, Json)> {
        let read = self.exchange(method, url, body).await.and_then(|mut envelope| {
            let result = serde_json::from_value(envelope["result"].take())
                .map_err(|error| PackError::unknown(format!("Cloudflare's answer is malformed: {error}")))?;
            Ok((result, envelope["result_info"].take()))
        });
        read.map_err(|error| {
            let message = error.to_string().replace(self.token.expose_secret(), "[redacted]");
            let mut published = match error.outcome_unknown() && body.is_some() {
                true => PackError::unknown(format!("{message}; the change may or may not have been made")),
                false => PackError::refused(message),
            };
            published.retry_after = error.retry_after;
            published
        })
    }

    /// The envelope of a successful answer, which is a JSON object.
    async fn exchange(&self, method: Method, url: Url, body: Option<&Json>) -> Result<Json> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let mut request = self.client.request(method.clone(), url.clone()).timeout(TIMEOUT);
            if let Some(body) = body {
                request = request.json(body);
            }
            let response = request.header(AUTHORIZATION, &self.authorization).send().await;
            let response = response.map_err(web::network_error)?;
            let (status, retry_after) = (response.status(), web::retry_after(response.headers()));
            let pause = pauses.next().map(|usual| retry_after.unwrap_or(usual));
            if let Some(pause) = pause.filter(|it| status == StatusCode::TOO_MANY_REQUESTS && *it <= LONGEST_PAUSE) {
                tokio::time::sleep(pause).await;
                continue;
            }
            let envelope: Json = serde_json::from_slice(&web::read_body(response).await?).unwrap_or_default();
            if status.is_success() && envelope["success"] == true {
                return Ok(envelope);
            }
            let mut error = failure(status, &envelope, retry_after);
            error.retry_after = retry_after;
            return Err(error);
        }
    }
}

fn failure(status: StatusCode, envelope: &Json, retry_after: Option<Duration>) -> PackError {
    let items = |list: &'_ Json| list.as_array().cloned().unwrap_or_default();
    let errors = items(&envelope["errors"]).into_iter();
    let errors: Vec<_> = errors.flat_map(|it| [vec![it.clone()], items(&it["error_chain"])].concat()).collect();
    let mut message = format!("Cloudflare answered HTTP {status}");
    for error in &errors {
        message += &format!(": {} (code {})", error["message"].as_str().unwrap_or_default(), error["code"]);
    }
    let blames_token = errors.iter().any(|it| it["code"].as_u64().is_some_and(|code| BAD_TOKEN_CODES.contains(&code)));
    if blames_token || matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        message += &format!("; check {} and {}", DnsConfig::TOKEN, DnsConfig::ZONE_ID);
    } else if let Some(pause) = retry_after {
        message += &format!("; try again in {} s", pause.as_secs());
    }
    // A gateway answers 5xx whether or not the service behind it acted.
    if status.is_server_error() || (status.is_success() && envelope["success"] != false) {
        PackError::unknown(message)
    } else {
        PackError::refused(message)
    }
}

/// An id becomes part of a path, where `..` would lead out of the zone.
fn identifier<'a>(what: &str, id: &'a str) -> Result<&'a str> {
    let is_valid = (1..=64).contains(&id.len()) && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    is_valid.then_some(id).ok_or_else(|| PackError::unsent(format!("`{what}` must be an id of letters and digits")))
}

fn below(url: &Url, segments: &[&str]) -> Url {
    let mut url = url.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
