//! `check_url_status`, and the GET that it shares with RDAP. Redirects are followed here, so that each hop is judged.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Response, Url};
use serde_json::{Value as Json, json};
use skillfile_connectors::web;

use super::reach::{Target, Trouble, in_time};
use super::{Monitoring, certificate};
use crate::{PackError, Result, merged};

const MAX_REDIRECTS: usize = 10;
/// Others, such as cookies, may be credentials.
const SHOWN_HEADERS: [&str; 7] = [
    "content-type",
    "content-length",
    "cache-control",
    "last-modified",
    "retry-after",
    "strict-transport-security",
    "via",
];

/// Answers for any name with the addresses that were judged.
struct Judged(Vec<SocketAddr>);

impl Resolve for Judged {
    fn resolve(&self, _: Name) -> Resolving {
        Box::pin(std::future::ready(Ok(Box::new(self.0.clone().into_iter()) as Addrs)))
    }
}

impl Monitoring {
    pub(super) async fn check_url(&self, text: &str) -> Result<Json> {
        let text = text.trim();
        if text.contains(char::is_control) {
            return Err(PackError::unsent("`url` holds a line break or another control character"));
        }
        let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?']));
        let url = web::parse_url("url", &if has_scheme { text.to_owned() } else { format!("https://{text}") })?;
        // Reading the roots is no part of the server's time.
        if url.scheme() == "https" {
            self.roots()?;
        }
        let started = Instant::now();
        let answer = in_time(self.get(url.clone(), "*/*", false)).await;
        let head = json!({
            "ok": false, "url": shown(&url), "status": null, "response_time_ms": started.elapsed().as_millis(),
            "server": null,
        });
        let findings = match answer {
            Err(trouble) => json!({ "error": trouble.finding()? }),
            Ok((response, redirects)) => {
                let headers: Json = SHOWN_HEADERS.iter().filter_map(|it| Some((*it, header(&response, it)?))).collect();
                json!({
                    "ok": response.status().is_success(), "status": response.status().as_u16(),
                    "server": header(&response, "server"), "final_url": shown(response.url()), "redirects": redirects,
                    "headers": headers,
                })
            }
        };
        Ok(merged(head, findings))
    }

    /// The last response, with its body unread, and the number of redirects that led to it.
    pub(super) async fn get(
        &self,
        first: Url,
        accept: &str,
        is_configured: bool,
    ) -> Result<(Response, usize), Trouble> {
        let mut url = first.clone();
        for hop in 0..=MAX_REDIRECTS {
            let target = Target { is_configured: is_configured && url.origin() == first.origin(), ..Target::of(&url) };
            let response = self.request(&url, &target, accept).await;
            let response = response.map_err(|it| if hop > 0 { it.within("after a redirect") } else { it })?;
            let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            let Some(location) = header(&response, LOCATION.as_str()).filter(|_| is_redirect) else {
                return Ok((response, hop));
            };
            let next = url.join(&location).ok().filter(|next| matches!(next.scheme(), "http" | "https"));
            url = next.ok_or_else(|| Trouble::failed("it redirects to something that is no HTTP URL"))?;
        }
        Err(Trouble::Failed(format!("there were over {MAX_REDIRECTS} redirects")))
    }

    async fn request(&self, url: &Url, target: &Target, accept: &str) -> Result<Response, Trouble> {
        let addresses = Arc::new(Judged(self.addresses(target).await?));
        let roots = if url.scheme() == "https" { self.roots()? } else { Arc::new(rustls::RootCertStore::empty()) };
        let tls = certificate::tls()?.with_root_certificates(roots).with_no_client_auth();
        // A proxy would resolve the name by itself.
        let builder = web::builder_for(url).no_proxy().dns_resolver(addresses).redirect(Policy::none());
        let client = web::build(builder.tls_backend_preconfigured(tls))?;
        let sent = client.get(url.clone()).header(ACCEPT, accept).send().await;
        sent.map_err(|error| Trouble::failed(web::network_error(error)))
    }
}

fn header(response: &Response, name: &str) -> Option<String> {
    response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into())
}

fn shown(url: &Url) -> String {
    let mut url = url.clone();
    _ = (url.set_password(None), url.set_username(""));
    url.into()
}
