//! `check_ssl_certificate`. The handshake accepts any certificate, and nothing is sent after it. Dates, name and trust
//! are then judged one by one, since a verifier stops at its first fault.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, SignatureScheme, WantsVerifier};
use serde_json::{Value as Json, json};
use tokio_rustls::TlsConnector;
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate, X509Name};

use super::Monitoring;
use super::reach::{Target, Trouble, in_time};
use crate::{PackError, Result, merged};

const HTTPS_PORT: u16 = 443;
const DAY: i64 = 86_400;
/// Or a quarter of its life, if that is less: a certificate that lives for six days is renewed with two left.
const SOON: i64 = 30 * DAY;

static CRYPTO: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(aws_lc_rs::default_provider()));

pub(super) fn tls() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    let builder = ClientConfig::builder_with_provider(Arc::clone(&CRYPTO)).with_safe_default_protocol_versions();
    builder.map_err(|error| PackError::unsent(format!("cannot set up TLS: {error}")))
}

impl Monitoring {
    pub(super) async fn check_certificate(&self, domain: &str, port: Option<u16>) -> Result<Json> {
        let (target, states_port) = Target::parse(domain, port.unwrap_or(HTTPS_PORT))?;
        if states_port && port.is_some_and(|port| port != target.port) {
            return Err(PackError::unsent(format!("`domain` gives the port {}, and `port` another", target.port)));
        }
        let name = ServerName::try_from(target.host.trim_end_matches('.').to_owned())
            .map_err(|_| PackError::unsent(format!("`{}` is not a host name", target.host)))?;
        let (roots, witness) = (self.roots()?, Arc::new(Witness::default()));
        let config = tls()?.dangerous().with_custom_certificate_verifier(witness.clone()).with_no_client_auth();
        let handshake = in_time(async {
            let stream = self.connect(&target).await?;
            let shaken = TlsConnector::from(Arc::new(config)).connect(name.clone(), stream).await;
            shaken.map_err(|error| Trouble::Failed(format!("the TLS handshake failed: {error}")))
        });
        let failure = handshake.await.err().map(Trouble::finding).transpose()?;

        let mut faults = Vec::new();
        let facts = match witness.0.get().and_then(|chain| chain.split_first()) {
            Some((leaf, intermediates)) => examine(leaf, intermediates, &name, &roots, &mut faults),
            None => Json::Null,
        };
        let stage = if witness.0.get().is_some() { "handshake_failed" } else { "unreachable" };
        faults.extend(failure.map(|cause| (stage, cause)));
        let (problems, causes): (Vec<_>, Vec<_>) = faults.into_iter().unzip();
        let mut result = json!({
            "ok": problems.is_empty(), "domain": target.host, "port": target.port, "issuer": null, "expires": null,
            "days_remaining": null, "expiring_soon": false, "problems": problems,
        });
        if !causes.is_empty() {
            result["error"] = json!(causes.join("; "));
        }
        Ok(merged(result, facts))
    }

    /// The system's roots and the operator's.
    pub(super) fn roots(&self) -> Result<Arc<RootCertStore>> {
        if let Some(roots) = self.roots.get() {
            return Ok(Arc::clone(roots));
        }
        let mut roots = RootCertStore::empty();
        if let Some(path) = &self.config.ca_file {
            let wrong = |cause: &dyn ToString| {
                PackError::unsent(format!("cannot use `caFile` {}: {}", path.display(), cause.to_string()))
            };
            let pem = std::fs::read_to_string(path).map_err(|error| wrong(&error))?;
            for root in CertificateDer::pem_slice_iter(pem.trim_start_matches('\u{feff}').as_bytes()) {
                roots.add(root.map_err(|error| wrong(&error))?).map_err(|error| wrong(&error))?;
            }
            if roots.is_empty() {
                return Err(wrong(&"it holds no PEM certificate"));
            }
        }
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        if roots.is_empty() {
            return Err(PackError::unsent("this system has no root certificates; install them, or set `caFile`"));
        }
        Ok(Arc::clone(self.roots.get_or_init(|| Arc::new(roots))))
    }
}

