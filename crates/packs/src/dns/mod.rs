//! The `CloudflareDns` tools.

mod cloudflare;
mod edit;
mod lookup;
mod record;
mod survey;
#[cfg(test)]
mod tests;
mod tools;
mod txt;
mod zone;

use std::sync::{Arc, LazyLock, OnceLock};

use secrecy::ExposeSecret;
use serde_json::Value as Json;
use tokio::sync::OnceCell;

use self::cloudflare::Cloudflare;
use self::survey::Demand;
use self::tools::{Action, TOOLS};
use self::zone::Zone;
use crate::{DnsConfig, PackError, Result, Tool, name, tool};

/// Reads and writes the A, CNAME, MX and TXT records of one zone, and asks resolvers about them.
pub struct Dns {
    config: DnsConfig,
    api: OnceLock<Result<Cloudflare>>,
    /// Set once the zone's id is known to go with its name.
    is_own_zone: OnceCell<()>,
}

impl Dns {
    pub fn new(config: DnsConfig) -> Self {
        Self { config, api: OnceLock::new(), is_own_zone: OnceCell::new() }
    }

    pub fn tools(&self) -> Arc<[Tool]> {
        static LISTED: LazyLock<Arc<[Tool]>> = LazyLock::new(|| tool::list(TOOLS));
        Arc::clone(&LISTED)
    }

    /// Says which variables are not set, if any.
    pub fn missing(&self) -> Option<String> {
        let DnsConfig { token, zone_id, domain, .. } = &self.config;
        let variables = [
            (DnsConfig::TOKEN, token.is_none()),
            (DnsConfig::ZONE_ID, zone_id.is_none()),
            (DnsConfig::DOMAIN, domain.is_none()),
        ];
        let unset: Vec<_> = variables.into_iter().filter_map(|(name, is_unset)| is_unset.then_some(name)).collect();
        Some(match unset.split_last()? {
            (only, []) => not_set(only),
            (last, others) => format!("{} and {last} are not set", others.join(", ")),
        })
    }

    pub async fn call(&self, tool: &str, arguments: &Json) -> Result<Json> {
        let (action, arguments) = tool::read(TOOLS, tool, arguments)?;
        match action {
            Action::List => self.list(&arguments).await,
            Action::Create => self.create(&arguments).await,
            Action::Find => self.find(&arguments).await,
            Action::Update => self.update(&arguments).await,
            Action::Validate => self.check(&arguments, Demand::ThoseThatAnswer).await,
            Action::CheckPropagation => self.check(&arguments, Demand::All).await,
        }
    }

    fn zone(&self) -> Result<Zone> {
        let domain = self.config.domain.as_ref().ok_or_else(|| PackError::unsent(not_set(DnsConfig::DOMAIN)))?;
        name::canonical(domain).map(Zone).map_err(|error| PackError::unsent(format!("{}: {error}", DnsConfig::DOMAIN)))
    }

    fn api(&self) -> Result<&Cloudflare> {
        let connect = || match &self.config {
            DnsConfig { token: Some(token), zone_id: Some(zone_id), domain: Some(_), base_url, .. } => {
                Cloudflare::new(base_url.expose_secret(), zone_id, token)
            }
            _ => Err(PackError::unsent(self.missing().unwrap_or_default())),
        };
        self.api.get_or_init(connect).as_ref().map_err(Clone::clone)
    }
}

fn not_set(variable: &str) -> String {
    format!("{variable} is not set")
}
