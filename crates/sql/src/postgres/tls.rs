//! TLS to the database.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

/// Which authorities the server's certificate must come from. Its name is checked with it.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verification {
    None,
    System,
    File(PathBuf),
}

pub(super) fn connector(verification: Verification) -> Result<MakeRustlsConnect, String> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let unverified = Unverified(provider.signature_verification_algorithms);
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let (builder, mut roots) = (builder.map_err(|error| error.to_string())?, RootCertStore::empty());
    let builder = match verification {
        Verification::None => builder.dangerous().with_custom_certificate_verifier(Arc::new(unverified)),
        Verification::System => {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            builder.with_root_certificates(roots)
        }
        Verification::File(path) => {
            let unusable =
                |cause: String| format!("has an `sslrootcert`, {}, that cannot be used: {cause}", path.display());
            let certificates = CertificateDer::pem_file_iter(&path).map_err(|error| unusable(error.to_string()))?;
            if roots.add_parsable_certificates(certificates.flatten()).0 == 0 {
                return Err(unusable("it holds no certificate".to_owned()));
            }
            builder.with_root_certificates(roots)
        }
    };
    Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
}

/// libpq's `sslmode=require`, which encrypts and takes any certificate.
#[derive(Debug)]
struct Unverified(WebPkiSupportedAlgorithms);

type Checked = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for Unverified {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Checked {
        crypto::verify_tls12_signature(message, by, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Checked {
        crypto::verify_tls13_signature(message, by, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