/// Gives the certificate's facts, and adds each of its faults as a word and a sentence.
fn examine(
    leaf: &CertificateDer<'_>,
    intermediates: &[CertificateDer<'_>],
    host: &ServerName<'_>,
    roots: &RootCertStore,
    faults: &mut Vec<(&'static str, String)>,
) -> Json {
    let Ok((_, certificate)) = X509Certificate::from_der(leaf) else {
        faults.push(("malformed", "the certificate cannot be read".to_owned()));
        return Json::Null;
    };
    let validity = certificate.validity();
    let (from, until) = (validity.not_before.timestamp(), validity.not_after.timestamp());
    // The last second of 9999, which stands for "never", is past jiff's range.
    let time = |second| Timestamp::from_second(second).unwrap_or(Timestamp::MAX);
    let date = |second| time(second).strftime("%Y-%m-%d").to_string();
    let now = Timestamp::now().as_second();
    if now > until {
        faults.push(("expired", format!("it expired on {}", date(until))));
    } else if now < from {
        faults.push(("not_yet_valid", format!("it is not valid before {}", date(from))));
    }

    let parsed = ParsedCertificate::try_from(leaf);
    if !parsed.as_ref().is_ok_and(|parsed| verify_server_name(parsed, host).is_ok()) {
        faults.push(("wrong_name", format!("it is not for `{}`", host.to_str())));
    }
    // At a time when it was valid, so that its dates hide nothing.
    let then = UnixTime::since_unix_epoch(Duration::from_secs(now.min(until).max(from).try_into().unwrap_or_default()));
    let algorithms = CRYPTO.signature_verification_algorithms.all;
    match parsed.and_then(|it| verify_server_cert_signed_by_trust_anchor(&it, roots, intermediates, then, algorithms)) {
        Ok(()) => {}
        Err(_) if certificate.issuer() == certificate.subject() => {
            faults.push(("self_signed", "it is self-signed".to_owned()));
        }
        Err(error) => faults.push(("untrusted", format!("its chain does not lead to a trusted root ({error})"))),
    }

    let issuer = certificate.issuer();
    let organisation = issuer.iter_organization().find_map(|it| it.as_str().ok());
    json!({
        "issuer": organisation.or(common_name(issuer)), "issuer_name": issuer.to_string(),
        "subject": common_name(certificate.subject()), "names": names(&certificate), "valid_from": date(from),
        "expires": date(until), "expires_at": time(until), "days_remaining": (until - now).div_euclid(DAY),
        "expiring_soon": (0..SOON.min((until - from) / 4)).contains(&(until - now)),
    })
}

fn common_name<'a>(name: &'a X509Name<'_>) -> Option<&'a str> {
    name.iter_common_name().find_map(|it| it.as_str().ok())
}

fn names(certificate: &X509Certificate<'_>) -> Vec<String> {
    let extension = certificate.subject_alternative_name().ok().flatten();
    let text = |name: &GeneralName<'_>| match name {
        GeneralName::DNSName(name) => Some((*name).to_owned()),
        GeneralName::IPAddress(bytes) => match <[u8; 4]>::try_from(*bytes) {
            Ok(octets) => Some(Ipv4Addr::from(octets).to_string()),
            Err(_) => Some(Ipv6Addr::from(<[u8; 16]>::try_from(*bytes).ok()?).to_string()),
        },
        _ => None,
    };
    extension.iter().flat_map(|it| &it.value.general_names).filter_map(text).collect()
}

/// Keeps the chain without judging it. The server must still prove that it holds the key.
#[derive(Debug, Default)]
struct Witness(OnceLock<Vec<CertificateDer<'static>>>);

impl ServerCertVerifier for Witness {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.0.get_or_init(|| [leaf].into_iter().chain(intermediates).map(|it| it.clone().into_owned()).collect());
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, leaf, signature, &CRYPTO.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, leaf, signature, &CRYPTO.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        CRYPTO.signature_verification_algorithms.supported_schemes()
    }
}
