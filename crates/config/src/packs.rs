//! The `config` of the connectors that are built in: `CloudflareDns` and `Monitoring`.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use ipnet::IpNet;
use secrecy::{ExposeSecret, SecretString};

use crate::context::Context;
use crate::json::{Object, Scope};
use crate::syntax::{Parsed, host, http_url, port, text};
use crate::{HostRule, Service};

const DNS_PORT: u16 = 53;
/// Google, Cloudflare and OpenDNS.
const PUBLIC_RESOLVERS: [[u8; 4]; 3] = [[8, 8, 8, 8], [1, 1, 1, 1], [208, 67, 222, 222]];

/// What is absent fails only the calls that need it.
#[derive(Debug, Clone)]
pub struct DnsConfig {
    pub token: Option<SecretString>,
    pub zone_id: Option<String>,
    pub domain: Option<String>,
    /// It may hold a password.
    pub base_url: SecretString,
    pub resolvers: Vec<SocketAddr>,
}

impl DnsConfig {
    pub const TOKEN: &str = "CLOUDFLARE_API_TOKEN";
    pub const ZONE_ID: &str = "CLOUDFLARE_ZONE_ID";
    pub const DOMAIN: &str = "CLOUDFLARE_DOMAIN";

    /// The three variables as `lookup` gives them, with Cloudflare's API and the public resolvers.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name| lookup(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        Self {
            token: variable(Self::TOKEN).map(Into::into),
            zone_id: variable(Self::ZONE_ID),
            domain: variable(Self::DOMAIN),
            base_url: "https://api.cloudflare.com/client/v4".into(),
            resolvers: PUBLIC_RESOLVERS.map(|address| (address, DNS_PORT).into()).into(),
        }
    }
}

/// The default observes public hosts only, and starts from IANA's services.
#[derive(Debug, Clone, Default)]
pub struct MonitoringConfig {
    pub allow_hosts: Vec<AllowedHost>,
    pub rdap_bootstrap_url: Option<String>,
    /// `host` or `host:port`
    pub whois_server: Option<String>,
    /// Roots to trust besides the system's, as PEM.
    pub ca_file: Option<PathBuf>,
}

/// What may be observed although its address is not public.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AllowedHost {
    Host(HostRule),
    Range(IpNet),
}

impl AllowedHost {
    pub fn parse(text: &str) -> Parsed<Self> {
        let parsed = text.parse().map(Self::Range).or_else(|_| HostRule::parse(text).map(Self::Host));
        parsed.map_err(|_| "must be a host, `host:port`, `*.suffix`, an address or a range such as 10.0.0.0/8".into())
    }

    /// `address` is one that `host` resolves to.
    pub fn covers(&self, host: &str, address: SocketAddr) -> bool {
        let (ip, port) = (address.ip().to_canonical(), address.port());
        match self {
            Self::Host(rule) => rule.covers(host, port) || rule.covers(&ip.to_string(), port),
            Self::Range(range) => range.contains(&ip),
        }
    }
}

pub(crate) fn dns(name: &str, config: &Object, context: &Context) -> Option<Service> {
    let given = |key| config.get(key)?.parsed(&Scope::new(), text);
    let mut dns = DnsConfig::from_variables(|variable| context.variables.get(variable).map(str::to_owned));
    dns.token = given("apiToken").map(Into::into).or(dns.token);
    dns.zone_id = given("zoneId").or(dns.zone_id);
    dns.domain = given("domain").or(dns.domain);
    if let Some(url) = config.get("baseUrl").and_then(|url| url.parsed(&Scope::new(), http_url)) {
        context.credentials.borrow_mut().consider_url(&format!("{name}.baseUrl"), &url);
        dns.base_url = url.into();
    }
    if let Some(node) = config.get("resolvers") {
        let listed = node.list(|it| Some(it.parsed(&Scope::new(), resolver)))?;
        if listed.is_empty() {
            node.report("must name at least one resolver");
        }
        dns.resolvers = listed.into_iter().flatten().collect();
    }
    if let Some(token) = &dns.token {
        context.credentials.borrow_mut().add(DnsConfig::TOKEN, token.expose_secret());
    }
    Some(Service::Dns(dns))
}

pub fn resolver(text: &str) -> Parsed<SocketAddr> {
    let address = text.parse().or_else(|_| text.parse::<IpAddr>().map(|address| (address, DNS_PORT).into()));
    let address = address.ok().filter(|address: &SocketAddr| address.port() != 0);
    address.ok_or_else(|| "must be an IP address, with or without a port, such as 127.0.0.1:5353".to_owned())
}

pub(crate) fn monitoring(name: &str, config: &Object, context: &Context) -> Option<Service> {
    let scope = Scope::new();
    let allow_hosts = config.get("allowHosts").and_then(|hosts| hosts.list(|it| it.parsed(&scope, AllowedHost::parse)));
    let rdap_bootstrap_url = config.get("rdapBootstrapUrl").and_then(|url| url.parsed(&scope, http_url));
    if let Some(url) = &rdap_bootstrap_url {
        context.credentials.borrow_mut().consider_url(&format!("{name}.rdapBootstrapUrl"), url);
    }
    Some(Service::Monitoring(MonitoringConfig {
        allow_hosts: allow_hosts.unwrap_or_default(),
        rdap_bootstrap_url,
        whois_server: config.get("whoisServer").and_then(|node| node.parsed(&scope, server)),
        ca_file: config.get("caFile").and_then(|path| path.parsed(&scope, |path| context.path_in_file(path))),
    }))
}

fn server(text: &str) -> Parsed<String> {
    let has_port = text.rsplit_once(':').is_some_and(|(name, number)| host(name).is_ok() && port(number).is_ok());
    if has_port || host(text).is_ok() { Ok(text.to_owned()) } else { Err("must be `host` or `host:port`".to_owned()) }
}
