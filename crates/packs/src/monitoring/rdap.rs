//! RDAP: the bootstrap file names a registry's server, and the registry may name the registrar's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::{StatusCode, Url};
use serde::Deserialize;
use serde_json::Value as Json;
use skillfile_connectors::web;

use super::Monitoring;
use super::reach::{Trouble, in_time};
use super::registration::Registration;
use crate::{Result, name};

const IANA: &str = "https://data.iana.org/rdap/dns.json";
const BOOTSTRAP_LIFE: Duration = Duration::from_secs(24 * 3600);
const MEDIA_TYPE: &str = "application/rdap+json";
const MAX_BYTES: usize = 2 << 20;
/// Registries that serve RDAP, though IANA's file lacks them or is wrong about them.
const UNLISTED: [(&[&str], &str); 5] = [
    (&["ac", "io", "me", "sh"], "https://rdap.identitydigital.services/rdap/"),
    (&["ch"], "https://rdap.nic.ch/"),
    (&["co"], "https://rdap.registry.co/co/"),
    (&["de"], "https://rdap.denic.de/"),
    (&["us"], "https://rdap.nic.us/"),
];

#[derive(Deserialize)]
pub(super) struct Bootstrap {
    /// Suffixes, and the base URLs that serve them.
    services: Vec<(Vec<String>, Vec<String>)>,
    #[serde(skip, default = "Instant::now")]
    fetched: Instant,
}

impl Bootstrap {
    /// That of the longest suffix, over HTTPS if it is offered.
    pub(super) fn base(&self, domain: &str) -> Option<&str> {
        let served = self.services.iter().flat_map(|(suffixes, urls)| suffixes.iter().map(move |it| (it, urls)));
        let matching = served.filter(|(suffix, _)| name::is_within(domain, &suffix.to_ascii_lowercase()));
        let (_, urls) = matching.max_by_key(|(suffix, _)| suffix.len())?;
        urls.iter().min_by_key(|url| !url.starts_with("https:")).map(String::as_str)
    }
}

impl Monitoring {
    /// `None` if the domain is not registered.
    pub(super) async fn rdap(&self, domain: &str) -> Result<Option<Registration>, Trouble> {
        let suffix = name::last_label(domain);
        let unlisted = UNLISTED.iter().find(|it| it.0.contains(&suffix) && self.config.rdap_bootstrap_url.is_none());
        let base = match unlisted {
            Some((_, base)) => (*base).to_owned(),
            None => {
                let bootstrap = self.bootstrap().await.map_err(|trouble| trouble.within("the bootstrap file"))?;
                let base = bootstrap.base(domain).map(str::to_owned);
                base.ok_or_else(|| Trouble::Failed(format!("no server is listed for `.{suffix}`")))?
            }
        };
        let url = format!("{}/domain/{domain}", base.trim_end_matches('/'));
        let Some(mut registration) = self.rdap_domain(&url).await? else { return Ok(None) };
        if let Some(url) = registration.worth_asking() {
            let more = self.rdap_domain(url).await;
            registration.complete(more);
        }
        Ok(Some(registration))
    }

    async fn bootstrap(&self) -> Result<Arc<Bootstrap>, Trouble> {
        let kept = self.bootstrap.lock().clone();
        if let Some(fresh) = kept.filter(|it| it.fetched.elapsed() < BOOTSTRAP_LIFE) {
            return Ok(fresh);
        }
        let own = self.config.rdap_bootstrap_url.as_deref();
        let url = web::parse_url("rdapBootstrapUrl", own.unwrap_or(IANA))?;
        let file = self.json(url, "application/json", own.is_some()).await?;
        let file = file.ok_or_else(|| Trouble::failed("it is not found"))?;
        let bootstrap = Arc::new(serde_json::from_value(file).map_err(Trouble::failed)?);
        *self.bootstrap.lock() = Some(Arc::clone(&bootstrap));
        Ok(bootstrap)
    }

    async fn rdap_domain(&self, url: &str) -> Result<Option<Registration>, Trouble> {
        let url = web::parse_url(url, url).map_err(Trouble::failed)?;
        match self.json(url, MEDIA_TYPE, false).await? {
            Some(answer) if answer["objectClassName"] != "domain" && !answer["ldhName"].is_string() => {
                Err(Trouble::failed("the answer is not about a domain"))
            }
            answer => Ok(answer.as_ref().map(read)),
        }
    }

    /// `None` for a 404, whose body need not be JSON.
    async fn json(&self, url: Url, accept: &str, is_configured: bool) -> Result<Option<Json>, Trouble> {
        in_time(async {
            let (response, _) = self.get(url, accept, is_configured).await?;
            match response.status() {
                StatusCode::NOT_FOUND => return Ok(None),
                status if !status.is_success() => return Err(Trouble::Failed(format!("HTTP {status}"))),
                _ => {}
            }
            let body = web::read_up_to(response, MAX_BYTES).await.map_err(Trouble::failed)?;
            let body = body.ok_or_else(|| Trouble::Failed(format!("the answer is over {} MiB", MAX_BYTES >> 20)))?;
            serde_json::from_slice(&body).map_err(|_| Trouble::failed("the answer is not JSON"))
        })
        .await
    }
}

/// Any member may be absent.
fn read(domain: &Json) -> Registration {
    let event = |action: &str| {
        items(&domain["events"]).find(|it| it["eventAction"] == action).and_then(|it| text(&it["eventDate"]))
    };
    let registrar = items(&domain["entities"]).find(|it| items(&it["roles"]).any(|role| role == "registrar"));
    let card_name = |entity: &Json| {
        let row = |kind: &str| text(&items(&entity["vcardArray"][1]).find(|row| row[0] == kind)?[3]);
        row("fn").or_else(|| row("org"))
    };
    // A related link of another type is a page for people.
    let related = items(&domain["links"]).find(|link| link["rel"] == "related" && link["type"] == MEDIA_TYPE);
    Registration {
        registrar: registrar.and_then(card_name),
        created: event("registration"),
        expires: event("expiration").or_else(|| event("registrar expiration")),
        nameservers: items(&domain["nameservers"]).filter_map(|it| text(&it["ldhName"])).collect(),
        status: items(&domain["status"]).filter_map(text).collect(),
        referral: related.and_then(|link| text(&link["href"])),
        notes: Vec::new(),
    }
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Json) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}
