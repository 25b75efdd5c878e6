//! The `Monitoring` tools. None of them writes anything or needs a key.

mod certificate;
mod http;
mod rdap;
mod reach;
mod registration;
#[cfg(test)]
mod tests;
mod whois;

use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::Mutex;
use rustls::RootCertStore;
use serde_json::Value as Json;

use crate::tool::Kind::{Integer, Text};
use crate::tool::{self, Access, Declaration, Parameter};
use crate::{MonitoringConfig, Result, Tool};

#[derive(Clone, Copy)]
enum Action {
    Url,
    Certificate,
    Registration,
}

const TOOLS: &[Declaration<Action>] = &[
    Declaration {
        action: Action::Url,
        name: "check_url_status",
        description: "Requests a URL with GET, follows redirects, and gives the HTTP status, response_time_ms and \
                      server.",
        access: Access::Reads,
        required: &[Parameter("url", Text, "Such as https://example.com/health. Without a scheme, https is used.")],
        optional: &[],
    },
    Declaration {
        action: Action::Certificate,
        name: "check_ssl_certificate",
        description: "Reads a host's TLS certificate, valid or not, and gives its issuer, when it expires, \
                      days_remaining and its problems.",
        access: Access::Reads,
        required: &[Parameter("domain", Text, "A host such as example.com, or host:port.")],
        optional: &[Parameter("port", Integer(1, 65535), "The default is 443.")],
    },
    Declaration {
        action: Action::Registration,
        name: "check_domain_whois",
        description: "Looks up a domain's registration by RDAP or WHOIS, and gives its registrar, nameservers and \
                      when it expires.",
        access: Access::Reads,
        required: &[Parameter("domain", Text, "A domain such as example.com, or a host under it.")],
        optional: &[],
    },
];

/// Observes any public host, and the others that the operator lists.
pub struct Monitoring {
    config: MonitoringConfig,
    roots: OnceLock<Arc<RootCertStore>>,
    bootstrap: Mutex<Option<Arc<rdap::Bootstrap>>>,
}

impl Monitoring {
    pub fn new(config: MonitoringConfig) -> Self {
        Self { config, roots: OnceLock::new(), bootstrap: Mutex::default() }
    }

    pub fn tools(&self) -> Arc<[Tool]> {
        static LISTED: LazyLock<Arc<[Tool]>> = LazyLock::new(|| tool::list(TOOLS));
        Arc::clone(&LISTED)
    }

    pub async fn call(&self, tool: &str, arguments: &Json) -> Result<Json> {
        let (action, arguments) = tool::read(TOOLS, tool, arguments)?;
        match action {
            Action::Url => self.check_url(arguments.text("url")).await,
            Action::Certificate => self.check_certificate(arguments.text("domain"), arguments.integer("port")).await,
            Action::Registration => self.check_registration(arguments.text("domain")).await,
        }
    }
}
