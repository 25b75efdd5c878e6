//! Keeps a host that is allowed only by a wildcard on the public internet. The client connects to the very addresses
//! that are judged here, so a name cannot resolve one way for the check and another for the request.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

pub(super) type Lookup =
    Arc<dyn Fn(String) -> Pin<Box<dyn Future<Output = std::io::Result<Vec<SocketAddr>>> + Send>> + Send + Sync>;

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a public address, and a wildcard allows no other")]
pub(super) struct NotPublic(pub(super) String);

pub(super) struct Resolver {
    pub(super) lookup: Lookup,
    pub(super) is_public_only: bool,
}

pub(super) fn system() -> Lookup {
    Arc::new(|name| Box::pin(async move { Ok(tokio::net::lookup_host((name, 0)).await?.collect()) }))
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (found, is_public_only) = ((self.lookup)(name.as_str().to_owned()), self.is_public_only);
        Box::pin(async move {
            let mut addresses = found.await?;
            addresses.retain(|address| !is_public_only || is_public(address.ip()));
            if addresses.is_empty() && is_public_only {
                return Err(NotPublic(name.as_str().to_owned()).into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

/// By IANA's registries of special-purpose addresses. An IPv6 address that stands for an IPv4 one is judged as that.
pub fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_reserved = matches!(
                address.octets(),
                [0 | 224..=255, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_reserved
                || address.is_loopback()
                || address.is_private()
                || address.is_link_local()
                || address.is_documentation())
        }
        IpAddr::V6(address) => match address.segments() {
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [0x2001, 0..0x200 | 0xdb8, ..] => false,
            [first, ..] => (0x2000..0x3fff).contains(&first),
        },
    }
}
