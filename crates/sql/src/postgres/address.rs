//! A database's URL, as libpq spells it.

use std::path::PathBuf;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::tls::Verification;

/// A process that stalls inside a transaction is cut off, so that it holds up the others only that long.
const OPTIONS: &str = "-c search_path=skillfile -c idle_in_transaction_session_timeout=4s -c lock_timeout=10s \
                       -c client_connection_check_interval=1s -c jit=off";
const SILENCE: Duration = Duration::from_secs(5);

pub(super) struct Address {
    pub(super) config: Config,
    pub(super) verification: Verification,
    pub(super) shown: String,
}

pub(super) fn parse(url: &str) -> Result<Address, String> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err("must start with postgres:// or postgresql://".to_owned());
    }
    // The driver knows neither `verify-full` nor `sslrootcert`. A password may hold a `?`.
    let start = url.find('@').unwrap_or(0);
    let (base, query) = url.split_at(url[start..].find('?').map_or(url.len(), |at| start + at));
    let pairs: Vec<_> = query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty()).collect();
    let value = |key: &str| pairs.iter().find_map(|pair| pair.strip_prefix(key));
    let is_ours = |pair: &&str| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert=");
    let others: Vec<_> = pairs.iter().copied().filter(|pair| !is_ours(pair)).collect();
    let mut config: Config = format!("{base}?{}", others.join("&"))
        .parse()
        .map_err(|error| format!("is not valid: {}", super::Fault::from(error)))?;
    let root = value("sslrootcert=").map(|path| percent_encoding::percent_decode_str(path).decode_utf8_lossy());
    let trusted =
        |root: &str| if root == "system" { Verification::System } else { Verification::File(PathBuf::from(root)) };
    let (mode, verification) = match (value("sslmode="), root.as_deref().map(trusted)) {
        (Some("disable"), _) => (SslMode::Disable, Verification::None),
        (None, None) if config.get_hosts().iter().all(is_local) => (SslMode::Disable, Verification::None),
        (Some("allow" | "prefer"), root) => (SslMode::Prefer, root.unwrap_or(Verification::None)),
        (Some("require"), root) => (SslMode::Require, root.unwrap_or(Verification::None)),
        (None | Some("verify-ca" | "verify-full"), root) => (SslMode::Require, root.unwrap_or(Verification::System)),
        _ => return Err("has an `sslmode` other than disable, prefer, require, verify-ca and verify-full".to_owned()),
    };
    let options = format!("{OPTIONS} {}", config.get_options().unwrap_or_default());
    let (name, patience) =
        (config.get_application_name().unwrap_or("skillfile").to_owned(), config.get_connect_timeout());
    let patience = patience.copied().unwrap_or(SILENCE);
    config.ssl_mode(mode).options(options).application_name(name).connect_timeout(patience);
    config.keepalives_idle(SILENCE).keepalives_interval(SILENCE / 5).tcp_user_timeout(2 * SILENCE);
    let host = match config.get_hosts().first().ok_or("names no host")? {
        Host::Tcp(name) => format!("{name}:{}", config.get_ports().first().unwrap_or(&5432)),
        Host::Unix(folder) => folder.display().to_string(),
    };
    let shown = format!("PostgreSQL at {host}/{}", config.get_dbname().or(config.get_user()).unwrap_or_default());
    Ok(Address { config, verification, shown })
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback()),
        Host::Unix(_) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(url: &str) -> (SslMode, Verification) {
        parse(url).map(|it| (it.config.get_ssl_mode(), it.verification)).unwrap()
    }

    #[test]
    fn another_machine_is_verified_unless_the_url_says_otherwise() {
        assert_eq!(read("postgres://u@127.0.0.1/d"), (SslMode::Disable, Verification::None));
        assert_eq!(read("postgres://u@db/d"), (SslMode::Require, Verification::System));
        assert_eq!(read("postgres://u@db/d?sslmode=require"), (SslMode::Require, Verification::None));
        let own = Verification::File("/a b".into());
        assert_eq!(read("postgres://u:a?b@db/d?connect_timeout=1&sslrootcert=/a%20b"), (SslMode::Require, own));
    }

    #[test]
    fn no_password_is_shown() {
        assert_eq!(parse("postgres://u:hunter2@db:7/d").unwrap().shown, "PostgreSQL at db:7/d");
        for url in ["mysql://u:hunter2@db/d", "postgres://u:hunter2@db:x/d", "postgres://u:hunter2@db/d?sslmode=x"] {
            assert!(!parse(url).err().unwrap().contains("hunter2"));
        }
    }
}
