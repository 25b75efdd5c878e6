//! The tools that are built in: [`Dns`] for one Cloudflare zone, and [`Monitoring`], which only observes.
//!
//! Each lists its tools and answers a call with a JSON object, and does no I/O before its first call. A check that ran
//! and found a fault answers `"ok": false`. A refusal, or a check that could not be made, is a [`PackError`].

mod dns;
mod monitoring;
mod name;
mod tool;

pub use dns::Dns;
pub use monitoring::Monitoring;
pub use skillfile_config::{AllowedHost, DnsConfig, MonitoringConfig};
pub use skillfile_connectors::{ConnectorError as PackError, Tool};

type Result<T, E = PackError> = std::result::Result<T, E>;

/// The fields of both objects.
fn merged(mut first: serde_json::Value, second: serde_json::Value) -> serde_json::Value {
    if let (Some(fields), serde_json::Value::Object(more)) = (first.as_object_mut(), second) {
        fields.extend(more);
    }
    first
}
