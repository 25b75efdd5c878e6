//! Where a check may connect. A name is resolved once, and only the addresses that were judged are used.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use futures_util::future::select_ok;
use skillfile_connectors::fetch::is_public;
use tokio::net::TcpStream;
use url::{Host, Url};

use super::Monitoring;
use crate::{AllowedHost, PackError, Result};

/// For one exchange with a server, from the look-up of its name to the last redirect.
const TIMEOUT: Duration = Duration::from_secs(10);
/// The head start that each of a host's addresses has on the next.
const STAGGER: Duration = Duration::from_millis(250);

/// Why a server was not heard.
#[derive(Debug)]
pub(super) enum Trouble {
    /// The check may not or cannot be made, which says nothing of the server.
    Refused(PackError),
    /// The server is at fault.
    Failed(String),
}

impl Trouble {
    pub(super) fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }

    pub(super) fn within(self, context: impl fmt::Display) -> Self {
        match self {
            Self::Refused(error) => PackError::unsent(format!("{context}: {error}")).into(),
            Self::Failed(cause) => Self::Failed(format!("{context}: {cause}")),
        }
    }

    /// What a check has found, unless it was refused.
    pub(super) fn finding(self) -> Result<String> {
        match self {
            Self::Refused(error) => Err(error),
            Self::Failed(cause) => Ok(cause),
        }
    }
}

impl From<PackError> for Trouble {
    fn from(error: PackError) -> Self {
        Self::Refused(error)
    }
}

pub(super) async fn in_time<T>(exchange: impl Future<Output = Result<T, Trouble>>) -> Result<T, Trouble> {
    let late = |_| Trouble::Failed(format!("no answer within {TIMEOUT:?}"));
    tokio::time::timeout(TIMEOUT, exchange).await.map_err(late)?
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Target {
    /// A name in ASCII, or an address in its usual spelling, without brackets.
    pub(super) host: String,
    pub(super) port: u16,
    /// The operator's configuration names it, so it may be at any address.
    pub(super) is_configured: bool,
}

impl Target {
    /// `host`, `host:port` or a URL. Also gives whether it states the port.
    pub(super) fn parse(text: &str, default_port: u16) -> Result<(Self, bool)> {
        let text = text.trim();
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let rest = if rest.parse::<Ipv6Addr>().is_ok() { &format!("[{rest}]") } else { rest };
        // A scheme with no port of its own keeps `:443`, but leaves the host as it is written.
        let url = Url::parse(&format!("tcp://{rest}")).ok().filter(|url| url.port() != Some(0));
        // The parser drops line breaks and tabs, which would join two names into a third.
        let url = url.filter(|_| !text.contains(char::is_control));
        let parsed = url.and_then(|url| Some((Host::parse(url.host_str()?).ok()?, url.port())));
        let wrong = || PackError::unsent(format!("`{}` is not `host` or `host:port`", text.escape_debug()));
        let (host, port) = parsed.ok_or_else(wrong)?;
        Ok((Self::new(&host.to_string(), port.unwrap_or(default_port)), port.is_some()))
    }

    pub(super) fn of(url: &Url) -> Self {
        Self::new(url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
    }

    fn new(host: &str, port: u16) -> Self {
        Self { host: host.trim_matches(['[', ']']).to_owned(), port, is_configured: false }
    }

    /// Those of its addresses that may be connected to. It opens no socket.
    pub(super) fn permitted(&self, mut found: Vec<SocketAddr>, allowed: &[AllowedHost]) -> Result<Vec<SocketAddr>> {
        found.retain(|address| {
            self.is_configured || is_public(address.ip()) || allowed.iter().any(|it| it.covers(&self.host, *address))
        });
        if found.is_empty() {
            let verb = if self.host.parse::<IpAddr>().is_ok() { "is" } else { "resolves to" };
            return Err(PackError::unsent(format!(
                "`{}` {verb} a loopback, private or reserved address, which is observed only if `allowHosts` lists it",
                self.host
            )));
        }
        Ok(found)
    }
}

impl Monitoring {
    pub(super) async fn addresses(&self, target: &Target) -> Result<Vec<SocketAddr>, Trouble> {
        let found = tokio::net::lookup_host((target.host.as_str(), target.port)).await;
        let found = found.map_err(|error| Trouble::Failed(format!("cannot resolve `{}`: {error}", target.host)))?;
        Ok(target.permitted(found.collect(), &self.config.allow_hosts)?)
    }

    pub(super) async fn connect(&self, target: &Target) -> Result<TcpStream, Trouble> {
        let attempts = self.addresses(target).await?.into_iter().zip(0..).map(|(address, turn)| {
            Box::pin(async move {
                if turn > 0 {
                    tokio::time::sleep(STAGGER * turn).await;
                }
                TcpStream::connect(address).await
            })
        });
        let failed =
            |error| Trouble::Failed(format!("cannot reach `{}` on port {}: {error}", target.host, target.port));
        Ok(select_ok(attempts).await.map_err(failed)?.0)
    }
}
